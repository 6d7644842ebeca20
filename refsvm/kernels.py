"""Kernels. Call one as k(A, B) for the matrix of K(a, b) over the rows of A and B."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from . import inputs
from ._numbers.arithmetic import FLOAT, Arithmetic, Array, Numbers, to_float
from ._numbers.budget import spend
from ._numbers.digits import DOUBLE, computed_rounding, lost_digits
from ._numbers.given import exactly, shifted

STRIP = 64  # rows of a stored matrix that are compared with its columns at once, in the processor's cache


class Gram(NamedTuple):
    """A kernel matrix between two sets of rows, computed a block at a time.

    With u the arithmetic's unit, entry (i, j) is off by at most u·(|Kᵢⱼ|·(rᵢ + r′ⱼ) + aᵢ·a′ⱼ).
    """

    block: Callable[[Any, Any], Numbers]  # takes a slice or an index array for each side
    rounding: Callable[[], tuple[Array, Array, Array, Array]]  # gives r, r′, a and a′


class Formula:
    """A kernel that is known by its formula, and so can be evaluated at any precision."""

    def __call__(self, A: Any, B: Any) -> Array:
        A, B = inputs.matrix(A, "A"), inputs.matrix(B, "B")
        if A.shape[1] != B.shape[1]:
            raise ValueError(f"A has {A.shape[1]} features, but B has {B.shape[1]}")
        with np.errstate(all="ignore"):
            K: Array = self.gram(A, B, FLOAT).block(slice(None), slice(None))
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
        gamma, coef0 = arithmetic.number(exactly(self.gamma)), arithmetic.number(exactly(self.coef0))
        left, right = gamma * arithmetic.array(A), arithmetic.array(B)

        def block(rows: Any, columns: Any) -> Numbers:
            base = arithmetic.dot(left[rows], right[columns].T) + coef0
            spend(10 * self.degree * arithmetic.cost * base.size)
            return math.prod([base] * (self.degree - 1), start=base)

        def rounding() -> tuple[Array, Array, Array, Array]:
            # By Cauchy–Schwarz, the terms that are rounded sum to at most √K(a,a)·√K(b,b).
            diagonals = (self.diagonal(FLOAT.array(Z)).clip(1e-200, 1e308) for Z in (A, B))
            a, b = (arithmetic.bounds.array(np.sqrt(diagonal)) for diagonal in diagonals)
            return 0 * a, 0 * b, self.degree * (A.shape[1] + 8) * a, b

        return Gram(block, rounding)

    def diagonal(self, X: Array) -> Array:
        return (squared_norms(math.sqrt(self.gamma) * X) + self.coef0) ** self.degree


@dataclass(frozen=True)
class RBF(Formula):
    """K(x, z) = exp(−gamma·‖x − z‖²)."""

    gamma: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", inputs.parameter(self.gamma, "gamma"))

    def gram(self, A: Array, B: Array, arithmetic: Arithmetic) -> Gram:
        # −‖a − b‖² = 2a·b − ‖a‖² − ‖b‖² is one matrix product, but it cancels far from the origin.
        # So move the origin into the data, and subtract directly for rows that are still far.
        gamma, is_rounded = arithmetic.number(exactly(self.gamma)), object in (A.dtype, B.dtype)
        if is_rounded and len(B):  # no arithmetic may hold these rows, so move them before they are rounded
            A, B = (shifted(Z.astype(object), FLOAT.array(B[0])) for Z in (A, B))
        centre = arithmetic.array(np.ones(len(B)).dot(FLOAT.array(B)) / max(len(B), 1))
        A, B, d = arithmetic.array(A), arithmetic.array(B), A.shape[1]
        a, right = A - centre, B - centre
        left = 2 * gamma * a
        s, t = _row_products(left, a) / 2, _row_products(gamma * right, right)
        if arithmetic is FLOAT:  # the product can then take in s and t, which saves two passes over E
            left, right = _with_columns(left, -s, 1), _with_columns(right, 1, -t)
        far = (s > 64).nonzero()[0]

        def block(rows: Any, columns: Any) -> Numbers:
            E = arithmetic.dot(left[rows], right[columns].T)
            if arithmetic is not FLOAT:
                E = E - s[rows][:, None] - t[columns]
            if len(far):
                (lines,), these, others = (s[rows] > 64).nonzero(), A[rows], B[columns]
                spend(30 * arithmetic.cost * len(lines) * others.size)
                step = 1 + arithmetic.block // (others.size + 1)
                for part in (lines[i : i + step] for i in range(0, len(lines), step)):
                    apart = these[part, None] - others
                    E[part] = _row_products(-gamma * apart, apart)
            return arithmetic.exp(E)

        def rounding() -> tuple[Array, Array, Array, Array]:
            # The exponent's error is K's relative error. Past 1024 it no longer matters, as K is then
            # below the absolute term. The 4 is for the exponential itself.
            r, r_ = ((3 * d + 16) * np.where(z > 64, 1024, z) + 4 for z in map(arithmetic.rough, (s, t)))
            if is_rounded:  # rounding a row moves an exponent of up to 1024 by 2·√1024·√gamma·‖row‖ units
                moved = 80 * math.sqrt(self.gamma) * max(_longest(arithmetic.rough(Z)) for Z in (A, B))
                r = r + arithmetic.bounds.number(
                    2 * moved if moved * to_float(arithmetic.unit) < 0.1 else math.inf
                )
            tiny = arithmetic.bounds.number(1e-100)
            return r, r_, 0 * r + tiny, 0 * r_ + tiny

        return Gram(block, rounding)

    def diagonal(self, X: Array) -> Array:
        return np.where(np.isfinite(16 * self.gamma * squared_norms(X - X[0])), 1.0, np.inf)


@dataclass(frozen=True)
class Precomputed:
    """X is the Gram matrix. To predict, pass K(new rows, training rows)."""


def stored_gram(K: Array, columns: Array, arithmetic: Arithmetic) -> Gram:
    """Some columns of a matrix that the user supplied. Its entries are taken as exact."""
    zeros = arithmetic.bounds.zeros(len(K)), arithmetic.bounds.zeros(len(columns))
    starts, entries = K.shape[1] * np.arange(len(K)), K.ravel()
    return Gram(
        lambda i, j: arithmetic.array(entries.take(starts[i, None] + columns[j])), lambda: (*zeros, *zeros)
    )


def valid_gram(K: Array, name: str) -> tuple[Array, Array]:
    """The symmetric part of K, and the rounding within which K is symmetric and positive semidefinite."""
    rounding = computed_rounding(K)
    try:
        return _within(rounding, K, name), rounding
    except ValueError:
        rounding = rounding + lost_digits(K)
    return _within(rounding, K, name), rounding


def _within(rounding: Array, K: Array, name: str) -> Array:
    # The second term is for centred kernels, whose small entries carry the rounding of typical ones.
    noise = rounding + DOUBLE * np.sort(abs(K.diagonal()))[(len(K) - 1) // 2] + 1e-300
    K = _symmetric(K, 2 * np.sqrt(noise), name)
    diagonal = K.diagonal().copy()
    np.fill_diagonal(K, diagonal + len(K) * noise)  # in place, which spares a copy
    try:
        np.linalg.cholesky(K.T)
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{name} is not positive semidefinite, so the problem is not convex and nothing can be "
            "certified. If it was rounded, give more digits"
        ) from None
    finally:
        np.fill_diagonal(K, diagonal)
    return K


def _symmetric(K: Array, roots: Array, name: str) -> Array:
    """K itself if it is symmetric. Entries (i, j) and (j, i) may differ by rootsᵢ·rootsⱼ."""
    even = K
    for k in range(0, len(K), STRIP):
        upper, lower = K[k : k + STRIP, k:], K[k:, k : k + STRIP].T.copy()
        if np.array_equal(upper, lower):
            continue
        uneven = abs(upper - lower) > np.outer(roots[k : k + STRIP], roots[k:])
        if uneven.any():
            i, j = np.argwhere(uneven)[0] + k
            raise ValueError(
                f"{name} is not symmetric: entry ({i}, {j}) is {K[i, j]}, but ({j}, {i}) is {K[j, i]}"
            )
        even, mean = K.copy() if even is K else even, upper / 2 + lower / 2
        even[k : k + STRIP, k:], even[k:, k : k + STRIP] = mean, mean.T
    return even


def squared_norms(X: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", X, X))


def _longest(X: Array) -> float:
    return math.sqrt(squared_norms(FLOAT.array(X)).max(initial=0))


def _with_columns(X: Array, first: Any, second: Any) -> Array:
    wider = np.empty((len(X), X.shape[1] + 2))
    wider[:, :-2], wider[:, -2], wider[:, -1] = X, first, second
    return wider


def _row_products(A: Numbers, B: Numbers) -> Numbers:
    """a·b along the last axis."""
    return np.einsum("...j,...j", A, B) if FLOAT.holds(A) else (A * B).sum(axis=-1)
