"""Make a failing problem small, and write it out as code."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..problem import Problem

MAX_CALLS = 60  # of the solver, for one failure


def shrunk(problem: Problem, still_fails: Callable[[Problem], bool]) -> Problem:
    """A problem with fewer rows, features and digits that still fails. A `TimeoutError` ends the search."""
    tried: set[str] = set()
    candidates = _simpler(problem)
    while len(tried) < MAX_CALLS and (changes := next(candidates, None)):
        try:
            candidate = problem.replace(**changes)
        except ValueError:  # a class has gone
            continue
        if (key := source(candidate)) in tried or key == source(problem):
            continue
        tried.add(key)
        try:
            if still_fails(candidate):
                problem, candidates = candidate, _simpler(candidate)
        except TimeoutError:
            break
    return problem


def _simpler(problem: Problem) -> Iterator[dict[str, Any]]:
    """Changes to try, the boldest first."""
    X, y, weights = problem.X, problem.y, problem.sample_weight
    n, d = X.shape
    for pieces in sorted({min(2**k, n) for k in range(1, n.bit_length() + 1)}):
        for piece in range(pieces):
            keep = np.arange(n) * pieces // n != pieces - 1 - piece
            yield {"X": X[keep], "y": y[keep], "sample_weight": None if weights is None else weights[keep]}
    if d > 1:
        for columns in [slice(d // 2, d), slice(d // 2), *range(d if d <= 4 else 0)]:
            yield {"X": np.delete(X, columns, axis=1)}
    for decimals in (0, 1):
        yield {"X": X.round(decimals) + 0.0}


def source(problem: Problem) -> str:
    """An expression for the problem, exact to the last bit."""
    arguments = [f"X={problem.X.tolist()}", f"y={problem.y.astype(int).tolist()}"]
    arguments.append('C=float("inf")' if problem.hard else f"C={problem.C!r}")
    if not problem.linear:
        arguments.append(f"kernel={problem.kernel!r}")
    if problem.sample_weight is not None:
        arguments.append(f"sample_weight={problem.sample_weight.tolist()}")
    for name, default in {"intercept": "free", "loss": "hinge"}.items():
        if getattr(problem, name) != default:
            arguments.append(f'{name}="{getattr(problem, name)}"')
    return "Problem(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"


def snippet(problem: Problem, tol: float) -> str:
    """Code that repeats a failure wherever `fit` is defined."""
    package = __name__.rsplit(".", 2)[0]
    names = "Problem" if problem.linear else f"Problem, {type(problem.kernel).__name__}"
    return (
        f"from {package} import {names}\n"
        f"from {package}.testing import assert_optimal\n\n"
        f"problem = {source(problem)}\n"
        f"assert_optimal(problem, fit(problem), tol={tol!r})"
    )
