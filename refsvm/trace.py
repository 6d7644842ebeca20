"""Tell a callback, in words, what the dual solver does."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from ._numbers.arithmetic import Number, to_float
from ._numbers.budget import Budget
from .solution import Step

if TYPE_CHECKING:
    from .dual import ActiveSet


class Trace:
    def __init__(self, tell: Callable[[Step], object]) -> None:
        self.tell = tell

    def block(self, objective: float, reason: str) -> None:
        self.tell(Step("block", float(objective), reason=reason))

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
        with Budget(math.inf):  # a callback must not change the outcome
            objective = qp.objective(state.alpha, qp.gradient(state.w, state.alpha))
        self.tell(Step("pivot", to_float(objective), None, *moved, "; ".join([motive, *events])))
