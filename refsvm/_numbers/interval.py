"""Numbers that carry their own rounding error, so that a formula can be written once and still prove."""

import math
from typing import Any

import numpy as np

from .arithmetic import Arithmetic, Number, Numbers, root
from .pairs import Pair

# Radii round too. They are sums and products of positive numbers, so their error is relative, and it
# is allowed for once, when an end is read. No sum here has as many terms as this.
RADIUS_ROUNDINGS = 2**30


class Interval:
    """The true value, or each of an array of them, is within `radius` of `mid`.

    An operand that is not an `Interval` is exact. An overflow ends as NaN, which proves nothing, since
    every comparison with it is false.
    """

    __slots__ = ("arithmetic", "mid", "radius")
    __array_ufunc__ = None  # makes `array * interval` come here

    def __init__(self, mid: Numbers, radius: Any, arithmetic: Arithmetic) -> None:
        self.mid, self.radius, self.arithmetic = mid, radius, arithmetic

    @staticmethod
    def of(values: Any, arithmetic: Arithmetic) -> Interval:
        """Numbers of any type. The radius is what converting them can lose."""
        mid = arithmetic.array(values)[()]
        if arithmetic.holds(values):
            return Interval(mid, arithmetic.bounds.zeros(getattr(mid, "shape", ()))[()], arithmetic)
        size, tiny = abs(arithmetic.rough(mid)), arithmetic.tiny
        return Interval(mid, 4 * arithmetic.unit * size + (tiny * (values != 0) if tiny else 0), arithmetic)

    def to(self, arithmetic: Arithmetic) -> Interval:
        """The same interval in another arithmetic."""
        if arithmetic is self.arithmetic:
            return self
        radius = self.radius * (1 + RADIUS_ROUNDINGS * self.arithmetic.bounds.unit)
        lost = 0 if arithmetic.holds(radius) else arithmetic.tiny  # where it underflows
        return Interval.of(self.mid, arithmetic).widened(
            arithmetic.bounds.array(radius)[()] + lost * (radius != 0)
        )

    def repeated(self, shape: Any) -> Interval:
        """An array of copies of a single number."""
        mid, radius = self.arithmetic.zeros(shape), self.arithmetic.bounds.zeros(shape)
        mid[:], radius[:] = self.mid, self.radius
        return Interval(mid, radius, self.arithmetic)

    def widened(self, error: Any) -> Interval:
        return Interval(self.mid, self.radius + error, self.arithmetic)

    @property
    def lower(self) -> Any:
        return self.mid - self._reach()

    @property
    def upper(self) -> Any:
        return self.mid + self._reach()

    def ends(self) -> tuple[Any, Any]:
        reach = self._reach()
        return self.mid - reach, self.mid + reach

    def _reach(self) -> Any:
        unit = self.arithmetic.unit
        return self.radius * (1 + RADIUS_ROUNDINGS * unit) + 2 * unit * abs(self.mid)

    def _rounded(self, mid: Numbers, radius: Any) -> Interval:
        arithmetic = self.arithmetic
        return Interval(mid, radius + arithmetic.unit * abs(arithmetic.rough(mid)), arithmetic)

    def __add__(self, other: Any) -> Interval:
        if isinstance(other, Interval):
            return self._rounded(self.mid + other.mid, self.radius + other.radius)
        return self._rounded(self.mid + other, self.radius)

    def __sub__(self, other: Any) -> Interval:
        if isinstance(other, Interval):
            return self._rounded(self.mid - other.mid, self.radius + other.radius)
        return self._rounded(self.mid - other, self.radius)

    def __rsub__(self, other: Any) -> Interval:
        return self._rounded(other - self.mid, self.radius)

    def __neg__(self) -> Interval:
        return Interval(-self.mid, self.radius, self.arithmetic)

    def __abs__(self) -> Interval:
        return Interval(abs(self.mid), self.radius, self.arithmetic)

    def __mul__(self, other: Any) -> Interval:
        rough, tiny = self.arithmetic.rough, self.arithmetic.tiny
        if not isinstance(other, Interval):
            return self._rounded(self.mid * other, self.radius * abs(other) + tiny)
        radius = abs(rough(self.mid)) * other.radius + self.radius * (abs(rough(other.mid)) + other.radius)
        return self._rounded(self.mid * other.mid, radius + tiny)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Interval:
        """A divisor that may be 0 gives an infinite radius. It must not be exactly 0."""
        rough, tiny = self.arithmetic.rough, self.arithmetic.tiny
        if not isinstance(other, Interval):
            return self._rounded(self.mid / other, self.radius / abs(other) + tiny)
        mid, least = self.mid / other.mid, abs(rough(other.mid)) - 2 * other.radius
        return self._rounded(
            mid, (self.radius + abs(rough(mid)) * other.radius) / abs(least * (least > 0)) + tiny
        )

    def __matmul__(self, other: Interval) -> Interval:
        """The inner product of two vectors."""
        arithmetic, size = self.arithmetic, abs(other.mid)
        radius = abs(self.mid) @ (other.radius + len(size) * arithmetic.unit * size)
        radius += self.radius @ (size + other.radius) + arithmetic.tiny
        return Interval(self.mid @ other.mid + 0 * arithmetic.unit, radius, arithmetic)

    def __rmatmul__(self, A: Any) -> Interval:
        """The product of an exact matrix or vector with this vector."""
        rounding = len(self.mid) * self.arithmetic.unit * abs(self.mid)
        return Interval(A @ self.mid, abs(A) @ (self.radius + rounding), self.arithmetic)

    def least(self) -> Any:
        """The value in the interval that is nearest to 0. It is NaN if the radius has overflowed."""
        return self.mid - np.minimum(np.maximum(self.mid, -self.radius), self.radius) + 0 * self.radius

    def signed(self, signs: Any) -> Interval:
        """The product with an array of ±1, which does not round."""
        return Interval(self.mid * signs, self.radius, self.arithmetic)

    def positive(self) -> Interval:
        """max(0, x). It is exactly 0 where x is surely not above that."""
        zero = 0 * self.arithmetic.unit
        radius = np.minimum(self.radius, np.maximum(self.mid + 2 * self.radius, zero))
        return Interval(np.maximum(self.mid, zero), radius, self.arithmetic)

    def sum(self) -> Interval:
        """Along the first axis."""
        total, error = self.arithmetic.sum(self.mid)
        return Interval(total, self.radius.sum(axis=0) + error, self.arithmetic)

    def min(self) -> Interval:
        least = self.mid.min()
        may_be_least = ~(self.lower > self.upper.min())
        return Interval(least, self.radius[may_be_least].max(), self.arithmetic)

    @property
    def T(self) -> Interval:
        return Interval(self.mid.T, self.radius.T, self.arithmetic)

    def __getitem__(self, index: Any) -> Interval:
        return Interval(self.mid[index], self.radius[index], self.arithmetic)

    def __setitem__(self, index: Any, value: Interval) -> None:
        self.mid[index], self.radius[index] = value.mid, value.radius


def positive(x: Any) -> Any:
    """max(0, x), for an interval or for plain numbers."""
    if isinstance(x, Interval):
        return x.positive()
    return x * (x > 0) if isinstance(x, Pair) else np.maximum(x, 0 * x)


def lesser(a: Interval, b: Interval) -> Interval:
    """The lesser of two single numbers."""
    return Interval(np.array([a.mid, b.mid]), np.array([a.radius, b.radius]), a.arithmetic).min()


def towards_zero(x: Interval, step: Interval) -> Interval:
    """x moved towards 0 by `step`, and no further than 0."""
    return (x - step).positive() - (-x - step).positive()


def root_above(square: Number) -> float:
    """A float that is at least the square root, even of a number outside float64's range."""
    if not square < math.inf:
        return math.inf
    if square <= 0:
        return 0.0
    return max(root(square) * (1 + 2.0**-50), 1e-307)
