"""Kernels. Call one as k(A, B) for the matrix of K(a, b) over the rows of A and B."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from . import inputs
from .arithmetic import Arithmetic, Array


class Gram(NamedTuple):
    """A kernel matrix between two sets of rows, computed a block at a time.

    With u the arithmetic's unit, entry (i, j) is off by at most u·(|Kᵢⱼ|·(rᵢ + r′ⱼ) + aᵢ·a′ⱼ).
    """

    block: Callable[[Any, Any], Array]  # takes a slice or an index array for each side
    relative: tuple[Array, Array]  # r and r′
    absolute: tuple[Array, Array]  # a and a′


class Formula:
    """A kernel that is known by its formula, and so can be evaluated at any precision."""

    def __call__(self, A: Any, B: Any) -> Array:
        A, B = inputs.matrix(A, "A"), inputs.matrix(B, "B")
        if A.shape[1] != B.shape[1]:
            raise ValueError(f"A has {A.shape[1]} features, but B has {B.shape[1]}")
        with np.errstate(all="ignore"):
            K = self.gram(A, B, Arithmetic(math.inf)).block(slice(None), slice(None))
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
        return Polynomial(1, 1.0, 0.0).gram(A, B, arithmetic)

    def diagonal(self, X: Array) -> Array:
        return _squared_norms(X)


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
        object.__setattr__(self, "gamma", inputs.positive_number(self.gamma, "gamma"))
        object.__setattr__(self, "coef0", inputs.positive_number(self.coef0, "coef0", or_zero=True))

    def gram(self, A: Array, B: Array, arithmetic: Arithmetic) -> Gram:
        gamma, coef0 = arithmetic.array([self.gamma, self.coef0])
        left, right = gamma * arithmetic.array(A), arithmetic.array(B)

        def block(rows: Any, columns: Any) -> Array:
            base = arithmetic.dot(left[rows], right[columns].T) + coef0
            arithmetic.spend(10 * self.degree * arithmetic.cost * base.size)
            return np.asarray(math.prod([base] * (self.degree - 1), start=base))

        # By Cauchy–Schwarz, the terms that are rounded sum to at most √K(a,a)·√K(b,b).
        a, b = (arithmetic.array(np.sqrt(self.diagonal(Z).clip(1e-300, 1e308))) for Z in (A, B))
        return Gram(block, (0 * a, 0 * b), (self.degree * (A.shape[1] + 8) * a, b))

    def diagonal(self, X: Array) -> Array:
        return (_squared_norms(math.sqrt(self.gamma) * X) + self.coef0) ** self.degree


@dataclass(frozen=True)
class RBF(Formula):
    """K(x, z) = exp(−gamma·‖x − z‖²)."""

    gamma: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", inputs.positive_number(self.gamma, "gamma"))

    def gram(self, A: Array, B: Array, arithmetic: Arithmetic) -> Gram:
        # −‖a − b‖² = 2a·b − ‖a‖² − ‖b‖² is one matrix product, but it cancels far from the origin.
        # So move the origin into the data, and subtract directly for rows that are still far.
        gamma, centre = arithmetic.number(self.gamma), arithmetic.array(B.sum(axis=0) / max(len(B), 1))
        A, B = arithmetic.array(A), arithmetic.array(B)
        a, b = A - centre, B - centre
        s, t = gamma * _squared_norms(a), gamma * _squared_norms(b)
        left = np.column_stack([2 * gamma * a, -s, np.ones(len(s), s.dtype)])
        right = np.column_stack([b, np.ones(len(t), t.dtype), -t])
        far, index = s > 64, np.arange(len(A))

        def block(rows: Any, columns: Any) -> Array:
            E = arithmetic.dot(left[rows], right[columns].T)
            if far[rows].any():
                (lines,), others = far[rows].nonzero(), B[columns]
                for part in np.array_split(lines, min(len(lines), 1 + len(lines) * others.size // 2**16)):
                    E[part] = -gamma * _squared_norms(A[index[rows][part], None] - others)
            return arithmetic.exp(E)

        # The exponent's error is K's relative error. Past 1024 it no longer matters, as K is then
        # below the absolute term. The 4 is for the exponential itself.
        r, r_ = ((3 * A.shape[1] + 16) * np.where(z > 64, 1024, z) + 4 for z in (s, t))
        tiny = arithmetic.number(1e-100)
        return Gram(block, (r, r_), (np.full(len(s), tiny), np.full(len(t), tiny)))

    def diagonal(self, X: Array) -> Array:
        return np.where(np.isfinite(16 * self.gamma * _squared_norms(X - X[0])), 1.0, np.inf)


@dataclass(frozen=True)
class Precomputed:
    """X is the Gram matrix. To predict, pass K(new rows, training rows)."""


def stored_gram(K: Array, columns: Array, arithmetic: Arithmetic) -> Gram:
    """Some columns of a matrix that the user supplied. Its entries are taken as exact."""
    zeros = arithmetic.array(np.zeros(len(K))), arithmetic.array(np.zeros(len(columns)))
    rows = np.arange(len(K))
    return Gram(lambda i, j: arithmetic.array(K[np.ix_(rows[i], columns[j])]), zeros, zeros)


def stored_rounding(K: Array) -> float:
    """How far rounding may have moved a supplied entry, relative to √(Kᵢᵢ·Kⱼⱼ).

    It allows for a few float32 operations if every entry fits float32, and else for a longer
    computation in float64. Whole numbers fit float32 without having been rounded to it.
    """
    single = np.array_equal(K, K.astype(np.float32)) and (abs(K).max() > 2**24 or (K % 1).any())
    return 2.0**-20 if single else 2.0**-44


def valid_gram(K: Array, name: str) -> Array:
    """The symmetric part of K, which must be symmetric and positive semidefinite up to its rounding."""
    # The second term is for centred kernels, whose small entries carry the rounding of typical ones.
    sizes = abs(K.diagonal())
    noise = stored_rounding(K) * sizes + 2.0**-44 * np.sort(sizes)[(len(K) - 1) // 2] + 1e-300
    uneven = abs(K - K.T) > 4 * np.outer(np.sqrt(noise), np.sqrt(noise))
    if uneven.any():
        i, j = np.argwhere(uneven)[0]
        raise ValueError(
            f"{name} is not symmetric: entry ({i}, {j}) is {K[i, j]}, but ({j}, {i}) is {K[j, i]}"
        )
    K = K if np.array_equal(K, K.T) else K / 2 + K.T / 2
    try:
        np.linalg.cholesky(K + np.diag(len(K) * noise))
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{name} is not positive semidefinite, so the problem is not convex and nothing can be certified"
        ) from None
    return K


def _squared_norms(X: Array) -> Array:
    return np.asarray((X * X).sum(axis=-1) if X.dtype == object else np.einsum("...j,...j", X, X))
