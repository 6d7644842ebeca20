"""Run a solver on some cases."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal

from .. import inputs
from ..problem import Intercept, Loss, Problem
from . import catalogue
from .answer import Answer, read
from .catalogue import Case, could_name, own_cases
from .deadline import Overdue, call_within
from .refusal import is_refusal, is_skip
from .results import UNREPEATED, CaseResult, Evidence, Results, excuses
from .shrinking import MAX_ROWS, shrunk, snippet
from .verdict import verdict_on

MAX_SHRUNK = 3  # failures that are shrunk in one run, each of another kind
MAX_REPEATED = 3  # failures that are run again, to see whether they repeat
MAX_OVERDUE = 3  # after this many calls have run past `timeout`, the other cases are skipped

type Attempt = Callable[[Case], CaseResult]


def check_solver(
    fit: Callable[[Problem], Answer],
    *,
    tier: str = "basic",
    cases: Iterable[Problem | Case] | None = None,
    tol: float = 1e-2,
    kernels: Iterable[str] = ("linear",),
    hard_margin: bool = False,
    weights: bool | Literal["class"] = False,
    intercept: Intercept = "free",
    loss: Loss = "hinge",
    examples: int | None = None,
    seed: int = 0,
    expected_failures: Mapping[str, str] | None = None,
    shrink: bool = True,
    timeout: float | None = 30.0,
    progress: Callable[[CaseResult], object] | None = None,
) -> Results:
    """Judge `fit(problem)` on each case that the declared support allows. `cases()` has the declarations.

    `cases` gives your own problems, in place of a tier's. `NotImplementedError`, or a test framework's
    skip, declines a case.

    `expected_failures` maps a case's name, or a glob, to the reason. An exception in `fit` fails its
    case. `timeout` is the seconds that one call may take with its predictions, in a thread of its own; with
    None, `fit` runs in the caller's thread with no deadline. `progress` is called with each case's result.
    """
    if not callable(fit):
        raise TypeError(f"fit must be callable, not {type(fit).__name__}")
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be callable, not {type(progress).__name__}")
    timeout = None if timeout is None else inputs.positive_number(timeout, "timeout")
    if cases is None:
        declared = {"kernels": kernels, "hard_margin": hard_margin, "weights": weights, "examples": examples}
        chosen = catalogue.cases(tier, **declared, intercept=intercept, loss=loss, seed=seed)  # type: ignore[arg-type]
    else:
        tier, chosen = "", own_cases(cases)
    expected = valid_expectations({} if expected_failures is None else expected_failures, chosen)
    return run(fit, tier, chosen, tol, expected, shrink=shrink, timeout=timeout, progress=progress)


def run(
    fit: Callable[[Problem], Answer],
    tier: str,
    chosen: list[Case],
    tol: float,
    expected: Mapping[str, str],
    *,
    shrink: bool = False,
    timeout: float | None = None,
    progress: Callable[[CaseResult], object] | None = None,
    max_overdue: float = MAX_OVERDUE,
) -> Results:
    attempt = partial(_attempt, fit, inputs.tolerance(tol), timeout)
    results: list[CaseResult] = []
    evidence, overdue = Evidence(), 0
    for case in chosen:
        if overdue >= max_overdue:
            result = CaseResult(
                case.name, "skipped", case.problem, remark=f"skipped after {overdue} timeouts"
            )
        else:
            result = _recorded(_as_expected(attempt(case), expected), evidence)
        overdue += result.status == "failed" and isinstance(result.error, Overdue)
        results.append(result)
        if progress is not None:
            progress(result)
    _run_again(attempt, chosen, results, evidence)
    evidence.is_complete = True
    finished = _with_snippets(attempt if shrink else None, chosen, results, evidence, tol)
    return Results(tier, tuple(finished), evidence)


def _attempt(fit: Callable[[Problem], Answer], tol: float, timeout: float | None, case: Case) -> CaseResult:
    """One call of the solver, and of its answer's functions."""
    answered = False

    def answer() -> Answer:
        nonlocal answered
        given, answered = fit(case.problem), True
        return given

    try:
        reading = call_within(timeout, lambda: read(case.problem, answer()))
    except BaseException as error:  # pytest's skip is no Exception
        if is_skip(error):
            why = f"declined: {error}" if str(error) else "declined"
            return CaseResult(case.name, "skipped", case.problem, error=error, remark=why)
        if not isinstance(error, Exception | SystemExit):
            raise
        text = f"{type(error).__name__}{' while predicting' if answered else ''}: {error}"
        if case.solvable or answered:
            return CaseResult(case.name, "failed", case.problem, error=error, remark=text)
        if is_refusal(error):
            return CaseResult(
                case.name, "passed", case.problem, error=error, remark=f"rightly refused: {text}"
            )
        text += "\nThe classes are not separable, but this is a crash and not a refusal."
        return CaseResult(case.name, "failed", case.problem, error=error, remark=text)
    verdict = verdict_on(case.problem, reading, tol)
    return CaseResult(case.name, "passed" if verdict else "failed", case.problem, verdict)


def _as_expected(result: CaseResult, expected: Mapping[str, str]) -> CaseResult:
    by_glob = (why for glob, why in expected.items() if fnmatchcase(result.name, glob))
    reason = expected.get(result.name) or next(by_glob, None)
    if reason and result.status == "failed" and not excuses(reason, result):
        return replace(
            result, remark=f"{result.message}\nThis is new: a {reason.partition(':')[0]} was expected."
        )
    if reason and result.status == "failed":
        return replace(result, status="xfailed", remark=f"failed as expected: {reason}")
    if reason and result.status == "passed":
        return replace(result, status="xpassed", remark=f"passed, but is expected to fail: {reason}")
    return result


def excused(results: Results) -> Results:
    """The run as it is with its own baseline."""
    baseline = results.baseline
    kept = (_as_expected(replace(result, snippet=""), baseline) for result in results.results)
    return Results(results.tier, tuple(kept))


def _recorded(result: CaseResult, evidence: Evidence) -> CaseResult:
    """Add the answer to the run's evidence, from which a failure then takes its diagnosis."""
    verdict = result.verdict
    if verdict is not None and result.status == "failed":
        evidence.failures[result.name] = verdict
        return replace(result, verdict=replace(verdict, _diagnose=partial(evidence.of_case, result.name)))
    if verdict and verdict._trial:
        evidence.passes.append(verdict._trial)
    return result


def _run_again(attempt: Attempt, chosen: list[Case], results: list[CaseResult], evidence: Evidence) -> None:
    """See whether some failures repeat. Each gets two turns, as the first still follows another case."""
    failed = [
        i for i, r in enumerate(results) if r.status == "failed" and not isinstance(r.error, TimeoutError)
    ]
    for i in failed[:: len(failed) // MAX_REPEATED or 1][:MAX_REPEATED]:
        turns = 2 if len(chosen[i].problem.y) <= MAX_ROWS else 1
        for _ in range(turns):
            again = attempt(chosen[i])
            evidence.repeats[chosen[i].name] = again.status == "failed"
            if isinstance(again.error, TimeoutError):
                return
            if again.status != "failed":
                remark = results[i].remark and f"{results[i].remark}\n{UNREPEATED}"
                results[i] = replace(results[i], remark=remark)
                break


def _with_snippets(
    attempt: Attempt | None, chosen: list[Case], results: list[CaseResult], evidence: Evidence, tol: float
) -> Iterable[CaseResult]:
    """Give each failure its snippet, and shrink the first of each kind."""
    kinds: set[object] = set()
    for case, result in zip(chosen, results, strict=True):
        if result.status == "failed":
            kind = type(result.error) if result.verdict is None else result.verdict._trial is None
            steady = evidence.repeats.get(case.name, True) and not isinstance(result.error, TimeoutError)
            if attempt and steady and case.solvable and kind not in kinds and len(kinds) < MAX_SHRUNK:
                kinds.add(kind)
                result = replace(result, problem=shrunk(result, attempt, evidence))
            result = replace(result, snippet=snippet(replace(case, problem=result.problem), float(tol)))
        yield result


def valid_expectations(expected: Mapping[str, str], chosen: list[Case]) -> Mapping[str, str]:
    if not isinstance(expected, Mapping):
        raise TypeError(f"expected_failures must map names to reasons, not be a {type(expected).__name__}")
    names = {case.name for case in chosen}
    for glob, reason in expected.items():
        if not (isinstance(glob, str) and (_fits_any(glob, names) or could_name(glob))):
            raise ValueError(f"expected_failures has {glob!r}, which matches no case of any tier")
        if not (isinstance(reason, str) and reason.strip()):
            raise ValueError(f"expected_failures needs a reason for {glob!r}, not {reason!r}")
    return expected


def _fits_any(glob: str, names: set[str]) -> bool:
    return glob in names or any(fnmatchcase(name, glob) for name in names)
