"""A polynomial kernel as a linear one: K(x, z) = Σₘ cₘ·xᵐ·zᵐ, over the monomials xᵐ up to its degree.

So w has a coordinate for each monomial. Where they are few, that is far quicker than a sum over the
support vectors.
"""

import math
from functools import reduce
from itertools import combinations_with_replacement
from operator import add, mul
from typing import TYPE_CHECKING

import numpy as np

from .arithmetic import Arithmetic, Array, Numbers
from .budget import spend
from .given import exactly
from .interval import Interval

if TYPE_CHECKING:
    from ..kernels import Polynomial

FACTOR_COST = 3  # entries of K that take as long as one factor of one monomial


class Monomials:
    """The products of `degree` factors, each one of d features or, if coef0 > 0, a 1."""

    def __init__(self, kernel: Polynomial, d: int, arithmetic: Arithmetic) -> None:
        self.kernel, self.d, self.arithmetic = kernel, d, arithmetic
        choices = combinations_with_replacement(range(d + (kernel.coef0 > 0)), kernel.degree)
        self.choices, self.count = np.array(list(choices)).T, kernel.dimension(d)
        # With the features in this unit, no monomial overflows long before K does.
        self.scale = Interval.of(math.sqrt(kernel.gamma), arithmetic)

    def features(self, X: Array) -> Array:
        """φ(x) = (√cₘ·xᵐ) for each row, in plain floats."""
        factors = np.vstack([X.T * self.scale.mid, np.ones(len(X))])
        return np.asarray(self._products(factors).T * np.sqrt(self._coefficients().mid))

    def expand(self, X: Array, signed: Numbers, Z: Array) -> Interval:
        """Σ signedᵢ·K(xᵢ, z) for each row of Z. `signed` may have been rounded to this arithmetic."""
        arithmetic, step = self.arithmetic, 1 + self.arithmetic.block // self.count
        rounding = 4 * arithmetic.unit * abs(arithmetic.rough(signed)) + arithmetic.tiny
        weights = Interval(signed, rounding, arithmetic)[:, None]
        sums = ((self._of(X[i : i + step]) * weights[i : i + step]).sum() for i in range(0, len(X), step))
        w = self._coefficients() * reduce(add, sums)
        products = Interval.of(0.0, arithmetic).repeated(len(Z))
        for i in range(0, len(Z), step):
            products[i : i + step] = (self._of(Z[i : i + step]) * w).T.sum()
        return products

    def _of(self, X: Array) -> Interval:
        """A row of monomials for each row of X."""
        spend(20 * FACTOR_COST * self.arithmetic.cost * len(X) * self.choices.size)
        factors = Interval.of(1.0, self.arithmetic).repeated((self.d + 1, len(X)))
        factors[: self.d] = Interval.of(X.T, self.arithmetic) * self.scale
        return self._products(factors).T

    def _coefficients(self) -> Interval:
        """Each cₘ: the number of orders that its factors have, times a gamma or a coef0 for each."""
        kernel, arithmetic = self.kernel, self.arithmetic
        weights = Interval.of(exactly(kernel.coef0), arithmetic).repeated(self.d + 1)
        weights[: self.d] = Interval.of(exactly(kernel.gamma), arithmetic) / self.scale / self.scale
        orders, repeats = np.ones(self.count, object), np.ones(self.count, int)
        for k in range(1, kernel.degree):
            repeats = np.where(self.choices[k] == self.choices[k - 1], repeats + 1, 1)
            orders = orders * (k + 1) // repeats
        return self._products(weights) * Interval.of(orders, arithmetic)

    def _products[Values: (Interval, Array)](self, factors: Values) -> Values:
        return reduce(mul, (factors[choice] for choice in self.choices))
