"""Choose coordinates and rows on which float64 sees a badly scaled problem well."""

import math
from collections.abc import Iterator

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from .._numbers.budget import spend
from .._numbers.monomials import Monomials
from .._numbers.pairs import Pair
from ..kernels import Polynomial
from ..problem import far_columns
from ..qp import KernelQP, LinearQP

DEPENDENT = 1e-12  # of a squared length. A row with less than this outside the others' span adds only noise.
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


def polynomial_features(qp: KernelQP) -> Array:
    """Rows whose inner products are K, in no more columns than rows."""
    problem, X = qp.problem, _used_columns(qp)
    features = Monomials(problem.kernel, X.shape[1], FLOAT).features(X)
    if problem.intercept == "penalized":
        features = np.column_stack([features, np.ones(qp.n)])
    return features if features.shape[1] <= qp.n else _in_their_span(features)


def work_on_monomials(qp: KernelQP) -> float:
    """The multiplications in an interior-point step on them. It is infinite if that is out of reach."""
    if not isinstance(qp.problem.kernel, Polynomial):
        return math.inf
    count = qp.problem.kernel.dimension(_used_columns(qp).shape[1])
    work = qp.n * count * min(qp.n, count)
    return work if 0 < qp.n * count <= MAX_ENTRIES and work <= MAX_WORK else math.inf


def _used_columns(qp: KernelQP) -> Array:
    X = FLOAT.array(qp.problem.rows(qp.rows))
    return np.asarray(X[:, X.any(axis=0)])


def _in_their_span(features: Array) -> Array:
    """With the large rows and columns first, QR keeps the small ones' digits."""
    spend(FLOAT.cost * len(features) * features.size)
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
        spend(20 * FLOAT.cost * A.size)
        sizes = np.einsum("ij,ij->j", A, A)
        k = int(sizes.argmax())
        if not sizes[k] > 0:
            return
        shares = A[:, k] @ A / sizes[k]
        A -= np.outer(A[:, k], shares)
        A[:, k] = 0
        yield k, sizes[k], shares
