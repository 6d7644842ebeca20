"""Find the training row that each of a model's support vectors stands for."""

import numpy as np

from .._numbers.arithmetic import Array
from ..problem import first_copies

# Of a feature's largest value. LIBSVM writes 8 digits, and others 6 or those of a float32.
ROUNDING = 1e-5


def matched_rows(X: Array, y: Array, V: Array, signs: Array) -> Array:
    """A row of its own for each vector, or −1: the nearest of its class, if rounding explains the distance.

    Failing that the class is ignored, which leaves a negative α to judge.
    """
    match, is_taken = np.full(len(V), -1), np.zeros(len(X), bool)
    first = first_copies(np.vstack([X, V]), np.append(y, signs))
    copies: dict[int, list[int]] = {}  # equal rows of one class are interchangeable
    for i in reversed(range(len(X))):
        copies.setdefault(first[i], []).append(i)
    for k, i in enumerate(first[len(X) :].tolist()):
        if copies.get(i):
            match[k] = copies[i].pop()
    if (match >= 0).all():
        return match

    # Near rows have near projections, so a sorted one leaves few rows to compare with each vector.
    unit = abs(X).max(axis=0).clip(min=np.finfo(float).tiny)
    distinct = np.array([i for i in copies if copies[i]], int)
    direction = np.random.RandomState(0).standard_normal(X.shape[1])
    with np.errstate(all="ignore"):
        X, V = X / unit, V / unit
        projections, reach = X[distinct] @ direction, 2 * ROUNDING * abs(direction).sum()
        distinct, projections = distinct[projections.argsort()], np.sort(projections)
        starts, stops = np.searchsorted(projections, [V @ direction - reach, V @ direction + reach])
    for k in np.flatnonzero(match < 0).tolist():
        near = distinct[starts[k] : stops[k]]
        apart = abs(X[near] - V[k])
        fits = (apart.max(axis=1) <= ROUNDING) & ~is_taken[near]
        if fits.any():
            i = near[fits][np.lexsort([apart[fits].sum(axis=1), y[near[fits]] != signs[k]])[0]]
            match[k] = copies[i].pop()
            is_taken[i] = not copies[i]
    return match
