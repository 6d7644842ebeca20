"""Tell a callback, in words, what the dual solver does."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._numbers.arithmetic import FLOAT, Array, Number, Numbers, to_float, to_floats
from ._numbers.budget import Budget
from .formulas import dual_objective
from .model import Model
from .solution import Step

if TYPE_CHECKING:
    from .dual import ActiveSet
    from .qp import QP


class Trace:
    def __init__(self, tell: Callable[[Step], object]) -> None:
        self.tell = tell
        self.held: tuple[QP, float] | None = None  # the last program that held rows, and their part of D

    def block(self, qp: QP, alpha: Array, b: float, objective: float, reason: str) -> None:
        with Budget(math.inf):  # a callback must not change the outcome
            point = _point(qp, alpha, qp.normal(alpha) if qp.problem.linear else None, b)
        self.tell(Step("block", float(objective), reason=reason, **point))

    def anchor(self, state: ActiveSet, i: int) -> None:
        self._pivot(state, f"no row is free, so row {state.qp.rows[i]} sets b", [i], [])

    def pivot(self, state: ActiveSet, j: int, surplus: Number, left: list[int]) -> None:
        change = "< 1, so its alpha rises" if surplus < 0 else "> 1, so its alpha falls"
        motive = f"row {state.qp.rows[j]} has y f = {to_float(1 + surplus):.6g} {change}"
        self._pivot(state, motive, [] if left else [j], left)

    def newton_step(self, state: ActiveSet, left: list[int]) -> None:
        self._pivot(state, "the free rows move towards the margin", [], left)

    def _pivot(self, state: ActiveSet, motive: str, entered: list[int], left: list[int]) -> None:
        qp, names = state.qp, state.qp.rows
        events = [f"row {names[i]} is on the margin" for i in entered]
        events += [f"row {names[i]} reaches alpha = {0 if state.alpha[i] == 0 else 'C'}" for i in left]
        moved = tuple(names[entered].tolist()), tuple(names[left].tolist())
        with Budget(math.inf):
            gradient = qp.gradient(state.w, state.alpha)
            objective = self._objective(qp, state.alpha, gradient)
            point = _point(qp, state.alpha, state.w, state.intercept(gradient))
        self.tell(Step("pivot", objective, None, *moved, "; ".join([motive, *events]), **point))

    def _objective(self, qp: QP, alpha: Numbers, gradient: Numbers) -> float:
        """D = Σα − ½αᵀQα, over the held rows too."""
        D = (alpha * (2 - qp.target - gradient)).sum() / 2
        if qp.held is None:
            return to_float(D)
        if self.held is None or self.held[0] is not qp:
            self.held = qp, _dual_objective(Model(qp.problem, to_floats(qp.held), 0))
        return to_float(D - (alpha * qp.margins(qp.held_w, qp.zeros)).sum() / 2) + self.held[1]


def _dual_objective(model: Model) -> float:
    signed = model.signed_alpha(FLOAT)
    w_squared = signed @ model.products(model.problem.rows(model.support), FLOAT).value
    if model.problem.intercept == "penalized":
        w_squared += signed.sum() ** 2
    return float(dual_objective(w_squared, model.alpha))


def _point(qp: QP, alpha: Numbers, w: Numbers, b: Number) -> dict[str, Any]:
    """α, b and w in the problem's own terms, as floats."""
    problem = qp.problem
    w = to_floats(w)[: problem.X.shape[1]] if problem.linear else None
    b = to_float(qp.signed_sum(alpha) if problem.intercept == "penalized" else b)
    if problem.origin is not None:
        b -= float(w @ problem.origin)
    return {"alpha": to_floats(qp.scatter(alpha)), "b": b, "w": w}
