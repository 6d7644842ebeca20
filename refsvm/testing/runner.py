"""Run a solver on the cases of a tier."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from textwrap import indent

from .. import inputs
from ..problem import Intercept, Loss, Problem
from .answer import Answer
from .catalogue import Case, all_names, cases
from .deadline import Overdue, call_within
from .shrinking import shrunk, snippet
from .verdict import Verdict, judge

MAX_SHRUNK = 3  # failures that are shrunk in one run, each of another kind
MAX_OVERDUE = 3  # after this many calls have run past `timeout`, the other cases are skipped


@dataclass(frozen=True, eq=False)
class CaseResult:
    """What happened on one case."""

    name: str
    status: str  # "passed", "failed", "xfailed" (as expected), "xpassed" (against expectation) or "skipped"
    message: str
    problem: Problem  # the one in the snippet, so smaller than the case's if it was shrunk
    verdict: Verdict | None = None  # on the whole case; None if there was no answer
    error: BaseException | None = None  # what `fit` raised
    snippet: str = ""  # code that repeats a failure

    @property
    def diagnosis(self) -> str:
        return "" if self.verdict is None else self.verdict.diagnosis

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A whole run. It is true if no case failed and at least one answer was judged right."""

    tier: str
    results: tuple[CaseResult, ...]

    @property
    def failures(self) -> list[CaseResult]:
        return [result for result in self.results if result.status == "failed"]

    @property
    def ok(self) -> bool:
        return not self.failures and any(result.verdict for result in self.results)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in Counter(r.status for r in self.results).items())
        empty = "" if self.ok or self.failures else "; no answer was judged right"
        return f"{'PASS' if self.ok else 'FAIL'} on the {self.tier} tier: {counts}{empty}"

    def __str__(self) -> str:
        blocks = [self.summary, *(str(result) for result in self.results if result.status != "passed")]
        if self.failures:
            smallest = min(self.failures, key=lambda failure: (not failure.diagnosis, failure.problem.X.size))
            blocks.append(f"To reproduce {smallest.name}:\n\n{indent(smallest.snippet, '    ')}")
        return "\n\n".join(blocks)

    __repr__ = __str__  # which is what pytest shows of `assert check_solver(fit)`


def check_solver(
    fit: Callable[[Problem], Answer],
    *,
    tier: str = "basic",
    tol: float = 1e-2,
    kernels: Iterable[str] = ("linear",),
    hard_margin: bool = False,
    weights: bool = False,
    intercept: Intercept = "free",
    loss: Loss = "hinge",
    expected_failures: Mapping[str, str] | None = None,
    shrink: bool = True,
    timeout: float | None = 30.0,
    progress: Callable[[CaseResult], object] | None = None,
) -> Results:
    """Judge `fit(problem)` on each case that the declared support allows.

    `expected_failures` maps a case's name, or a glob, to the reason. An exception in `fit` fails its
    case. `timeout` is the seconds that one call may take, in a thread of its own; with None, `fit`
    runs in the caller's thread with no deadline. `progress` is called with each case's result.
    """
    if not callable(fit):
        raise TypeError(f"fit must be callable, not {type(fit).__name__}")
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be callable, not {type(progress).__name__}")
    timeout = None if timeout is None else inputs.positive_number(timeout, "timeout")
    attempt = partial(_attempt, fit, inputs.tolerance(tol), timeout)
    expected = _valid_expectations({} if expected_failures is None else expected_failures)
    chosen = cases(
        tier, kernels=kernels, hard_margin=hard_margin, weights=weights, intercept=intercept, loss=loss
    )

    results: list[CaseResult] = []
    kinds: set[object] = set()
    for case in chosen:
        reason = next((why for glob, why in expected.items() if fnmatchcase(case.name, glob)), None)
        if sum(r.status == "failed" and isinstance(r.error, Overdue) for r in results) >= MAX_OVERDUE:
            result = CaseResult(case.name, "skipped", f"skipped after {MAX_OVERDUE} timeouts", case.problem)
        else:
            result = attempt(case)
            result = replace(result, message=result.message or str(result.verdict))
        if reason and result.status == "failed":
            result = replace(result, status="xfailed", message=f"failed as expected: {reason}")
        elif reason and result.status == "passed":
            result = replace(result, status="xpassed", message=f"passed, but is expected to fail: {reason}")
        elif result.status == "failed":
            problem, repeatable = case.problem, case.solvable and not isinstance(result.error, TimeoutError)
            if shrink and repeatable and len(kinds) < MAX_SHRUNK and _kind(result) not in kinds:
                kinds.add(_kind(result))
                problem = shrunk(problem, partial(_fails_alike, attempt, result))
            result = replace(result, problem=problem, snippet=snippet(problem, float(tol)))
        results.append(result)
        if progress is not None:
            progress(result)
    return Results(tier, tuple(results))


def _attempt(fit: Callable[[Problem], Answer], tol: float, timeout: float | None, case: Case) -> CaseResult:
    """One call of the solver. The message is left empty if the verdict says it all."""
    try:
        answer = call_within(timeout, partial(fit, case.problem))
    except (Exception, SystemExit) as error:
        text = f"{type(error).__name__}: {error}"
        if case.solvable or isinstance(error, TimeoutError):
            return CaseResult(case.name, "failed", text, case.problem, error=error)
        return CaseResult(case.name, "passed", f"rightly refused: {text}", case.problem, error=error)
    verdict = judge(case.problem, answer, tol=tol)
    return CaseResult(case.name, "passed" if verdict else "failed", "", case.problem, verdict)


def _kind(result: CaseResult) -> object:
    return type(result.error) if result.verdict is None else result.verdict.cause


def _fails_alike(attempt: Callable[[Case], CaseResult], original: CaseResult, problem: Problem) -> bool:
    result = attempt(Case(original.name, problem))
    if isinstance(result.error, TimeoutError):
        raise result.error
    if result.status != "failed":
        return False
    if _kind(original) == "":  # with no diagnosis to keep, any answer that was measured and failed will do
        return result.verdict is not None and not math.isnan(result.verdict.excess)
    return _kind(result) == _kind(original)


def _valid_expectations(expected: Mapping[str, str]) -> Mapping[str, str]:
    if not isinstance(expected, Mapping):
        raise TypeError(f"expected_failures must map names to reasons, not be a {type(expected).__name__}")
    names = all_names() if expected else []
    for glob, reason in expected.items():
        if not (isinstance(glob, str) and any(fnmatchcase(name, glob) for name in names)):
            raise ValueError(f"expected_failures has {glob!r}, which matches no case of either tier")
        if not (isinstance(reason, str) and reason.strip()):
            raise ValueError(f"expected_failures needs a reason for {glob!r}, not {reason!r}")
    return expected
