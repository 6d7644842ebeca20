"""Solve a system of integers exactly, by Dixon's method.

Elimination in integers makes every entry as long as the determinant. Here A is inverted once modulo a
prime p, in NumPy's own integers. Each product with that inverse then gives one more base-p digit of the
solution, and enough digits fix its fractions.
"""

from typing import Any

import numpy as np

from .budget import OutOfBudget, spend

BITS = 21  # of the primes. Sums of products of two base-p digits are then exact in float64,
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
    steps, count = 2 * bits // (BITS - 1) + 2, max(widths) // (BITS - 1) + 1
    if m * count >= 2 ** (63 - 2 * BITS):  # a digit of the residual sums this many products
        raise OutOfBudget
    spend(steps * (m * m * count / 4 + 200 * m + 10_000) + m * bits**2 / 400)
    pieces, inverse = _digits(A, p).astype(float).reshape(-1, m), inverse.astype(float)
    residual, digits = np.zeros((steps + count, m), np.int64), np.empty((steps, m), np.int64)
    for k, digit in enumerate(_digits(b, p)):
        residual[k] = digit
    for k in range(steps):  # as in long division, but from the last digit up
        digits[k] = (inverse @ (residual[k] % p)).astype(np.int64) % p
        products = (pieces @ digits[k]).astype(np.int64).reshape(-1, m)
        residual[k : k + len(products)] -= products
        residual[k + 1] += residual[k] // p
    return _fractions(_joined(digits.astype(object), p), p**steps, 1 << bits)


def _digits(A: Any, p: int) -> Any:
    """The base-p digits of each entry, the last first, each with the entry's sign."""
    signs, rest = np.where(A < 0, -1, 1), abs(A)
    digits: list[Any] = []
    while not digits or rest.any():
        digits.append((rest % p).astype(np.int64) * signs)
        rest = rest // p
    return np.array(digits)


def _joined(digits: Any, p: int) -> Any:
    """Σ digitₖ·pᵏ, by halves."""
    half = len(digits) // 2
    return _joined(digits[:half], p) + _joined(digits[half:], p) * p**half if half else digits[0]


def _fractions(z: Any, modulus: int, limit: int) -> tuple[Any, int]:
    """Numerators within `limit`, and their one denominator, such that each fraction is z modulo `modulus`."""
    numerators, denominator = np.zeros(len(z), object), 1
    for i, value in enumerate(z):
        numerator, factor = _fraction(value * denominator % modulus, modulus, limit)
        if factor > 1:  # most entries add no factor to the first one's denominator
            numerators, denominator = numerators * factor, denominator * factor
        numerators[i] = numerator
    return numerators, denominator


def _fraction(value: int, modulus: int, limit: int) -> tuple[int, int]:
    """The same for one number, by Euclid's algorithm."""
    previous, current = (modulus, 0), (value, 1)
    while current[0] > limit:
        quotient, rest = divmod(previous[0], current[0])
        previous, current = current, (rest, previous[1] - quotient * current[1])
    return current if current[1] > 0 else (-current[0], -current[1])
