"""Arrays of numbers that are each the sum of two floats, which gives them about 31 digits.

They need only IEEE float64, so they are the same on every platform. With u = 2⁻⁵³, a sum is within
3u² of the truth, a product within 7u², and a quotient within 20u², unless something underflows.
"""

import decimal
import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

WIDTH = 21  # bits in a slice. Products of two slices then add up without rounding, over 4·TERMS terms.
TERMS = 512  # of a matrix product that are added in one go
TABLE = 2**16  # values of the exponential that are stored for each doubling


def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """a + b rounded, and exactly what the rounding lost (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def _two_product(a: Any, b: Any) -> tuple[Any, Any]:
    """a·b rounded, and exactly what the rounding lost (Dekker)."""
    product, (a1, a2), (b1, b2) = a * b, _halves(a), _halves(b)
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


def _halves(a: Any) -> tuple[Any, Any]:
    """Two floats of 26 bits whose sum is a."""
    scaled = (2.0**27 + 1) * a
    head = scaled - (scaled - a)
    return head, a - head


def _normalised(large: Any, small: Any) -> Pair:
    hi = large + small
    return Pair(hi, small - (hi - large))


class Pair:
    """hi + lo, where hi is the float nearest to the sum. It acts as an array, and mixes with floats."""

    __slots__ = ("hi", "lo")
    __array_ufunc__ = None  # makes `array + pair` come here

    def __init__(self, hi: Any, lo: Any) -> None:
        self.hi, self.lo = hi, lo

    @staticmethod
    def of(value: Any) -> Pair:
        if isinstance(value, Pair):
            return value
        hi = np.asarray(value, float)[()]
        return Pair(hi, np.zeros_like(hi)[()])

    def __add__(self, other: Any) -> Pair:
        if not isinstance(other, Pair):
            total, lost = _two_sum(self.hi, other)
            return _normalised(total, lost + self.lo)
        total, lost = _two_sum(self.hi, other.hi)
        tail, rest = _two_sum(self.lo, other.lo)
        head = _normalised(total, lost + tail)
        return _normalised(head.hi, head.lo + rest)

    def __mul__(self, other: Any) -> Pair:
        if not isinstance(other, Pair):
            product, lost = _two_product(self.hi, other)
            return _normalised(product, lost + self.lo * other)
        product, lost = _two_product(self.hi, other.hi)
        return _normalised(product, lost + (self.hi * other.lo + self.lo * other.hi))

    def __truediv__(self, other: Any) -> Pair:
        other = Pair.of(other)
        quotient = self.hi / other.hi
        return _normalised(quotient, (self - other * quotient).hi / other.hi)

    def __neg__(self) -> Pair:
        return Pair(-self.hi, -self.lo)

    def __abs__(self) -> Pair:
        return Pair(abs(self.hi), self.lo * np.sign(self.hi))

    def __sub__(self, other: Any) -> Pair:
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> Pair:
        return (-self).__add__(other)

    def __rtruediv__(self, other: Any) -> Pair:
        return Pair.of(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __matmul__(self, other: Any) -> Pair:
        B = Pair.of(other)
        if B.ndim == 2:
            return B.T @ self if self.ndim == 1 else _product(self, B)
        # Move each entry's size from the vector to the matrix, so that the error follows the largest term.
        scale = np.ldexp(1.0, np.frexp(B.hi)[1])
        A = self._each(lambda part: np.atleast_2d(part) * (scale * (B.hi != 0)))
        product = _product(A, B._each(lambda part: (part / scale)[:, None]))
        return product[:, 0] if self.ndim == 2 else product[0, 0]

    dot = __matmul__

    def __lt__(self, other: Any) -> Any:
        other = Pair.of(other)
        return (self.hi < other.hi) | ((self.hi == other.hi) & (self.lo < other.lo))

    def __le__(self, other: Any) -> Any:
        return (self < other) | (self == other)

    def __gt__(self, other: Any) -> Any:
        return Pair.of(other) < self

    def __eq__(self, other: Any) -> Any:
        other = Pair.of(other)
        return (self.hi == other.hi) & (self.lo == other.lo)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def sum(self, axis: int = 0) -> Pair:
        """Along the first axis or the last."""
        terms = self._each(lambda part: np.moveaxis(part, axis, -1))
        *shape, count = terms.shape
        sums = terms._each(lambda part: part.reshape(math.prod(shape), count)) @ np.ones(count)
        return sums._each(lambda part: part.reshape(shape)[()])

    def nonzero(self) -> Any:
        return self.hi.nonzero()

    def argmin(self) -> int:
        return int(np.lexsort((self.lo, self.hi))[0])

    def argmax(self) -> int:
        return (-self).argmin()

    def min(self) -> Pair:
        return self[self.argmin()]

    def max(self) -> Pair:
        return self[self.argmax()]

    def __float__(self) -> float:
        return float(self.hi)

    def as_integer_ratio(self) -> tuple[int, int]:
        return (Fraction(self.hi) + Fraction(self.lo)).as_integer_ratio()

    # The rest only moves numbers about, so it is done to hi and lo alike.

    def _each(self, function: Callable[[Any], Any]) -> Pair:
        return Pair(function(self.hi), function(self.lo))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.where:
            condition, a, b = arguments[0], *map(Pair.of, arguments[1:])
            return Pair(np.where(condition, a.hi, b.hi), np.where(condition, a.lo, b.lo))
        if function in (np.concatenate, np.hstack, np.column_stack):
            parts = list(map(Pair.of, arguments[0]))
            return Pair(function([part.hi for part in parts]), function([part.lo for part in parts]))
        return NotImplemented

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("a plain array cannot hold the digits of a Pair")

    def __getitem__(self, index: Any) -> Pair:
        return Pair(self.hi[index], self.lo[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        value = Pair.of(value)
        self.hi[index], self.lo[index] = value.hi, value.lo

    def take(self, index: Any, axis: int) -> Pair:
        return self._each(lambda part: part.take(index, axis))

    def copy(self) -> Pair:
        return self._each(np.copy)

    def __len__(self) -> int:
        return len(self.hi)

    @property
    def T(self) -> Pair:
        return self._each(np.transpose)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.hi))

    @property
    def ndim(self) -> int:
        return np.ndim(self.hi)

    @property
    def size(self) -> int:
        return np.size(self.hi)


def _product(A: Pair, B: Pair) -> Pair:
    """A @ B, from products of slices that are exact in float64 (Ozaki's scheme).

    Over k terms, an entry is within k·2⁻¹⁰⁰ of the largest in its row of A times that in its column of B.
    """
    if len(B) > TERMS:
        half = len(B) // 2
        return _product(A[:, :half], B[:half]) + _product(A[:, half:], B[half:])
    step = 1 + 2**15 // max(len(B), B.shape[1])  # rows whose slices stay in the processor's cache
    if len(A) > step and B.shape[1] == 1:
        parts: Any = [_product(A[i : i + step], B) for i in range(0, len(A), step)]
        return Pair.of(np.concatenate(parts))
    (a1, a2, a3), a_left = _slices(A, axis=1)
    (b1, b2, b3), b_left = _slices(B, axis=0)
    rounded = a1 @ b_left[2] + a2 @ b_left[1] + a3 @ b_left[0] + a_left[2] @ B.hi
    return Pair(*_two_sum(a1 @ b1, a1 @ b2 + a2 @ b1)) + Pair(*_two_sum(a1 @ b3 + a2 @ b2 + a3 @ b1, rounded))


def _slices(A: Pair, axis: int) -> tuple[list[Any], list[Any]]:
    """Three slices of `WIDTH` bits, counted from the largest entry along the axis, and what each leaves."""
    exponent = np.frexp(abs(A.hi).max(axis=axis, keepdims=True, initial=0))[1]
    shifter = np.ldexp(1.5, exponent + 52 - WIDTH)  # adding it rounds away all but the leading bits
    slices, left = [], []
    hi, lo = A.hi, A.lo
    for k in range(3):
        if k == 2:  # the third slice reaches down to the bits of lo
            hi, lo = _two_sum(hi, lo)
        slices.append((hi + shifter) - shifter)
        hi, shifter = hi - slices[-1], shifter * 2.0**-WIDTH
        left.append(hi + lo)
    return slices, left


def exp(x: Pair) -> Pair:
    """eˣ, within (20 + 4|x|)·u² of itself. It is 0 below e⁻⁶⁰⁰, where lo would soon underflow."""
    step, powers = _powers()
    vanishes = x.hi < -600
    x = Pair(np.where(vanishes, 0, x.hi), np.where(vanishes, 0, x.lo))
    k: Any = np.rint(x.hi / step.hi)
    r = x - step * k  # so eˣ = 2^(k/TABLE)·eʳ, and |r| < 6e-6
    series: Pair = (
        r + (r * r)._each(lambda part: part / 2) + r.hi * r.hi * r.hi / 6 * (1 + r.hi / 4 * (1 + r.hi / 5))
    )
    whole = k.astype(int)
    power: Pair = powers[whole % TABLE]
    scale = np.ldexp(1.0 * ~vanishes, (whole // TABLE).astype(np.intc))
    return (power * series + power)._each(lambda part: part * scale)


@functools.cache
def _powers() -> tuple[Pair, Pair]:
    """ln 2 / TABLE, and 2^(j/TABLE) for each j below TABLE."""

    def pairs(values: list[decimal.Decimal]) -> Pair:
        hi = [float(value) for value in values]
        lo = [float(value - decimal.Decimal(head)) for value, head in zip(values, hi, strict=True)]
        return Pair(np.array(hi), np.array(lo))

    with decimal.localcontext(decimal.Context(45, traps=[])):
        step = decimal.Decimal(2).ln() / TABLE
        coarse, fine = (pairs([base**j for j in range(256)]) for base in ((256 * step).exp(), step.exp()))
        return pairs([step])[0], (coarse[:, None] * fine)._each(np.ravel)
