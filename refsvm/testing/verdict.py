"""Judge one answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from .. import inputs
from .._numbers.budget import OutOfBudget
from ..display import html_table
from ..errors import NotConverged, NotSeparable
from ..problem import Problem, require_problem
from .answer import Answer, Reading, judgeable, read, without
from .claim import Claim
from .diagnoses import Diagnosis, diagnose
from .optimum import Optimum
from .prediction import decided
from .suspicions import wrong_b
from .trial import Trial


@dataclass(frozen=True, eq=False)
class Verdict:
    """What `judge` found. It is true if the answer passes, and prints as a short report."""

    ok: bool
    tol: float
    excess: float = math.nan  # P/P* − 1, less what the answer's rounding explains; NaN if it was not measured
    reasons: tuple[str, ...] = ()  # each check that failed, in words
    unchecked: tuple[str, ...] = ()  # the parts of an answer that the verdict does not vouch for
    notes: tuple[str, ...] = ()
    _diagnose: Callable[[], Diagnosis] = field(default=Diagnosis, repr=False)
    _trial: Trial | None = field(default=None, repr=False)  # if the answer could be measured

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        return self._diagnose()

    @property
    def diagnosis(self) -> str:
        """The cause of the failure in words, or "". Reading it first solves the neighbouring problems."""
        return self._diagnosis.text

    @property
    def cause(self) -> str:
        """The diagnosis as a short name for programs, or ""."""
        return self._diagnosis.cause

    def __bool__(self) -> bool:
        return self.ok

    def _title(self) -> str:
        measured = "" if math.isnan(self.excess) else f": P/P* - 1 = {self.excess:.2g}"
        return f"{'PASS' if self.ok else 'FAIL'} at tol={self.tol:g}{measured}"

    def _lines(self) -> list[tuple[str, str]]:
        lines = [("diagnosis:", self.diagnosis)]
        lines += [("-", reason) for reason in self.reasons if reason not in self.diagnosis]
        lines += [("unchecked:", ", ".join(self.unchecked)), *(("note:", note) for note in self.notes)]
        return [(label, text) for label, text in lines if text]

    def __str__(self) -> str:
        return "\n  ".join([self._title(), *map(" ".join, self._lines())])

    def _repr_html_(self) -> str:
        return html_table("", [("verdict:", self._title()), *self._lines()])


def judge(problem: Problem, answer: Answer, *, tol: float = 1e-6) -> Verdict:
    """Say whether an answer is optimal and, where it can be shown, why not.

    It passes if its objective is within `tol` of the optimum, its w, b and decision values are within
    √tol of the optimal ones, α is feasible, and its parts agree. Any optimal α or b passes. An empty
    or malformed answer fails.
    """
    require_problem(problem)
    return verdict_on(problem, read(problem, answer), inputs.tolerance(tol))


def verdict_on(problem: Problem, reading: Reading, tol: float) -> Verdict:
    if reading.flaws:
        explain = partial(_malformed, problem, reading, tol)
        return Verdict(False, tol, reasons=tuple(reading.flaws.values()), _diagnose=explain)
    try:
        trial = Trial(Optimum(problem), reading.parts, tol)
    except NotSeparable:
        return failure(
            tol, "inseparable", "the classes are not separable, so the hard margin has no solution"
        )
    except NotConverged, OutOfBudget:
        return failure(
            tol, "undecided", "undecided: refsvm could not verify an optimum within its work budget"
        )
    reasons = tuple(dict.fromkeys(finding.text for finding in trial.found.failed))
    explain_failure = partial(diagnose, trial) if reasons else Diagnosis
    with np.errstate(all="ignore"):
        unchecked, notes = _unchecked(trial.found.claim)
    return Verdict(not reasons, tol, trial.found.excess, reasons, unchecked, notes, explain_failure, trial)


def assert_optimal(problem: Problem, answer: Answer, *, tol: float = 1e-6) -> Verdict:
    """Raise `AssertionError` with the verdict unless the answer passes `judge`."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    verdict = judge(problem, answer, tol=tol)
    if not verdict:
        raise AssertionError(f"{problem}\n{verdict}")
    return verdict


def failure(tol: float, cause: str, text: str) -> Verdict:
    """The verdict on an answer that fails before it is measured."""
    return Verdict(False, tol, reasons=(text,), _diagnose=partial(Diagnosis, cause, text))


def _malformed(problem: Problem, reading: Reading, tol: float) -> Diagnosis:
    text = "; ".join(reading.flaws.values())
    rest = without(reading.parts, "predict")  # a NaN in b spoils decision values, and labels with them
    if "b" in reading.flaws and judgeable(rest) and verdict_on(problem, Reading(rest, {}), tol):
        return Diagnosis("b", f"{wrong_b(Optimum(problem), rest)}, but {text}")
    return Diagnosis("malformed", f"malformed answer: {text}")


def _unchecked(claim: Claim) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parts that the verdict does not vouch for, and what that means."""
    given, problem, model = claim.parts.keys(), claim.problem, claim.model
    has_values, limit = given & {"decision", "decision_function"}, math.sqrt(claim.tol)
    missing = {} if "alpha" in given else {"alpha": ""}
    if problem.intercept != "none" and not (claim.has_b or has_values):
        missing["b"] = "the objective is taken at the best b" if model else ""
    if model is None:
        missing["w"] = "decision values give only a lower bound on |w|, and so on the objective"
        if not has_values:
            missing["w"] = "labels are checked only on rows that every nearly optimal model decides alike"
        if claim.has_b:
            missing["b"] = "b is checked only as far as the decision values can show it"
    else:
        shared = model.shift.radius if claim.has_b else 0
        radius = model.shape.radius[problem.active].max() + shared
        if not radius <= limit and not has_values:
            missing["decision"] = f"the digits of {model.source} fix the decision values only to {radius:.1g}"
        if not shared <= limit * claim.optimum.height(claim.tol):
            missing["b"] = f"the digits of {model.source} and b fix the intercept only to {shared:.1g}"
    if "predict" in given and model is None and not has_values and not (decided(claim) > limit).any():
        missing["predict"] = "no row is decided clearly enough to judge its label"
    return tuple(missing), tuple(filter(None, missing.values()))
