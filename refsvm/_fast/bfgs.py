"""Gradient steps with no learning rate: BFGS directions, and a line search."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from .._numbers.arithmetic import Array

if TYPE_CHECKING:
    from ..primal import SmoothedHinge

STEPS = 50  # gradient steps in a pass
MANY = 200  # features, past which a square matrix of that order is dearer than the gradient


def minimise(objective: SmoothedHinge, passes: int) -> int:
    """Move the objective's v downhill, for at most this many passes. Returns how many it took."""
    for taken in range(1, passes):
        if _descend(objective):
            return taken
    _descend(objective)
    return passes


def _descend(objective: SmoothedHinge) -> bool:
    """One pass, from a fresh scaling. Says whether the minimum is near enough."""
    ramp = np.flatnonzero((objective.u > 0) & (objective.u < objective.cap))
    J = _scaling(objective.Z, objective.penalty, objective.sigma, ramp)
    scaled = objective.gradient() @ J
    for _ in range(STEPS):
        direction, fall = -(J @ scaled), scaled @ scaled
        if not fall > 0:
            return True
        rise = objective.Z @ direction
        t = _line_search(objective, fall, (objective.penalty * direction) @ direction, rise)
        objective.move(t * direction, t * rise)
        gradient = objective.gradient()
        new, moved = gradient @ J, objective.p - objective.alpha
        # The round is over once little is left to gain, beside how far α has moved.
        if not new @ new > 0.01 * (moved / objective.sigma) @ moved + 1e-30 * objective.p.sum():
            return True
        # The BFGS update of the inverse Hessian JJᵀ, made on J so that it stays positive definite.
        change = new - scaled
        bend = -(change @ scaled)
        if bend > 0:
            turn = (change + np.sqrt(t * bend / fall) * scaled) / bend
            J = J.less(direction, turn) if isinstance(J, _NearIdentity) else J - np.outer(direction, turn)
            new = new - (gradient @ direction) * turn
        scaled = new
    return False


class _NearIdentity:
    """J = I − BᵀMB − PᵀQ, where B, P and Q have few rows. It is never formed."""

    __array_ufunc__ = None  # makes `vector @ J` come here

    def __init__(self, B: Array, M: Array, P: Array, Q: Array) -> None:
        self.B, self.M, self.P, self.Q = B, M, P, Q

    @staticmethod
    def inverting(B: Array) -> _NearIdentity:
        """JJᵀ = (I + BᵀB)⁻¹, with M = ((L + I)Lᵀ)⁻¹ for LLᵀ = I + BBᵀ (Andrews)."""
        G = B @ B.T + np.eye(len(B))
        return _NearIdentity(B, np.linalg.inv(G + np.linalg.cholesky(G).T), B[:0], B[:0])

    def less(self, column: Array, row: Array) -> _NearIdentity:
        return _NearIdentity(self.B, self.M, np.vstack([self.P, column]), np.vstack([self.Q, row]))

    def __matmul__(self, v: Array) -> Any:
        return v - (self.M @ (self.B @ v)) @ self.B - (self.Q @ v) @ self.P

    def __rmatmul__(self, v: Array) -> Any:
        return v - ((self.B @ v) @ self.M) @ self.B - (self.P @ v) @ self.Q


def _scaling(Z: Array, penalty: Array, sigma: Array, rows: Array) -> Any:
    """J such that JJᵀ inverts the curvature that these rows give. It takes out the features' units."""
    if len(penalty) > MANY and 1.2 * len(rows) < len(penalty):
        with suppress(np.linalg.LinAlgError):
            return _NearIdentity.inverting(Z[rows] * np.sqrt(sigma[rows, None]))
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


def _line_search(objective: SmoothedHinge, fall: float, bend: float, rise: Array) -> float:
    """The step t at which the slope, t·bend − fall + Σ riseᵢ(pᵢ − clip(uᵢ − t·rateᵢ)), reaches zero."""
    u, p, cap, rate = objective.u, objective.p, objective.cap, objective.sigma * rise
    low, below, high = 0.0, -fall, 1.0
    for _ in range(60):  # bracket the zero
        change = p - objective.slopes(u - high * rate, cap)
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
        slope = t * bend - fall + rise @ (p - objective.slopes(u - t * rate, cap))
        if not abs(slope) > 1e-2 * fall:
            break
        if slope < 0:
            low, below, above = t, slope, above / 2
        else:
            high, above, below = t, slope, below / 2
    return float(t)
