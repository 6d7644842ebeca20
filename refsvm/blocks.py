"""The block phase for kernels: move many rows at once to find the partition.

Each round takes the free rows and a batch of violators, and solves for the step that puts them all
on the margin. A proximal term ½μ‖step‖² keeps that system regular and the step short. μ shrinks
while rounds come easily, and grows when one fails to lower the objective.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .arithmetic import BUDGET, Array
from .formulas import dual_objective
from .pivots import CLEARANCE, ActiveSet
from .qp import QP
from .solution import Step

MAX_ROWS = 10_000  # the largest system that is solved: 800 MB, and three such matrices at the peak
MAX_FAILURES = 12  # rounds in a row. μ has then grown 10⁷-fold, so rounding is the likely cause.
NEAR = 1e-2  # how near the margin the free rows must be for the pivots to finish in one solve
EASY = 3  # guesses at the pinned rows. A round that needs more leaves μ as it is.


def block_pivots(qp: QP, tell: Callable[[Step], object] | None) -> ActiveSet:
    n, lo, hi = qp.n, qp.lo, qp.hi
    beta, image = np.zeros(n), np.zeros(n)
    scale = np.median(qp.roots) ** 2 or 1.0
    mu = max(1.5 / qp.problem.costs[qp.rows].mean(), 1e-5 * scale)
    random, failures, converged = np.random.default_rng(0), 0, False
    with qp.arithmetic.at_most(10 * BUDGET):
        for _ in range(300 + n // 20):
            # The pivots finish with one exact solve. If the free rows are too many for that, finish here.
            free = (lo < beta) & (beta < hi)
            fits = free.sum() <= MAX_ROWS
            target = qp.y if fits else qp.y * (1 + CLEARANCE)
            r = target - image - qp.ridge * beta
            if qp.balanced:
                r -= r[free].mean() if free.any() else (r[beta < hi].max() + r[beta > lo].min()) / 2  # b
            noise = 2e-15 * (qp.magnitudes(image, beta) + 5)
            pull = r * np.where(r > 0, beta < hi, beta > lo) * (abs(r) > noise)
            if failures > MAX_FAILURES or (qp.problem.hard and noise.min() > NEAR**2):
                break  # the second means that α is running off, as it does if the classes overlap
            if converged := abs(pull).max() <= (NEAR if fits and not pull[~free].any() else 0):
                break
            # The worst violators are neighbours, and one would do for all. A random factor spreads them.
            rows = _working_set(free, (pull if fits else r * (free | (pull != 0))) * random.random(n) ** 0.25)
            down, up = lo[rows] - beta[rows], hi[rows] - beta[rows]
            step, guesses = _round(qp, rows, mu, r[rows], down, up)
            if not step.any():
                mu, failures = 4 * mu, failures + 1
                continue
            image = image + qp.lift(rows[step != 0], step[step != 0])
            beta[rows] = np.where(step == down, lo[rows], np.where(step == up, hi[rows], beta[rows] + step))
            mu, failures = max(mu / 2 if guesses <= EASY else mu, 1e-13 * scale), 0
            if tell:
                objective = dual_objective(beta @ (image + qp.ridge * beta), abs(beta))
                tell(Step("block", float(objective), reason=f"a block of {len(rows)} rows moves"))
    if qp.problem.hard and not converged:
        return ActiveSet.cold(qp)
    state = ActiveSet.near(qp, beta, np.flatnonzero(free & converged & fits), image)
    state.aim(target)
    return state


def _working_set(free: Array, pull: Array) -> Array:
    """The free rows, if they fit, and the violators that pull hardest in each direction."""
    (kept,) = free.nonzero()
    batch = min(max(40, len(free) // 200, len(kept) // 5), (MAX_ROWS - len(kept)) // 2)
    if batch < 40:
        kept, batch = kept[:0], 500
    pull[kept] = 0
    parts = [kept]
    for score in (pull, -pull):
        (rows,) = np.nonzero(score > 0)
        parts.append(rows if len(rows) <= batch else rows[np.argpartition(-score[rows], batch)[:batch]])
    return np.concatenate(parts)


def _round(qp: QP, rows: Array, mu: float, r: Array, down: Array, up: Array) -> tuple[Array, int]:
    """A step on these rows that lowers the objective, or else 0; and how many guesses it took."""
    m = len(rows)
    qp.arithmetic.spend(qp.arithmetic.cost * m**3 / 4)  # square products run at four times the usual rate
    H = qp.hessian(rows)
    H.flat[:: m + 1] += mu
    with suppress(np.linalg.LinAlgError):
        step, guesses = _boxed_step(_invert_factor(H, np.zeros((m, m))), r, down, up, qp.balanced)
        if step @ (r - (H @ step - mu * step) / 2) > 0:
            return step, guesses
    return np.zeros(m), 0


def _boxed_step(U: Array, r: Array, down: Array, up: Array, balanced: bool) -> tuple[Array, int]:
    """Rows that would leave the box are pinned to it by a force, and the others make up for them.

    Once, pins that turn out to hold a row away from the inside are released.
    """
    # A force f gives the step UUᵀ(f − b), and the b that makes the step sum to 0 is f·share.
    u = U.sum(axis=0) * balanced
    response = U @ u
    share = response / (u @ u or 1)
    step = unpinned = U @ (r @ U) - (r @ share) * response
    side, pins, force = np.zeros(len(r)), np.arange(0), np.zeros(0)
    for guess in range(len(r) + 2):
        outside = (step > up) * 1.0 - (step < down)
        released = pins[force * side[pins] > 0] if guess == 1 else pins[:0]
        if not outside.any() and not len(released):
            return step, guess
        side += outside
        side[released] = 0
        if balanced and side.all():
            break
        (pins,) = side.nonzero()
        bound, V = np.where(side > 0, up, down)[pins], U.take(pins, axis=0)
        force = np.linalg.solve(V @ V.T - share[pins, None] * response[pins], bound - unpinned[pins])
        step = unpinned + U @ (force @ V) - (force @ share[pins]) * response
        step[pins] = bound
    return np.zeros(len(r)), 0


def _invert_factor(H: Array, U: Array) -> Array:
    """Fill in the upper triangular U with UUᵀ = H⁻¹. By halves it runs at the speed of matrix products."""
    half = len(H) // 2
    if half <= 20:
        U[:] = np.linalg.inv(np.linalg.cholesky(H)).T
        return U
    top = _invert_factor(H[:half, :half], U[:half, :half])
    L = H[half:, :half] @ top
    bottom = _invert_factor(H[half:, half:] - L @ L.T, U[half:, half:])
    U[:half, half:] = top @ (L.T @ -bottom)
    return U
