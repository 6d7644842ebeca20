"""Well-conditioned problems, on which a solver that only approaches the optimum comes near enough.

λ = 1/(Cn) is large, so a stochastic method converges quickly, while w still depends strongly on C. Each
class lies close to its margin, so SMO with random partners soon finds a useful one. And some rows are
mislabelled, which makes the objective large beside what a slightly wrong b adds to it.
"""

import numpy as np

from .._numbers.arithmetic import Array
from ..dual import solve_dual
from ..kernels import RBF, Linear, Polynomial
from ..problem import Intercept, Kernel, Loss, Problem

ROWS, MISLABELLED = 200, 24
# Each kernel, and its C. So λ starts at 0.64 for the first two. RBF's rows are shorter, and need less.
SETTINGS: dict[str, tuple[Kernel, float]] = {
    "linear": (Linear(), 2.0**-7),
    "poly": (Polynomial(2, 0.125, 4.0), 2.0**-7),
    "rbf": (RBF(0.25), 2.0**-5),
}


def gentle(random: np.random.RandomState, name: str, intercept: Intercept, loss: Loss) -> Problem:
    """A draw at the least C that suits it. With less, the lighter class lies wholly inside its margin."""
    while True:
        drawn = _candidate(random, name, intercept, loss)
        for factor in 1, 1.25, 1.5, 2:
            if _pins_its_intercept(problem := drawn.replace(C=factor * drawn.C)):
                return problem


def _pins_its_intercept(problem: Problem) -> bool:
    """Each class has rows just inside and just outside its margin, and some α is well inside its box."""
    if problem.intercept != "free" or problem.squared:
        return True
    solution = solve_dual(problem)
    surplus = solution.margins - 1
    for members in problem.y > 0, problem.y < 0:
        near = surplus[members & (abs(surplus) < 0.15)]
        if min(np.count_nonzero(near > 0), np.count_nonzero(near < 0)) < 12:
            return False
    return bool((abs(solution.alpha / problem.costs - 0.5) < 0.4).any())


def _candidate(random: np.random.RandomState, name: str, intercept: Intercept, loss: Loss) -> Problem:
    """Two flat clouds, 2 apart. They are off-centre and unequal, so that no symmetry hides a fault."""
    d, smaller = random.choice([2, 3, 4]), random.choice([-1, 1])
    y = random.permutation(np.where(np.arange(ROWS) < random.randint(70, 100), smaller, -smaller))
    towards = random.standard_normal(d)
    towards /= np.linalg.norm(towards)
    X = random.standard_normal((ROWS, d)) * random.uniform(0.4, 0.8, d)
    along = y + smaller * random.uniform(0.3, 0.6) + 0.2 * random.standard_normal(ROWS)
    kernel, C = SETTINGS[name.partition("-")[0]]
    y[random.permutation(ROWS)[:MISLABELLED]] *= -1
    X += np.outer(along - X @ towards, towards)
    weights = _weights(random, name, y)
    return Problem(
        X.round(2) + 0.0, y, C, kernel=kernel, sample_weight=weights, intercept=intercept, loss=loss
    )


def _weights(random: np.random.RandomState, name: str, y: Array) -> Array | None:
    if name.endswith("-class-weights"):
        return np.asarray(np.where(y > 0, 1.5, 0.75))
    if name.endswith("-class-weights-negative"):
        return np.asarray(np.where(y < 0, 1.5, 0.75))
    return random.choice([0.5, 1.0, 2.0], len(y)) if name.endswith("-weights") else None
