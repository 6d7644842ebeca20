"""The primal solver: gradient descent on

    P(w, b) = ½‖w‖² + Σ Cᵢ·max(0, 1 − mᵢ),   with margins mᵢ = yᵢ(w·xᵢ + b).

The hinge has a corner at mᵢ = 1, where gradient steps crawl. So it is smoothed about estimates α of
the multipliers, and the smooth objective is minimised. At its minimum the hinge's slopes p satisfy
w = Σpᵢyᵢxᵢ and Σpᵢyᵢ = 0, so they are better estimates. Taking p as the next α, round after round,
leaves no smoothing in the limit. This is the method of multipliers.

Below, v = (w, b), and row i of Z is yᵢ(xᵢ, 1), so that the margins are Z·v.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from . import inputs
from ._fast.bfgs import minimise
from ._numbers.arithmetic import Array
from ._proof.witness import refuse_contradictions
from .errors import NotConverged
from .features import Features
from .formulas import dual_objective, primal_objective
from .intercept import balancing_cut
from .problem import Problem, require_problem
from .solution import Solution, Step

PASSES = 150  # of gradient steps, each from a fresh scaling. Most rounds take one.
PATIENCE = 5  # passes that one round may take
START = 1e3  # the first σ‖x‖², unless C is lower
GROWTH = 3.0  # of σ in a round: more makes fewer rounds, and harder ones
SHARPEST = 1e9  # the limit on σ/α, past which rounding in the margins would decide p
BALANCE = 1e-9  # the most that |Σαy| may be of Σα, whatever the tolerance
CHECKS = 12  # answers that the checker may turn down before the solver gives up
HOPELESS = 1e26  # past this Σα‖x‖², Σαyx is lost in rounding. Overlapping classes take the hard margin here.


class SmoothedHinge:
    """One round's objective, at a point v that moves.

    The hinge's slope jumps from 0 to C at the margin. Here it ramps up, at the rate σ, and is α on the
    margin itself: pᵢ = clip(uᵢ, 0, Cᵢ), where uᵢ = αᵢ + σ(1 − mᵢ).
    """

    def __init__(self, features: Features, v: Array, alpha: Array, sigma: float, shortfall: Array) -> None:
        self.Z, self.penalty, self.cap = features.Z, features.penalty, features.cap
        self.v, self.alpha = v, alpha
        shrink = 1 / (1 + sigma * features.ridge)  # the squared hinge has α = 2Cξ, which flattens the ramp
        self.sigma = np.full(len(alpha), shrink * sigma)
        self.u = shrink * (alpha + sigma * shortfall)
        self.p = self.slopes(self.u, self.cap)

    @staticmethod
    def slopes(u: Array, cap: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(u, 0), cap))

    def gradient(self) -> Array:
        """(w − Σpᵢyᵢxᵢ, −Σpᵢyᵢ). `penalty` is 1 for each coordinate of w, and 0 for a free b."""
        return np.asarray(self.penalty * self.v - self.p @ self.Z)

    def move(self, step: Array, rise: Array) -> None:
        """Add a step to v, which adds `rise` = Z·step to the margins.

        u is updated and not recomputed, since σ would magnify each new rounding of the margins.
        """
        self.v = self.v + step
        self.u -= self.sigma * rise
        self.p = self.slopes(self.u, self.cap)


def rounds(features: Features, target: float) -> Iterator[tuple[Array, Array, Array]]:
    """The method of multipliers: v, α and the margins after each round. `target` stands for the margin 1."""
    n, d = features.Z.shape
    v, alpha, margins = np.zeros(d), np.zeros(n), np.zeros(n)
    sigma, passes = min(features.C.mean(), START / features.spread), 0
    while passes < PASSES:
        objective = SmoothedHinge(features, v, alpha, sigma, target - margins)
        passes += minimise(objective, PATIENCE)
        v, alpha = objective.v, objective.p  # the update of α
        margins = features.Z @ v + features.missed(alpha)
        if not np.isfinite(alpha.sum() + margins.sum()):
            return
        yield v, alpha, margins
        sigma = min(GROWTH * sigma, SHARPEST * alpha.max() or sigma)


def objectives(features: Features, v: Array, alpha: Array, margins: Array) -> tuple[float, float]:
    """P at v, and D at α made feasible. The optimum lies between them."""
    problem = features.problem
    missed = (alpha * features.missed(alpha)).sum()
    w_squared = (features.penalty * v) @ v + missed
    if not problem.hard:
        P = primal_objective(w_squared, margins, features.C, squared=problem.squared)
    else:  # v is feasible once it is divided by its least margin
        P = w_squared / 2 / margins.min() ** 2 if margins.min() > 0 else math.inf
    if problem.intercept == "free":
        alpha = alpha - balancing_cut(alpha, features.y, alpha @ features.y)
    w = features.penalty * (alpha @ features.Z)
    return P, dual_objective(w @ w + missed + (features.ridge * alpha) @ alpha, alpha)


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
        for v, alpha, margins in rounds(features, target=1 + tol / 16):
            P, D = objectives(features, v, alpha, margins)
            upper, lower, gap = min(upper, P), max(lower, D), 1 - D / P
            if tell:
                proved = float(max(0, 1 - np.divide(lower, upper)))
                tell(Step("gradient", float(upper), proved, **features.point(v, alpha)))
            if gap < least_gap:
                least_gap, best = gap, (v, alpha)
            balanced = problem.intercept != "free" or abs(alpha @ features.y) <= BALANCE * alpha.sum()
            if gap <= tol and balanced:
                solution, checks = features.solution(v, alpha, tol), checks + 1
                if solution.report.ok:
                    return solution
            if checks == CHECKS or (problem.hard and alpha.sum() * features.spread > HOPELESS):
                break
        overlapping = upper == math.inf and problem.hard
        why = "the classes may not be separable" if overlapping else "no answer was certified"
        hint = f"{why}. solve_primal works in float64; use solve_dual, which adds digits as it needs them."
        raise NotConverged(hint, features.solution(*best, tol))
