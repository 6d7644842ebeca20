"""How far an answer's objective is from the optimum.

For any (w, b) and any feasible α, with surplusᵢ = yᵢf(xᵢ) − 1,

    P(w, b) − D(α) = ½‖w − Σαᵢyᵢφ(xᵢ)‖² + Σ tᵢ(αᵢ, surplusᵢ),

and no term is negative. The optimal α turns this into P − P*, and the optimal (w, b) into P* − D.
Nothing cancels, so a small excess is measured as well as a large one.
"""

import math

import numpy as np

from .._numbers.arithmetic import Array
from ..intercept import best_intercepts
from ..kkt import row_gaps
from ..problem import Problem
from .optimum import Optimum

HALVINGS = 100  # they narrow a bracket to 1e-30 of its width


def total_gap(problem: Problem, alpha: Array, surplus: Array) -> float:
    """The sum of the rows' shares of P − D."""
    C, alpha, surplus = (values[problem.active] for values in (problem.costs, alpha, surplus))
    # A row that breaks the hard margin lowers the Lagrangian, so there the sign is kept.
    return float(alpha @ surplus if problem.hard else row_gaps(problem, alpha, C, surplus).sum())


def excess(optimum: Optimum, surplus: Array, distance: float, b: float) -> tuple[float, float]:
    """P/P* − 1 of an answer whose w is `distance` from w*, and by how much it breaks a hard margin.

    Under the hard margin, P belongs to the answer scaled up until it is feasible.
    """
    problem = optimum.problem
    if problem.intercept == "penalized":
        distance = math.hypot(distance, b - optimum.b)
    above = (distance * distance / 2 + total_gap(problem, optimum.alpha, surplus)) / optimum.objective
    if not problem.hard:
        return above, 0.0
    broken = max(-float(surplus[problem.active].min()), 0.0)
    return max((1 + above) / (1 - broken) ** 2 - 1, 0.0) if broken < 1 else math.inf, broken


def best_shift(problem: Problem, surplus: Array, b: float) -> float:
    """What to add to b, and so to every decision value, to make P least."""
    if problem.intercept == "none":
        return 0.0
    y, C = problem.y[problem.active], problem.costs[problem.active]
    t = -y * surplus[problem.active]  # the shift that puts each row on the margin
    penalized = problem.intercept == "penalized"
    if problem.hard and penalized and t[y > 0].max() <= t[y < 0].min():
        return float(np.clip(-b, t[y > 0].max(), t[y < 0].min()))
    if problem.hard or not (penalized or problem.squared):
        return float(sum(best_intercepts(problem, t)) / 2)
    low, high = min(t.min(), -b * penalized), max(t.max(), -b * penalized)
    for _ in range(HALVINGS):
        shift = (low + high) / 2
        short = np.maximum(y * (t - shift), 0)
        slope = penalized * (b + shift) - (C * y) @ (2 * short if problem.squared else short > 0)
        low, high = (low, shift) if slope > 0 else (shift, high)
    return float(shift)
