"""Accept a supplied Gram matrix if it is valid but for the rounding that its own digits show.

That *rounding* is a number eᵢ for each row, such that entry (i, j) may be off by √(eᵢ·eⱼ).
"""

import math
from decimal import Decimal

import numpy as np

from .arithmetic import Array

SINGLE = 2.0**-20  # a few operations in float32
DOUBLE = 2.0**-44  # a longer computation in float64
COARSEST = 1e-4  # of the largest entry. Numbers with fewer digits than that were typed, and are exact.
SAMPLE = 4_096  # entries whose digits are counted. One matrix is written in one format.
STRIP = 64  # rows that are compared with their columns at once, in the processor's cache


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
