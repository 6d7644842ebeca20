"""A polynomial kernel as a linear one: K(x, z) = Σₘ cₘ·xᵐ·zᵐ, over the monomials xᵐ up to its degree.

So w has a coordinate for each monomial. Where they are few, that is far quicker than a sum over the
support vectors.
"""

from __future__ import annotations

import math
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import TypeVar

import numpy as np

from ._numbers.arithmetic import Arithmetic, Array
from ._numbers.budget import spend
from ._numbers.given import exactly
from ._numbers.interval import Interval
from .kernels import Polynomial

FACTOR_COST = 3  # entries of K that take as long as one factor of one monomial

Values = TypeVar("Values", Interval, Array)


def count_monomials(kernel: Polynomial, d: int) -> int:
    return math.comb(d + kernel.degree - (kernel.coef0 == 0), kernel.degree)


class Monomials:
    """The products of `degree` factors, each a feature or, if coef0 > 0, a 1."""

    def __init__(self, kernel: Polynomial, d: int, arithmetic: Arithmetic) -> None:
        self.kernel, self.d, self.arithmetic = kernel, d, arithmetic
        choices = combinations_with_replacement(range(d + (kernel.coef0 > 0)), kernel.degree)
        self.choices = np.array(list(choices)).T
        self.count = self.choices.shape[1]
        # With the features in this unit, no monomial overflows long before K does.
        self.scale = Interval.of(math.sqrt(kernel.gamma), arithmetic)

    def of(self, X: Array) -> Interval:
        """A row of monomials for each row of X."""
        spend(FACTOR_COST * 20 * self.arithmetic.cost * len(X) * self.choices.size)
        factors = Interval.of(1.0, self.arithmetic).repeated((self.d + 1, len(X)))
        factors[: self.d] = Interval.of(X.T, self.arithmetic) * self.scale
        return self._products(factors).T

    def coefficients(self) -> Interval:
        """Each cₘ: the number of orders that its factors have, times a gamma or a coef0 for each."""
        kernel, arithmetic = self.kernel, self.arithmetic
        weights = Interval.of(exactly(kernel.coef0), arithmetic).repeated(self.d + 1)
        weights[: self.d] = Interval.of(exactly(kernel.gamma), arithmetic) / self.scale / self.scale
        orders, repeats = np.ones(self.count, object), np.ones(self.count, int)
        for k in range(1, kernel.degree):
            repeats = np.where(self.choices[k] == self.choices[k - 1], repeats + 1, 1)
            orders = orders * (k + 1) // repeats
        return self._products(weights) * Interval.of(orders, arithmetic)

    def features(self, X: Array) -> Array:
        """φ(x) = (√cₘ·xᵐ) for each row, in plain floats."""
        factors = np.vstack([X.T * self.scale.mid, np.ones(len(X))])
        return np.asarray(self._products(factors).T * np.sqrt(self.coefficients().mid))

    def _products(self, values: Values) -> Values:
        return reduce(mul, (values[choice] for choice in self.choices))
