"""The rows on which an answer's predictions are tested. They depend on the problem's X alone."""

import numpy as np

from .._numbers.arithmetic import Array
from ..problem import Problem

FEW, MANY = 40, 4_200  # new rows. Many are more than the 4,096 at which implementations start a new tile.
LARGE = 500  # training rows, past which there are many new ones


def queries(problem: Problem) -> Array:
    """The training rows, and then new ones: near the data, far from it, and with zeros.

    A precomputed or callable kernel may not be defined off the training rows, so it gets no new ones.
    """
    X = problem.X
    if problem.K is not None:
        return X
    (n, d), random = X.shape, np.random.RandomState(0)
    count = FEW if n <= LARGE else MANY
    spread = X.std(axis=0)
    spread[spread == 0] = spread.mean()  # a feature that no training row has must still be ignored
    first, second = X[random.randint(n, size=(2, count))]
    new = first + random.uniform(size=(count, 1)) * (second - first)
    new += 0.3 * spread * random.standard_normal((count, d))
    new[1::8] += 3 * (new[1::8] - X.mean(axis=0))
    new[2::8] = first[2::8] + 20 * spread * random.standard_normal(new[2::8].shape)
    new[3::4] *= random.uniform(size=new[3::4].shape) < 0.5
    new[4, 1:] = new[8, :-1] = new[12] = 0  # only the first feature, only the last, and none
    with np.errstate(all="ignore"):
        return np.vstack([X, new[np.isfinite(1e20 * problem.kernel.diagonal(new))] + 0.0])


def asked_alone(problem: Problem, count: int) -> list[int]:
    """Which of `count` queries are also asked for one at a time."""
    n = len(problem.y)
    return [i for i in (0, n - 1, n, n + 1, n + 3, n + 4, n + 8, n + 12) if i < count]
