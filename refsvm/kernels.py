"""Kernels. Call one as k(A, B) for the matrix of K(a, b) over the rows of A and B."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from . import inputs
from ._numbers.arithmetic import FLOAT, Arithmetic, Array
from ._numbers.gram import Gram, PolynomialGram, RBFGram, squared_norms


class Formula:
    """A kernel that is known by its formula, and so can be evaluated at any precision."""

    def __call__(self, A: Any, B: Any) -> Array:
        A, B = inputs.matrix(A, "A"), inputs.matrix(B, "B")
        if A.shape[1] != B.shape[1]:
            raise ValueError(f"A has {A.shape[1]} features, but B has {B.shape[1]}")
        with np.errstate(all="ignore"):
            K: Array = self.gram(A, B, FLOAT).whole()
        if not np.isfinite(K).all():
            raise ValueError(f"the kernel {self} overflows float64 on these rows; scale the features")
        return K

    def gram(self, A: Array, B: Array, arithmetic: Arithmetic) -> Gram:
        raise NotImplementedError

    def diagonal(self, X: Array) -> Array:
        """K(x, x) for each row. It is not finite where the kernel overflows."""
        raise NotImplementedError


@dataclass(frozen=True)
class Linear(Formula):
    """K(x, z) = x·z."""

    def gram(self, A: Array, B: Array, arithmetic: Arithmetic) -> Gram:
        return PolynomialGram(Polynomial(1, 1.0, 0.0), A, B, arithmetic)

    def diagonal(self, X: Array) -> Array:
        return squared_norms(X)


@dataclass(frozen=True)
class Polynomial(Formula):
    """K(x, z) = (gamma·x·z + coef0)^degree. The limits on the three keep it positive semidefinite."""

    degree: int
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        degree: Any = self.degree
        if isinstance(degree, bool) or not isinstance(degree, Integral):
            raise TypeError(f"degree must be an integer, not {degree!r}")
        if not 1 <= self.degree <= 100:  # exact values grow by some 100 bits a degree
            raise ValueError(f"degree must be from 1 to 100, not {degree}")
        object.__setattr__(self, "degree", int(degree))
        object.__setattr__(self, "gamma", inputs.parameter(self.gamma, "gamma"))
        object.__setattr__(self, "coef0", inputs.parameter(self.coef0, "coef0", or_zero=True))

    def gram(self, A: Array, B: Array, arithmetic: Arithmetic) -> Gram:
        return PolynomialGram(self, A, B, arithmetic)

    def dimension(self, d: int) -> int:
        """The number of monomials in d features, which are the coordinates of φ(x)."""
        return math.comb(d + self.degree - (self.coef0 == 0), self.degree)

    def diagonal(self, X: Array) -> Array:
        return np.asarray((squared_norms(math.sqrt(self.gamma) * X) + self.coef0) ** self.degree)


@dataclass(frozen=True)
class RBF(Formula):
    """K(x, z) = exp(−gamma·‖x − z‖²)."""

    gamma: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", inputs.parameter(self.gamma, "gamma"))

    def gram(self, A: Array, B: Array, arithmetic: Arithmetic) -> Gram:
        return RBFGram(self, A, B, arithmetic)

    def diagonal(self, X: Array) -> Array:
        return np.asarray(np.where(np.isfinite(16 * self.gamma * squared_norms(X - X[0])), 1.0, np.inf))


@dataclass(frozen=True)
class Precomputed:
    """X is the Gram matrix. To predict, pass K(new rows, training rows)."""
