"""Judge another SVM implementation, and say what is wrong with it. NumPy is all that this needs."""

from .answer import Answer
from .catalogue import Case, case_named, cases
from .results import CaseResult, Results
from .runner import check_solver
from .verdict import Verdict, assert_optimal, judge

__all__ = [
    "Answer",
    "Case",
    "CaseResult",
    "Results",
    "Verdict",
    "assert_optimal",
    "case_named",
    "cases",
    "check_solver",
    "judge",
]
