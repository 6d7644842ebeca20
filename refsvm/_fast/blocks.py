"""The block phase for kernels: move many rows at once to find the partition.

Each round takes the free rows and a batch of violators, and solves for the step that puts them all
on the margin. A proximal term ½μ‖step‖² keeps that system regular and the step short. μ shrinks
while rounds come easily, and fast once few rows are left to enter. It grows when a round is hard, or
fails to lower the objective.
"""

import math
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from .._numbers.arithmetic import Array, Singular
from .._numbers.budget import BUDGET, Budget
from ..formulas import dual_objective
from ..qp import KernelQP
from .system import System

if TYPE_CHECKING:
    from ..trace import Trace

MAX_FAILURES = 12  # rounds in a row. μ has then grown 10⁷-fold, so rounding is the likely cause.
LOST = 1e-4  # noise in the margins at which K has too few digits, or a hard margin's α is running off
NEAR = 1e-6  # how near the margin the free rows must be. Nearly equal ones would else leave by single pivots.
ROUGH = 0.15  # the share of its residual that a round may leave, since the next will change the rows
EASY = 3  # guesses at the pinned rows. A round that needs twice as many is hard.
WORTHWHILE = 0.01  # of the best row's gain. A guess that gains less has pinned the rows that matter.
MAX_PINS = 30  # solves in a careful step, which may end after any of them


def block_pivots(
    qp: KernelQP, trace: Trace | None, limit: float = math.inf
) -> tuple[Array, Array, Array] | None:
    """α, the free rows and w. It works on the signed αᵢyᵢ, which lies between lo and hi.

    With a hard margin, or a `limit` on the work, it gives None in place of a guess that has not converged.
    """
    may_give_up = qp.problem.hard or limit < math.inf
    n, lo, hi = qp.n, np.where(qp.y > 0, 0, -qp.C), np.where(qp.y > 0, qp.C, 0)
    signed, w, b = np.zeros(n), np.zeros(n), 0.0  # w·φ(xᵢ) stands for w
    diagonal = qp.roots**2 + qp.ridge
    scale = np.median(qp.roots) ** 2 or 1.0
    mu = last_mu = max(1.5 / qp.problem.costs[qp.rows].mean(), 1e-5 * scale)
    random, failures, converged = np.random.default_rng(0), 0, False
    with Budget(min(limit, 10 * BUDGET)):
        for _ in range(300 + n // 20):
            rises, falls = signed < hi, signed > lo
            (free,) = (rises & falls).nonzero()
            r = qp.y - w - qp.ridge * signed
            if qp.balanced:
                b = r[free].mean() if len(free) else (r[rises].max() + r[falls].min()) / 2
                r -= b
            noise = 2e-15 * (qp.term_sizes(w, abs(signed)) + 5)
            if failures > MAX_FAILURES or (may_give_up and noise.min() > LOST):
                break
            batch = max(60, n // 200, len(free) // 5)
            sides = (r > noise) & ~falls, (r < -noise) & ~rises
            violators = np.concatenate([_worst(side, r, batch, random) for side in sides])
            # The pivots drop one row at a time, so leave them no row that is about to reach a bound.
            room = np.minimum(signed[free] - lo[free], hi[free] - signed[free]) * diagonal[free]
            enough = np.maximum(np.minimum(room / 10, NEAR), noise[free] / 10)
            if converged := not len(violators) and (abs(r[free]) <= enough).all():
                tied, free = free[room <= noise[free]], free[room > noise[free]]
                bound = np.where(signed - lo < hi - signed, lo, hi)[tied]
                w, signed[tied] = w + qp.expand(tied, bound - signed[tied]), bound
                break
            rows = np.concatenate([free, violators])
            down, up = lo[rows] - signed[rows], hi[rows] - signed[rows]
            rough = min(ROUGH, (len(violators) + 1) / len(rows))  # less as the partition settles
            step, guesses = _boxed_step(System(qp, rows, mu), r[rows], down, up, rough)
            if not step.any():
                mu, failures = max(4 * mu, last_mu / 2), failures + 1
                continue
            w = w + qp.expand(rows[step != 0], step[step != 0])
            signed[rows] = np.where(
                step == down, lo[rows], np.where(step == up, hi[rows], signed[rows] + step)
            )
            last_mu = mu
            mu *= 0.5 * rough / ROUGH if guesses <= EASY else 2 if guesses >= 2 * EASY else 1
            mu, failures = max(mu, 1e-13 * scale), 0
            if trace:
                objective = dual_objective(signed @ (w + qp.ridge * signed), abs(signed))
                trace.block(qp, abs(signed), b, objective, f"a block of {len(rows)} rows moves")
    if may_give_up and not converged:
        return None
    return abs(signed), free if converged else free[:0], qp.y * (w + qp.ridge * signed)


def _worst(violates: Array, r: Array, batch: int, random: np.random.Generator) -> Array:
    """The very worst violators are neighbours, and one would do for all. A random factor spreads them."""
    (rows,) = violates.nonzero()
    if len(rows) <= batch:
        return rows
    score: Array = np.square(r[rows] ** 2) * random.random(len(rows))
    return rows[score.argpartition(-batch)[-batch:]]


def _boxed_step(system: System, r: Array, down: Array, up: Array, rough: float) -> tuple[Array, int]:
    """A step that lowers the objective, or else 0; and how many guesses it took.

    Between nearly equal rows, guessing can fail for any small μ. Such a round counts as hard.
    """
    enough = rough * np.sqrt(r @ r)
    with suppress(Singular):
        step, fall, guesses = _guessed_step(system, r, down, up, enough)
        alone = r * (r * system.weights).clip(down, up)  # about what each row would gain by itself
        if fall > WORTHWHILE * alone.max():
            return step, guesses
        step = _careful_step(system, r, down, up, enough)
        if step @ (2 * r - system.times(step) + system.mu * step) > 0:
            return step, 2 * EASY
    return np.zeros(len(r)), 0


def _guessed_step(
    system: System, r: Array, down: Array, up: Array, enough: float
) -> tuple[Array, float, int]:
    """A step, twice the fall in the objective, and the number of guesses.

    Rows that would leave the box are pinned to it, and the loose ones make up for them. Once, pins
    that turn out to hold a row away from the inside are released.
    """
    step, loose, rest = np.zeros(len(r)), np.ones(len(r), bool), r
    for guess in count():
        delta, b = system.solve(loose, rest, -step.sum(), enough)
        wanted = step + delta
        step = np.minimum(np.maximum(wanted, down), up)
        inside = loose & (step == wanted)
        if guess == 1:
            inside |= ~loose & np.where(r - b > system.times(wanted), step < up, step > down)
        rest = r - system.times(step)
        if (inside == loose).all():
            break
        loose = inside
    return step, step @ (r + rest + system.mu * step), guess


def _careful_step(system: System, r: Array, down: Array, up: Array, enough: float) -> Array:
    """Pin a row only on reaching its bound. That takes more solves, but each one lowers the objective."""
    step, loose = np.zeros(len(r)), np.ones(len(r), bool)
    for _ in range(MAX_PINS):
        delta, _ = system.solve(loose, r - system.times(step), -step.sum(), enough)
        bound = np.where(delta > 0, up, down)
        room = np.where(delta != 0, (bound - step) / delta, np.inf)
        length = min(1, room.min())
        hit = room <= length
        step, loose = np.where(hit, bound, (step + length * delta).clip(down, up)), loose & ~hit
        if length == 1 or not loose.any():
            break
    return step
