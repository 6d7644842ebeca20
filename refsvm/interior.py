"""The block phase for the linear kernel: guess the whole partition at once.

A primal–dual interior-point method (Mehrotra's) relaxes complementary slackness to

    αᵢ·sᵢ = μ   and   (Cᵢ − αᵢ)·ξᵢ = μ,   where   yᵢf(xᵢ) = 1 + sᵢ − ξᵢ,

and follows μ down to 0 by Newton steps. Each is one (d + 1)-square system, whatever n is.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .arithmetic import Array
from .formulas import dual_objective
from .pivots import ActiveSet
from .qp import LinearQP
from .solution import Step

GAP = 1e-11  # the relative gap at which the partition is read off
MAX_STEPS = 100


def interior_point(qp: LinearQP, tell: Callable[[Step], object]) -> ActiveSet:
    X, y, n = qp.X, qp.y, qp.n
    basis = None
    if X.shape[1] > n:  # w lies in the span of the rows
        basis, R = np.linalg.qr(X.T)
        X = R.T
    d = X.shape[1]
    Z = np.empty((d + 1, n))
    Z[:d], Z[d] = X.T * y, y * qp.balanced
    C = _caps(qp)
    wb, state = _follow_path(Z, C, qp.ridge, qp.balanced, tell)
    alpha, rest, s, xi = state
    scale = alpha.sum() / n if not qp.bounded else np.minimum(C, alpha.max())
    at_zero, at_cap = alpha < s * scale, rest < xi * scale
    if not np.isfinite(state).all() or (at_cap.any() and not qp.bounded):
        return ActiveSet(qp, np.zeros(n), np.arange(0))
    beta = y * np.where(at_zero, 0, np.where(at_cap, C, alpha))
    (free,) = np.nonzero(~at_zero & ~at_cap)
    return ActiveSet.near(qp, beta, free if len(free) <= d + 1 or qp.problem.squared else free[:0])


def _caps(qp: LinearQP) -> Array:
    """Upper bounds on α, made up where the problem has none."""
    if qp.bounded:
        return qp.hi - qp.lo
    if qp.problem.squared:  # αᵢ = 2Cᵢξᵢ, and Cᵢξᵢ² ≤ P ≤ ΣC
        return np.asarray(2 * np.sqrt((1 / qp.ridge).sum() / qp.ridge))
    return np.full(qp.n, 1e12 / max((qp.roots**2).mean(), 1e-200))


def _follow_path(
    Z: Array, C: Array, ridge: Array, balanced: bool, tell: Callable[[Step], object]
) -> tuple[Array, Array]:
    d, n = len(Z) - 1, len(C)
    identity = np.append(np.ones(d), not balanced)
    wb = np.zeros(d + 1)
    state = np.array([C / 2, C / 2, np.ones(n), np.full(n, 2.0)])
    alpha, rest, s, xi = state
    for _ in range(MAX_STEPS):
        products = state[:2] * state[2:]
        gap = products.sum()
        objective = dual_objective(wb[:d] @ wb[:d] + ridge @ alpha**2, alpha)
        if not gap > GAP * alpha.sum():
            break
        ratios = state[2:] / state[:2]
        weight = 1 / (ratios[0] + ratios[1] + ridge)
        scaled = Z * np.sqrt(weight)
        M = scaled @ scaled.T + np.diag(identity)
        shortfall = 1 - wb @ Z - ridge * alpha
        drift = Z @ alpha - identity * wb

        def newton(aim: Array) -> tuple[Array, Array, float]:
            pull = weight * (shortfall + aim[0] - aim[1])
            dwb = np.linalg.solve(M, drift + Z @ pull)
            step = np.empty((4, n))
            step[0] = pull - weight * (dwb @ Z)
            step[1] = -step[0]
            step[2:] = aim - state[2:] - ratios * step[:2]
            return dwb, step, 1 / max(-(step / state).min(), 1e-9)

        try:
            _, step, room = newton(np.zeros((2, 1)))
            trial = state + min(room, 1) * step
            mu = (np.vdot(trial[:2], trial[2:]) / gap) ** 3 * gap / (2 * n)
            dwb, step, room = newton((mu - step[:2] * step[2:]) / state[:2])
        except np.linalg.LinAlgError:
            break
        length = min(1, 0.995 * room)
        wb += length * dwb
        state += length * step
        tell(Step("block", float(objective), reason="an interior-point step"))
    return wb, state
