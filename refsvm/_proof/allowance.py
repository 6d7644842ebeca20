"""What one ulp of each supplied number can explain. docs/oracle.md has the table."""

import copy
from functools import cached_property

from .._numbers.arithmetic import Array, Number
from .._numbers.interval import Interval, lesser, towards_zero
from ..model import combine, ulp
from .measure import Measured


class Allowance:
    """How far those ulps can move each quantity of a measured answer."""

    def __init__(self, measured: Measured) -> None:
        self.measured, self.problem, self.bounds = measured, measured.problem, measured.bounds
        self.alpha = ulp(measured.model.alpha, self.bounds)
        self.b = ulp(measured.model.b, self.bounds)
        self.alpha_sum = self.alpha[self.problem.active].sum()

    def forgiven(self) -> Measured:
        """The answer with each error moved towards 0 by its allowance."""
        given, problem = self.measured, self.problem
        answer, alpha = copy.copy(given), self._interval(self.alpha)
        answer.alpha = towards_zero(given.alpha, alpha[problem.active])
        if given.ignored is not None:
            answer.ignored = towards_zero(given.ignored, alpha[problem.costs == 0])
        if problem.bounded:
            answer.beta = towards_zero(given.beta, alpha[problem.active])
        answer.b = towards_zero(given.b, self._interval(self.b))
        answer.imbalance = towards_zero(given.imbalance, self._imbalance())
        answer.surplus = towards_zero(given.excess, given.margin_ulps)
        if problem.squared:  # a support vector then belongs inside the margin, by α/2C
            answer.surplus = answer.surplus - given.alpha / given.C / 2
        if given.w_error is not None:
            answer.w_error = towards_zero(given.w_error, self._w_and(self.alpha[given.model.support]))
        answer.mismatch = towards_zero(given.mismatch, self.mismatch)
        return answer

    @cached_property
    def mismatch(self) -> Interval:
        """The allowance for ‖w − ŵ‖². An ulp of α also moves the factor that balances it."""
        problem, model = self.problem, self.measured.model
        if not problem.linear:
            total = self._interval(3 * self.alpha_sum)
            largest = Interval.of(problem.diagonal[problem.active].max(), self.bounds)
            squared = total * total * largest * 2
        else:
            ulps, origin = self.alpha[model.support], None
            if problem.intercept == "free" and len(ulps):  # a balanced sum is the same about any row
                size = abs(self.bounds.array(model.alpha[model.support]))
                ulps = ulps + size * (2 * self.alpha_sum / size.sum())
                origin = problem.exact_X[model.support[size.argmax()]]
            apart = self._w_and(ulps, origin)
            squared = apart @ apart
        if problem.intercept == "penalized":
            squared = squared + self._imbalance() * self._imbalance()
        return squared

    def coarseness(self, limit: Interval, S: Interval) -> list[tuple[Interval, Interval]]:
        """What the ulps do to each margin and to the mismatch, each with the scale to compare it to."""
        measured = self.measured
        margins = (abs(measured.surplus + 1) - 1).positive() + 1  # max(1, |y·f|)
        mismatch = measured.mismatch
        if not mismatch.upper <= (limit * S).lower:  # only then can the allowance matter
            mismatch = lesser(mismatch, self.mismatch)
        return [(measured.margin_ulps, margins), (mismatch, 2 * S)]

    def _imbalance(self) -> Interval:
        return self._interval(self.alpha_sum + (self.b if self.problem.intercept == "penalized" else 0))

    def _w_and(self, ulps: Array, origin: Array | None = None) -> Interval:
        """The ulp of w, plus Σ ulpⱼ·|xⱼ − origin| over the support vectors."""
        model = self.measured.model
        _, size = combine(self.problem.exact_X, model.support, ulps, self.bounds, origin)
        return self._interval(model.ulps(self.bounds) + size).widened(self.bounds.tiny)

    def _interval(self, total: Number) -> Interval:
        """A sum of positive terms, with its rounding."""
        return Interval(total, 2 * self.measured.rounding(self.bounds) * total, self.bounds)
