"""Solve a system of integers exactly, by Dixon's method.

Elimination in integers makes every entry as long as the determinant. Here A is inverted once modulo a
prime p, in NumPy's own integers. Each product with that inverse then gives one more base-p digit of the
solution, and enough digits fix its fractions.
"""

from typing import Any

import numpy as np

from .budget import OutOfBudget, spend

BITS = 21  # of the primes, and of the pieces of A. Sums of their products are then exact in float64,
MAX_ROWS = 2 ** (53 - 2 * BITS)  # over this many terms
PRIMES = (2_097_143, 2_097_133, 2_097_131)  # a regular system is singular for one in two million


def solve(A: Any, b: Any) -> tuple[Any, int] | None:
    """The numerators and the denominator of z with A·z = b, or None if A's columns are dependent.

    A and b hold Python's integers. Surplus equations are ignored.
    """
    for p in PRIMES:
        if found := _inverse(A, p):
            rows, inverse = found
            return _lifted(A[rows], b[rows], inverse, p)
    return None


def _inverse(A: Any, p: int) -> tuple[Any, Any] | None:
    """Independent rows of A, and their inverse modulo p, by Gauss-Jordan steps on the transpose."""
    n, m = A.shape
    if m > MAX_ROWS:
        raise OutOfBudget
    spend(200 * A.size + 5 * m * m * (n + m))
    M, rows = np.hstack([(A % p).astype(np.int64).T, np.eye(m, dtype=np.int64)]), []
    for k in range(m):
        (candidates,) = M[k, :n].nonzero()
        if not len(candidates):
            return None
        rows.append(candidates[0])
        pivot_row = M[k] * pow(int(M[k, rows[-1]]), -1, p) % p
        M = (M - np.outer(M[:, rows[-1]], pivot_row)) % p
        M[k] = pivot_row
    return rows, M[:, n:].T


def _lifted(A: Any, b: Any, inverse: Any, p: int) -> tuple[Any, int]:
    m, widths = len(A), [max(a.bit_length() for a in row) for row in A]
    # By Hadamard's bound and Cramer's rule, no numerator or denominator has more bits than this.
    bits = sum(widths) + m * (m.bit_length() + 1) // 2 + max(abs(b)).bit_length() + 1
    steps, count = 2 * bits // (BITS - 1) + 2, max(widths) // BITS + 1
    spend(m * steps * (count * (m / 4 + 50) + 300) + m * bits**2 / 1000)
    signs = np.where(A < 0, -1, 1)
    pieces = np.array([(abs(A) >> k * BITS) % 2**BITS for k in range(count)], float) * signs
    pieces = pieces.reshape(count * m, m)
    places = np.array([1 << k * BITS for k in range(count)], object)
    digits = []
    for _ in range(steps):
        digits.append(inverse @ (b % p).astype(np.int64) % p)
        products = (pieces @ digits[-1]).astype(np.int64).reshape(count, m)
        b = (b - places @ products.astype(object)) // p
    z, modulus = _joined(np.array(digits).astype(object), p), p**steps
    denominator = 1
    for value in z:  # most entries add no factor to the first one's denominator
        denominator *= _denominator(value * denominator % modulus, modulus, 1 << bits)
    return (z * denominator + modulus // 2) % modulus - modulus // 2, denominator


def _joined(digits: Any, p: int) -> Any:
    """Σ digitₖ·pᵏ, by halves."""
    half = len(digits) // 2
    return _joined(digits[:half], p) + _joined(digits[half:], p) * p**half if half else digits[0]


def _denominator(value: int, modulus: int, limit: int) -> int:
    """That of the fraction with a numerator within `limit` that is `value` modulo `modulus` (Euclid)."""
    previous, current = (modulus, 0), (value, 1)
    while current[0] > limit:
        quotient, rest = divmod(previous[0], current[0])
        previous, current = current, (rest, previous[1] - quotient * current[1])
    return abs(current[1])
