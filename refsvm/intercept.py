"""The free intercept: its best values for a given w, and its price, the balance Σαᵢyᵢ = 0."""

from fractions import Fraction
from typing import Any

import numpy as np

from ._numbers.arithmetic import Arithmetic, Array, Number, Numbers, integers, to_fraction
from ._numbers.interval import Interval, positive
from .problem import Problem


def best_intercepts(problem: Problem, t: Array) -> tuple[Number, Number]:
    """The lowest and highest free b that minimise the hinge loss for a fixed w.

    tᵢ = yᵢ − w·φ(xᵢ) is the b that puts row i on the margin, for each row of positive weight. The
    loss has slope Σ(Cᵢ where tᵢ < b) − Σ(Cᵢ where yᵢ = +1), so the ends are weighted quantiles of t.
    The hard margin has one b: midway between the classes.
    """
    is_positive = problem.y[problem.active] > 0
    if problem.hard:
        b = (t[is_positive].max() + t[~is_positive].min()) / 2
        return b, b
    if problem.sample_weight is None:
        k = np.count_nonzero(is_positive)
        ordered = t.copy()
        ordered.partition((k - 1, k))
        return ordered[k - 1], ordered[k]
    # A tie between the two sums is what makes an interval, so add the weights as exact integers.
    whole = _in_whole_numbers(problem.exact_weights[problem.active])
    order = np.argsort(t)
    slope = np.cumsum(whole[order]) - whole[is_positive].sum()
    return t[order[np.argmax(slope >= 0)]], t[order[np.argmax(slope > 0)]]


def _in_whole_numbers(weights: Array) -> Array:
    """Python's integers, in the same proportions."""
    if weights.dtype == object:
        return integers(np.array([to_fraction(weight) for weight in weights]))[0]
    mantissa, exponent = np.frexp(weights)
    digits = (mantissa * 2**53).astype(np.int64).astype(object)
    return np.asarray(digits << (exponent - exponent.min()).astype(object))


def moved_intercept(b: Number, w: Numbers, origin: Array) -> Fraction:
    """b + w·origin: the intercept once the origin is moved there. Its terms cancel, so it is exact."""
    return sum((to_fraction(w[k]) * Fraction(origin[k]) for k in origin.nonzero()[0]), to_fraction(b))


def balancing_cut(alpha: Any, y: Array, imbalance: Any) -> Any:
    """What to take from each α to remove the imbalance: the same share of each in the heavier class."""
    cut = alpha * 0
    for sign in (1, -1):  # an interval may not know which class is heavier
        excess = positive(sign * imbalance)
        if isinstance(excess, Interval) or excess > 0:
            members = alpha * (y == sign)
            total = members.sum()
            if (total.mid if isinstance(total, Interval) else total) > 0:
                cut = cut + members * (excess / total)
    return cut


def rebalanced(alpha: Numbers, y: Array, free: Array, imbalance: Number, arithmetic: Arithmetic) -> Numbers:
    """α without its imbalance. The cut falls on few rows, the `free` ones first, so that the rest stand."""
    size, alpha = arithmetic.rough(alpha), alpha.copy()
    heavier = (size > 0) & ((y > 0) == (imbalance > 0))
    rows = np.concatenate([(heavier & free).nonzero()[0], (heavier & ~free).nonzero()[0]])
    needed = np.count_nonzero(np.cumsum(size[rows]) < 2 * abs(arithmetic.rough(imbalance))) + 1
    rows = rows[: max(needed, np.count_nonzero(heavier & free))]
    alpha[rows] = positive(alpha[rows] - balancing_cut(alpha[rows], y[rows], imbalance))
    return alpha
