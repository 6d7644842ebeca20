"""Problems that are drawn at random. A name holds all that is needed to draw its problem again.

Named cases leave branches of real solvers unvisited, such as the ways in which SMO clips a pair.
"""

import math
import zlib

import numpy as np

from .._numbers.arithmetic import Array
from ..dual import solve_dual
from ..kernels import RBF, Linear, Polynomial
from ..problem import Intercept, Kernel, Loss, Problem
from .gentle import gentle

ROWS = {"basic": (12, 100), "stress": (4, 60), "large": (1_500, 5_000)}
STOP = 1e-3  # a usual stop leaves each margin this far from its condition
SHARE = 3e-3  # of the objective that such a stop may cost: a third of the default tol
STIFFEST = 200  # C·K(x, x), past which plain SMO takes very many steps


def draw(name: str, tier: str, intercept: Intercept, loss: Loss) -> Problem:
    """The name starts with the kernel's, and ends in what the problem needs to have declared."""
    random = np.random.RandomState(zlib.crc32(name.encode()))
    if tier == "gentle":
        return gentle(random, name, intercept, loss)
    if tier == "stress":
        return _made_hostile(_candidate(random, name, ROWS[tier], intercept, loss), random)
    return suitable(random, name, ROWS[tier], intercept, loss)


def suitable(
    random: np.random.RandomState, name: str, rows: tuple[int, int], intercept: Intercept, loss: Loss
) -> Problem:
    """The first draw on which a right solver will pass. About every second one is."""
    while not _suits_a_usual_stop(problem := _candidate(random, name, rows, intercept, loss)):
        pass
    return problem


def _candidate(
    random: np.random.RandomState, name: str, rows: tuple[int, int], intercept: Intercept, loss: Loss
) -> Problem:
    n, d = round(math.exp(random.uniform(*np.log(rows)))), random.choice([2, 3, 4, 5, 6, 8, 12])
    positives = np.clip(round(n * random.uniform(0.15, 0.85)), 2, n - 2)
    y = random.permutation(np.where(np.arange(n) < positives, 1, -1))
    towards = random.standard_normal(d)
    towards /= np.linalg.norm(towards)
    X = random.standard_normal((n, d)) + random.uniform(0.2, 1.5) * np.outer(y, towards)
    X = X * random.uniform(0.4, 1.3, d) + random.uniform(-0.8, 0.8, d)
    if random.uniform() < 0.5:
        X *= random.uniform(size=(n, d)) < random.uniform(0.3, 0.8)
    C = 2.0 ** random.randint(-5, 6) / 2 ** round(math.log2(max(n / 500, 1)))
    if name.endswith("-hard"):  # on either side of a plane through the origin
        X, C = X + np.outer(np.maximum(0.4 - y * (X @ towards), 0) * y, towards), math.inf
    kernel, weights = _kernel(random, name, d), _weights(random, name, y)
    return Problem(
        X.round(2) + 0.0, y, C, kernel=kernel, sample_weight=weights, intercept=intercept, loss=loss
    )


def _kernel(random: np.random.RandomState, name: str, d: int) -> Kernel:
    """gamma is a power of two, as C is, so that a solver may read it as float32."""
    gamma = 2.0 ** (random.randint(-2, 3) - round(math.log2(d)))
    if name.startswith("poly"):
        degree = int(random.choice([2, 2, 3, 3, 4, 5]))
        return Polynomial(degree, gamma / 2, random.choice([0, 0.5, 1, 2] if degree < 4 else [0.5, 1]))
    return RBF(gamma) if name.startswith("rbf") else Linear()


def _weights(random: np.random.RandomState, name: str, y: Array) -> Array | None:
    factor = 2.0 ** random.choice([-3, -2, -1, 1, 2, 3])
    if name.endswith("-class-weights"):
        return np.asarray(np.where(y > 0, factor, 1.0))
    if name.endswith("-class-weights-negative"):
        return np.asarray(np.where(y < 0, factor, 1.0))
    return 2.0 ** random.randint(-2, 3, len(y)) if name.endswith("-weights") else None


def _suits_a_usual_stop(problem: Problem) -> bool:
    """Whether a right solver is sure to land well within the default tol, and soon.

    Its stop is absolute. So C multiplies the error on the rows at the margin, and a small w is lost in it.
    """
    if not problem.hard and problem.costs @ problem.diagonal > STIFFEST * len(problem.y):
        return False
    try:
        solution = solve_dual(problem)
    except ValueError:  # not separable
        return False
    margins, alpha = solution.margins, solution.alpha
    if problem.hard and alpha.max() * problem.diagonal.mean() > STIFFEST:
        return False
    at_stake = (problem.costs if problem.bounded else alpha)[abs(margins - 1) <= 3 * STOP].sum()
    room = SHARE * min(solution.objective, 3 * solution.report.w_squared)
    return bool(STOP * at_stake <= room and np.ptp(margins * problem.y) >= 100 * STOP)


def _made_hostile(problem: Problem, random: np.random.RandomState) -> Problem:
    """In other units, far from the origin, or with an extreme C. A hard margin is only rescaled."""
    decades = 3 if isinstance(problem.kernel, Polynomial) else 6
    X = problem.X * 10.0 ** random.randint(-decades, decades + 1, random.choice([1, problem.X.shape[1]]))
    if problem.hard:
        return problem.replace(X=X) if problem.linear else problem
    offset = random.choice([0, 10.0 ** random.randint(2, decades + 2)])
    return problem.replace(X=X + offset, C=10.0 ** random.randint(-6, 7))
