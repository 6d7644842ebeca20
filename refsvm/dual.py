"""The dual solver: an active-set method for

    minimise ½αᵀQα − Σαᵢ   subject to   0 ≤ αᵢ ≤ Cᵢ   and   Σαᵢyᵢ = 0.

Write surplusᵢ = yᵢf(xᵢ) − 1 = (Qα)ᵢ + yᵢb − 1. A feasible α is optimal when, for some b,

    surplusᵢ ≥ 0 wherever αᵢ can rise,   and   surplusᵢ ≤ 0 wherever αᵢ can fall.

The *free* rows have a surplus of 0: they lie on the margin. The others are held where they are. Each
pivot moves the α of one row that breaks the condition, and the free rows move with it so as to stay
on the margin. Q stays positive definite on the free rows, so a singular Q needs no ridge. A row that
reaches a bound leaves at once, so every step lowers the objective, and the method cannot cycle.

The same code runs in floats, decimals and fractions. In fractions `noise` and `unit` are 0, and every
line that speaks of rounding can be skipped.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from . import inputs
from ._fast import system
from ._fast.start import Start, starts
from ._numbers.arithmetic import FLOAT, Array, Number, Numbers, Singular
from ._numbers.budget import OutOfBudget
from ._proof.witness import refuse_contradictions, refuse_if_proved
from .kernels import RBF, Linear, Polynomial
from .problem import Problem, require_problem
from .search import Search
from .solution import Solution, Step
from .trace import Trace

MAX_ENTRIES = 30  # of one row. More than that is taken for a cycle, which only rounding can cause.
MAX_REFINEMENTS = 12  # Newton steps in a row that may fail to put the free rows on the margin


class Stalled(Exception):
    """This arithmetic can go no further."""


class Unbounded(Exception):
    """The objective seems to fall for ever along a direction, which would make the classes inseparable."""

    def __init__(self, rows: Array, direction: Numbers) -> None:
        self.rows, self.direction = rows, direction


class ActiveSet:
    """A feasible α, its w = Σαᵢyᵢφ(xᵢ), and its free rows. `qp` has the data: y, C, and blocks of Q."""

    def __init__(self, start: Start, trace: Trace | None) -> None:
        self.qp, self.alpha, self.w, self.free, self.patience = start
        self.trace, self.rough = trace, self.qp.arithmetic.rough  # `rough` drops digits that no choice needs
        self.update()

    def update(self) -> None:
        """Compute b, and with it each row's surplus."""
        gradient = self.qp.gradient(self.w, self.alpha)  # Qα − 1
        self.b = self.intercept(gradient)
        self.surplus = gradient + self.qp.y * self.b

    def intercept(self, gradient: Numbers) -> Number:
        """The b that puts the free rows on the margin."""
        y = self.qp.y
        if not self.qp.balanced:
            return self.qp.zero
        if len(self.free):
            k = self.free[0]
            return -y[k] * gradient[k]  # = yₖ − w·φ(xₖ)
        bounds = -y * gradient  # each row bounds b from one side, so go midway between the tightest
        return (bounds[self.can_move(y)].max() + bounds[self.can_move(-y)].min()) / 2

    def can_move(self, direction: Array) -> Array:
        """Whether the box lets each α move this way."""
        movable: Array = self.alpha != np.where(direction > 0, self.qp.C, self.qp.zeros)
        return movable

    def violations(self) -> Array:
        """How far each held row is from the optimality condition."""
        downhill = -self.rough(self.surplus)
        downhill[self.free] = 0
        violations: Array = abs(downhill) * self.can_move(downhill)
        return violations

    def noise(self) -> Array:
        """About how far rounding can have moved each surplus."""
        return self.qp.noise(self.w, self.alpha, self.b)

    def run(self) -> None:
        """Pivot until α is optimal."""
        self.settle_guess()
        entries = [0] * self.qp.n
        while True:
            excess = self.violations() - 4 * self.noise()
            j = int(excess.argmax())
            if excess[j] <= 0 and self.settled():
                return
            entries[j], self.patience = entries[j] + 1, self.patience - 1
            if self.patience < 0 or (self.qp.unit and entries[j] > MAX_ENTRIES):
                raise Stalled
            if excess[j] > 0:
                self.enter(j)
            else:
                self.settle()

    def enter(self, j: int) -> None:
        """Move αⱼ until row j is on the margin or at a bound. Free rows that block the way leave."""
        qp, sign = self.qp, 1 if self.surplus[j] < 0 else -1  # inside the margin, α rises
        slope = abs(self.surplus[j])  # how fast the objective falls as αⱼ moves
        if qp.balanced and not len(self.free):
            # Σαy = 0 lets no row move alone, so pair j with the row that gains most by moving against it.
            against = -sign * qp.y[j] * qp.y
            (partners,) = self.can_move(against).nonzero()
            gains = (-against * self.surplus)[partners]
            self.anchor(partners[gains.argmax()])
            slope = slope + gains[gains.argmax()]
        while slope > 0:
            rows = np.array([*self.free.tolist(), j])
            direction, curvature = self.edge(j)
            if sign < 0:
                direction = -direction
            if qp.problem.hard and qp.is_flat(rows, direction, curvature) and qp.only_rises(direction):
                raise Unbounded(rows, direction)
            length, left = self.move(rows, direction, slope / curvature if curvature > 0 else math.inf)
            if not left and qp.is_flat(rows, direction, curvature):
                return self.recover()
            if not left:  # row j has reached the margin
                self.free = rows
            if self.trace:
                self.trace.pivot(self, j, -sign * slope, left)
            if not left or j in left:
                break
            if qp.balanced and not len(self.free):
                self.anchor(j)
                break
            slope = slope - length * curvature
        self.update()

    def anchor(self, i: int) -> None:
        """Put a first row on the margin, which takes only the choice of b."""
        self.free = np.array([i])
        if self.trace:
            self.trace.anchor(self, i)

    def edge(self, j: int) -> tuple[Numbers, Number]:
        """The direction d that raises αⱼ by 1 and keeps the free rows on the margin; and its curvature dᵀQd.

        On the free rows, Q·d + y·Δb = −Qⱼ, and y·d = −yⱼ keeps the balance.
        """
        column, own = self.qp.column(self.free, j)
        direction = system.solve(self.qp, self.free, -column, self.qp.arithmetic.unit * self.rough(own))
        curvature = own + column.dot(direction)
        direction[-1] = self.qp.one  # in the place of Δb, which `update` finds again
        return direction, curvature

    def move(self, rows: Array, direction: Numbers, length: Number) -> tuple[Number, list[int]]:
        """Step along the direction as far as the box allows. Returns how far, and the rows that hit it."""
        qp, alpha, bound = self.qp, self.alpha[rows], self.qp.C[rows]
        falls = direction < qp.zero
        bound[falls] = qp.zero
        (limited,) = (direction if qp.problem.bounded else falls).nonzero()
        room = (bound[limited] - alpha[limited]) / direction[limited]
        if len(limited):
            length = min(length, room[room.argmin()])
        if not length < math.inf:
            raise Stalled
        step = length * direction
        self.w = self.w + qp.combination(rows, step)
        self.alpha[rows] = alpha + step
        hit = limited[room <= length + length * qp.unit]
        if not len(hit):
            return length, []
        left: list[int] = rows[hit].tolist()
        self.alpha[rows[hit]] = bound[hit]
        self.free = np.array([i for i in self.free.tolist() if i not in left], int)
        return length, left

    # The rest deals with rounding, and with starting from a guess.

    def settled(self) -> bool:
        """Whether the free rows are on the margin, as far as rounding can tell."""
        noise = self.noise()[self.free]
        return bool((abs(self.rough(self.surplus[self.free])) <= noise + noise[:1]).all())

    def settle(self) -> None:
        """Put the free rows on the margin by Newton steps. With more digits, this polishes an answer."""
        refinements = 0
        while len(self.free):
            rows = self.free
            errors = np.hstack([self.surplus[rows], self.qp.imbalance(self.alpha)])
            step = system.solve(self.qp, rows, -errors, self.noise()[rows].min() / 16, probe=True)
            _, left = self.move(rows, step[:-1], 1)
            self.update()
            if left and self.trace:
                self.trace.newton_step(self, left)
            if not left and self.settled():
                return
            refinements += not left
            if refinements > MAX_REFINEMENTS:
                raise Stalled

    def settle_guess(self) -> None:
        if not self.patience:
            raise Stalled
        try:
            self.settle()
        except Stalled, Singular:  # the guessed free rows are dependent, so build a set up from none
            self.free = self.free[:0]
            self.update()

    def recover(self) -> None:
        """A step without curvature must end at a bound. If it does not, free rows drifted or digits lack."""
        self.update()
        if self.settled():
            raise Stalled
        self.settle()

    def break_ties(self) -> None:
        """Give one pivot each to violations that may be only noise. Between nearly equal rows they matter."""
        tried: list[int] = []
        for _ in range(len(self.free)):
            violations = self.violations()
            violations[tried] = 0
            if not violations.max() > 0:
                return
            tried.append(int(violations.argmax()))
            self.enter(tried[-1])


def solve_dual(
    problem: Problem, *, exact: bool = False, callback: Callable[[Step], object] | None = None
) -> Solution:
    """Solve the dual. The answer has passed the checker at 1e-9, and its accuracy is proved.

    Raises `NotSeparable` if the hard margin has no solution, and `NotConverged` if no answer can be
    certified within the work budget. `exact=True` adds `solution.exact`, the optimum in fractions.
    """
    require_problem(problem)
    if exact and not isinstance(problem.kernel, Linear | Polynomial):
        why = "irrational" if isinstance(problem.kernel, RBF) else "already rounded"
        raise ValueError(f"exact=True needs a linear or polynomial kernel: {problem.kernel} has {why} values")
    if problem.hard and not problem.linear:
        refuse_contradictions(problem)
    tell = inputs.callback(callback)
    trace = Trace(tell) if tell else None

    search = Search(problem, exact)
    with search.total:  # the limit on all the work together
        for arithmetic, budget in search.arithmetics():  # float64 first, then ever more digits
            with arithmetic.active(), budget:
                for start in starts(search, arithmetic, trace):
                    for state in _pivoted(start, search, trace):
                        if solution := search.prove(state):
                            return solution
    return search.best_or_refusal()


def _pivoted(start: Start, search: Search, trace: Trace | None) -> Iterator[ActiveSet]:
    """The state at the optimum, or as near to it as this arithmetic comes."""
    state = ActiveSet(start, trace)
    try:
        state.run()
        if search.may_go_unproved and state.qp.arithmetic is FLOAT and state.violations().any():
            yield state  # if this is proved, its ties do not matter
            state.break_ties()
    except Unbounded as ray:
        refuse_if_proved(search.problem, state.qp.rows[ray.rows], ray.direction)
    except Stalled, Singular, OutOfBudget:
        pass  # the next arithmetic carries on from here
    yield state
