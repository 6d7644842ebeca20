"""Make a failing problem small, and write it out as code."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._numbers.given import exactly
from ..kernels import Formula, Precomputed
from ..problem import Problem
from .catalogue import Case, is_ours
from .results import CaseResult, Evidence

MAX_CALLS = 60  # of the solver, for one failure
MAX_ROWS = 500  # a larger problem is not shrunk, and its snippet gives its name and not its rows


def shrunk(failure: CaseResult, attempt: Callable[[Case], CaseResult], evidence: Evidence) -> Problem:
    """A problem with fewer rows, features and digits that fails in the same way. A timeout ends it."""
    if len(failure.problem.y) > MAX_ROWS:
        return failure.problem
    found, candidates = [failure], _simpler(failure.problem)
    tried = {source(failure.problem)}
    while len(tried) <= MAX_CALLS and (changes := next(candidates, None)):
        try:
            candidate = found[-1].problem.replace(**changes)
        except ValueError:  # a class has gone
            continue
        if (key := source(candidate)) not in tried:
            tried.add(key)
            result = attempt(Case(failure.name, candidate))
            if isinstance(result.error, TimeoutError):
                break
            if result.status == "failed" and _is_alike(result, failure, evidence):
                found.append(result)
                candidates = _simpler(candidate)
    # The very smallest may no longer tell its cause from the others, so step back to one that does.
    cause = failure.verdict.cause if failure.verdict is not None else ""
    telling = (
        r for r in reversed(found[1:]) if not cause or (r.verdict is not None and r.verdict.cause == cause)
    )
    return next(telling, found[-1]).problem


def _is_alike(result: CaseResult, original: CaseResult, evidence: Evidence) -> bool:
    if result.verdict is None or original.verdict is None:
        return result.verdict is original.verdict and type(result.error) is type(original.error)
    trial = result.verdict._trial
    if trial is None or original.verdict._trial is None:
        return trial is original.verdict._trial and result.verdict.cause == original.verdict.cause
    if evidence.cause and original.verdict.cause == evidence.cause.name:
        return bool(evidence.cause.of(trial).cause)
    return not trial.meets_usual_stop  # or else a right solver would fail it too


def _simpler(problem: Problem) -> Iterator[dict[str, Any]]:
    """Changes to try, the boldest first."""
    X, y, weights = problem.exact_X, problem.y, problem.exact_weights
    (n, d), is_gram = X.shape, isinstance(problem.kernel, Precomputed)
    for pieces in sorted({min(2**k, n) for k in range(1, n.bit_length() + 1)}):
        for piece in range(pieces):
            keep = np.arange(n) * pieces // n != pieces - 1 - piece
            rows = X[np.ix_(keep, keep)] if is_gram else X[keep]
            yield {"X": rows, "y": y[keep], "sample_weight": None if weights is None else weights[keep]}
    if problem.K is not None:  # a user's kernel may not be defined on other rows
        return
    if d > 1:
        for columns in [slice(d // 2, d), slice(d // 2), *range(d if d <= 4 else 0)]:
            yield {"X": np.delete(X, columns, axis=1)}
    for decimals in (0, 1):
        yield {"X": problem.X.round(decimals) + 0.0}


def source(problem: Problem) -> str:
    """An expression for the problem, exact to the last bit."""
    arguments = [f"X={problem.exact_X.tolist()}", f"y={problem.y.astype(int).tolist()}"]
    arguments.append('C=float("inf")' if problem.hard else f"C={exactly(problem.C)!r}")
    if not problem.linear:
        known = vars(problem.kernel) if isinstance(problem.kernel, Formula) else {}
        parameters = ", ".join(f"{name}={exactly(value)!r}" for name, value in known.items())
        arguments.append(f"kernel={type(problem.kernel).__name__}({parameters})")
    if problem.sample_weight is not None:
        arguments.append(f"sample_weight={problem.exact_weights.tolist()}")
    for name, default in {"intercept": "free", "loss": "hinge"}.items():
        if getattr(problem, name) != default:
            arguments.append(f'{name}="{getattr(problem, name)}"')
    return "Problem(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"


def snippet(case: Case, tol: float) -> str:
    """Code that repeats a failure wherever `fit` is defined."""
    package, problem = __name__.rsplit(".", 2)[0], case.problem
    imports = f"from {package}.testing import assert_optimal"
    if len(problem.y) <= MAX_ROWS and isinstance(problem.kernel, Formula | Precomputed):
        names = "Problem" if problem.linear else f"Problem, {type(problem.kernel).__name__}"
        imports, made = f"from {package} import {names}\n{imports}", source(problem)
        if "Fraction" in made:
            imports = f"from fractions import Fraction\n{imports}"
    elif is_ours(case):
        imports += ", case_named"
        made = f"case_named({case.name!r}, intercept={problem.intercept!r}, loss={problem.loss!r}).problem"
    else:
        made = "results.failures[0].problem  # or that of another failure"
    return f"{imports}\n\nproblem = {made}\nassert_optimal(problem, fit(problem), tol={tol!r})"
