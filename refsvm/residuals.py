"""The residuals of the KKT conditions, in one arithmetic.

Each formula takes two switches. `lean` = +1 pushes every rounding error against the answer and −1
in its favour, so the two results enclose the exact residual. `forgive` = 1 takes off what one ulp
of each supplied number can explain. docs/oracle.md has the formulas and the proof of the bounds.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .arithmetic import Arithmetic, Array, Number
from .formulas import hinge_loss, lagrangian, primal_objective
from .model import Estimate, Model, combine, ulp


class Measures(NamedTuple):
    residuals: list[Number]  # in the report's order; the first is squared, which keeps it rational
    outside: Array  # each row's part in dual feasibility,
    infeasible: Array  # in primal feasibility,
    slackness: Array  # and in complementary slackness
    scale: Number  # P, or ½‖w‖² under the hard margin


class Residuals:
    """What can be measured of one answer. Arrays run over the rows of positive weight."""

    def __init__(self, model: Model, arithmetic: Arithmetic) -> None:
        self.problem = problem = model.problem
        self.arithmetic = arithmetic
        self.zero = arithmetic.number(0)
        rows = problem.active
        # The relative error of a sum of non-negative terms, a term for each row or feature.
        self.rho = rho = (3 * len(rows) + problem.X.shape[1] + 16) * arithmetic.unit
        self.b = Estimate(arithmetic.number(model.b), 0, ulp(model.b, arithmetic))
        self.model = model if problem.intercept != "none" else Model(problem, model.alpha, 0, model.w)
        self.y = arithmetic.array(problem.y[rows])
        self.all_alpha = Estimate(arithmetic.array(model.alpha), 0, ulp(model.alpha, arithmetic))
        self.alpha, self.ulp = self.all_alpha.value[rows], self.all_alpha.allowance[rows]
        self.clipped = np.maximum(self.alpha, self.zero)
        if not problem.hard:
            self.C = arithmetic.number(problem.C) * problem.weights(arithmetic)[rows]
            self.clipped = self.clipped if problem.squared else np.minimum(self.clipped, self.C)
        self.feasible = self._balanced(self.clipped) if problem.intercept == "free" else self.clipped

        f = self.model.values(problem.rows(rows), arithmetic)
        margins = self.y * f.value
        self.margins = Estimate(margins, f.error + rho * abs(margins - 1), f.allowance)
        # w − ŵ for the feasible α̂: its coordinates where it has any, and else its squared length.
        self.mismatch = Estimate(*arithmetic.array(np.zeros((3, 0))))
        self.hidden_mismatch = Estimate(self.zero, self.zero, self.zero)
        if problem.linear:
            self._measure_w()
        else:
            self._measure_expansion(f)
        if problem.intercept == "penalized":  # b is then one more coordinate of w, for a feature of 1
            self.w_squared += self.b.value**2
            self.mismatch = Estimate(*map(np.append, self.mismatch, self._imbalance(self.feasible)))

    def _balanced(self, alpha: Array) -> Array:
        """α with its heavier class scaled down until Σαᵢyᵢ = 0."""
        positive = self.y > 0
        plus, minus = alpha[positive].sum(), alpha[~positive].sum()
        if plus == minus:
            return alpha
        return np.where(positive == (plus > minus), alpha * (min(plus, minus) / max(plus, minus)), alpha)

    def _measure_w(self) -> None:
        """‖w‖², and w − Σαyx for the given α (`stationarity`) and the feasible one (`mismatch`)."""
        problem, arithmetic = self.problem, self.arithmetic
        w = self.model.normal(arithmetic)
        self.w_squared = (w.value * w.value).sum()
        self.w_squared_error = ((2 * abs(w.value) + w.error) * w.error).sum()
        if self.model.w is not None:
            (used,) = self.alpha.nonzero()
            beta = Estimate((self.alpha * self.y)[used], 0, self.ulp[used])
            v, size = combine(problem.X, problem.active[used], beta, arithmetic)
            self.stationarity, self.size_squared = self._difference(w, v), (size * size).sum()
        (used,) = self.feasible.nonzero()
        alpha, rows, allowance = self.feasible[used], problem.active[used], self.ulp[used]
        origin: Any = 0
        if problem.intercept == "free" and len(used):
            # A balanced sum is the same about any origin, and one ulp also moves the balancing factor.
            origin = arithmetic.array(problem.X[rows[alpha.argmax()]])
            allowance = allowance + alpha * (2 * allowance.sum() / alpha.sum())
        beta = Estimate(alpha * self.y[used], self.rho, allowance)
        self.mismatch = self._difference(w, combine(problem.X, rows, beta, arithmetic, origin)[0])

    def _difference(self, w: Estimate, v: Estimate) -> Estimate:
        error = w.error + v.error + 4 * self.arithmetic.unit * abs(w.value)
        return Estimate(w.value - v.value, error, w.allowance + v.allowance)

    def _measure_expansion(self, f: Estimate) -> None:
        """‖w‖² and ‖w − ŵ‖² for a w that is known only through the kernel."""
        problem, arithmetic, size = self.problem, self.arithmetic, abs(self.alpha)
        g = f.value - arithmetic.number(self.model.b)
        self.w_squared = (self.alpha * self.y * g).sum()
        self.w_squared_error = (size * (f.error + self.rho * abs(g))).sum()
        change = self.alpha - self.feasible
        moved, noise = abs(change).sum(), self.rho * size.sum()
        largest = 2 * arithmetic.number(max(problem.diagonal[problem.active].max(), 1e-300))
        value, error = self.zero, largest * (moved + noise) ** 2
        if moved > 1000 * noise:  # too much to leave as an error term, so compute it
            alpha = arithmetic.array(np.zeros(len(problem.y)))
            alpha[problem.active] = change
            h = Model(problem, alpha, 0).values(problem.rows(problem.active), arithmetic)
            value = max((change * self.y * h.value).sum(), self.zero)
            error = (abs(change) * h.error).sum() + 2 * largest * noise * (2 * moved + noise)
        # One ulp of each α moves α − α̂ by at most three ulps in all: its own, and the balancing factor's.
        self.hidden_mismatch = Estimate(value, error, largest * (3 * self.ulp.sum()) ** 2)

    def _imbalance(self, alpha: Array) -> Estimate:
        """Σαᵢyᵢ, less b if the intercept is penalised."""
        b = self.b if self.problem.intercept == "penalized" else Estimate(0, 0, 0)
        error = self.rho * (abs(alpha).sum() + abs(b.value))
        return Estimate((alpha * self.y).sum() - b.value, error, self.ulp.sum() + b.allowance)

    def may_have_underflowed(self) -> bool:
        """Whether the rows behind α are so small that squares of them leave the range of the error bounds."""
        rows = self.model.support
        return bool(len(rows) and self.problem.diagonal[rows].max() < 1e-100 and self.problem.X[rows].any())

    def sharpen(self, wider: Arithmetic, tol: float = 0.0) -> None:
        """Recompute with more digits the few margins near 1 whose errors, times C, could add up to `tol`."""
        m, error, _ = self.margins
        (near,) = np.nonzero(abs(m - 1) <= 1000 * error)
        if self.problem.hard:
            near = near[error[near] > tol / 4]
        else:
            near = near[(self.C * error)[near].argsort()]
            near = np.sort(near[(self.C * error)[near].cumsum() > tol * self.primal(0) / 2])
        f = self.model.values(self.problem.rows(self.problem.active[near]), wider)
        m[near] = self.y[near] * f.value
        error[near] = f.error + 2 * self.arithmetic.unit * abs(f.value) + self.rho * abs(m[near] - 1)

    def measure(self, lean: int, forgive: int) -> Measures:
        """Every residual, leaning one way."""
        problem, zero = self.problem, self.zero
        m, error, allowance = self.margins
        give = forgive * allowance - lean * error
        short, over = hinge_loss(m + give), np.maximum(m - 1 - give, 0)
        w_squared = self.w_squared - lean * self.w_squared_error
        mismatch = self._mismatch(lean, forgive)
        b = _excess(self.b, lean, forgive) if problem.intercept == "none" else zero
        if problem.hard:
            scale, infeasible = w_squared / 2, np.maximum(short, b)
            slackness = self.clipped * (short + over)
            # (w, b)/μ is feasible, so P = ½‖w‖²/μ², and P − D splits as below.
            mu = (m + give).min()
            rest = mismatch / 2 + (self.feasible * (m - give - 1)).sum()
            half = (w_squared if rest > 0 else self.w_squared + lean * self.w_squared_error) / 2
            gap = 1 - mu * mu + mu * mu * rest / half if mu > 0 and half > 0 else math.inf
        else:
            margins = m + forgive * allowance + lean * error
            scale = primal_objective(w_squared, margins, self.C, squared=problem.squared)
            infeasible = np.array([b])
            slackness = self._row_gaps(self.clipped, short, over, give)
            gap = ratio(mismatch / 2 + self._row_gaps(self.feasible, short, over, give).sum(), scale)

        stationarity = balance = zero
        if self.model.w is not None:
            distance = (_excess(self.stationarity, lean, forgive) ** 2).sum()
            stationarity = ratio(distance, min(2 * scale, self.size_squared))
        if problem.intercept != "none":
            balance = ratio(_excess(self._imbalance(self.alpha), lean, forgive), abs(self.alpha).sum())
        outside = self._outside_box(forgive)
        values = [balance, outside.max(), infeasible.max(), ratio(slackness.sum(), scale), gap]
        if lean:
            values = [v if v == math.inf else v + lean * self.rho * (1 + abs(v)) for v in values]
        if lean and stationarity != math.inf:
            stationarity *= 1 + 4 * lean * self.rho
        return Measures([stationarity, *values], outside, infeasible, slackness, scale)

    def _mismatch(self, lean: int, forgive: int) -> Number:
        """‖w − ŵ‖², where ŵ = Σ α̂ᵢyᵢφ(xᵢ) belongs to the feasible α̂."""
        return (
            _excess(self.hidden_mismatch, lean, forgive) + (_excess(self.mismatch, lean, forgive) ** 2).sum()
        )

    def _row_gaps(self, alpha: Array, short: Array, over: Array, give: Array) -> Any:
        """Each row's share of P − D. It is never negative, and is zero under complementary slackness."""
        if not self.problem.squared:
            return (self.C - alpha) * short + alpha * over
        least, most = 2 * self.C * hinge_loss(self.margins.value + np.array([give, -give]))
        return np.maximum(np.maximum(least - alpha, alpha - most), 0) ** 2 / (4 * self.C) + alpha * over

    def _outside_box(self, forgive: int) -> Any:
        """How far each αᵢ is above Cᵢ, relative to it, or else away from 0, relative to the largest."""
        alpha, _, allowance = self.all_alpha
        if alpha.min() >= 0 and len(alpha) == len(self.alpha) and (self.clipped == alpha).all():
            return alpha * self.zero
        rows, largest = self.problem.active, abs(alpha).max() or self.zero + 1
        outside = np.maximum(abs(alpha) - forgive * allowance, self.zero) / largest
        outside[rows] *= self.alpha < 0
        if not (self.problem.hard or self.problem.squared):
            outside[rows] += np.maximum(self.alpha - forgive * self.ulp - self.C, self.zero) / self.C
        return outside

    def blur(self, lean: int, scale: Number) -> Number:
        """The most that one ulp of the answer moves a margin, or the dual objective, relative to itself."""
        m, error, allowance = self.margins
        margin = (allowance / np.maximum(abs(m) - lean * error, self.zero + 1)).max()
        hidden = min(_excess(self.hidden_mismatch, lean, 0), self.hidden_mismatch.allowance)
        blur = max(margin, ratio(hidden + (self.mismatch.allowance**2).sum(), 2 * scale))
        return blur if blur == math.inf else blur * (1 + 4 * lean * self.rho)

    def primal(self, lean: int) -> Number:
        """P. With `lean` = +1 it is an upper bound on the optimum."""
        margins = self.margins.value - lean * self.margins.error
        w_squared = self.w_squared + lean * self.w_squared_error
        if not self.problem.hard:
            P = primal_objective(w_squared, margins, self.C, squared=self.problem.squared)
        elif margins.min() > 0:
            P = w_squared / 2 / margins.min() ** 2
        else:
            return math.inf
        return P * (1 + lean * self.rho)

    def dual_bound(self) -> Number:
        """A lower bound on D(α̂) = L(w, b, α̂) − ½‖w − ŵ‖², and so on the optimum."""
        alpha, margins = self.feasible, self.margins.value + self.margins.error
        L = lagrangian(self.w_squared * (1 - self.rho) - self.w_squared_error, margins, alpha)
        rest = self._mismatch(1, 0) / 2 + (
            (alpha * alpha / (4 * self.C)).sum() if self.problem.squared else 0
        )
        return L - self.rho * abs(L) - rest * (1 + 3 * self.rho)


def ratio(numerator: Number, denominator: Number) -> Number:
    """A residual over its scale. Nothing is a small part of a scale of zero, except zero."""
    if numerator == 0:
        return denominator * 0
    return numerator / denominator if denominator > 0 else math.inf


def _excess(x: Estimate, lean: int, forgive: int) -> Any:
    """|x|, leaning one way."""
    excess = abs(x.value) + lean * x.error - forgive * x.allowance
    return excess * (excess > 0)
