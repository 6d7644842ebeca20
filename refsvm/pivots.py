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
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from .arithmetic import Array, Number, Singular, to_float
from .formulas import dual_objective
from .qp import QP
from .solution import Step
from .system import edge, solve

NOISE = 16  # roundings that a computed value is taken to carry; the checker has the proved bounds
MAX_REFINEMENTS = 12  # Newton steps in a row that may fail to put the free rows on the margin
CLEARANCE = 1e-10  # how far outside the margin free rows may aim: a tenth of the gap that is allowed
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
        self.units = np.full(qp.n, self.unit)
        self.target = qp.y  # the margins to aim at
        self.tell: Callable[[Step], object] | None = None
        (support,) = beta.nonzero()
        self.image = qp.lift(support, beta[support]) if image is None else image
        self.refresh()

    @classmethod
    def cold(cls, qp: QP) -> ActiveSet:
        return cls(qp, np.full(qp.n, qp.zero), np.arange(0))

    @classmethod
    def near(cls, qp: QP, beta: Array, free: Array, image: Array | None = None) -> ActiveSet:
        """Start from a β in the box, whose sum may be a little off, and a guess at the free set."""
        inside = (qp.lo < beta) & (beta < qp.hi)
        state = cls(qp, beta, free[inside[free]], image)
        surplus = beta.sum() if qp.balanced else 0
        if abs(surplus) > qp.arithmetic.unit * abs(beta).sum():
            # Take it from the heavier class: from rows inside the box first, so that the partition stands.
            heavy = np.concatenate(
                [np.flatnonzero((beta * surplus > 0) & part) for part in (inside, ~inside)]
            )
            size = abs(beta[heavy])
            cut = np.minimum(abs(surplus) - (np.cumsum(size) - size), size)
            rows, change = heavy[cut > 0], -(qp.y[heavy] * cut)[cut > 0]
            beta[rows] += change
            state.image = state.image + qp.lift(rows, change)
            state.free = state.free[beta[state.free] != 0]
            state.refresh()
        return state

    def run(self) -> None:
        """Pivot until β is optimal."""
        try:
            self._settle()
        except (Stalled, Singular):  # the guessed free set is singular, so build one up
            self.free = self.free[:0]
            self.refresh()
        for _ in range(20 * self.qp.n + 100):  # exact arithmetic needs no limit, but rounding does
            excess = self._violations()
            j = int(excess.argmax())
            if excess[j] > 0:
                self._enter(j)
            elif excess[j] != excess[j]:  # an overflow
                break
            elif self._settled():
                return
            else:
                self._settle()
        raise Stalled

    def press(self, pivots: int) -> None:
        """Take some more pivots, on violations that may be rounding noise. Each row has one turn."""
        tried: list[int] = []
        with suppress(Stalled, Singular, Unbounded):
            for _ in range(pivots):
                excess = self._violations(noises=0)
                excess[tried] = self.qp.zero
                if not excess.max() > 0:
                    return
                tried.append(int(excess.argmax()))
                self._enter(tried[-1])

    def refresh(self) -> None:
        """Bring r, b and the size of their rounding noise up to date."""
        qp = self.qp
        qp.arithmetic.spend(PIVOT_COST + 20 * qp.n * qp.arithmetic.cost)
        self.r = self.target - qp.values(self.image)
        if qp.problem.squared:
            self.r -= qp.ridge * self.beta
        if not qp.balanced:
            self.b = qp.zero
        elif len(self.free):
            self.b = self.r[self.free[0]]
        else:
            self.b = (self.r[self.beta != qp.hi].max() + self.r[self.beta != qp.lo].min()) / 2
        self.noise = self.units * (qp.magnitudes(self.image, self.beta) + (1 + abs(self.b)))

    def aim(self, target: Array) -> None:
        self.target = target
        self.refresh()

    def objective(self) -> Number:
        """The dual objective, in its usual sign."""
        return dual_objective(self.beta @ (self.target - self.r), abs(self.beta))

    def _violations(self, noises: int = 4) -> Array:
        """How far each held row is from the optimality condition, beyond rounding noise."""
        pull = self.r - self.b
        pull[self.free] = self.qp.zero
        movable = self.beta != np.where(pull > 0, self.qp.hi, self.qp.lo)
        return np.asarray((abs(pull) - noises * self.noise) * movable)

    def _enter(self, j: int) -> None:
        """Move βⱼ until row j is on the margin or at a bound. Free rows that block the way leave."""
        qp, sign = self.qp, 1 if self.r[j] > self.b else -1
        if qp.balanced and not len(self.free):
            # Σβ = 0 lets no row move alone, so pair it with the one that pulls hardest the other way.
            (partners,) = (self.beta != (qp.lo if sign > 0 else qp.hi)).nonzero()
            self._anchor(int(partners[(sign * self.r[partners]).argmin()]))
        while (slope := sign * (self.r[j] - self.b)) > 0:
            rows = np.array([*self.free.tolist(), j])
            direction, curvature = edge(qp, rows)
            direction = direction if sign > 0 else -direction
            flat = curvature <= self.unit * qp.roots[rows].dot(abs(direction)) ** 2
            if flat and qp.problem.hard and self._only_grows(rows, direction):
                raise Unbounded(rows, direction)
            left = self._move(rows, direction, slope / curvature if curvature > 0 else math.inf)
            self.free = self.free if left or flat else rows
            self.refresh()
            if flat and not left:  # rounding set the length: the free rows drifted, or digits are lacking
                if self._settled():
                    raise Stalled
                return self._settle()
            if self.tell:
                self._report(self._motive(j, sign, slope), [] if left else [j], left)
            if not left or j in left:
                return
            if qp.balanced and not len(self.free):
                return self._anchor(j)

    def _anchor(self, i: int) -> None:
        """Put a first row on the margin, which takes only the choice of b."""
        self.free, self.b = np.array([i]), self.r[i]
        if self.tell:
            self._report(f"no row is free, so row {self.qp.rows[i]} sets b", [i], [])

    def _only_grows(self, rows: Array, direction: Array) -> bool:
        """Whether no α falls along the direction, apart from rounding."""
        fall = min((self.qp.y[rows] * direction).min(), 0)
        return bool(fall**2 <= self.unit * abs(direction).max() ** 2)

    def _settled(self) -> bool:
        return bool(
            (abs(self.r[self.free] - self.b) <= self.noise[self.free] + self.noise[self.free[:1]]).all()
        )

    def _settle(self) -> None:
        """Put the free rows on the margin by Newton steps, after a warm start or to undo rounding."""
        refinements = 0
        while len(self.free):
            rows = self.free
            right = np.append(self.r[rows] - self.b, -self.beta.sum())
            enough = min(self.noise[rows].min() / NOISE, CLEARANCE / 100)
            left = self._move(rows, solve(self.qp, rows, right, enough, probe=True)[:-1], 1)
            self.refresh()
            if left and self.tell:
                self._report("the free rows move towards the margin", [], left)
            if not left and self._settled():
                return
            refinements += not left
            if refinements > MAX_REFINEMENTS:
                raise Stalled

    def _move(self, rows: Array, direction: Array, length: Number) -> list[int]:
        """Step along the direction, but no further than the box allows. Returns the rows that hit it."""
        qp, beta = self.qp, self.beta[rows]
        bound = np.where(direction > 0, qp.hi[rows], qp.lo[rows])
        (limited,) = (direction if qp.bounded else direction * (bound == 0)).nonzero()
        room = (bound[limited] - beta[limited]) / direction[limited]
        length = min([length, *room.tolist()])
        if not length < math.inf:
            raise Stalled
        step, hit = length * direction, limited[room <= length * (1 + self.unit)]
        self.image = self.image + qp.lift(rows, step)
        self.beta[rows] = beta + step
        if not len(hit):
            return []
        left: list[int] = rows[hit].tolist()
        self.beta[rows[hit]] = bound[hit]
        self.free = np.array([i for i in self.free.tolist() if i not in left], int)
        return left

    def _motive(self, j: int, sign: int, slope: Number) -> str:
        margin = to_float(1 - self.qp.y[j] * sign * slope)
        change = "< 1, so its alpha rises" if sign == self.qp.y[j] else "> 1, so its alpha falls"
        return f"row {self.qp.rows[j]} has y f = {margin:.6g} {change}"

    def _report(self, motive: str, entered: list[int], left: list[int]) -> None:
        assert self.tell
        names = self.qp.rows
        events = [f"row {names[i]} is on the margin" for i in entered]
        events += [f"row {names[i]} reaches alpha = {'C' if self.beta[i] else 0}" for i in left]
        moved = tuple(names[entered].tolist()), tuple(names[left].tolist())
        self.tell(Step("pivot", to_float(self.objective()), None, *moved, "; ".join([motive, *events])))
