"""Newton steps on the KKT conditions: put the free rows on the margin, sort all rows anew, and repeat.

They need a regular Q on any rows, as under the squared hinge, or with more features than rows. They
usually number under ten, where pivots would take the rows one at a time. But they can cycle, and then
give None.
"""

from typing import TYPE_CHECKING

import numpy as np

from .._numbers.arithmetic import Array, Numbers, Singular
from ..formulas import dual_objective
from ..qp import QP, LinearQP
from . import system

if TYPE_CHECKING:
    from ..trace import Trace

MAX_STEPS = 20
MAX_SETBACKS = 3  # steps that change no fewer rows than an earlier one. More are taken for a cycle.


def newton_steps(qp: QP, is_free: Array, trace: Trace | None = None) -> tuple[Numbers, Array, Numbers] | None:
    """α, the free rows and w, in any arithmetic, starting with these rows free and the others at 0."""
    at_C, fewest, setbacks = np.zeros(qp.n, bool), qp.n, 0
    for _ in range(MAX_STEPS):
        (free,) = is_free.nonzero()
        if not len(free) or setbacks > MAX_SETBACKS:
            break
        alpha: Numbers = np.where(at_C, qp.C, qp.zeros)
        w = qp.normal(alpha)
        errors = np.hstack([qp.gradient(w, alpha)[free], qp.imbalance(alpha)])
        try:
            step = system.solve(qp, free, -errors, 0)
        except Singular:
            break
        alpha[free], b = step[:-1], step[-1]
        w = w + qp.combination(free, step[:-1])
        gradient = qp.gradient(w, alpha)
        inside = gradient + qp.y * b < 0
        positive = np.where(is_free, alpha > 0, inside | at_C)
        at_C = np.where(is_free, alpha > qp.C, inside & at_C)
        last, is_free = is_free, positive & ~at_C
        changes = int(np.count_nonzero(is_free != last))
        if not changes:
            if trace:
                objective = dual_objective(alpha @ (gradient + 1), alpha)
                trace.block(qp, alpha, b, objective, f"Newton steps put {len(free)} rows on the margin")
            return alpha, free, w
        fewest, setbacks = min(fewest, changes), setbacks + (changes >= fewest)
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
