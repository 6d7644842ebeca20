"""The block phase for rows with features: guess the whole partition at once.

An interior-point method (Mehrotra's) relaxes complementary slackness to

    αᵢ·sᵢ = μ   and   (Cᵢ − αᵢ)·ξᵢ = μ,   where   yᵢf(xᵢ) = 1 + sᵢ − ξᵢ,

and follows μ down to 0 by Newton steps. Each step is one (d + 1)-square system, whatever n is.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Array, to_floats
from .._numbers.budget import Budget, spend
from .._numbers.gram import squared_norms
from ..formulas import dual_objective
from ..qp import QP, LinearQP
from .bases import coordinates, independent

if TYPE_CHECKING:
    from ..trace import Trace

CLEAR_GAP = 1e-9  # a relative gap that is small enough once no more than d + 1 rows look free
FEW_FREE = 64  # past this many, a pivot costs as much as a step, so their number must have settled too
LEAST_GAP = 1e-15  # where rounding takes over
STALLED_GAP = 1e-5  # below this, a gap that grows shows that it has done so sooner
MAX_STEPS = 500  # it usually takes 10 to 40, but over 100 where nearly all of a large class is at C

type Watch = Callable[[Array, float, float], None] | None  # it is told α, b and the objective after each step


class _Primal(NamedTuple):
    """Minimise ½·penalty·v² + pull·v + Σ Cᵢ·max(0, targetᵢ − (vZ)ᵢ), or the squared hinge of `ridge`."""

    Z: Array
    C: Array
    ridge: Array | float = 0.0
    target: Array | float = 1.0
    pull: Array | float = 0.0
    penalty: Array | float = 1.0


def interior_point(qp: QP, X: Array, trace: Trace | None) -> tuple[Array, Array, None] | None:
    """α and the free rows, or None. X has the rows' features."""
    C = _caps(qp, X)
    alpha = _screened(qp, X, C, trace) if qp.problem.bounded else None
    if alpha is None:
        alpha, _ = _follow_path(_Primal(_columns(qp, X, slice(None)), C, qp.ridge), _watch(qp, trace))
    if not np.isfinite(alpha).all() or (not qp.problem.bounded and (alpha == C).any()):
        return None
    return alpha, _free_rows(qp, alpha / C, X), None


def zoomed(qp: LinearQP, alpha: Array, surplus: Array, unit: float) -> tuple[Array, Array] | None:
    """α/C and the free rows, where many rows are nearer to the margin than float64 could tell.

    The unknown is now the change in (w, b), measured in `unit`, the size of those rows' surplus.
    """
    X, C = coordinates(qp), to_floats(qp.C)
    Z = _columns(qp, X, slice(None))
    penalty = np.maximum(unit, 1e-14 * (Z * Z) @ C / len(C))  # less would be lost in rounding
    alpha, _ = _follow_path(_Primal(Z, C, 0.0, np.clip(-surplus / unit, -100, 100), Z @ alpha, penalty), None)
    return (alpha / C, _free_rows(qp, alpha / C, X)) if unit > 0 and np.isfinite(alpha).all() else None


def _free_rows(qp: QP, share: Array, X: Array) -> Array:
    """The rows inside the box or, if they are too many to be independent, some that span them."""
    (free,) = np.nonzero((share > 0) & (share < 1))
    if len(free) <= X.shape[1] + 1 or qp.problem.squared:
        return free
    return np.asarray(free[independent(_columns(qp, X, free), np.minimum(share, 1 - share)[free])])


def _caps(qp: QP, X: Array) -> Array:
    """Upper bounds on α, made up where the problem has none."""
    if qp.problem.bounded:
        return np.asarray(qp.C)
    if qp.problem.squared:  # αᵢ = 2Cᵢξᵢ, and Cᵢξᵢ² ≤ P ≤ ΣC
        return np.asarray(2 * np.sqrt((1 / qp.ridge).sum() / qp.ridge))
    # Σα = 1/margin², and it is the narrow features that make a margin thin, so wide ones must not count.
    squares = np.sort(squared_norms(X.T)[X.any(axis=0)]) / len(X)
    return np.full(qp.n, 1e12 / max(squares[: (len(squares) + 1) // 2].sum(), 1e-200))


def _columns(qp: QP, X: Array, rows: Array | slice) -> Array:
    """yᵢ(xᵢ, 1) as columns, so that the margins are (w, b)·Z. The 1 is 0 if there is no free b."""
    y = qp.problem.y[qp.rows[rows]]
    Z = np.empty((X.shape[1] + 1, len(y)))
    np.multiply(X[rows].T, y, out=Z[:-1])
    Z[-1] = y * qp.balanced
    return Z


def _screened(qp: QP, X: Array, C: Array, trace: Trace | None) -> Array | None:
    """Solve a tall problem on the rows near the margin alone. None if that would save nothing.

    A sample places the margin roughly. Rows far outside it are dropped, and those far inside it are
    merged into one row for each class. If they all stay on their side, the answer is the optimum.
    """
    n, d = X.shape
    size = int((n * n * d) ** (1 / 3))  # balances the sample's error against the width of the band
    if 12 * size > n:
        return None
    classes = [qp.y > 0, qp.y < 0]
    sample = np.concatenate([np.flatnonzero(members)[:: n // size] for members in classes])
    sampled = _Primal(_columns(qp, X, sample), C[sample] * (n // size))
    _, wb = _follow_path(sampled, _watch(qp, trace, sample), gap=1e-3)
    margins = qp.y * (X @ wb[:-1] + wb[-1])
    distance = abs(margins - 1)
    band = distance <= np.partition(distance, 3 * size)[3 * size]
    for _ in range(5):
        if 2 * band.sum() > n:
            break
        (rows,) = band.nonzero()
        alpha = C * ((margins < 1) & ~band)
        parts = [part for members in classes if (part := alpha * qp.y * members).any()]
        merged = [np.append(part @ X, part.sum() * qp.balanced) / abs(part.sum()) for part in parts]
        Z = np.column_stack([_columns(qp, X, rows), *merged])
        banded = _Primal(Z, np.append(C[rows], [abs(part.sum()) for part in parts]))
        solved, wb = _follow_path(banded, _watch(qp, trace, rows, parts))
        margins = qp.y * (X @ wb[:-1] + wb[-1])
        crossed = ((margins < 1) != (alpha > 0)) & ~band
        if not crossed.any():
            return _on_all_rows(n, solved, rows, parts)
        band |= crossed
    return None


def _on_all_rows(n: int, solved: Array, rows: Array, parts: Sequence[Array]) -> Array:
    """α, from its values on some rows and then on each merged part."""
    alpha = np.zeros(n)
    for part, total in zip(parts, solved[len(rows) :], strict=True):
        alpha += abs(part) * (total / abs(part.sum()))  # less than 1 only where rows tie on the margin
    alpha[rows] = solved[: len(rows)]
    return alpha


def _watch(qp: QP, trace: Trace | None, rows: Array | None = None, parts: Sequence[Array] = ()) -> Watch:
    if trace is None:
        return None

    def tell(alpha: Array, b: float, objective: float) -> None:
        alpha = alpha if rows is None else _on_all_rows(qp.n, alpha, rows, parts)
        trace.block(qp, alpha, b, objective, "an interior-point step")

    return tell


def _follow_path(primal: _Primal, watch: Watch, gap: float = LEAST_GAP) -> tuple[Array, Array]:
    """α, put exactly at its bounds where it tends to them, and (w, b)."""
    Z, C, ridge = primal[:3]
    is_penalised = np.append(np.ones(len(Z) - 1), not Z[-1].any())  # all but a free b
    primal = primal._replace(penalty=primal.penalty * is_penalised)
    wb = np.zeros(len(Z))
    target = np.full_like(C, primal.target)
    s, xi = 1 + np.maximum(-target, 0), 1 + np.maximum(target, 0)
    point = np.array([C / 2, C / 2, s, xi])  # α, C − α, s and ξ
    alpha, total, free = point[0], np.inf, 0
    cost = FLOAT.cost * len(Z) * Z.size / 2 + FLOAT.factor_cost(len(Z))
    with Budget((MAX_STEPS + 1) * cost):  # its own, so that only the limit on all the work cuts it short
        for _ in range(MAX_STEPS):
            total, last = np.vdot(point[:2], point[2:]), total
            if not total > gap * alpha.sum() or last < min(total, STALLED_GAP * alpha.sum()):
                break
            if total < CLEAR_GAP * alpha.sum():
                free, before = int(np.count_nonzero(_rounded(point, C) % C)), free
                if free <= len(Z) and (free == before or free < FEW_FREE):
                    break
            spend(cost)
            system = _Newton(primal, point, wb)
            try:  # a step that aims at μ = 0 shows how far to trust the next, and what it will overshoot
                _, step, room = system.step(np.zeros((2, 1)))
                trial = point + min(room, 1) * step
                mu = (np.vdot(trial[:2], trial[2:]) / total) ** 3 * total / (2 * len(C))
                wb_step, step, room = system.step((mu - step[:2] * step[2:]) / point[:2])
            except np.linalg.LinAlgError:
                break
            length = min(1, 0.995 * room)
            wb += length * wb_step
            point += length * step
            if watch:
                watch(alpha, wb[-1], dual_objective(wb[:-1] @ wb[:-1] + (ridge * alpha) @ alpha, alpha))
    return _rounded(point, C), wb


def _rounded(point: Array, C: Array) -> Array:
    """Of each pair whose product is μ, the one that is smaller for its scale is heading for 0."""
    alpha, rest, s, xi = point
    scale = np.minimum(C, alpha.max())
    return np.where(alpha < s * scale, 0, np.where(rest < xi * scale, C, alpha))


class _Newton:
    """The linearised conditions at one point, with everything but (w, b) eliminated."""

    def __init__(self, primal: _Primal, point: Array, wb: Array) -> None:
        Z, _, ridge, target, pull, penalty = primal
        self.Z, self.point = Z, point
        self.ratios = point[2:] / point[:2]
        self.weight = 1 / (self.ratios[0] + self.ratios[1] + ridge)
        root = np.sqrt(self.weight)
        self.matrix = np.diag(penalty)
        for i in range(0, len(root), 2**13):  # in slices, which spares a second copy of the data
            scaled = Z[:, i : i + 2**13] * root[i : i + 2**13]
            self.matrix += scaled @ scaled.T
        self.shortfall = target - wb @ Z - ridge * point[0]
        self.drift = Z @ point[0] - penalty * wb - pull

    def step(self, aim: Array) -> tuple[Array, Array, float]:
        """The steps in (w, b) and the point that take (s, ξ) towards `aim`, and how far they can go."""
        pull = self.weight * (self.shortfall + aim[0] - aim[1])
        wb_step = np.linalg.solve(self.matrix, self.drift + self.Z @ pull)
        step = np.empty_like(self.point)
        step[0] = pull - self.weight * (wb_step @ self.Z)
        step[1] = -step[0]
        step[2:] = aim - self.point[2:] - self.ratios * step[:2]
        return wb_step, step, 1 / max(-(step / self.point).min(), 1e-9)
