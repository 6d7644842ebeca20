"""Evaluate an answer (α, b, w) in blocks, in any arithmetic, with a bound on the rounding error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ._numbers.arithmetic import (
    EXACT,
    FLOAT,
    Arithmetic,
    Array,
    Number,
    Numbers,
    ladder,
    pairwise_sum,
    roundings,
    to_floats,
)
from ._numbers.budget import Budget, foresee, spend
from ._numbers.given import shifted
from ._numbers.gram import Gram
from ._numbers.interval import Interval
from ._numbers.pairs import Pair
from .intercept import moved_intercept
from .kernels import RBF
from .problem import Problem

COLUMNS = 128  # of a matrix that are summed in one go. These sums are then added in pairs, which rounds less.
FACTORS = 8  # roundings that the factors of one term can bring into a sum
DECISION_TOL = 1e-8  # the proved error of a decision value, relative to max(1, |f|)


class Estimate(NamedTuple):
    """A computed quantity, and two bounds on it."""

    value: Any
    error: Any  # how far our rounding can have moved it
    allowance: Any  # how far one ulp of each supplied number can move it


def ulp(values: Any, arithmetic: Arithmetic) -> Any:
    """The spacing of floats at each value. Zeros, integers, fractions and decimals are exact."""
    if isinstance(values, float):
        return arithmetic.bounds.number(math.ulp(values) if values else 0)
    if isinstance(values, Pair) or np.asarray(values).dtype.kind != "f":
        return arithmetic.bounds.zeros(getattr(values, "shape", ()))[()]
    size = abs(np.asarray(values)[None])
    spacing = np.nextafter(size, np.inf) - size
    (largest,) = np.isinf(spacing).ravel().nonzero()
    if len(largest):  # it has no float above it
        spacing.flat[largest] = (size - np.nextafter(size, 0)).flat[largest]
    spacing[size == 0] = 0
    return arithmetic.bounds.array(spacing)[0]


def tree_sum(leaf: Callable[[slice], Any], start: int, stop: int, step: int) -> Any:
    """Each of the sums that `leaf` gives, over slices that cover the range, added in pairs."""
    if stop - start <= step:
        return leaf(slice(start, stop))
    middle = start + step * math.ceil((stop - start) / (2 * step))
    halves = tree_sum(leaf, start, middle, step), tree_sum(leaf, middle, stop, step)
    return [first + second for first, second in zip(*halves, strict=True)]


def combine(
    X: Array, rows: Array, factors: Numbers, arithmetic: Arithmetic, origin: Any = None
) -> tuple[Interval, Array]:
    """Σ factorᵢ·(xᵢ − origin) over some rows; and the sum of those terms' sizes."""
    bounds = arithmetic.bounds
    sizes = abs(arithmetic.rough(factors))
    spend(30 * arithmetic.cost * len(rows) * X.shape[1])

    def leaf(part: slice) -> Any:
        Z = X.take(rows[part], 0)
        if origin is None or Z.dtype == object:
            Z = arithmetic.array(shifted(Z, origin))
        else:
            Z = arithmetic.array(Z) - bounds.array(origin)
        return pairwise_sum(factors[part][:, None] * Z), bounds.dot(sizes[part], abs(arithmetic.rough(Z)))

    total, size = tree_sum(leaf, 0, len(rows), 1 + arithmetic.block // X.shape[1])
    error = (roundings(len(rows)) + FACTORS) * arithmetic.unit * size + arithmetic.tiny
    return Interval(total + 0 * arithmetic.unit, error, arithmetic), size


@dataclass(frozen=True, eq=False)
class Model:
    """An answer with all the digits that it was given: floats of any width, decimals or fractions."""

    problem: Problem
    alpha: Numbers
    b: Number
    w: Numbers = None  # for the linear kernel, where it need not be Σαyx

    @cached_property
    def support(self) -> Array:
        return np.asarray(((self.alpha != 0) & (self.problem.costs > 0)).nonzero()[0])

    def holds(self, kind: type) -> bool:
        """Whether any α is of this type."""
        return getattr(self.alpha, "dtype", None) == np.dtype(object) and kind in set(map(type, self.alpha))

    def plain(self) -> Model:
        """The same numbers in NumPy's arrays, with fractions in place of pairs of floats.

        A float stands for anything within its ulp. So where that would blur the margins, floats become
        fractions too: w far from the origin, and α if its terms cancel.
        """
        problem = self.problem
        alpha, b, w = (EXACT.array(p)[()] if isinstance(p, Pair) else p for p in (self.alpha, self.b, self.w))
        if w is not None and problem.origin is not None:
            w = EXACT.array(w)
        if w is None and FLOAT.holds(alpha) and 1e-3 < FLOAT.unit * problem.reach**2 * alpha.sum() < math.inf:
            alpha, b = EXACT.array(alpha), EXACT.number(b)
        return Model(problem, alpha, b, w)

    def signed_alpha(self, arithmetic: Arithmetic) -> Numbers:
        """αᵢyᵢ on the support."""
        y = arithmetic.bounds.array(self.problem.y[self.support])
        return arithmetic.array(self.alpha[self.support]) * y

    def normal(self, arithmetic: Arithmetic) -> Interval:
        """The linear kernel's w, as it was given or else Σαyx."""
        if self.w is not None:
            return Interval.of(self.w, arithmetic)
        return combine(self.problem.exact_X, self.support, self.signed_alpha(arithmetic), arithmetic)[0]

    def ulps(self, arithmetic: Arithmetic) -> Array:
        """The ulps of the numbers that multiply the data: of w, or with a kernel of the support's α."""
        if self.w is not None:
            return np.asarray(ulp(self.w, arithmetic))
        ulps: Array = ulp(self.alpha[self.support], arithmetic)
        if not self.problem.linear:
            return ulps
        return combine(self.problem.exact_X, self.support, ulps, arithmetic.bounds)[1]

    def products(
        self, Z: Array, arithmetic: Arithmetic, origin: Array | None = None, *, forgiving: bool = False
    ) -> Estimate:
        """w·φ(z) for rows Z from `Problem.rows` or `Problem.new_rows`. `origin` is `Problem.origin`.

        The allowance is 0 unless it is `forgiving`.
        """
        problem = self.problem
        terms = Z.shape[1] if problem.linear else len(self.support)
        ulps = self.ulps(arithmetic) if forgiving else arithmetic.bounds.zeros(terms)
        if problem.linear:
            step = 1 + arithmetic.block // min(terms, COLUMNS)
            evaluate = partial(_linear, Z, origin, self.normal(arithmetic), ulps, arithmetic)
        elif not forgiving and (monomials := problem.monomials(len(Z), terms, arithmetic)):
            g = monomials.expand(problem.exact_X[self.support], self.signed_alpha(arithmetic), Z)
            return Estimate(g.mid, g.radius, 0 * g.radius)
        else:
            foresee(len(Z) * terms * problem.entry_cost(arithmetic))
            step, gram = arithmetic.block // COLUMNS, problem.gram(Z, self.support, arithmetic)
            is_positive, signed = isinstance(problem.kernel, RBF), self.signed_alpha(arithmetic)
            evaluate = partial(_expansion, gram, gram.rounding(), is_positive, signed, ulps, arithmetic)
        blocks = [evaluate(slice(i, i + step)) for i in range(0, len(Z) or 1, step)]
        return blocks[0] if len(blocks) == 1 else Estimate(*map(np.concatenate, zip(*blocks, strict=True)))

    def values(self, Z: Array, arithmetic: Arithmetic) -> Interval:
        """f(z) = w·φ(z) + b. float64 takes it about the data's origin, so that w·z does not cancel b."""
        origin = self.problem.origin if arithmetic is FLOAT and self.w is not None else None
        b = self.b if origin is None else moved_intercept(self.b, self.w, origin)
        g, error, _ = self.products(Z, arithmetic, origin)
        return Interval(g, error, arithmetic) + Interval.of(b, arithmetic)

    def decisions(self, Z: Array, tol: float = DECISION_TOL) -> Array:
        """Decision values as floats. Each row rises in precision until its value, and its sign, are sure."""
        f, todo = np.empty(len(Z)), np.arange(len(Z))
        for arithmetic in ladder(self.problem.rational):
            with arithmetic.active(), Budget(math.inf):
                found = self.values(Z if len(todo) == len(Z) else Z[todo], arithmetic)
                value, error = to_floats(found.mid), to_floats(found.radius)
                f[todo] = value
                sure = np.isfinite(value) & (error <= tol * np.maximum(1, abs(value)))
                if arithmetic is FLOAT:  # a tiny value deserves digits of its own
                    sure &= error <= 100 * DECISION_TOL * abs(value)
            todo = todo[~sure | (self.problem.rational & (error > abs(value)))]
            if not len(todo):
                break
        return f


def _roundings_by_columns(terms: int) -> int:
    return min(terms, COLUMNS) + (terms // COLUMNS).bit_length() + FACTORS


def _linear(
    Z: Array, origin: Array | None, w: Interval, ulps: Array, arithmetic: Arithmetic, rows: slice
) -> Estimate:
    dot, rough = arithmetic.bounds.dot, arithmetic.rough
    errors = w.radius + _roundings_by_columns(len(ulps)) * arithmetic.unit * abs(rough(w.mid))

    def leaf(part: slice) -> Any:
        given = Z[rows, part]
        block = arithmetic.array(given if origin is None else shifted(given, origin[part]))
        size = abs(rough(block))
        allowance = dot(size if origin is None else abs(arithmetic.bounds.array(given)), ulps[part])
        return arithmetic.dot(block, w.mid[part]), dot(size, errors[part]), allowance

    g, error, allowance = tree_sum(leaf, 0, len(ulps), COLUMNS)
    return Estimate(g, error + arithmetic.tiny, allowance)


def _expansion(
    gram: Gram,
    rounding: Any,
    positive: bool,
    signed: Numbers,
    ulps: Array,
    arithmetic: Arithmetic,
    rows: slice,
) -> Estimate:
    """Σⱼ αⱼyⱼ·Kᵢⱼ. `positive` says that no entry of K is negative."""
    (r, r_, a, a_), alpha = rounding, abs(arithmetic.rough(signed))
    columns = np.array([alpha, r_ * alpha, ulps, arithmetic.rough(signed)]).T

    def leaf(part: slice) -> Any:
        K = gram.block(rows, part)
        if positive and arithmetic is FLOAT:  # one product then gives the sum and its bounds
            sums = arithmetic.dot(K, columns[part])
            return sums[:, 3], sums[:, :3]
        return arithmetic.dot(K, signed[part]), arithmetic.bounds.dot(
            abs(arithmetic.rough(K)), columns[part, :3]
        )

    g, sums = tree_sum(leaf, 0, len(alpha), COLUMNS)
    size, weighted, allowance = sums.T
    error = (_roundings_by_columns(len(alpha)) + r[rows]) * size + weighted + a[rows] * (a_ @ alpha)
    return Estimate(g, arithmetic.unit * error + arithmetic.tiny, allowance)
