"""Numbers that were given with more digits than float64 has: fractions, decimals and large integers.

An array of them has dtype object. Python rounds when one meets a float, so subtract with `shifted`.
"""

from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from .arithmetic import EXACT, WHOLE, Array, Number, to_fraction

SMALLEST = 1e-290  # below this, a pair of floats loses its second half


class Rounded(float):
    """A float that remembers the fraction that it stands for."""

    exact: Fraction


def remembered(value: Number, nearest: float, name: str) -> float:
    """The float nearest to a single number, as a `Rounded` if it is not that number."""
    if isinstance(value, Rounded):
        return value
    if not abs(nearest) < np.inf or (fraction := _exact(value, nearest, name)) is nearest:
        return nearest
    number = Rounded(nearest)
    number.exact = Fraction(fraction)
    return number


def exactly(value: float) -> Number:
    return value.exact if isinstance(value, Rounded) else value


def exact_array(given: Array, nearest: Array, name: str) -> Array:
    """`nearest` itself if it holds the given numbers, and else an array of objects that does."""
    if given.dtype.char in "?efd" or (given.dtype.kind in "iu" and abs(nearest).max(initial=0) < WHOLE):
        return nearest
    floats = nearest.ravel().tolist()
    values = [_exact(value, near, name) for value, near in zip(given.ravel().tolist(), floats, strict=True)]
    return nearest if set(map(type, values)) <= {float} else np.array(values, object).reshape(given.shape)


def _exact(value: Number, nearest: float, name: str) -> Number:
    """`nearest` if that is the value, and else a fraction."""
    value = exactly(value.item() if isinstance(value, np.integer | np.bool_) else value)
    if isinstance(value, float) or value == 0:
        return nearest
    if abs(nearest) < SMALLEST:  # checked first, since Decimal("1e-999999999") has a long denominator
        raise ValueError(f"{name} has a number below {SMALLEST:g}, which is too small to be taken exactly")
    fraction = to_fraction(value)
    return nearest if fraction.as_integer_ratio() == nearest.as_integer_ratio() else fraction


def as_typed(value: Any) -> Any:
    """A finite float as the shortest decimal that gives it. Anything else is returned as it is."""
    is_plain = isinstance(value, float | np.floating) and not isinstance(value, Rounded)
    return Decimal(str(value)) if is_plain and np.isfinite(value) else value


def shifted(X: Array, origin: Array | None) -> Array:
    """X − origin. Objects are not rounded."""
    if origin is None:
        return X
    if X.dtype != object and origin.dtype != object:
        return np.asarray(X - origin)
    X, (columns,) = X.astype(object), origin.nonzero()
    X[:, columns] = EXACT.array(X[:, columns]) - EXACT.array(origin[columns])
    return X
