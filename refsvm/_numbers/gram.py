"""Kernel matrices in any arithmetic, computed a block at a time, with bounds on their rounding."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .arithmetic import FLOAT, Arithmetic, Array, Numbers, to_float
from .budget import spend
from .given import exactly, shifted

if TYPE_CHECKING:
    from ..kernels import RBF, Polynomial

FAR = 64  # gamma·‖x − centre‖², past which RBF's matrix product loses too many digits
UNDERFLOW = -746  # the exponential of anything less is 0 in float64
STRIP = 2**20  # entries that are mended at once, which bounds the memory for their places


class Gram:
    """The kernel matrix between two sets of rows."""

    def block(self, rows: Any, columns: Any) -> Numbers:
        """Each side is a slice or an index array."""
        raise NotImplementedError

    def whole(self) -> Numbers:
        return self.block(slice(None), slice(None))

    def rounding(self) -> tuple[Array, Array, Array, Array]:
        """r, r′, a and a′, such that entry (i, j) is off by at most |Kᵢⱼ|·(rᵢ + r′ⱼ) + aᵢ·a′ⱼ units."""
        raise NotImplementedError


class StoredGram(Gram):
    """Some columns of a matrix that the user supplied. Its entries are taken as exact."""

    def __init__(self, K: Array, columns: Array, arithmetic: Arithmetic) -> None:
        self.entries, self.starts = K.ravel(), K.shape[1] * np.arange(len(K))
        self.columns, self.arithmetic = columns, arithmetic

    def block(self, rows: Any, columns: Any) -> Numbers:
        return self.arithmetic.array(self.entries.take(self.starts[rows, None] + self.columns[columns]))

    def rounding(self) -> tuple[Array, Array, Array, Array]:
        r, r_ = (self.arithmetic.bounds.zeros(len(side)) for side in (self.starts, self.columns))
        return r, r_, r, r_


class PolynomialGram(Gram):
    def __init__(self, kernel: Polynomial, A: Array, B: Array, arithmetic: Arithmetic) -> None:
        self.kernel, self.A, self.B, self.arithmetic = kernel, A, B, arithmetic
        self.coef0 = arithmetic.number(exactly(kernel.coef0))
        self.left = arithmetic.number(exactly(kernel.gamma)) * arithmetic.array(A)
        self.right = arithmetic.array(B)

    def block(self, rows: Any, columns: Any) -> Numbers:
        K = base = self.arithmetic.dot(self.left[rows], self.right[columns].T) + self.coef0
        spend(10 * self.kernel.degree * self.arithmetic.cost * base.size)
        for _ in range(self.kernel.degree - 1):
            K = K * base
        return K

    def rounding(self) -> tuple[Array, Array, Array, Array]:
        """By Cauchy–Schwarz, the terms that are rounded sum to at most √K(a, a)·√K(b, b)."""
        diagonals = (self.kernel.diagonal(FLOAT.array(Z)).clip(1e-200, 1e308) for Z in (self.A, self.B))
        a, b = (self.arithmetic.bounds.array(np.sqrt(diagonal)) for diagonal in diagonals)
        return 0 * a, 0 * b, self.kernel.degree * (self.A.shape[1] + 8) * a, b


class RBFGram(Gram):
    """K = exp(E), where E = 2·gamma·a·b − s − t for s = gamma·‖a‖² and t = gamma·‖b‖².

    That is one matrix product, but it cancels far from the origin. So the origin is moved into the data.
    Where a row is still far, and the entry is not negligible, a − b is formed directly.
    """

    def __init__(self, kernel: RBF, A: Array, B: Array, arithmetic: Arithmetic) -> None:
        self.kernel, self.arithmetic, self.is_rounded = kernel, arithmetic, object in (A.dtype, B.dtype)
        self.gamma = gamma = arithmetic.number(exactly(kernel.gamma))
        if self.is_rounded and len(B):  # no arithmetic may hold these rows, so move them before they round
            A, B = (shifted(Z.astype(object), FLOAT.array(B[0])) for Z in (A, B))
        centre = arithmetic.array(np.ones(len(B)).dot(FLOAT.array(B)) / max(len(B), 1))
        self.A, self.B, self.d = arithmetic.array(A), arithmetic.array(B), A.shape[1]
        a, b = self.A - centre, self.B - centre
        self.left, self.right = 2 * gamma * a, b
        self.s, self.t = _row_products(self.left, a) / 2, _row_products(gamma * b, b)
        if arithmetic is FLOAT:  # the product can then take in s and t, which saves two passes over E
            self.left, self.right = _with_columns(self.left, -self.s, 1), _with_columns(b, 1, -self.t)
        self.near_a, self.near_b = arithmetic.rough(self.s) <= FAR, arithmetic.rough(self.t) <= FAR
        self.all_near = self.near_a.all() and self.near_b.all()
        self.loss = 3 * self.d + 16  # the product's E is off by at most loss·(s + t) units
        bits = arithmetic.unit.as_integer_ratio()[1].bit_length()
        self.depth = 12 + math.ceil(0.7 * bits)  # e to the minus this is under 1e-5 units, so negligible

    def block(self, rows: Any, columns: Any) -> Numbers:
        arithmetic = self.arithmetic
        E = arithmetic.dot(self.left[rows], self.right[columns].T)
        if arithmetic is not FLOAT:
            E = E - self.s[rows][:, None] - self.t[columns]
        if self.all_near:
            return arithmetic.exp(E)
        rows, B = np.arange(len(self.A))[rows], self.B[columns]
        (far_columns,), step = (~self.near_b[columns]).nonzero(), 1 + STRIP // (len(B) + 1)
        for k in range(0, len(rows), step):
            self._mend(E[k : k + step], rows[k : k + step], B, far_columns)
        if arithmetic is not FLOAT or self.near_a[rows].all():
            return arithmetic.exp(E)
        is_zero = E < UNDERFLOW  # NumPy's exponential is slow to underflow
        return arithmetic.exp(np.where(is_zero, 0, E)) * ~is_zero

    def _mend(self, E: Numbers, rows: Array, B: Numbers, far_columns: Array) -> None:
        """Subtract directly for the entries that have a far row on either side, and may not be negligible."""
        arithmetic, roughly = self.arithmetic, self.arithmetic.rough(E)
        # Since t ≤ 2s + 2|E|, an E below this floor is truly below −depth, and has nine good digits.
        floor = (
            -self.depth - 1 - 3 * 10**9 * self.loss * arithmetic.unit * arithmetic.rough(self.s[rows, None])
        )
        (far,), (near,) = (~self.near_a[rows]).nonzero(), self.near_a[rows].nonzero()
        i, j = np.divmod(np.flatnonzero(~(roughly[far] < floor[far])), max(len(B), 1))
        i_, j_ = (~(roughly[np.ix_(near, far_columns)] < floor[near])).nonzero()
        i, j = np.append(far[i], near[i_]), np.append(j, far_columns[j_])
        spend(30 * arithmetic.cost * len(i) * self.d)
        step = 1 + arithmetic.block // self.d
        for part in (slice(k, k + step) for k in range(0, len(i), step)):
            apart = self.A.take(rows[i[part]], 0) - B.take(j[part], 0)
            E[i[part], j[part]] = _row_products(-self.gamma * apart, apart)

    def rounding(self) -> tuple[Array, Array, Array, Array]:
        """E's error is K's relative error, and the exponential adds 8 units. Negligible entries get a·a′."""
        arithmetic, rough, direct = self.arithmetic, self.arithmetic.rough, (self.d + 8) * self.depth
        r = np.where(self.near_a, self.loss * rough(self.s), direct) + 4
        r_ = np.where(self.near_b, self.loss * rough(self.t), direct) + 4
        if self.is_rounded:  # rounding a row moves an E of up to 1024 by 2·√1024·√gamma·‖row‖ units
            moved = 80 * math.sqrt(self.kernel.gamma) * max(_longest(rough(Z)) for Z in (self.A, self.B))
            is_small = moved * to_float(arithmetic.unit) < 0.1
            r = r + arithmetic.bounds.number(2 * moved if is_small else math.inf)
        a = arithmetic.bounds.number(1e-100 if self.all_near else 2.0**-7)
        return r, r_, 0 * r + a, 0 * r_ + a


def squared_norms(X: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", X, X))


def _longest(X: Array) -> float:
    return math.sqrt(squared_norms(FLOAT.array(X)).max(initial=0))


def _with_columns(X: Array, first: Any, second: Any) -> Array:
    wider = np.empty((len(X), X.shape[1] + 2))
    wider[:, :-2], wider[:, -2], wider[:, -1] = X, first, second
    return wider


def _row_products(A: Numbers, B: Numbers) -> Numbers:
    """a·b for each row."""
    return np.einsum("ij,ij->i", A, B) if FLOAT.holds(A) else (A * B).sum(axis=-1)
