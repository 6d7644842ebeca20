"""Put the dual solver's answers to the proof, and keep what the next attempt needs."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ._numbers.arithmetic import (
    EXACT,
    FLOAT,
    PAIRS,
    Arithmetic,
    Array,
    Number,
    ladder,
    to_float,
    to_floats,
    to_fraction,
)
from ._numbers.budget import BUDGET, Budget, Total, budget_for
from ._proof.accuracy import MAX_PINNED
from ._proof.measure import Measured
from ._proof.promise import F_TOL, TOL, Proof, prove
from .errors import NotConverged
from .key import exact_answer
from .kkt import COARSE, certify
from .model import Model
from .problem import Problem
from .readout import read_answer
from .solution import Solution

if TYPE_CHECKING:
    from .dual import ActiveSet

ALWAYS_PROVED = 1_000  # rows. With more, and a kernel, an answer is returned even if its proof is too dear.
NEARLY = 1e-4  # a relative gap. A problem of up to that many rows is refused unless it comes this near
QUICK = 3.5e9  # within this much work,
PER_ENTRY = 500  # and this much for each entry of X, which forms the Gram matrix of 1,000 rows ten times


class Attempt(NamedTuple):
    """An answer that was not good enough."""

    model: Model
    free: Array  # the rows that were free
    is_cut_short: bool  # it had a limit on its pivots, and reached it
    proof: Proof | None = None  # None if the budget ended first


class Search:
    """The answers of one call of `solve_dual`."""

    def __init__(self, problem: Problem, exact: bool) -> None:
        self.problem, self.exact = problem, exact
        self.may_go_unproved = not (problem.linear or exact) and len(problem.active) > ALWAYS_PROVED
        is_small = not exact and len(problem.active) <= ALWAYS_PROVED
        self.allowed = QUICK + PER_ENTRY * problem.X.size if is_small else math.inf
        self.total = Total(self.allowed)
        self.last: Attempt | None = None
        self.best: Solution | None = None  # one that may be returned, though more digits would improve it

    def arithmetics(self) -> Iterator[tuple[Arithmetic, Budget]]:
        """The ladder, each rung with its budget. It jumps to fractions once they are all that is missing."""
        for arithmetic in ladder(self.problem.rational):
            if arithmetic is EXACT or not (self.last and self.last.proof and self.last.proof.is_final):
                is_generous = arithmetic in (FLOAT, PAIRS) and self.best is None
                budget = Budget(10 * BUDGET) if is_generous else budget_for(self.problem.X.size)
                yield arithmetic, budget
                if self.best and budget.has_run_out:  # more digits would cost more still
                    return

    def prove(self, state: ActiveSet) -> Solution | None:
        """The solution, if this state is proved to be all that is asked."""
        problem, arithmetic, free = self.problem, state.qp.arithmetic, state.qp.rows[state.free]
        with Budget(math.inf):
            state.update()  # a pivot may have been cut short
            if not (abs(arithmetic.rough(state.surplus)) < math.inf).all():  # an overflow
                return None
            model, half_width = read_answer(state)
        self.last, measured = Attempt(model, free, state.patience < 0), None
        # A kernel's error bounds are far above its errors, so sharper margins often prove a float64 answer.
        for checker in (FLOAT, PAIRS) if arithmetic is FLOAT and not problem.linear else (arithmetic,):
            with Budget(math.inf) if checker is FLOAT else budget_for(problem.X.size):
                measured = Measured(model, checker, TOL, strict=True, earlier=measured)
                proof = prove(measured, half_width)
                self.last = self.last._replace(proof=proof)
                if proof.gap <= NEARLY:
                    self.total.left = math.inf  # a refusal is now unlikely, and a proof may take its time
                if proof.report and (solution := self._consider(model, half_width, proof, checker)):
                    return solution
                if proof.report is not None and (not proof.report.ok or len(free) > MAX_PINNED):
                    break  # sharper margins would not help
        return None

    def _consider(
        self, model: Model, half_width: Number, proof: Proof, checker: Arithmetic
    ) -> Solution | None:
        """Return, or keep, an answer that has passed the checker."""
        assert proof.report
        exact = None
        if self.exact and checker is EXACT and proof.report.gap_bound == 0:
            exact = exact_answer(model, half_width, proof.objective)
        solution = Solution(model, _ends(model.b, half_width), proof.report, exact, proof.error_bound)
        _refuse_if_useless(solution)
        if self.exact and exact is None:
            return None
        if proof.is_final or exact:
            return solution
        least = math.inf if self.best is None else self.best.error_bound
        # Of two unproved answers in float64 the later is nearer, whatever its bound: it has had more pivots.
        is_worse = least < proof.error_bound and (least <= F_TOL or not FLOAT.holds(model.alpha))
        if (proof.keeps_promise or self.may_go_unproved) and not is_worse:
            self.best = solution
        return None

    def best_or_refusal(self) -> Solution:
        """What is left when the last arithmetic has had its turn."""
        if self.best is not None:
            return self.best
        # α = 0 is a poor answer, but it is cheap to check, and bounds a soft margin's optimum.
        problem = self.problem
        w = np.zeros(problem.X.shape[1]) if problem.linear else None
        model = Model(problem, np.zeros(len(problem.y)), 0.0, w)
        report = certify(model, TOL, strict=True)
        if self.last:
            with Total(self.allowed / 8):
                last = certify(self.last.model, TOL, strict=True)
            if last.objective_bounds[1] <= report.objective_bounds[1]:
                model, report = self.last.model, last
        goal = "the exact answer was not found" if self.exact else "no answer was certified"
        hint = f"{goal} within the work budget. Centre and scale the features, or lower C."
        raise NotConverged(hint, Solution(model, _ends(model.b, 0), report))


def _ends(b: Number, half_width: Number) -> tuple[float, float]:
    if not half_width:
        return to_float(b), to_float(b)
    middle, half = to_fraction(b), to_fraction(half_width)
    return to_float(middle - half), to_float(middle + half)


def _refuse_if_useless(solution: Solution) -> None:
    """Refuse an answer that is right only in a sense that is of no use."""
    problem, alpha = solution.problem, to_floats(solution.found.alpha)
    total = alpha.sum()
    if not (math.isfinite(total + solution.b) and 1e-300 < solution.objective < math.inf):
        raise NotConverged("the answer is outside float64's range. Rescale X, C or gamma.", solution)
    if problem.hard and problem.K is not None:
        rounding = (np.sqrt(problem.rounding) @ alpha) ** 2 / 16
        if rounding > total:
            hint = "the classes are separated only by the Gram matrix's rounding errors. Give a finite C."
            raise NotConverged(hint, solution)
    elif problem.K is not None and solution.objective > (1 + COARSE) * total:  # so ‖w‖² = αᵀQα is negative
        hint = "C magnifies the Gram matrix's rounding errors into a negative |w|^2. Lower C."
        raise NotConverged(hint, solution)
