"""The number systems in which the checker and the active-set method both run.

Their formulas are written once, on arrays. An `Arithmetic` says what the arrays hold (floats, pairs
of floats, `Decimal`s or `Fraction`s), how much one operation can round, and what it costs.
"""

import decimal
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any

import numpy as np

from . import lifting, pairs
from .budget import spend
from .pairs import Pair

type Array = np.ndarray[Any, np.dtype[Any]]
type Number = Any  # a scalar of the arithmetic in use
type Numbers = Any  # an array of them: NumPy's, or a `Pair`

WHOLE = 2**53  # float64 holds every integer up to this
FEW_EQUATIONS = 40  # up to this many, elimination in decimals is quicker than to refine a rough solution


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


def to_floats(values: Numbers) -> Array:
    """The nearest float64 array, as a copy."""
    if isinstance(values, Pair):
        return np.array(values.hi)
    if values.dtype == object:
        return np.array(np.frompyfunc(to_float, 1, 1)(values), float)
    return np.array(values, float)


def to_float_towards(value: Number, direction: int) -> float:
    """The nearest float on one side of the value. A NaN might be anything, so it gives an infinity."""
    nearest = to_float(value)
    if math.isnan(nearest):
        return direction * math.inf
    if isinstance(value, float) or value == nearest:
        return nearest
    return math.nextafter(nearest, direction * math.inf)


def root(square: Number) -> float:
    """The square root, which may be inside float64's range when the square is not."""
    if isinstance(square, float):
        return math.sqrt(square)
    top, bottom = square.as_integer_ratio()
    k = (top.bit_length() - bottom.bit_length()) // 2  # take out a power of 4
    rest = math.sqrt((top << max(-2 * k, 0)) / (bottom << max(2 * k, 0)))
    return math.inf if k > 1022 else max(math.ldexp(rest, k), 5e-324 * bool(top))


class Arithmetic:
    """float64, and the interface that the wider arithmetics share."""

    name = "float64"
    unit: Number = 2.0**-53  # the largest relative error of one operation
    tiny: Number = 1e-250  # more than underflow can lose in any one sum of products
    cost = 0.05  # nanoseconds for a multiplication and an addition
    exp_cost = 2.5
    block = 2**16  # entries that are held at once, so that they stay in the processor's cache

    @property
    def bounds(self) -> Arithmetic:
        """The arithmetic for error bounds, and for whatever else needs the range but not the digits."""
        return self

    def rough(self, values: Numbers) -> Any:
        """The values in the arithmetic of `bounds`."""
        return values

    def active(self) -> Any:
        """A context to compute in. It leaves the caller's floating-point settings alone."""
        return np.errstate(all="ignore")

    def holds(self, values: Any) -> bool:
        """Whether these values are sure to be numbers of this arithmetic as they stand."""
        return isinstance(values, float) or (
            isinstance(values, np.ndarray | np.generic) and values.dtype.char in "dfe"
        )

    def array(self, values: Any) -> Numbers:
        if isinstance(values, Pair):
            return values.hi
        try:
            return np.asarray(values, float)
        except OverflowError:
            return to_floats(np.asarray(values))

    def number(self, value: Number) -> Number:
        return self.array(value)[()]

    def zeros(self, shape: Any) -> Numbers:
        return np.zeros(shape)

    def sum(self, terms: Numbers) -> tuple[Number, Number]:
        """The sum along the first axis, and a bound on its error. Floats that cancel round only once."""
        if self is FLOAT and terms.ndim == 1 and (len(terms) < 100 or terms.min() < 0):
            with suppress(OverflowError, ValueError):
                total = np.float64(math.fsum((terms if len(terms) < 100 else terms[terms != 0]).tolist()))
                return total, self.unit * abs(total)
        size = abs(self.rough(terms)).sum(axis=0)
        return pairwise_sum(terms) + 0 * self.unit, roundings(len(terms)) * self.unit * size

    def dot(self, A: Numbers, B: Numbers) -> Numbers:
        if A.size > 1000:  # the cost of a pivot covers smaller products
            spend(self.cost * _products(A, B))
        return A.dot(B)

    def exp(self, E: Numbers) -> Numbers:
        """The exponential, which may overwrite E."""
        spend(self.exp_cost * E.size)
        return np.exp(E, out=E)

    def solve(self, A: Numbers, b: Numbers) -> Numbers:
        """Solve A·z = b. Raises `Singular` if it cannot."""
        spend(self.factor_cost(len(A)) + self.cost * len(A) * b.size)
        try:
            return np.linalg.solve(A, b)
        except np.linalg.LinAlgError:
            raise Singular from None

    def factor_cost(self, m: int) -> float:
        """The work of factoring a matrix of order m. Below some hundreds of rows, most is in moving it."""
        return self.cost * m**3 / 3 + 8 * m**2


class Pairs(Arithmetic):
    """Twice float64's digits, at the pace of NumPy's own loops."""

    name = "float64 pairs"
    unit = 2.0**-100
    cost = 1.0
    exp_cost = 100.0
    block = 2**14

    @property
    def bounds(self) -> Arithmetic:
        return FLOAT

    def rough(self, values: Numbers) -> Any:
        return values.hi

    def holds(self, values: Any) -> bool:
        return isinstance(values, Pair) or FLOAT.holds(values)

    def array(self, values: Any) -> Numbers:
        if self.holds(values) or (np.asarray(values).dtype.kind in "biu" and np.all(abs(values) < WHOLE)):
            return Pair.of(values)
        values = np.asarray(values, object)
        spend(3000 * values.size)
        hi, lo = to_floats(values), np.zeros(values.shape)
        for i in np.flatnonzero((hi != 0) & np.isfinite(hi)):
            lo.flat[i] = to_fraction(values.flat[i]) - Fraction(hi.flat[i])
        return Pair(hi, lo)

    def zeros(self, shape: Any) -> Numbers:
        return Pair(np.zeros(shape), np.zeros(shape))

    def dot(self, A: Numbers, B: Numbers) -> Numbers:
        spend(200_000 + self.cost * _products(A, B) + 15 * (A.size + B.size))
        return A @ B

    def exp(self, E: Numbers) -> Numbers:
        spend(self.exp_cost * E.size)
        return pairs.exp(E)

    def solve(self, A: Numbers, b: Numbers) -> Numbers:
        """Refine float64's solution or, if A is singular to float64, a better one."""
        with suppress(Singular):
            inverse = _inverse(A.hi)
            return _refined(A, b, self, lambda residual: Pair.of(inverse @ residual.hi))
        return _refined(A, b, self, _twice_inverted(A))


class Decimals(Arithmetic):
    """`Decimal` with a chosen number of digits. Unlike `Fraction`, it has an exponential."""

    tiny = 0  # its exponents have 18 digits

    def __init__(self, digits: int) -> None:
        self.name = f"{digits} digits"
        self.unit = decimal.Decimal(f"5e-{digits}")
        self.cost = 150 + digits**2 / 100
        self.exp_cost = 6.0 * digits**2
        self.context = decimal.Context(
            digits, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, 1, 0, [], []
        )

    @contextmanager
    def active(self) -> Iterator[None]:
        with np.errstate(all="ignore"), decimal.localcontext(self.context):
            yield

    def holds(self, values: Any) -> bool:
        return False

    def array(self, values: Any) -> Numbers:
        if isinstance(values, Pair):
            return np.asarray(self.array(values.hi) + self.array(values.lo), object)
        values = np.asarray(values, object)
        spend(1000 * values.size)
        return np.asarray(np.frompyfunc(self._convert, 1, 1)(values), object)

    def _convert(self, value: Number) -> Number:
        if isinstance(value, float):  # with all its digits, so that a difference of two rounds only once
            return decimal.Decimal.from_float(value)
        if isinstance(value, int | decimal.Decimal):
            return self.context.create_decimal(value)
        return self.context.divide(*value.as_integer_ratio())

    def zeros(self, shape: Any) -> Numbers:
        return np.full(shape, self._convert(0))

    def dot(self, A: Numbers, B: Numbers) -> Numbers:
        spend(self.cost * _products(A, B))
        return A @ B

    def exp(self, E: Numbers) -> Numbers:
        """It is 0 below e⁻²⁰⁰⁰, so that no later conversion meets an exponent of billions."""
        E[E < -2000] = decimal.Decimal("-inf")
        return super().exp(E)

    def solve(self, A: Numbers, b: Numbers) -> Numbers:
        """Refine the solution in pairs of floats where that is quicker, or else eliminate."""
        if len(A) > FEW_EQUATIONS:
            with suppress(Singular):
                roughly = _twice_inverted(PAIRS.array(A))

                def correction(residual: Array) -> Numbers:
                    size = abs(residual).max() or 1
                    return self.array(roughly(PAIRS.array(residual / size))) * size

                return _refined(A, b, self, correction)
        spend(self.factor_cost(len(A)) + 20_000 * len(A))
        return _eliminated(A, b)


class Exact(Decimals):
    """`Fraction`. Matrix work is done on integers, which saves a gcd for every operation."""

    name = "exact"
    unit = Fraction(0)
    cost = 100.0

    def __init__(self) -> None:
        self.context = decimal.Context(traps=[])

    def holds(self, values: Any) -> bool:
        return True

    def _convert(self, value: Number) -> Number:
        return to_fraction(value)

    def dot(self, A: Numbers, B: Numbers) -> Numbers:
        (P, p), (Q, q) = integers(A), integers(B)
        a, b = _thousands_of_bits(P), _thousands_of_bits(Q)
        products = _products(A, B)
        results = products / max(len(B), 1)  # each is reduced to lowest terms, and used a few times
        spend(products * (self.cost + 1000 * a * b) + results * 10_000 * (1 + (a + b) ** 2))
        return np.frompyfunc(Fraction, 2, 1)(P @ Q, np.array(p * q, object))

    def solve(self, A: Numbers, b: Numbers) -> Numbers:
        Q, q = integers(b)
        rows, scales = zip(*map(integers, A), strict=True)
        found = lifting.solve(np.array(rows), Q * np.array(scales, object))
        if found is None:
            raise Singular
        return np.frompyfunc(Fraction, 2, 1)(found[0], np.array(found[1] * q, object))


FLOAT, PAIRS, EXACT = Arithmetic(), Pairs(), Exact()
_ROUNDING = (FLOAT, PAIRS, Decimals(60), Decimals(240))
_WIDEST = Decimals(720)  # a proof takes twice the digits that α has before its point, and float64 has 308


def ladder(rational: bool) -> tuple[Arithmetic, ...]:
    """Arithmetics of rising precision. The last is exact if the kernel's values are rational."""
    return (*_ROUNDING, EXACT if rational else _WIDEST)


def pairwise_sum(terms: Numbers) -> Numbers:
    """The sum along the first axis, by halves. No term meets more than `roundings` roundings."""
    while len(terms) > 16:
        half = len(terms) // 2
        folded = terms[:half] + terms[half : 2 * half]
        terms = np.concatenate([folded, terms[-1:]]) if len(terms) % 2 else folded
    return terms.sum(axis=0)


def roundings(terms: int) -> int:
    return min(terms, 12 + terms.bit_length())


def _products(A: Numbers, B: Numbers) -> int:
    return int(A.size * (B.shape[1] if B.ndim == 2 else 1))


def _refined(
    A: Numbers, b: Numbers, arithmetic: Arithmetic, roughly: Callable[[Numbers], Numbers]
) -> Numbers:
    """Correct a rough solution from its residual, again and again. Raises `Singular` if that stalls."""
    rough, unit = arithmetic.rough, arithmetic.unit
    z, last, sizes = roughly(b), math.inf, abs(rough(A))
    noise = unit * (sizes @ abs(rough(z)) + abs(rough(b)))
    while not (abs(rough(residual := b - arithmetic.dot(A, z))) <= noise).all():
        correction = roughly(residual)
        size = abs(rough(correction)).max()
        if size <= unit * abs(rough(z)).max():
            return z + correction
        if not size < last / 8:
            if (abs(rough(residual)) <= len(A) * noise).all():  # elimination would leave as much
                break
            raise Singular
        z, last = z + correction, size
    return z


def _inverse(A: Array) -> Array:
    return np.asarray(FLOAT.solve(A, np.eye(len(A))))


def _twice_inverted(A: Pair) -> Callable[[Pair], Numbers]:
    """A rough solver for an A with a condition number of up to about 1e29 (Rump's method).

    float64's inverse R may have no right digit. But A·R, formed in pairs, is 1e16 times better
    conditioned than A, so float64 can invert that, and A⁻¹ = R·(A·R)⁻¹.
    """
    scale = np.ones(len(A))
    for _ in range(4):  # a product in pairs needs rows of like size (Ruiz's scaling)
        scale /= np.sqrt((abs(A.hi) * scale).max(axis=1) * scale)
    scale = np.ldexp(1.0, np.frexp(scale)[1])  # powers of 2, which do not round
    A = Pair(*(part * scale * scale[:, None] for part in (A.hi, A.lo)))
    R = Pair.of(_inverse(A.hi + 2 * FLOAT.unit * np.diag(A.hi.diagonal())))  # rows may differ only in `lo`
    strips = (A[i : i + pairs.TERMS] for i in range(0, len(A), pairs.TERMS))  # to bound the memory
    rest = _inverse(np.vstack([PAIRS.dot(strip, R).hi for strip in strips]))
    return lambda b: PAIRS.dot(R, rest @ (scale * b.hi)) * scale


def _eliminated(A: Array, b: Array) -> Array:
    """Gaussian elimination with partial pivoting, since LAPACK stops at float64."""
    M = np.column_stack([A, b])
    for k in range(len(M)):
        pivot = k + int(abs(M[k:, k]).argmax())
        if M[pivot, k] == 0:
            raise Singular
        M[[k, pivot]] = M[[pivot, k]]
        M[k, k + 1 :] /= M[k, k]
        M[k + 1 :, k + 1 :] -= M[k + 1 :, k, None] * M[k, k + 1 :]
    z = M[:, -1]
    for k in reversed(range(1, len(M))):
        z[:k] -= M[:k, k] * z[k]
    return z


def integers(A: Array) -> tuple[Array, int]:
    """An array of fractions as integers over one denominator."""
    common = math.lcm(*{a.denominator for a in A.flat})
    whole = [a.numerator * (common // a.denominator) for a in A.flat]
    return np.array(whole, object).reshape(A.shape), common


def _thousands_of_bits(A: Array) -> float:
    return float(max((a.bit_length() for a in A.flat), default=0) / 1000)
