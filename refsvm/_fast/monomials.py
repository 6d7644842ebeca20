"""A polynomial kernel as a linear one. Its features are the monomials, times their coefficients' roots.

K squares their condition number, so on raw data float64 can work with them long after it has lost K.
"""

from __future__ import annotations

import math
from itertools import combinations_with_replacement

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from ..kernels import Polynomial
from ..qp import KernelQP

MAX_ENTRIES = 2**25  # of the features
MAX_WORK = 2e10  # multiplications in one interior-point step on them


def monomials(qp: KernelQP) -> Array | None:
    """Rows whose inner products are K, in no more columns than rows. None if there are too many."""
    problem, kernel = qp.problem, qp.problem.kernel
    if not isinstance(kernel, Polynomial):
        return None
    X = math.sqrt(kernel.gamma) * FLOAT.array(problem.rows(qp.rows))
    X = np.column_stack([X, np.full(qp.n, math.sqrt(kernel.coef0))])
    X = X[:, X.any(axis=0)]
    count = math.comb(X.shape[1] + kernel.degree - 1, kernel.degree)
    if not 0 < qp.n * count <= min(MAX_ENTRIES, MAX_WORK / min(qp.n, count or 1)):
        return None
    factors = np.array(list(combinations_with_replacement(range(X.shape[1]), kernel.degree)))
    features, repeats = X[:, factors[:, 0]], np.ones(count)
    for k in range(1, kernel.degree):  # the multinomial coefficient grows by one factor at a time
        repeats = np.where(factors[:, k] == factors[:, k - 1], repeats + 1, 1)
        features *= X[:, factors[:, k]] * np.sqrt((k + 1) / repeats)
    if problem.intercept == "penalized":
        features = np.column_stack([features, np.ones(qp.n)])
    return features if features.shape[1] <= qp.n else _in_their_span(features)


def _in_their_span(features: Array) -> Array:
    """With the large rows and columns first, QR keeps the small ones' digits."""
    rows, columns = (np.argsort(-abs(features).max(axis=axis)) for axis in (1, 0))
    R = np.asarray(np.linalg.qr(features[np.ix_(rows, columns)].T, mode="r"))
    return np.asarray(R.T[np.argsort(rows)])
