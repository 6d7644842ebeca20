"""The active-set method, one pivot at a time, in any arithmetic.

It works on the program in qp.py. With r = y − Hβ, a feasible β is optimal when, for some b,

    rᵢ ≤ b wherever βᵢ can rise,   and   rᵢ ≥ b wherever βᵢ can fall.

The *free* rows have rᵢ = b: they lie on the margin. The others are held where they are. Each pivot
moves one row that breaks the condition, and the free rows move with it so as to stay on the margin.

Two things stay true. H is positive definite on the free rows, so a singular K needs no ridge. And a
row that reaches a bound leaves at once, so every step has a positive length and lowers the
objective, and the method cannot cycle.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from .arithmetic import Array, Number, to_float
from .formulas import dual_objective
from .qp import QP
from .solution import Step

NOISE = 16  # roundings that a computed value is taken to carry; the checker has the proved bounds
MAX_REFINEMENTS = 12  # Newton steps in a row that may fail to put the free rows on the margin
PIVOT_COST = 30_000  # nanoseconds of overhead in a pivot, for the work budget


class Stalled(Exception):
    """This arithmetic can go no further."""


class Unbounded(Exception):
    """The objective seems to fall for ever along a direction, which would make the classes inseparable."""

    def __init__(self, rows: Array, direction: Array) -> None:
        self.rows, self.direction = rows, direction


class ActiveSet:
    """A feasible β and its free set."""

    def __init__(self, qp: QP, beta: Array, free: Array, image: Array | None = None) -> None:
        self.qp, self.beta, self.free = qp, beta, free
        self.unit = NOISE * qp.arithmetic.unit
        self.target = qp.y  # the margins to aim at
        (support,) = beta.nonzero()
        self.image = qp.lift(support, beta[support]) if image is None else image
        self._refresh()

    @classmethod
    def near(cls, qp: QP, beta: Array, free: Array, image: Array | None = None) -> ActiveSet:
        """Start from a β in the box, whose sum may be a little off, and a guess at the free set."""
        (inside,) = np.nonzero((qp.lo < beta) & (beta < qp.hi))
        state = cls(qp, beta, np.intersect1d(free, inside), image)
        surplus = beta.sum() if qp.balanced else 0
        if abs(surplus) > qp.arithmetic.unit * abs(beta).sum():
            # Take it from the heavier class: from free rows first, so that the partition stands.
            (heavy,) = np.nonzero(beta * surplus > 0)
            heavy = heavy[np.argsort(~np.isin(heavy, inside), kind="stable")]
            size = abs(beta[heavy])
            cut = np.minimum(np.maximum(abs(surplus) - (np.cumsum(size) - size), qp.zero), size)
            rows, change = heavy[cut > 0], -(qp.y[heavy] * cut)[cut > 0]
            beta[rows] += change
            state.image = state.image + qp.lift(rows, change)
            state.free = state.free[beta[state.free] != 0]
            state._refresh()
        return state

    def aim(self, target: Array) -> None:
        self.target = target
        self._refresh()

    def run(self) -> Iterator[Step]:
        """Pivot until β is optimal."""
        try:
            yield from self._settle()
        except (Stalled, np.linalg.LinAlgError):  # the guessed free set is singular, so build one up
            self.free = self.free[:0]
            self._refresh()
        for _ in range(20 * self.qp.n + 100):  # exact arithmetic needs no limit, but rounding does
            row = self._worst_violator()
            if row is not None:
                yield from self._enter(row)
            elif self._settled():
                return
            else:
                yield from self._settle()
        raise Stalled

    def objective(self) -> float:
        """The dual objective, in its usual sign."""
        return to_float(dual_objective(self.beta @ (self.target - self.r), self.qp.y * self.beta))

    def _refresh(self) -> None:
        qp = self.qp
        qp.arithmetic.spend(PIVOT_COST + 20 * qp.n * qp.arithmetic.cost)
        self.r = self.target - qp.values(self.image)
        if qp.problem.squared:
            self.r -= qp.ridge * self.beta
        self.b = self.r[self.free].sum() / len(self.free) if qp.balanced and len(self.free) else qp.zero
        self.noise = self.unit * (qp.magnitudes(self.image, self.beta) + 1 + abs(self.b))

    def _worst_violator(self) -> int | None:
        qp, r = self.qp, self.r
        can_rise, can_fall = self.beta < qp.hi, self.beta > qp.lo
        if qp.balanced and not len(self.free):
            # No row fixes b, and one row cannot move alone: take the pair that disagrees most.
            i, j = np.where(can_rise, r, -math.inf).argmax(), np.where(can_fall, r, math.inf).argmin()
            if not r[i] - r[j] > self.noise[i] + self.noise[j]:
                return None
            self.free, self.b = np.array([i]), r[i]
            return int(j)
        pull = r - self.b
        excess = (abs(pull) - 4 * self.noise) * np.where(pull > 0, can_rise, can_fall)
        excess[self.free] = 0
        j = excess.argmax()
        return int(j) if excess[j] > 0 else None

    def _enter(self, j: int) -> Iterator[Step]:
        """Move βⱼ until row j is on the margin or at a bound. Free rows that block the way leave."""
        qp = self.qp
        sign = 1 if self.r[j] > self.b else -1
        margin = to_float(1 - qp.y[j] * (self.r[j] - self.b))
        why = f"row {qp.problem.active[j]} has y f = {margin:.6g} " + (
            "< 1, so its alpha rises" if margin < 1 else "> 1, so its alpha falls"
        )
        while len(self.free) or not qp.balanced:
            rows = np.append(self.free, j)
            column = qp.kernel(rows, rows[-1:])
            own, column[-1] = column[-1, 0] + qp.ridge[j], qp.zero + 1
            z = qp.solve(self.free, -sign * column)[:, 0]
            curvature = own + sign * (column[:, 0] @ z)
            direction = np.append(z[:-1], qp.zero + sign)
            slope = sign * (self.r[j] - self.b)
            if not slope > 0:
                raise Stalled
            flat = curvature <= self.unit * (qp.roots[rows] @ abs(direction)) ** 2
            if flat and qp.problem.hard and self._only_grows(rows, direction):
                raise Unbounded(rows, direction)
            left = self._move(rows, direction, slope / curvature if curvature > 0 else math.inf)
            if flat and not len(left):  # the step's length was set by rounding
                raise Stalled
            done = j in left or not len(left)
            self.free = np.append(self.free, j) if not len(left) else self.free
            self._refresh()
            yield self._step([] if len(left) else [j], left, why)
            if done:
                return
        self.free = np.array([j])  # every other free row has left, so row j now fixes b
        self._refresh()

    def _only_grows(self, rows: Array, direction: Array) -> bool:
        """Whether no α falls along the direction, apart from rounding."""
        fall = min((self.qp.y[rows] * direction).min(), 0)
        return bool(fall**2 <= self.unit * abs(direction).max() ** 2)

    def _settled(self) -> bool:
        return bool((abs(self.r[self.free] - self.b) <= self.noise[self.free]).all())

    def _settle(self) -> Iterator[Step]:
        """Put the free rows on the margin by Newton steps, after a warm start or to undo rounding."""
        refinements = 0
        while len(self.free):
            rows = self.free
            right = np.append(self.r[rows] - self.b, -self.beta.sum())
            left = self._move(rows, self.qp.solve(rows, right[:, None])[:-1, 0], 1)
            self._refresh()
            if len(left):
                yield self._step([], left, "the free rows move onto the margin")
            elif self._settled():
                return
            elif (refinements := refinements + 1) > MAX_REFINEMENTS:
                raise Stalled

    def _move(self, rows: Array, direction: Array, length: Number) -> Array:
        """Step along the direction, but no further than the box allows. Returns the rows that hit it."""
        qp = self.qp
        bound = np.where(direction > 0, qp.hi[rows], qp.lo[rows])
        (limited,) = np.nonzero((direction != 0) & (qp.bounded | (bound == 0)))
        room = (bound[limited] - self.beta[rows[limited]]) / direction[limited]
        length = min(length, room.min(initial=math.inf))
        if not length < math.inf or (direction != direction).any():
            raise Stalled
        hit = limited[room <= length * (1 + self.unit)]
        self.image = self.image + qp.lift(rows, length * direction)
        self.beta[rows] += length * direction
        self.beta[rows[hit]] = bound[hit]
        if len(hit):
            self.free = np.delete(self.free, hit[hit < len(self.free)])
        return np.asarray(rows[hit])

    def _step(self, entered: list[int], left: Array, why: str) -> Step:
        active = self.qp.problem.active
        ends = [f"; row {active[i]} reaches alpha = {'C' if self.beta[i] else 0}" for i in left]
        reason = why + ("".join(ends) or " until it is on the margin")
        return Step(
            "pivot",
            self.objective(),
            None,
            tuple(active[entered].tolist()),
            tuple(active[left].tolist()),
            reason,
        )
