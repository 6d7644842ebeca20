"""Suspicions with a number in them, which is fitted to one answer and then tried on the others."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from .._numbers.arithmetic import FLOAT
from .._numbers.budget import OutOfBudget
from ..errors import NotConverged
from ..formulas import hinge_loss
from ..kernels import RBF, Polynomial
from .answer import Parts
from .optimum import Optimum, length
from .suspicions import Suspicion, another_cost, another_kernel, rescaled
from .trial import Trial, violation

SEARCH_ROWS = 500  # the most rows for which gamma is searched for, as that takes over 100 Gram matrices
NEARLY = 1e-2  # a fitted number this close to the right one only fits the error of a nearly right answer


def fitted(trial: Trial) -> Iterator[Suspicion]:
    """Each number may be a factor on the right one, or may stand in for it whatever the problem."""
    problem = trial.problem
    if trial.meets_usual_stop:
        return
    if C := _fitted_cost(trial):
        factor = C / problem.C
        yield another_cost("about {:.3g}", lambda p: C)
        if 0 < factor < math.inf:
            yield another_cost("about {:.3g}", lambda p: factor * p.C)
    if "alpha" not in trial.parts or problem.K is not None or len(problem.y) > SEARCH_ROWS:
        return
    scale = _fitted_scale(trial)
    if math.isclose(scale, 1, rel_tol=NEARLY):
        return
    if isinstance(problem.kernel, RBF | Polynomial):
        gamma = problem.kernel.gamma * scale**2
        yield another_kernel("about {:.3g}", "gamma", lambda p: gamma)
        yield another_kernel("about {:.3g}", "gamma", lambda p: p.kernel.gamma * scale**2)
    else:
        yield rescaled(f"multiplied by about {scale:.3g}", lambda X: (0, 1 / scale))


def _beyond(optimum: Optimum, parts: Parts) -> bool:
    """Whether the answer can only belong to a larger C. As C rises, so do ‖w‖ and Σα, and the loss falls."""
    problem = optimum.problem
    if "alpha" in parts:
        return bool(parts["alpha"].sum() > optimum.alpha.sum())
    if "w" in parts:
        return length(parts["w"]) > optimum.norm
    f = parts["decision" if "decision" in parts else "decision_function"][: len(problem.y)]
    theirs, ours = hinge_loss(problem.y * np.array([f, optimum.training.f])) ** (2 if problem.squared else 1)
    return bool(problem.weights @ (theirs - ours) < 0)


def _fitted_cost(trial: Trial) -> float | None:
    """The only C for which the answer can be optimal, if that is not the problem's own."""
    problem, parts, rows = trial.problem, trial.parts, trial.problem.active
    if not parts.keys() & {"alpha", "w", "decision", "decision_function"}:
        return None
    if "alpha" in parts and not problem.squared:  # the least C whose box holds α
        theirs, ours = (
            float((a[rows] / problem.weights[rows]).max()) for a in (parts["alpha"], trial.optimum.alpha)
        )
        return None if math.isclose(theirs, ours, rel_tol=NEARLY) else theirs
    C, step = float(trial.optimum.alpha.max()) if problem.hard else problem.C, 2.0**10
    for _ in range(16):  # bisection on log C, to 0.04% within a factor of a million
        try:
            C = C * step if _beyond(Optimum(problem.replace(C=C)), parts) else C / step
        except NotConverged, OutOfBudget, ValueError:
            return None
        step = math.sqrt(step)
    return None if math.isclose(C, problem.C, rel_tol=NEARLY) else C


def _fitted_scale(trial: Trial) -> float:
    """The factor on all features at which α is closest to optimal. Its square is a factor on gamma."""
    problem, alpha = trial.problem, trial.parts["alpha"]

    @cache
    def misfit(factor: float) -> float:
        X = problem.X * factor
        K = problem.kernel.gram(X, X, FLOAT).whole()
        return float(np.nan_to_num(violation(problem, alpha, K @ (alpha * problem.y)), nan=math.inf))

    def refined(factor: float) -> float:
        for halvings in range(3, 14):
            factor = min((factor * 2 ** (step / 2**halvings) for step in (0, -1, 1)), key=misfit)
        return factor

    grid = (2 ** np.linspace(-7, 7, 57)).tolist()
    triples = zip(grid, grid[1:], grid[2:], strict=False)
    dips = [middle for low, middle, high in triples if misfit(low) > misfit(middle) <= misfit(high)]
    return min(map(refined, sorted(dips, key=misfit)[:3]), key=misfit, default=1.0)
