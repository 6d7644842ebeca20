"""How far a supplied Gram matrix was rounded, as far as its own digits show.

Each function gives a number eᵢ for each row, such that entry (i, j) may be off by √(eᵢ·eⱼ).
"""

from __future__ import annotations

import math
from decimal import Decimal

import numpy as np

from .arithmetic import Array

SINGLE = 2.0**-20  # a few operations in float32
DOUBLE = 2.0**-44  # a longer computation in float64
COARSEST = 1e-4  # of the largest entry. Numbers with fewer digits than that were typed, and are exact.
SAMPLE = 4_096  # entries whose digits are counted. One matrix is written in one format.


def computed_rounding(K: Array) -> Array:
    """From computing K in its own type. Whole numbers fit float32 without having been rounded to it."""
    fits = all(np.array_equal(row, row.astype(np.float32)) for row in K)
    single = fits and any(abs(row).max() > 2**24 or (row % 1).any() for row in K)
    return np.asarray((SINGLE if single else DOUBLE) * abs(K.diagonal()))


def lost_digits(K: Array) -> Array:
    """From printing K with few digits, as `%g` and `%f` do, or from cancellation, as in centring it."""
    values, sizes = K[K != 0], abs(K.diagonal())
    if len(values) > SAMPLE:
        values = np.random.RandomState(0).choice(values, SAMPLE)
    printed = [Decimal(repr(value).removesuffix(".0")).as_tuple() for value in values.tolist()]
    digits = max(len(bytes(number.digits).rstrip(b"\0")) for number in printed)
    decimals = max(-int(number.exponent) for number in printed)
    lost, most = np.zeros(len(K)), COARSEST * abs(values).max()
    if 5 * 10.0**-digits <= COARSEST:
        lost += (5 * 10.0**-digits + (SINGLE if digits <= 9 else 0)) * sizes  # float32 prints with up to 9
    if decimals > 0 and 10.0**-decimals / 2 <= most:
        lost += 10.0**-decimals / 2
    # A difference is a multiple of its terms' last bit. A mean of n terms is off by about √n such bits.
    last_bit = min(map(_last_bit, values.tolist()))
    if last_bit != 1 and last_bit <= most:
        lost += min((4 + math.sqrt(len(K))) * last_bit, most)
    return lost


def _last_bit(value: float) -> float:
    """The greatest power of two that divides the value."""
    numerator, denominator = value.as_integer_ratio()
    return math.gcd(numerator, 2**1023) / denominator
