"""A solver's answer, and what follows from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import inputs
from ._numbers.arithmetic import Array, to_float, to_floats
from .formulas import hinge_loss
from .model import Model
from .problem import Problem
from .report import Report


class Step(NamedTuple):
    """What a solver's `callback` is told after each step."""

    kind: str  # "block" or "pivot" from the dual solver, "gradient" from the primal
    objective: float  # of the problem being solved: the dual's rises, and the primal's falls
    gap: float | None = None  # the relative duality gap, from the primal solver
    entered: tuple[int, ...] = ()  # rows that joined the free set
    left: tuple[int, ...] = ()  # rows that went to a bound
    reason: str = ""

    def __str__(self) -> str:
        gap = "" if self.gap is None else f"gap {self.gap:.1e}"
        return "  ".join(filter(None, [self.kind, f"objective {self.objective:<10.6g}", gap, self.reason]))


class ExactAnswer(NamedTuple):
    """The optimum in fractions. `w` is None unless the kernel is linear."""

    alpha: tuple[Fraction, ...]
    w: tuple[Fraction, ...] | Any
    b: Fraction
    objective: Fraction

    def __str__(self) -> str:
        shown = (f"({', '.join(map(str, v))})" if isinstance(v, tuple) else v for v in self)
        return "\n".join(
            f"{name} = {v}" for name, v in zip(self._fields, shown, strict=True) if v is not None
        )


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """An answer, with the checker's report on it.

    `model` keeps every digit that the solver found, and decision values come from it. `alpha`,
    `w` and `b` are its numbers rounded to float64.
    """

    found: Model
    b_interval: tuple[float, float]  # the lowest and highest optimal b
    report: Report
    exact: ExactAnswer | Any = None  # None unless it was asked for
    error_bound: float = math.inf  # proved, for `b_interval` and the training rows' f, over max(1, |value|)

    @cached_property
    def model(self) -> Model:
        return self.found.plain()

    @property
    def problem(self) -> Problem:
        return self.found.problem

    @property
    def alpha(self) -> Array:
        alpha, costs = to_floats(self.found.alpha), self.problem.costs
        # C·weight is rounded too, so a row at its bound can come out an ulp to either side of it.
        return alpha if self.problem.squared else np.where(alpha < costs * (1 - 2.0**-51), alpha, costs)

    @property
    def w(self) -> Array | Any:
        """None unless the kernel is linear."""
        return None if self.found.w is None else to_floats(self.found.w)

    @property
    def b(self) -> float:
        return to_float(self.found.b)

    @property
    def objective(self) -> float:
        return self.report.objective

    @property
    def margin(self) -> float:
        """The geometric margin, 1/‖w‖. A penalised intercept counts as a coordinate of w."""
        return self.report.margin

    @property
    def margins(self) -> Array:
        """yᵢf(xᵢ) for each training row."""
        problem = self.problem
        return np.asarray(problem.y * self.found.decisions(problem.rows(np.arange(len(problem.y)))))

    @property
    def slack(self) -> Array:
        return np.asarray(hinge_loss(self.margins))

    @property
    def support(self) -> Array:
        return np.flatnonzero(self.alpha > 0)

    @property
    def loo_bound(self) -> float:
        """Support vectors / n, which bounds the leave-one-out error."""
        return len(self.support) / len(self.problem.y)

    @property
    def roles(self) -> Array:
        """Each row's part: "free" (0 < α < C), "bound" (α = C), "outside" (α = 0) or "ignored" (weight 0)."""
        costs, alpha = self.problem.costs, self.alpha
        bound = (alpha == costs) & (not self.problem.squared)
        return np.select([costs == 0, alpha == 0, bound], ["ignored", "outside", "bound"], "free")

    def decision_function(self, X: Any) -> Array:
        """f(x) = w·φ(x) + b for each row of X."""
        X, width = inputs.matrix(X, "X"), self.problem.X.shape[1]
        if X.shape[1] != width:
            raise ValueError(f"X has {X.shape[1]} columns (features), but the problem's X has {width}")
        return self.found.decisions(self.problem.new_rows(X))

    def predict(self, X: Any) -> Array:
        """The user's label for each row of X: the lesser one at f = 0."""
        return self.problem.label(self.decision_function(X))

    def table(self) -> str:
        """Each row's α, margin, slack and role."""
        margins = self.margins.round(9) + 0.0  # without rounding noise or −0
        rows = zip(self.problem.y, self.alpha, margins, hinge_loss(margins), self.roles, strict=True)
        lines = [f"{'row':>5}{'y':>4}{'alpha':>13}{'y f(x)':>13}{'slack':>13}  role"]
        for i, (y, alpha, margin, slack, role) in enumerate(rows):
            lines.append(f"{i:5}{y:+4.0f}{alpha:13.6g}{margin:13.6g}{slack:13.6g}  {role}")
        return "\n".join([*lines, "free: 0 < alpha < C; bound: alpha = C; outside: alpha = 0, so y f >= 1"])

    def __repr__(self) -> str:
        lowest, highest = (f"{end:.6g}" for end in self.b_interval)
        others = f" (any b from {lowest} to {highest} is optimal)" if lowest != highest else ""
        bound = np.count_nonzero(self.roles == "bound")
        lines = {
            "objective": f"{self.objective:.10g}",
            "w": "" if self.w is None else np.array2string(self.w, 200, 6, threshold=6),
            "b": f"{self.b:.6g}{others}",
            "margin": f"{self.margin:.6g}",
            "support vectors": f"{len(self.support)} of {len(self.alpha)}" + f", {bound} at C" * bool(bound),
            "accuracy": f"proved only to {self.error_bound:.1e}"
            if 1e-6 < self.error_bound < math.inf
            else "",
            "KKT check": f"{'passes' if self.report else 'does not pass'} at {self.report.tol:g}",
        }
        return "\n".join([f"Solution of {self.problem}", *(f"  {k:17}{v}" for k, v in lines.items() if v)])
