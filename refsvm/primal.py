"""The primal solver: descend until its own duality gap is small, then put the answer to the checker."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from . import inputs
from .arithmetic import Array, exact_dot, to_float, to_fraction
from .descent import descend
from .errors import NotConverged
from .features import Features
from .formulas import dual_objective, primal_objective
from .kkt import certify
from .model import Model
from .problem import Problem, require_problem
from .solution import Solution, Step, best_intercepts
from .witness import refuse_contradictions

BALANCE = 1e-9  # the most that |Σαy| may be of Σα, whatever the tolerance
CHECKS = 12  # answers that the checker may turn down before the solver gives up
HOPELESS = 1e26  # past this Σα‖x‖², Σαyx is lost in rounding. Overlapping classes take the hard margin here.


def solve_primal(
    problem: Problem, *, tol: float = 1e-8, callback: Callable[[Step], object] | None = None
) -> Solution:
    """Solve the primal by gradient steps. The answer has passed the checker at `tol`.

    Raises `NotSeparable` if it finds a proof that the hard margin has no solution, and otherwise
    `NotConverged` if no answer can be certified in float64.
    """
    require_problem(problem)
    tol, tell = inputs.tolerance(tol), inputs.callback(callback)
    with np.errstate(all="ignore"):
        features = Features(problem)
        if problem.hard:
            refuse_contradictions(problem)
        best = np.zeros(features.Z.shape[1]), np.zeros(len(features.Z))
        upper, lower, least_gap, checks = math.inf, 0.0, math.inf, 0
        # Aim a hair outside the margin: there an error costs α, and inside it costs C.
        for v, alpha, margins in descend(features, target=1 + tol / 16):
            P, D = _objectives(problem, features, v, alpha, margins)
            upper, lower, gap = min(upper, P), max(lower, D), 1 - D / P
            if tell:
                tell(Step("gradient", float(upper), float(max(0, 1 - np.divide(lower, upper)))))
            if gap < least_gap:
                least_gap, best = gap, (v, alpha)
            balanced = problem.intercept != "free" or abs(alpha @ features.y) <= BALANCE * alpha.sum()
            if gap <= tol and balanced:
                solution, checks = _solution(problem, features, v, alpha, tol), checks + 1
                if solution.report.ok and solution.report.gap_bound <= tol:
                    return solution
            if checks == CHECKS or (problem.hard and alpha.sum() * features.spread > HOPELESS):
                break
        why = (
            "the classes may not be separable"
            if upper == math.inf and problem.hard
            else "no answer was certified"
        )
        hint = f"{why}. solve_primal works in float64; use solve_dual, which adds digits as it needs them."
        raise NotConverged(hint, _solution(problem, features, *best, tol))


def _objectives(
    problem: Problem, features: Features, v: Array, alpha: Array, margins: Array
) -> tuple[float, float]:
    """P at v, and D at α made feasible. The optimum lies between them."""
    missed = (alpha * features.missed(alpha)).sum()
    w_squared = (features.penalty * v) @ v + missed
    if not problem.hard:
        P = primal_objective(w_squared, margins, features.C, squared=problem.squared)
    else:
        P = w_squared / 2 / margins.min() ** 2 if margins.min() > 0 else math.inf
    if problem.intercept == "free":
        positive = features.y > 0
        plus, minus = alpha @ positive, alpha @ ~positive
        alpha = alpha * np.where(positive, min(1, minus / plus), min(1, plus / minus))
    w = features.penalty * (alpha @ features.Z)
    return P, dual_objective(w @ w + missed + (features.ridge * alpha) @ alpha, alpha)


def _solution(problem: Problem, features: Features, v: Array, alpha: Array, tol: float) -> Solution:
    """The answer in the problem's own terms, with the checker's report."""
    y, free = features.y, problem.intercept == "free"
    if free:  # the last trace of Σαy would count in Σαyx, times the distance from 0 to the data
        alpha = alpha.copy()
        room = np.minimum(alpha, features.cap - alpha)
        i, excess = room.argmax(), math.fsum((alpha * y)[alpha > 0].tolist())
        if abs(excess) < room[i]:
            alpha[i] -= y[i] * excess
    lowest = highest = v[-1]
    if not problem.linear:  # the answer then has no w but Σαyφ(x)
        v = alpha @ features.Z
    g = y * (features.Z[:, :-1] @ v[:-1] + features.missed(alpha))  # w·φ(x)
    if free and not problem.squared:
        lowest, highest = best_intercepts(problem, y - g)
    least = (y * (g + lowest)).min()
    scale = 1 / least if problem.hard and least > 0 else 1.0
    w, alpha = features.normal(scale * v), scale * alpha
    moved = exact_dot(w, features.origin)  # moving the origin back can need more digits than float64 has
    lowest, highest = (to_fraction(scale * end) - moved for end in (lowest, highest))
    full = np.zeros(len(problem.y))
    full[problem.active] = alpha
    model = Model(problem, full, (lowest + highest) / 2, w if problem.linear else None)
    return Solution(model, (to_float(lowest), to_float(highest)), certify(model, tol))
