"""The block phase for kernels: move many rows at once to find the partition.

Each round takes the free rows and a batch of violators, and solves for the step that puts them all
on the margin. A proximal term ½μ‖step‖² keeps that system regular and the step short. μ shrinks
while rounds come easily, and grows when one fails to lower the objective.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .arithmetic import BUDGET, Array
from .formulas import dual_objective
from .pivots import ActiveSet
from .qp import QP
from .solution import Step

MAX_ROWS = 4000  # the largest system that is solved: 128 MB
MAX_FAILURES = 12  # rounds in a row. μ has then grown 10⁷-fold, so rounding is the likely cause.
NEAR = 1e-2  # how near the margin the free rows must be for the pivots to finish in one solve
EASY = 3  # guesses at the pinned rows. A round that needs more leaves μ as it is.


def block_pivots(qp: QP, tell: Callable[[Step], object] | None) -> ActiveSet:
    n, lo, hi = qp.n, qp.lo, qp.hi
    beta, image, b = np.zeros(n), np.zeros(n), 0.0
    scale = np.median(qp.roots) ** 2 or 1.0
    mu = max(1.5 / qp.problem.costs[qp.rows].mean(), 1e-5 * scale)
    random, failures, converged = np.random.default_rng(0), 0, False
    with qp.arithmetic.at_most(10 * BUDGET):
        for _ in range(300 + n // 20):
            r = qp.y - image - qp.ridge * beta
            free = (lo < beta) & (beta < hi)
            if qp.balanced and not free.any():
                b = (r[beta < hi].max() + r[beta > lo].min()) / 2
            pull = (r - b) * np.where(r > b, beta < hi, beta > lo)
            noise = 2e-15 * (qp.magnitudes(image, beta) + 5)
            if (
                qp.problem.hard and noise.min() > NEAR**2
            ):  # α is running off, as it does if the classes overlap
                break
            pull *= abs(pull) > noise
            only_free = free.sum() <= MAX_ROWS and not pull[~free].any()
            converged = abs(pull).max() <= NEAR * only_free
            if converged or failures > MAX_FAILURES:
                break
            # The worst violators are neighbours, and one would do for all. A random factor spreads them.
            rows = _working_set(free, pull * random.random(n) ** 0.25)
            H = qp.hessian(rows)
            down, up = lo[rows] - beta[rows], hi[rows] - beta[rows]
            qp.arithmetic.spend(qp.arithmetic.cost * len(rows) ** 3)
            step, new_b, guesses = _boxed_step(H, mu, r[rows], down, up, qp.balanced)
            if not step @ (r[rows] - new_b - H @ step / 2) > 0:
                mu, failures = 4 * mu, failures + 1
                continue
            image = image + qp.lift(rows[step != 0], step[step != 0])
            beta[rows] = np.where(step == down, lo[rows], np.where(step == up, hi[rows], beta[rows] + step))
            b, mu, failures = new_b, max(mu / 2 if guesses <= EASY else mu, 1e-13 * scale), 0
            if tell:
                objective = dual_objective(beta @ (image + qp.ridge * beta), abs(beta))
                tell(Step("block", float(objective), reason=f"a block of {len(rows)} rows moves"))
    if qp.problem.hard and not converged:
        return ActiveSet.cold(qp)
    (inside,) = np.nonzero((lo < beta) & (beta < hi))
    return ActiveSet.near(qp, beta, inside if converged and len(inside) <= MAX_ROWS else inside[:0], image)


def _working_set(free: Array, pull: Array) -> Array:
    """The free rows, if they fit, and the violators that pull hardest in each direction."""
    (kept,) = free.nonzero()
    batch = min(max(40, len(free) // 200, len(kept) // 5), (MAX_ROWS - len(kept)) // 2)
    if batch < 40:
        kept, batch = kept[:0], MAX_ROWS // 4
    pull[kept] = 0
    parts = [kept]
    for score in (pull, -pull):
        (rows,) = np.nonzero(score > 0)
        parts.append(rows if len(rows) <= batch else rows[np.argpartition(-score[rows], batch)[:batch]])
    return np.concatenate(parts)


def _boxed_step(
    H: Array, mu: float, r: Array, down: Array, up: Array, balanced: bool
) -> tuple[Array, float, int]:
    """A step within the box, its b, and how many guesses it took. The step is 0 if none is found.

    Rows that would leave the box are pinned to it by a force, and the others make up for them. Once,
    pins that turn out to hold a row away from the inside are released.
    """
    m = len(r)
    U, side = np.zeros((m, m)), np.zeros(m)
    try:
        _invert_factor(H + mu * np.eye(m), U)
        # A force f gives the step UUᵀ(f − b), and the b that makes it sum to 0 is f·share.
        u = U.sum(axis=0) * balanced
        response = U @ u
        share = response / (u @ u or 1)
        step = unpinned = U @ (r @ U) - (r @ share) * response
        pins, force = np.arange(0), np.zeros(0)
        for guess in range(m + 2):
            outside = (step > up) * 1.0 - (step < down)
            released = pins[force * side[pins] > 0] if guess == 1 else pins[:0]
            if not outside.any() and not len(released):
                return step, float(r @ share + force @ share[pins]), guess
            side += outside
            side[released] = 0
            (pins,) = side.nonzero()
            if balanced and len(pins) == m:
                break
            bound, V = np.where(side > 0, up, down)[pins], U.take(pins, axis=0)
            force = np.linalg.solve(V @ V.T - np.outer(share[pins], response[pins]), bound - unpinned[pins])
            step = unpinned + U @ (force @ V) - (force @ share[pins]) * response
            step[pins] = bound
    except np.linalg.LinAlgError:
        pass
    return np.zeros(m), 0.0, m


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
