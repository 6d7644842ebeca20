"""Measure an answer: every quantity that the KKT conditions speak of, as an interval.

Only the sums that cancel need many digits. They are formed here, and handed on in `bounds`, which
is float64 unless they are outside its range or this is the last arithmetic.
"""

from typing import Any

import numpy as np

from .._numbers.arithmetic import FLOAT, Arithmetic, Array, Number, ladder, to_float, to_floats
from .._numbers.budget import foresee, spend
from .._numbers.interval import Interval
from ..intercept import balancing_cut, moved_intercept
from ..model import Model, combine, ulp

SHARP = 5  # a margin is computed again, with more digits, if its error is over this many times tol
NEGLIGIBLE = 1000  # roundings. A change of α as small as this is bounded, and not computed.


class Measured:
    """One answer in one arithmetic. Arrays run over the rows of positive weight. kkt.py lists the fields.

    A solver's own answer is measured `strict`ly: its gap gets no allowance, so its margins need none.
    `earlier` is the same answer with fewer digits, whose margins are taken over.
    """

    margins: list[Interval]

    def __init__(
        self,
        model: Model,
        arithmetic: Arithmetic,
        tol: float,
        strict: bool = False,
        earlier: Measured | None = None,
    ) -> None:
        self.model, self.arithmetic, self.strict = model, arithmetic, strict
        self.problem = problem = model.problem
        self.last = arithmetic is ladder(problem.rational)[-1]
        self.bounds = bounds = FLOAT if not self.last and self._fits_float64() else arithmetic.bounds
        rows = problem.active
        foresee(len(rows) * arithmetic.cost * (30 + 20 * problem.X.shape[1] * problem.linear))
        spend(len(rows) * bounds.cost * 300)
        self.y = bounds.array(problem.y[rows])
        self.b = Interval.of(model.b, bounds)
        self._measure_alpha()
        self._measure_margins(tol, earlier)
        self._measure_w()
        self._make_feasible()

    def _fits_float64(self) -> bool:
        """Whether float64 has the range for what is handed on."""
        if self.arithmetic.bounds is FLOAT:
            return True
        sizes = to_float(abs(self.model.alpha).max()), self.problem.reach
        return all(1e-50 < size < 1e50 for size in sizes)

    def _measure_alpha(self) -> None:
        problem, arithmetic, bounds = self.problem, self.arithmetic, self.bounds
        alpha = Interval.of(self.model.alpha, arithmetic)
        self.ignored = None
        if len(problem.active) < len(problem.y):
            self.ignored, alpha = alpha[problem.costs == 0].to(bounds), alpha[problem.active]
        self.alpha = self.clipped = alpha.to(bounds)
        self.alpha_sum = abs(self.alpha).sum()
        self.is_zero = self.model.alpha[problem.active] == 0
        self.is_C = np.zeros(len(self.y), bool)
        self.in_box = bool((self.alpha.mid >= 2 * self.alpha.radius).all())
        self.C: Any = None
        if not problem.hard:
            self.C = problem.exact_costs(problem.active, bounds)
        if problem.bounded:
            C = self.C if bounds is arithmetic else problem.exact_costs(problem.active, arithmetic)
            self.beta = (C - alpha).to(bounds)
            self.is_C = (self.alpha.mid == self.C.mid) | (abs(self.beta.mid) <= self.beta.radius)
            self.in_box &= bool((self.beta.mid >= 2 * self.beta.radius).all())
        if not self.in_box:
            self.clipped, self.outside_box = self.alpha.positive(), -(-self.alpha).positive()
            if problem.bounded:
                above = (-self.beta).positive()
                self.clipped, self.outside_box = self.clipped - above, self.outside_box + above
        if not self.in_box or self.ignored is not None:
            sizes = abs(self.alpha if self.ignored is None else self.on_all_rows(self.alpha, self.ignored))
            self.largest_alpha = -(-sizes).min() if (self.model.alpha != 0).any() else 1
        imbalance = alpha.signed(self.y if arithmetic.bounds is bounds else self.y.astype(int)).sum()
        if problem.intercept == "penalized":
            imbalance = imbalance - Interval.of(self.model.b, arithmetic)
        self.imbalance = imbalance.to(bounds)

    def on_all_rows(self, active: Interval, ignored: Interval) -> Interval:
        """One array from its values on the rows of positive weight, and on the others."""
        joined = Interval.of(0.0, self.bounds).repeated(len(self.problem.y))
        joined[self.problem.active], joined[self.problem.costs == 0] = active, ignored
        return joined

    def _measure_margins(self, tol: float, earlier: Measured | None) -> None:
        """All rows in float64, then with more digits those that need them. The last arithmetic takes all."""
        rungs = ladder(self.problem.rational)
        rungs = rungs[-1:] if self.last else rungs[: rungs.index(self.arithmetic) + 1]
        if earlier and earlier.bounds is self.bounds:
            found, rungs = earlier.margins, rungs[rungs.index(earlier.arithmetic) :]
        else:
            found = self._margins(np.arange(len(self.y)), rungs[0])
        self.g, self.surplus, self.excess, self.margin_ulps = self.margins = found
        for arithmetic in rungs[1:]:
            (rows,) = self._needs_digits(tol).nonzero()
            for whole, part in zip(found, self._margins(rows, arithmetic) if len(rows) else (), strict=False):
                whole[rows] = part

    def _margins(self, rows: Array, arithmetic: Arithmetic) -> list[Interval]:
        """On some rows: w·φ(x), the surplus y·f − 1, that plus α/2C if slacks are squared, and y·f's ulp."""
        problem, model, active = self.problem, self.model, self.problem.active[rows]
        given_b = 0.0 if problem.intercept == "none" else model.b
        origin = None if model.w is None else problem.origin
        b = given_b if origin is None else moved_intercept(given_b, model.w, origin)
        with arithmetic.active():
            Z = problem.rows(active)
            value, error, allowance = model.products(Z, arithmetic, origin, forgiving=not self.strict)
            y = arithmetic.bounds.array(problem.y[active])
            g = Interval(value, error, arithmetic)
            surplus = excess = (g + Interval.of(b, arithmetic)).signed(y) - 1
            if problem.squared:
                alpha = Interval.of(model.alpha[active], arithmetic)
                excess = surplus + alpha / problem.exact_costs(active, arithmetic) / 2
            allowance = allowance + ulp(given_b, arithmetic)
            ulps = Interval(allowance, error + self.rounding(arithmetic) * allowance, arithmetic.bounds)
        return [part.to(self.bounds) for part in (g, surplus, excess, ulps)]

    def rounding(self, arithmetic: Arithmetic) -> Number:
        """The relative error of a sum of positive terms, with a term for each row and each feature."""
        return (2 * len(self.y) + self.problem.X.shape[1] + 16) * arithmetic.bounds.unit

    def _needs_digits(self, tol: float) -> Array:
        """The rows whose rounding error could show in the gap, the objective or the ends of b's interval."""
        surplus, error = to_floats(self.surplus.mid), to_floats(self.surplus.radius)
        outside = self.is_zero & (surplus > 2 * error)
        for members in self.y > 0, self.y < 0:  # the nearest of these may bound b
            nearest = (surplus + error)[outside & members].min(initial=np.inf)
            outside &= ~members | (surplus - error > nearest)
        on_its_side = (self.is_zero & (surplus > 2 * error)) | (self.is_C & (surplus < -2 * error))
        size = np.maximum(abs(to_floats(self.excess.mid)), on_its_side)
        return np.asarray(~(outside | (error < SHARP * tol * size)))

    def _measure_w(self) -> None:
        """‖w‖², and how far the linear kernel's w is from Σαyx: about the data's origin, and about 0."""
        problem, model, arithmetic, bounds = self.problem, self.model, self.arithmetic, self.bounds
        self.drift = self.w_error = None
        if not problem.linear:
            self.w_squared = self.alpha.signed(self.y) @ self.g
        else:
            w = model.normal(arithmetic)
            self.w_squared = w.to(bounds) @ w.to(bounds)
        if problem.intercept == "penalized":  # b is then one more coordinate of w, for a feature of 1
            self.w_squared = self.w_squared + self.b * self.b
        if not problem.linear and problem.intercept != "none" and bounds is not arithmetic:
            from_margins = self.alpha @ (self.surplus + 1) - self.b * self.imbalance  # a large b cancels in g
            self.w_squared = min(self.w_squared, from_margins, key=lambda square: square.radius)
        if problem.origin is not None:  # Σαyx = Σαy(x − origin) + Σαy·origin
            self.drift = shift = self.imbalance * Interval.of(problem.origin, bounds)
        if model.w is not None:
            signed = model.signed_alpha(arithmetic)
            total, size = combine(problem.exact_X, model.support, signed, arithmetic, problem.origin)
            self.drift = self.w_error = (w - total).to(bounds)
            if problem.origin is not None:
                self.w_error = self.drift - shift
                _, size = combine(problem.exact_X, model.support, bounds.array(signed), bounds)
            size = bounds.array(size)
            self.w_terms = Interval(size, self.rounding(bounds) * size + bounds.tiny, bounds)

    def _make_feasible(self) -> None:
        """α̂, which is α clipped and balanced, and the mismatch ‖w − ŵ‖² for its ŵ = Σα̂yφ(x)."""
        problem, bounds, free = self.problem, self.bounds, self.problem.intercept == "free"
        reach, imbalance, change = bounds.number(problem.reach), self.imbalance, None
        moved = abs(imbalance).upper if free else 0 * bounds.unit  # a bound on Σ|α − α̂|
        if not self.in_box:
            change = self.outside_box
            imbalance = imbalance - change.signed(self.y).sum()
            moved += 2 * abs(change).sum().upper
        noise = NEGLIGIBLE * (bounds.unit if self.last else bounds.number(FLOAT.unit)) * self.alpha_sum.mid
        if moved <= noise and (moved * reach) ** 2 <= noise:
            if moved:  # the heavier class has at least half of Σα
                self.clipped = self.clipped.widened(4 * moved / self.alpha_sum.mid * self.clipped.mid)
            self.feasible, self.mismatch = self.clipped, self._mismatch(None, moved * reach)
        else:
            cut = balancing_cut(self.clipped, self.y, imbalance) if free else self.clipped * 0
            self.feasible, change = self.clipped - cut, cut if change is None else change + cut
            self.mismatch = self._mismatch(change.mid, change.radius.sum() * reach)
        if problem.intercept == "penalized":
            self.mismatch = self.mismatch + imbalance * imbalance

    def _mismatch(self, change: Array | None, unsure: Number) -> Interval:
        """‖w − Σ(α − change)·y·φ(x) + v‖², for any v that is no longer than `unsure`."""
        problem, bounds, apart = self.problem, self.bounds, self.drift
        if change is not None:
            alpha = bounds.zeros(len(problem.y))
            alpha[problem.active] = change
            model = Model(problem, alpha, 0)
            signed = model.signed_alpha(bounds)
            if not problem.linear:
                value, error, _ = model.products(problem.rows(model.support), bounds)
                square = Interval.of(signed, bounds) @ Interval(value, error, bounds)
                length = abs(signed).sum() * bounds.number(problem.reach)
                return square.widened(unsure * (2 * length + unsure)).positive()
            total = combine(problem.exact_X, model.support, signed, bounds, problem.origin)[0]
            apart = total if apart is None else total + apart
        if apart is None:
            return Interval.of(0.0, bounds).widened(unsure * unsure + bounds.tiny)
        apart = apart.widened(unsure)
        return apart @ apart
