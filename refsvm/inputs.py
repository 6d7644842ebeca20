"""Turn what users pass into clean arrays, or say what is wrong with it."""

import math
from collections.abc import Callable
from decimal import Decimal, getcontext, localcontext
from numbers import Real
from typing import Any

import numpy as np

from ._numbers.arithmetic import WHOLE, Array, to_float, to_floats
from ._numbers.given import as_typed, exact_array, remembered

MAX_ENTRIES = 2**28  # 2 GiB as float64


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def real_number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    return to_float(value)


def parameter(value: Any, name: str, *, or_zero: bool = False) -> float:
    """A positive number that is to be taken exactly."""
    return remembered(value, positive_number(value, name, or_zero=or_zero), name)


def positive_number(value: Any, name: str, *, or_zero: bool = False) -> float:
    number = real_number(value, name)
    if not (0 < number < math.inf or (or_zero and number == 0)):
        raise ValueError(f"{name} must be finite and {'>=' if or_zero else '>'} 0, not {value!r}")
    return number


def tolerance(value: Any, *, or_zero: bool = False) -> float:
    tol = positive_number(value, "tol", or_zero=or_zero)
    if tol >= 1:
        raise ValueError(f"tol is relative, and must be below 1, not {tol}")
    return tol


def callback(function: Callable[[Any], object] | None) -> Callable[[Any], object] | None:
    """The user's callback, made to run under their floating-point settings and not the solver's."""
    if function is None:
        return None
    if not callable(function):
        raise TypeError(f"callback must be callable, not {function!r}")
    errors, context = np.geterr(), getcontext()

    def tell(step: Any) -> None:
        with np.errstate(**errors), localcontext(context):
            function(step)

    return tell


def any_array(values: Any, name: str) -> Array:
    if hasattr(type(values), "toarray"):
        raise TypeError(f"{name} is a sparse matrix; convert it with {name}.toarray()")
    if math.prod(getattr(values, "shape", ())) > MAX_ENTRIES:
        raise ValueError(f"{name} has shape {values.shape}, past the memory limit of {MAX_ENTRIES:,} entries")
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill them or drop their rows")
    try:
        return np.asarray(values)
    except ValueError:
        rows = [np.array(row, object) for row in values]
        odd = (i for i, row in enumerate(rows) if row.shape != rows[0].shape or any(map(np.ndim, row.flat)))
        raise ValueError(f"{name} is ragged: row {next(odd, 0)} is nested, or not as long as row 0") from None


def real_array(values: Any, name: str) -> Array:
    """The values in their own type, which must be real."""
    array = any_array(values, name)
    if array.dtype.kind in "US":  # one string in a list makes strings of all, so look at the originals
        array = np.asarray(values, object)
    elif array.dtype == float and not isinstance(values, np.ndarray) and _is_large(array):
        # Likewise, one float makes floats of large integers. A data frame must convert its own columns.
        originals = np.asarray(values.astype(object) if hasattr(values, "astype") else values, object)
        array = array if set(map(type, originals.flat)) == {float} else originals
    if array.dtype.kind not in "biuf":
        for index, value in np.ndenumerate(np.atleast_1d(array)):
            if array.dtype != object or not isinstance(value, Real | Decimal | np.bool_):
                what = "text" if isinstance(value, str | bytes) else type(value).__name__
                where = f" in row {index[0]}" if array.dtype == object else ""
                raise TypeError(f"{name} must hold real numbers, but has {what} values{where}")
    return array


def _is_large(array: Array) -> bool:
    return bool(array.max(initial=0) >= WHOLE or array.min(initial=0) <= -WHOLE)


def typed_decimals(values: Any, name: str) -> Array:
    """The values, with each float as the decimal that was typed."""
    array = real_array(values, name)
    return np.array([as_typed(value) for value in array.flat], object).reshape(array.shape)


def finite_floats(array: Array, name: str) -> Array:
    """A float64 copy."""
    with np.errstate(all="ignore"):
        floats = np.ascontiguousarray(to_floats(array))
    if not np.isfinite(floats).all():
        index = tuple(np.argwhere(~np.isfinite(floats))[0])
        what = "NaN" if np.isnan(floats[index]) else "infinity"
        where = ", column ".join(map(str, index))
        raise ValueError(f"{name} must be finite, but has {what} in row {where}")
    return floats


def matrix(values: Any, name: str) -> Array:
    return finite_matrix(real_array(values, name), name)


def exact_matrix(values: Any, name: str) -> Array:
    """A `matrix`, of objects if float64 would round it."""
    array = real_array(values, name)
    return exact_array(array, finite_matrix(array, name), name)


def finite_matrix(array: Array, name: str) -> Array:
    if array.size == 0 and (array.ndim != 2 or array.shape[1] == 0):
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, with a row for each sample, but has shape {array.shape}; "
            "use reshape(-1, 1) for one feature, or reshape(1, -1) for one sample"
        )
    return finite_floats(array, name)


def column(array: Array, name: str, n: int) -> Array:
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name} must have one value for each of the {n} rows of X, not shape {array.shape}")
    return array.reshape(n)


def vector(values: Any, name: str, size: int) -> Array:
    """One part of an answer, in its own type. A single row or column is a vector too."""
    array = real_array(values, name)
    if array.size != size or max(array.shape, default=1) != size:
        raise ValueError(f"{name} must hold {size} value{'s' * (size > 1)}, but has shape {array.shape}")
    return array.ravel()


def exact_vector(values: Any, name: str, size: int) -> Array:
    """A `vector` of floats, or of Python's own numbers, so that no digit is lost. It may be empty."""
    if values is None or not real_array(values, name).size:
        return np.zeros(0)
    array = vector(values, name, size)
    if array.dtype == object and all(isinstance(value, float | np.floating) for value in array):
        array = np.array(array.tolist())
    elif array.dtype == object:
        array = np.array([v.item() if isinstance(v, np.integer | np.bool_) else v for v in array], object)
    return array if array.dtype.kind in "fO" else array.astype(object)


def flaw(values: Array) -> str:
    """Why an `exact_vector` is no answer at all, or ""."""
    if not values.size:
        return "is empty"
    finite = np.isfinite(values) if values.dtype != object else [_is_finite(value) for value in values]
    return "" if np.all(finite) else f"is NaN or infinite at index {np.argmin(finite)}"


def _is_finite(value: Any) -> bool:
    return value.is_finite() if isinstance(value, Decimal) else bool(abs(value) < math.inf)


def weights(values: Any, n: int) -> tuple[Array, Array]:
    """As floats, and exactly."""
    given = column(real_array(values, "sample_weight"), "sample_weight", n)
    array = finite_floats(given, "sample_weight")
    if array.min() < 0:
        raise ValueError(f"sample_weight must not be negative, but is {array.min()} in row {array.argmin()}")
    return array, exact_array(given, array, "sample_weight")


def labels(values: Any, n: int) -> tuple[Array, Array]:
    """The two classes in ascending order, and each row's as −1 or +1."""
    y = column(any_array(values, "y"), "y", n)
    if y.dtype.kind == "c":
        raise TypeError("y must hold labels that can be ordered, but has complex values")
    if y.dtype.kind == "f":
        finite_floats(y, "y")
    # NumPy makes text of everything in a list that has some, NaN included, so look at the originals.
    given = np.asarray(values, object).ravel() if y.dtype.kind in "OUS" else y[:0]
    try:
        missing = [i for i, label in enumerate(given) if label is None or label != label]
        if missing:
            raise ValueError(f"y has a missing label (None or NaN) in row {missing[0]}")
        sorted(set(given))
        is_first = y == y[0]
        classes = np.sort(y[[0, is_first.argmin()]])
        if is_first.all() or not (is_first | (y == y[is_first.argmin()])).all():
            classes = np.unique(y)
    except TypeError as error:
        raise TypeError(f"y has labels that are missing or cannot be ordered: {error}") from None
    if len(classes) != 2:
        found = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
        raise ValueError(f"y must have exactly two classes, but has {found}: {classes[:5].tolist()}")
    return classes, np.where(y == classes[1], 1.0, -1.0)
