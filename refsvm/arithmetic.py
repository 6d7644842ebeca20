"""The number systems in which the checker and the active-set solver can both run.

Their formulas are written once, on NumPy arrays. An `Arithmetic` says what the arrays hold (floats,
`Decimal`s or `Fraction`s), how much one operation can round, and what the work costs.
"""

from __future__ import annotations

import decimal
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Number: TypeAlias = Any  # a scalar of the arithmetic in use

# What one arithmetic may spend in one call, in nanoseconds of a nominal machine. The work is
# counted and not timed, so a problem gets the same outcome on every run.
BUDGET = 20e9


class OutOfBudget(Exception):
    """The next operation would take this arithmetic past its budget."""


class Singular(Exception):
    """The linear system has no unique solution."""


def to_fraction(value: Number) -> Fraction:
    """The exact value of a finite number of any type."""
    return Fraction(*value.as_integer_ratio())


def to_float(value: Number) -> float:
    """The nearest float, which is infinite past float64's range."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def to_floats(values: Array) -> Array:
    """The nearest float64 array."""
    if values.dtype == object:
        return np.array(np.frompyfunc(to_float, 1, 1)(values), float)
    return values.astype(float)


def exact_dot(a: Array, b: Array) -> Fraction:
    """a·b without rounding. It is quick where b is mostly 0."""
    return sum((to_fraction(a[k]) * to_fraction(b[k]) for k in np.flatnonzero(b)), Fraction(0))


class Arithmetic:
    """float64, and the interface that the wider arithmetics share."""

    name = "float64"
    dtype: Any = np.float64
    unit: Number = 2.0**-53  # the largest relative error of one operation
    cost = 0.05  # nanoseconds for a multiplication and an addition
    exp_cost = 1.0

    def __init__(self, budget: float = BUDGET) -> None:
        self.budget = budget

    def spend(self, nanoseconds: float) -> None:
        """Account for work that is about to be done."""
        self.budget -= nanoseconds
        if self.budget < 0:
            raise OutOfBudget

    @contextmanager
    def at_most(self, nanoseconds: float) -> Iterator[None]:
        """Give a piece of work a budget of its own, and cut it short when that is spent."""
        saved, self.budget = self.budget, nanoseconds
        with suppress(OutOfBudget):
            yield
        self.budget = saved

    def active(self) -> Any:
        """A context to compute in. It leaves the caller's floating-point settings alone."""
        return np.errstate(all="ignore")

    def array(self, values: Any) -> Array:
        values = np.asarray(values)
        if values.dtype == object:
            self.spend(1000 * values.size)
            values = np.frompyfunc(self._convert, 1, 1)(values)
        return np.asarray(values, self.dtype)

    def number(self, value: Number) -> Number:
        return self.array(value)[()]

    def _convert(self, value: Number) -> Number:
        return to_float(value)

    def dot(self, A: Array, B: Array) -> Array:
        self.spend(self.cost * A.size * (B.shape[1] if B.ndim == 2 else 1))
        product: Array = A.dot(B) if A.size else A @ B  # in NumPy 1, an empty dot of objects is None
        return product

    def exp(self, E: Array) -> Array:
        """Overwrite E with its exponential."""
        self.spend(self.exp_cost * E.size)
        np.exp(E, out=E)
        return E

    def solve(self, A: Array, b: Array) -> Array:
        """Solve A·z = b. Raises `Singular` if it cannot."""
        self.spend(self.cost * len(A) ** 3 / 3)
        try:
            return np.linalg.solve(A, b)
        except np.linalg.LinAlgError:
            raise Singular from None


class Extended(Arithmetic):
    """The platform's long double: 64 bits of precision on x86, and no more than float64 on some others."""

    name = "long double"
    dtype = np.longdouble
    unit: Number = np.finfo(np.longdouble).eps / 2
    cost = 2.0
    exp_cost = 60.0

    def _convert(self, value: Number) -> Number:
        head = to_float(value)
        tail = to_float(to_fraction(value) - Fraction(head)) if math.isfinite(head) else 0
        return np.longdouble(head) + tail

    def solve(self, A: Array, b: Array) -> Array:
        """Gaussian elimination with partial pivoting, since LAPACK stops at float64."""
        m = len(A)
        self.spend(self.cost * m**3 / 3 + m**3 + 10_000 * m)  # with the temporaries and the loop
        M = np.column_stack([A, b])
        for k in range(m):
            _swap_in_pivot(M, k, k + int(np.argmax(abs(M[k:, k]))))
            M[k + 1 :, k:] -= np.outer(M[k + 1 :, k] / M[k, k], M[k, k:])
        z = M[:, m]
        for k in reversed(range(m)):
            z[k] = (z[k] - M[k, k + 1 : m] @ z[k + 1 :]) / M[k, k]
        return z


class Decimals(Extended):
    """`Decimal` with a chosen number of digits. Unlike `Fraction`, it has an exponential."""

    dtype: Any = object

    def __init__(self, digits: int) -> None:
        super().__init__()
        self.name = f"{digits} digits"
        self.unit = decimal.Decimal(f"5e-{digits}")
        self.cost = 150 + digits**2 / 100
        self.exp_cost = 6.0 * digits**2
        self.context = decimal.Context(digits, decimal.ROUND_HALF_EVEN, -99999, 99999, 1, 0, [], [])

    @contextmanager
    def active(self) -> Iterator[None]:
        with np.errstate(all="ignore"), decimal.localcontext(self.context):
            yield

    def array(self, values: Any) -> Array:
        return super().array(np.asarray(values, object))

    def _convert(self, value: Number) -> Number:
        if isinstance(value, float | int | decimal.Decimal):
            return self.context.create_decimal(value)
        return self.context.divide(*value.as_integer_ratio())


class Exact(Arithmetic):
    """`Fraction`. Matrix work is done on integers, which saves a gcd for every operation."""

    name = "exact"
    dtype = object
    unit = Fraction(0)
    cost = 100.0

    def array(self, values: Any) -> Array:
        return super().array(np.asarray(values, object))

    def _convert(self, value: Number) -> Number:
        return to_fraction(value)

    def dot(self, A: Array, B: Array) -> Any:
        (P, p), (Q, q) = _integers(A), _integers(B)
        a, b = _thousands_of_bits(P), _thousands_of_bits(Q)
        products = A.size * (B.shape[1] if B.ndim == 2 else 1)
        results = products / max(len(B), 1)  # each is reduced to lowest terms, and used a few times
        self.spend(products * (self.cost + 1000 * a * b) + results * 10_000 * (1 + (a + b) ** 2))
        return np.frompyfunc(Fraction, 2, 1)(P @ Q, np.array(p * q, object))

    def solve(self, A: Array, b: Array) -> Array:
        """Bareiss's elimination, in which every division is exact. Surplus equations are ignored."""
        m = A.shape[1]
        Q, q = _integers(b)
        rows = [_integers(row) for row in A]
        M = np.array([[*row, scale * right] for (row, scale), right in zip(rows, Q, strict=True)], object)
        determinant = 1
        for k in range(m):
            _swap_in_pivot(M, k, k + int(np.argmax(M[k:, k] != 0)) if k < len(M) else k)
            rest = M[k + 1 :, k + 1 :]
            self.spend(rest.size * (self.cost + 3000 * _thousands_of_bits(M[k, k : k + 1]) ** 2))
            rest[:] = (M[k, k] * rest - np.outer(M[k + 1 :, k], M[k, k + 1 :])) // determinant
            determinant = M[k, k]
        z = M[:m, m]
        for k in reversed(range(m)):
            z[k] = (determinant * z[k] - M[k, k + 1 : m] @ z[k + 1 :]) // M[k, k]
        return np.asarray(np.frompyfunc(Fraction, 2, 1)(z, np.array(determinant * q, object)))


def ladder(rational: bool) -> Iterator[Arithmetic]:
    """Arithmetics of rising precision. The last is exact if the kernel's values are rational."""
    yield Arithmetic(math.inf)
    if Extended.unit < Arithmetic.unit:
        yield Extended()
    yield Decimals(60)
    yield Exact() if rational else Decimals(240)


def _swap_in_pivot(M: Array, k: int, pivot: int) -> None:
    if pivot == len(M) or M[pivot, k] == 0:
        raise Singular
    M[[k, pivot]] = M[[pivot, k]]


def _integers(A: Array) -> tuple[Array, int]:
    """An array of fractions as integers over one denominator."""
    common = math.lcm(*{a.denominator for a in A.flat})
    whole = [a.numerator * (common // a.denominator) for a in A.flat]
    return np.array(whole, object).reshape(A.shape), common


def _thousands_of_bits(A: Array) -> float:
    return float(max((a.bit_length() for a in A.flat), default=0) / 1000)
