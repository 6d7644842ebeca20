"""The block phase for kernels: move many rows at once to find the partition.

Each round takes the free rows and a batch of violators, and solves for the step that puts them all
on the margin. A proximal term ½μ‖step‖² keeps that system regular and the step short. μ shrinks
while rounds succeed, and grows when one fails to lower the objective.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .arithmetic import BUDGET, Array, Singular
from .formulas import dual_objective
from .pivots import ActiveSet
from .qp import QP
from .solution import Step

MAX_ROWS = 4000  # the largest system that is solved: 128 MB
MAX_FAILURES = 12  # rounds in a row; μ has then grown 10⁷-fold, and rounding is the likely cause
P = dict(mu=0.03, shrink=0.5, grow=4, k0=100, kn=40, kf=0.5, s2=1e-3)


def block_pivots(qp: QP, tell: Callable[[Step], object] | None) -> ActiveSet:
    problem, n, lo, hi = qp.problem, qp.n, qp.lo, qp.hi
    beta, image, b = np.zeros(n), np.zeros(n), 0.0
    scale = np.median(qp.roots) ** 2 or 1.0
    mu = max(P["mu"] / problem.costs[problem.active].mean(), 1e-5 * scale)
    random, failures, converged = np.random.default_rng(0), 0, False
    with qp.arithmetic.at_most(10 * BUDGET):
        for _ in range(300 + n // 50):
            r = qp.y - image - qp.ridge * beta
            free = (lo < beta) & (beta < hi)
            violation = np.where(r > b, beta < hi, beta > lo) * abs(r - b)
            violation *= violation > 2e-15 * qp.magnitudes(image, beta) + 1e-14
            # The pivots finish with one exact solve, unless the free set is too large for that.
            only_free = free.sum() <= MAX_ROWS and not violation[~free].any()
            converged = violation.max() <= P["s2"] * only_free
            if converged or failures > MAX_FAILURES:
                break
            rows = _working_set(free, violation * random.random(n))
            H = qp.hessian(rows)
            down, up = lo[rows] - beta[rows], hi[rows] - beta[rows]
            step, new_b = _boxed_step(qp, H, mu, r[rows], down, up)
            if not step @ (r[rows] - new_b - H @ step / 2) > 0:
                mu, failures = P["grow"] * mu, failures + 1
                continue
            image = image + qp.lift(rows[step != 0], step[step != 0])
            beta[rows] = np.where(step == down, lo[rows], np.where(step == up, hi[rows], beta[rows] + step))
            b, mu, failures = new_b, max(P["shrink"] * mu, 1e-13 * scale), 0
            if tell:
                objective = dual_objective(beta @ (image + qp.ridge * beta), abs(beta))
                tell(Step("block", float(objective), reason=f"a block of {len(rows)} rows moves"))
    if problem.hard and not converged:
        return ActiveSet.cold(qp)
    (kept,) = np.nonzero((lo < beta) & (beta < hi))
    return ActiveSet.near(qp, beta, kept if converged and len(kept) <= MAX_ROWS else kept[:0], image)


def _working_set(free: Array, score: Array) -> Array:
    """The free rows and a batch of violators. The score has a random factor, since the worst are neighbours."""
    count = np.count_nonzero(free)
    size = min(count + int(max(P["k0"], len(free) // P["kn"], count * P["kf"])), MAX_ROWS)
    if count < MAX_ROWS - 100:
        score = np.where(free, np.inf, score)
    (rows,) = score.nonzero()
    return rows if len(rows) <= size else rows[np.argpartition(-score[rows], size)[:size]]


def _boxed_step(qp: QP, H: Array, mu: float, r: Array, down: Array, up: Array) -> tuple[Array, float]:
    """A step and its b. Rows that would leave the box are pinned to it, and the rest solve again."""
    step, live, right = np.zeros(len(r)), np.arange(len(r)), np.append(r, 0.0)
    H = H.copy()
    H.flat[:: len(r) + 1] += mu
    while len(live):
        try:
            z = qp.solve_bordered(H, right)
        except Singular:
            break
        step[live] = boxed = z[:-1].clip(down[live], up[live])
        pinned = boxed != z[:-1]
        if not pinned.any():
            return step, z[-1]
        (kept,) = np.nonzero(~pinned)
        right = np.append((right[:-1] - (boxed * pinned) @ H)[kept], right[-1] - boxed @ pinned)
        H, live = H.take(kept, 0).take(kept, 1), live[kept]
    return np.zeros(len(r)), 0.0
