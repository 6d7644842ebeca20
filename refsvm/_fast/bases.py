"""Choose coordinates and rows on which float64 sees a badly scaled linear problem well."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._numbers.arithmetic import Array
from .._numbers.pairs import Pair
from ..problem import far_columns
from ..qp import LinearQP

DEPENDENT = 1e-12  # of a squared length. A row with less than this outside the others' span adds only noise.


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
