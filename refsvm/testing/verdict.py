"""Judge one answer."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from .. import inputs
from .._numbers.budget import OutOfBudget
from ..errors import NotConverged, NotSeparable
from ..problem import Problem, require_problem
from .answer import Answer, Parts, judgeable, read
from .claim import Claim
from .comparison import Comparison
from .diagnoses import Diagnosis, diagnose, wrong_b
from .optimum import Optimum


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

    def __str__(self) -> str:
        measured = "" if math.isnan(self.excess) else f": P/P* - 1 = {self.excess:.2g}"
        lines = [
            f"{'PASS' if self.ok else 'FAIL'} at tol={self.tol:g}{measured}",
            *[f"diagnosis: {self.diagnosis}"] * bool(self.diagnosis),
            *(f"- {reason}" for reason in self.reasons if reason not in self.diagnosis),
            *[f"unchecked: {', '.join(self.unchecked)}"] * bool(self.unchecked),
            *(f"note: {note}" for note in self.notes),
        ]
        return "\n  ".join(lines)


def judge(problem: Problem, answer: Answer, *, tol: float = 1e-6) -> Verdict:
    """Say whether an answer is optimal and, where it can be shown, why not.

    It passes if its objective is within `tol` of the optimum, its w or decision values are within
    √tol of the optimal ones, α is feasible, and its parts agree. Any optimal α or b passes. An empty
    or malformed answer fails.
    """
    require_problem(problem)
    tol = inputs.tolerance(tol)
    parts, flaws = read(problem, answer)
    if flaws:
        explain = partial(_malformed, problem, parts, flaws, tol)
        return Verdict(False, tol, reasons=tuple(flaws.values()), _diagnose=explain)
    try:
        optimum = Optimum(problem)
        found = Comparison(optimum, parts, tol)
    except NotSeparable:
        return _unjudged(
            tol, "inseparable", "the classes are not separable, so the hard margin has no solution"
        )
    except (NotConverged, OutOfBudget):
        return _unjudged(
            tol, "undecided", "undecided: refsvm could not verify an optimum within its work budget"
        )
    reasons = tuple(finding.text for finding in found.failed)
    explain_failure = partial(diagnose, optimum, parts, tol) if reasons else Diagnosis
    return Verdict(not reasons, tol, found.excess, reasons, *_unchecked(found.claim), explain_failure)


def assert_optimal(problem: Problem, answer: Answer, *, tol: float = 1e-6) -> Verdict:
    """Raise `AssertionError` with the verdict unless the answer passes `judge`."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    verdict = judge(problem, answer, tol=tol)
    if not verdict:
        raise AssertionError(f"{problem}\n{verdict}")
    return verdict


def _unjudged(tol: float, cause: str, text: str) -> Verdict:
    return Verdict(False, tol, reasons=(text,), _diagnose=partial(Diagnosis, cause, text))


def _malformed(problem: Problem, parts: Parts, flaws: dict[str, str], tol: float) -> Diagnosis:
    text = "; ".join(flaws.values())
    if flaws.keys() == {"b"} and judgeable(parts) and judge(problem, Answer(**parts), tol=tol):
        return Diagnosis("b", f"{wrong_b(Optimum(problem), parts).text}, but {text}")
    return Diagnosis("malformed", f"malformed answer: {text}")


def _unchecked(claim: Claim) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parts that the verdict does not vouch for, and what that means."""
    given, problem, model = claim.parts.keys(), claim.problem, claim.model
    missing = {} if "alpha" in given else {"alpha": ""}
    if problem.intercept != "none" and not given & {"b", "decision"}:
        missing["b"] = "the objective is taken at the best b"
    if model is None:
        missing["w"] = "decision values give only a lower bound on |w|, and so on the objective"
        if claim.has_b and problem.intercept != "none":
            missing["b"] = "b is checked only as far as decision values away from the origin can show it"
    elif "decision" not in given:
        blur = model.blur[problem.active].max() + model.drift * claim.has_b
        if blur > math.sqrt(claim.tol):
            missing["decision"] = f"the digits of {model.source} fix the decision values only to {blur:.1g}"
    return tuple(missing), tuple(filter(None, missing.values()))
