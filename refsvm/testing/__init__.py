"""Judge another SVM implementation, and say what is wrong with it. NumPy is all that this needs."""

from .answer import Answer
from .catalogue import Case, cases
from .runner import CaseResult, Results, check_solver
from .verdict import Verdict, assert_optimal, judge

__all__ = [
    "Answer",
    "Case",
    "CaseResult",
    "Results",
    "Verdict",
    "assert_optimal",
    "cases",
    "check_solver",
    "judge",
]
