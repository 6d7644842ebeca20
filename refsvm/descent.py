"""Gradient descent on the hinge loss, smoothed about estimates α of the multipliers.

With v = (w, b) and margins m = Zv, the smoothed objective has the gradient

    (w, 0) − Zᵀp,   where p = clip(α + σ(1 − m), 0, C).

Its minimum is stationary for p: w = Σpᵢyᵢxᵢ and Σpᵢyᵢ = 0. Taking p as the next α, round after round,
leaves no smoothing in the limit. This is the method of multipliers.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .arithmetic import Array
from .features import Features

PASSES = 150  # of BFGS, each from a fresh scaling. Most rounds take one.
PATIENCE = 4  # further passes that a round may take
STEPS = 50  # gradient steps in a pass
START = 1e3  # the first σ‖x‖², unless C is lower
GROWTH = 3.0  # of σ in a round: more makes fewer rounds, and harder ones
SHARPEST = 1e9  # the limit on σ/α, past which rounding in the margins would decide p


def descend(features: Features, target: float) -> Iterator[tuple[Array, Array, Array]]:
    """Yield v, α and the margins after each round. `target` stands in for the margin of 1."""
    Z = features.Z
    v, alpha, margins = np.zeros(Z.shape[1]), np.zeros(len(Z)), np.zeros(len(Z))
    sigma, over = min(features.C.mean(), START / features.spread), True
    for k in range(PASSES):
        if over:
            # The squared hinge has α = 2Cξ, which shrinks the same formula and lifts its cap.
            shrink = np.ones(len(Z)) / (1 + sigma * features.ridge)
            u, last = shrink * (alpha + sigma * (target - margins)), k + PATIENCE
        if over := _bfgs(features, v, u, alpha, shrink * sigma) or k == last:
            alpha = _clip(u, features.cap)
            margins = Z @ v + features.missed(alpha)
            if not np.isfinite(alpha.sum() + margins.sum()):
                return
            yield v.copy(), alpha, margins
            sigma = min(GROWTH * sigma, SHARPEST * alpha.max() or sigma)


def _bfgs(features: Features, v: Array, u: Array, alpha: Array, sigma: Array) -> bool:
    """Move v downhill, and u = α + σ(1 − m) with it, in place. Says whether the round is over.

    u is updated and not recomputed, since σ would magnify each new rounding of the margins.
    """
    Z, cap, penalty = features.Z, features.cap, features.penalty
    J = _scaling(Z, penalty, sigma, np.flatnonzero((u > 0) & (u < cap)))
    p = _clip(u, cap)
    gradient = penalty * v - p @ Z
    scaled = gradient @ J
    for _ in range(STEPS):
        direction, fall = -(J @ scaled), scaled @ scaled
        if not fall > 0:
            return True
        rise = Z @ direction
        t = _line_search(fall, (penalty * direction) @ direction, u, p, cap, rise, sigma * rise)
        v += t * direction
        u -= t * sigma * rise
        p = _clip(u, cap)
        gradient = penalty * v - p @ Z
        new = gradient @ J
        # The round is over once little is left to gain, beside how far α has moved.
        if not new @ new > 0.01 * ((p - alpha) / sigma) @ (p - alpha) + 1e-30 * p.sum():
            return True
        # The BFGS update of the inverse Hessian JJᵀ, made on J so that it stays positive definite.
        change = new - scaled
        bend = -(change @ scaled)
        if bend > 0:
            turn = (change + np.sqrt(t * bend / fall) * scaled) / bend
            J -= np.outer(direction, turn)
            new = new - (gradient @ direction) * turn
        scaled = new
    return False


def _scaling(Z: Array, penalty: Array, sigma: Array, rows: Array) -> Array:
    """J such that JJᵀ inverts the curvature that these rows give. It takes out the features' units."""
    H = np.diag(penalty)
    for part in np.array_split(rows, 1 + len(rows) // 4096):  # in blocks, so as not to copy Z
        block = Z[part] * np.sqrt(sigma[part, None])
        H += block.T @ block
    size = np.sqrt(np.where(H.diagonal() > 0, H.diagonal(), sigma.max()))
    H = H / size / size[:, None]
    np.fill_diagonal(H, 1 + 1e-15 * len(H))  # a little over 1, so that rounding leaves it definite
    try:
        return np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(H)).T / size[:, None])
    except np.linalg.LinAlgError:
        return np.diag(1 / size)


def _line_search(fall: float, bend: float, u: Array, p: Array, cap: Array, rise: Array, rate: Array) -> float:
    """The step t at which the slope, t·bend − fall + Σ riseᵢ(pᵢ − clip(uᵢ − t·rateᵢ)), reaches zero."""
    low, below, high = 0.0, -fall, 1.0
    for _ in range(60):  # bracket the zero
        change = p - _clip(u - high * rate, cap)
        above = high * bend - fall + rise @ change
        if not above < -1e-3 * fall:
            break
        low, below, high = high, above, 4 * high
    if not above > 1e-3 * fall:
        return high
    (rows,) = (change != 0).nonzero()  # no other row matters within the bracket
    u, p, cap, rise, rate = u[rows], p[rows], cap[rows], rise[rows], rate[rows]
    for _ in range(60):  # the secant rule, halving the weight of the end that stays
        t = low + (high - low) * below / (below - above)
        slope = t * bend - fall + rise @ (p - _clip(u - t * rate, cap))
        if not abs(slope) > 1e-2 * fall:
            break
        if slope < 0:
            low, below, above = t, slope, above / 2
        else:
            high, above, below = t, slope, below / 2
    return float(t)


def _clip(u: Array, cap: Array) -> Array:
    return np.asarray(np.minimum(np.maximum(u, 0), cap))
