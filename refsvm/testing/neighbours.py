"""The problems that get solved by mistake."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from .._numbers.budget import OutOfBudget
from ..errors import NotConverged
from ..formulas import hinge_loss
from ..kernels import RBF, Formula, Linear, Polynomial
from ..model import Model
from ..problem import Problem
from .answer import Parts
from .claim import less
from .objective import best_shift, total_gap
from .optimum import Optimum, length

SEARCH_ROWS = 500  # the most rows for which gamma is searched for, as that takes over 100 Gram matrices
PLAUSIBLE = 0.05  # five times the largest error that a diagnosis may leave
NEARLY = 1e-2  # a fitted number this close to the right one only fits the error of a nearly right answer
AT_BOUND = 1e-6  # an α this close to a bound, relative to the largest α, is taken to be on it


class Neighbour(NamedTuple):
    cause: str
    text: str
    changes: dict[str, Any]  # for `Problem.replace`


def neighbours(optimum: Optimum, parts: Parts) -> Iterator[Neighbour]:
    """The commoner mistakes first."""
    problem = optimum.problem
    yield from _formulations(problem)
    yield from _costs(problem, _beyond(optimum, parts))
    if "w" not in parts:
        yield from _kernels(problem)
    C = _fitted_cost(optimum, parts)
    if C and (problem.squared or not math.isclose(C, _cap(problem, optimum.alpha), rel_tol=NEARLY)):
        yield Neighbour("C", f"another C: about {C:.3g}, not C = {problem.C:g}", {"C": C})
    if problem.K is None:
        yield from _scalings(problem.X)
    if "alpha" in parts and problem.K is None and len(problem.y) <= SEARCH_ROWS:
        yield from _fitted_scale(problem, parts["alpha"])


def solved(problem: Problem, alpha: Array | None, **changes: Any) -> Optimum | None:
    """The optimum of the changed problem, unless it has none or this α is plainly not it."""
    try:
        other = problem.replace(**changes)
        return Optimum(other) if alpha is None or _plausible(other, alpha) else None
    except (NotConverged, OutOfBudget, ValueError):  # ValueError: no such problem, or no solution to it
        return None


def violation(problem: Problem, alpha: Array, g: Array) -> float:
    """By how much α breaks the KKT conditions, in margins, where g = f − b. LIBSVM stops on this."""
    rows = problem.active
    r = (problem.y - g)[rows]  # the b that puts each row on the margin
    y, alpha, C, near = problem.y[rows], alpha[rows], problem.costs[rows], AT_BOUND * abs(alpha).max()
    if problem.squared:
        r, C = r - y * alpha / (2 * C), np.full(len(C), math.inf)
    below_cap, above_zero = alpha < C - near, alpha > near
    least = r[np.where(y > 0, below_cap, above_zero)].max(initial=-math.inf)
    most = r[np.where(y > 0, above_zero, below_cap)].min(initial=math.inf)
    if problem.intercept == "free":
        return float(max(least - most, 0))
    b = alpha @ y if problem.intercept == "penalized" else 0
    return float(max(least - b, b - most, 0))


def _plausible(problem: Problem, alpha: Array) -> bool:
    """Whether α's own duality gap is small. That is far cheaper to learn than the optimum."""
    b = float(alpha @ problem.y) if problem.intercept == "penalized" else 0.0
    rows = problem.rows(np.arange(len(alpha)))
    f, error, allowance = Model(problem, alpha, b).values(rows, FLOAT)
    shortfall = 1 - problem.y * f
    if problem.intercept == "free":
        shortfall -= problem.y * best_shift(problem, shortfall, b)
    shortfall = less(shortfall, 2 * (error + allowance).max())
    if problem.hard:
        return bool(shortfall[problem.active].max() <= PLAUSIBLE)
    boxed = alpha if problem.squared else np.minimum(alpha, problem.costs)
    return bool(total_gap(problem, boxed, shortfall) + (alpha - boxed).sum() <= PLAUSIBLE * alpha.sum())


def _formulations(problem: Problem) -> Iterator[Neighbour]:
    intercepts = {"penalized": "a penalised intercept", "none": "no intercept", "free": "a free intercept"}
    del intercepts[problem.intercept]
    for intercept, text in intercepts.items():
        yield Neighbour("intercept", f"{text} (intercept={intercept!r})", {"intercept": intercept})
    if problem.sample_weight is not None:
        yield Neighbour("weights", "equal weights: sample_weight is ignored", {"sample_weight": None})
    if not problem.hard:
        loss, name = ("hinge", "plain") if problem.squared else ("squared_hinge", "squared")
        yield Neighbour("loss", f"the {name} hinge loss (loss={loss!r})", {"loss": loss})
        for intercept, text in intercepts.items():
            both = f"the {name} hinge loss with {text} (loss={loss!r}, intercept={intercept!r})"
            yield Neighbour("loss and intercept", both, {"loss": loss, "intercept": intercept})


def _costs(problem: Problem, larger: bool) -> Iterator[Neighbour]:
    C, n = problem.C, len(problem.y)
    named = {
        f"{name} = {other:g}": other for name, other in {"C/n": C / n, "2C": 2 * C, "C/2": C / 2}.items()
    }
    named |= {"the hard margin, or any C large enough": math.inf, f"C*n = {C * n:g}": C * n, "1": 1.0}
    for name, other in named.items():
        if other > C if larger else other < C:
            yield Neighbour("C", f"another C: {name}, not C = {C:g}", {"C": other})


def _kernels(problem: Problem) -> Iterator[Neighbour]:
    kernel = problem.kernel
    if not isinstance(kernel, RBF | Polynomial):
        return
    g = kernel.gamma
    gammas = {"gamma/2": g / 2, "2 gamma": 2 * g, "1/(2 gamma^2)": 0.5 / g / g, "1/(2 gamma)": 0.5 / g}
    gammas |= {"1/gamma": 1 / g, "1/n_features": 1 / problem.X.shape[1], "1": 1.0}
    others: dict[str, Formula] = {
        f"{name} in place of gamma = {g:g}": replace(kernel, gamma=gamma)
        for name, gamma in gammas.items()
        if 0 < gamma < math.inf
    }
    if isinstance(kernel, Polynomial):
        others |= {f"{c} in place of coef0 = {kernel.coef0:g}": replace(kernel, coef0=c) for c in (0, 1)}
        others |= {f"{p} in place of degree = {kernel.degree}": replace(kernel, degree=p) for p in (2, 3)}
    for text, other in (others | {"the linear one": Linear()}).items():
        if other != kernel:
            yield Neighbour("kernel", f"another kernel: {text}", {"kernel": other})


def _scalings(X: Array) -> Iterator[Neighbour]:
    low, width, deviation = X.min(axis=0), np.ptp(X, axis=0), X.std(axis=0)
    for text, (origin, unit) in {
        "standardised": (X.mean(axis=0), deviation),
        "divided by their standard deviations": (0, deviation),
        "mapped to [0, 1]": (low, width),
        "mapped to [-1, 1]": (low + width / 2, width / 2),
        "divided by their largest values": (0, abs(X).max(axis=0)),
    }.items():
        yield Neighbour("scaling", f"rescaled features, {text}", {"X": (X - origin) / (unit + (unit == 0))})


def _beyond(optimum: Optimum, parts: Parts) -> bool:
    """Whether the answer can only belong to a larger C. As C rises, so do ‖w‖ and Σα, and the loss falls."""
    problem = optimum.problem
    if "alpha" in parts:
        return bool(parts["alpha"].sum() > optimum.alpha.sum())
    if optimum.w is not None and "w" in parts:
        return length(parts["w"]) > optimum.norm
    theirs, ours = hinge_loss(problem.y * np.array([parts["decision"], optimum.f])) ** (1 + problem.squared)
    return bool(problem.weights @ (theirs - ours) < 0)


def _cap(problem: Problem, alpha: Array) -> float:
    """The least C whose box holds α."""
    return float((alpha[problem.active] / problem.weights[problem.active]).max())


def _fitted_cost(optimum: Optimum, parts: Parts) -> float | None:
    """The only C for which the answer can be optimal."""
    problem = optimum.problem
    if "alpha" in parts and not problem.squared:
        return _cap(problem, parts["alpha"])
    C, step = float(optimum.alpha.max()) if problem.hard else problem.C, 2.0**10
    for _ in range(16):  # bisection on log C, to 0.04% within a factor of a million
        if not (other := solved(problem, None, C=C)):
            return None
        C, step = C * step if _beyond(other, parts) else C / step, math.sqrt(step)
    return C


def _fitted_scale(problem: Problem, alpha: Array) -> Iterator[Neighbour]:
    """The factor on all features at which α is closest to optimal. Its square is a factor on gamma."""
    kernel = problem.kernel
    assert isinstance(kernel, Formula)

    @cache
    def misfit(factor: float) -> float:
        X = problem.X * factor
        K = kernel.gram(X, X, FLOAT).block(slice(None), slice(None))
        return float(np.nan_to_num(violation(problem, alpha, K @ (alpha * problem.y)), nan=math.inf))

    def refined(factor: float) -> float:
        for halvings in range(3, 14):
            factor = min((factor * 2 ** (step / 2**halvings) for step in (0, -1, 1)), key=misfit)
        return factor

    grid = (2 ** np.linspace(-7, 7, 57)).tolist()
    dips = [
        f
        for low, f, high in zip(grid, grid[1:], grid[2:], strict=False)
        if misfit(low) > misfit(f) <= misfit(high)
    ]
    best = min(map(refined, sorted(dips, key=misfit)[:3]), key=misfit, default=1.0)
    changes = {"X": problem.X * best}
    if math.isclose(best, 1, rel_tol=NEARLY):
        return
    if isinstance(kernel, RBF | Polynomial):
        text = f"another kernel: about {kernel.gamma * best**2:.3g} in place of gamma = {kernel.gamma:g}"
        yield Neighbour("kernel", text, changes)
    else:
        yield Neighbour("scaling", f"rescaled features, multiplied by about {best:.3g}", changes)
