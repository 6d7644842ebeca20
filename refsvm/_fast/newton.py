"""The guess for the squared hinge: solve with some rows free, free all that are then inside, and repeat.

Any rows can be free under this loss, and most are. Pivots would take them one at a time. These Newton
steps usually number under five, but they can cycle, and then give None.
"""

import numpy as np

from .._numbers.arithmetic import Array, Numbers, Singular
from ..qp import QP, LinearQP
from . import system

MAX_STEPS = 20


def newton_steps(qp: QP, is_free: Array) -> tuple[Numbers, Array, None] | None:
    """α and the free rows, in any arithmetic, starting with these rows free."""
    for _ in range(MAX_STEPS):
        alpha, (free,) = qp.arithmetic.zeros(qp.n), is_free.nonzero()
        if not len(free):
            return None
        try:
            solution = system.solve(qp, free, qp.arithmetic.array(np.append(np.ones(len(free)), 0.0)), 0)
        except Singular:
            return None
        alpha[free] = solution[:-1]
        inside = qp.gradient(qp.normal(alpha), alpha) + qp.y * solution[-1] < 0
        last, is_free = is_free, np.where(is_free, alpha > 0, inside)
        if (is_free == last).all():
            return alpha, free, None
    return None


def ridge_steps(qp: LinearQP, X: Array) -> tuple[Array, Array, None] | None:
    """The same steps in float64 and in (w, b), where each is a ridge regression on the rows inside."""
    Z = np.empty((qp.n, X.shape[1] + 1))
    roots = np.sqrt(1 / qp.ridge)
    np.multiply(X, (roots * qp.y)[:, None], out=Z[:, :-1])
    Z[:, -1] = roots * qp.y * qp.balanced
    penalty, inside = np.diag(np.append(np.ones(X.shape[1]), not qp.balanced)), np.ones(qp.n, bool)
    H = penalty + Z.T @ Z
    for _ in range(MAX_STEPS):
        try:
            shortfall = roots - Z @ np.linalg.solve(H, (roots * inside) @ Z)
        except np.linalg.LinAlgError:
            return None
        entering, leaving = Z[(shortfall > 0) & ~inside], Z[(shortfall <= 0) & inside]
        if not len(entering) + len(leaving):
            alpha = roots * shortfall * inside
            return (alpha, inside.nonzero()[0], None) if np.isfinite(alpha).all() else None
        H += entering.T @ entering - leaving.T @ leaving
        inside = shortfall > 0
    return None
