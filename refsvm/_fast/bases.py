"""Choose coordinates and rows on which float64 sees a badly scaled problem well."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from .._numbers.pairs import Pair
from ..kernels import Polynomial
from ..monomials import Monomials, count_monomials
from ..problem import far_columns
from ..qp import KernelQP, LinearQP

DEPENDENT = 1e-12  # of a squared length. A row with less than this outside the others' span adds only noise.
STIFF = 1e7  # the mean C·K(x, x), past which the rounding of K leads block pivots astray
MAX_ENTRIES = 2**25  # of the monomials
MAX_WORK = 2e10  # multiplications in one interior-point step on them


def coordinates(qp: LinearQP) -> Array:
    """The rows, turned about the origin. Their inner products stay the same."""
    X: Array = qp.float_X
    if X.shape[1] > len(X):  # wide rows need only n coordinates
        values, vectors = np.linalg.eigh(X @ X.T)
        return np.asarray(vectors * np.sqrt(values.clip(0)))
    # Without a free intercept, columns far from 0 cannot be centred, and are nearly parallel.
    if not qp.balanced and far_columns(X[:, : qp.problem.X.shape[1]], 100).any():
        return _orthogonalised(X)
    return X


def polynomial_features(qp: KernelQP) -> Array | None:
    """Rows whose inner products are K, if the guess is better made on them than on K.

    It is if a step on them, n·count², costs less than K. And K squares their condition number, so on raw
    data float64 can work with them long after it has lost K.
    """
    problem, kernel, n = qp.problem, qp.problem.kernel, qp.n
    if not isinstance(kernel, Polynomial):
        return None
    X = FLOAT.array(problem.rows(qp.rows))
    X = X[:, X.any(axis=0)]
    count = count_monomials(kernel, X.shape[1])
    is_stiff = not problem.hard and (qp.costs * problem.diagonal[qp.members]).mean() > STIFF
    is_affordable = 0 < n * count <= MAX_ENTRIES and n * count * min(n, count) <= MAX_WORK
    if not (is_affordable and (count**2 <= n or is_stiff)):
        return None
    features = Monomials(kernel, X.shape[1], FLOAT).features(X)
    if problem.intercept == "penalized":
        features = np.column_stack([features, np.ones(n)])
    return features if features.shape[1] <= n else _in_their_span(features)


def _in_their_span(features: Array) -> Array:
    """With the large rows and columns first, QR keeps the small ones' digits."""
    rows, columns = (np.argsort(-abs(features).max(axis=axis)) for axis in (1, 0))
    R = np.asarray(np.linalg.qr(features[np.ix_(rows, columns)].T, mode="r"))
    return np.asarray(R.T[np.argsort(rows)])


def _orthogonalised(X: Array) -> Array:
    """X·Q for an orthogonal Q that leaves no two columns nearly parallel."""
    turned, total = Pair.of(X), np.eye(X.shape[1])
    for _ in range(2):  # each pass cancels 16 digits
        T, order = np.eye(len(total)), []
        for k, _, shares in _gram_schmidt(turned.hi):
            shares[k] = 0
            T -= np.outer(T[:, k], shares)
            order.append(k)
        T = T[:, order + [k for k in range(len(T)) if k not in order]]
        turned, total = turned @ T, total @ T
    # total = Q·L with L lower triangular, so undoing L only adds short columns to longer ones.
    L = np.linalg.qr(total[:, ::-1])[1][::-1, ::-1]
    return np.asarray(turned.hi @ np.linalg.inv(L))


def independent(Z: Array, room: Array) -> Array:
    """Columns of Z that span the others. Those with more room to move are preferred."""
    widths = abs(Z).max(axis=1, keepdims=True)
    chosen, first = [], 0.0
    for k, size, _ in _gram_schmidt(Z / np.where(widths, widths, 1) * room):
        first = first or size
        if size < DEPENDENT * first:
            break
        chosen.append(k)
    return np.array(sorted(chosen), int)


def _gram_schmidt(A: Array) -> Iterator[tuple[int, float, Array]]:
    """Each time the longest column that is left, its squared length, and how much of it every column has."""
    A = A.copy()
    for _ in range(min(A.shape)):
        sizes = np.einsum("ij,ij->j", A, A)
        k = int(sizes.argmax())
        if not sizes[k] > 0:
            return
        shares = A[:, k] @ A / sizes[k]
        A -= np.outer(A[:, k], shares)
        A[:, k] = 0
        yield k, sizes[k], shares
