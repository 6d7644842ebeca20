"""A solver's answer, and what follows from it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from . import inputs
from ._numbers.arithmetic import Array, to_float, to_floats
from .display import Table, html_table
from .formulas import hinge_loss
from .key import TOUCHING, ExactAnswer, are_independent, table_of_rows
from .model import DECISION_TOL, Model
from .problem import Problem
from .report import Report

ROUGH = 1e-3  # how near to 1 a margin counts as 1 in an answer that has no better proof


@dataclass(frozen=True)
class Step:
    """What a solver's `callback` is told after each step."""

    kind: str  # "block" or "pivot" from the dual solver, "gradient" from the primal
    objective: float  # of the problem being solved: the dual's rises, and the primal's falls
    gap: float | None = None  # the relative duality gap, from the primal solver
    entered: tuple[int, ...] = ()  # rows that joined the free set
    left: tuple[int, ...] = ()  # rows that went to a bound
    reason: str = ""
    alpha: Array | Any = field(default=None, compare=False)  # after the step, with a value for every row
    b: float = math.nan
    w: Array | Any = field(default=None, compare=False)  # for the linear kernel

    def __str__(self) -> str:
        gap = "" if self.gap is None else f"gap {self.gap:.1e}"
        return "  ".join(filter(None, [self.kind, f"objective {self.objective:<10.6g}", gap, self.reason]))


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
        return np.asarray(problem.y * self.found.decisions(problem.points))

    @property
    def slack(self) -> Array:
        return np.asarray(hinge_loss(self.margins))

    @property
    def support(self) -> Array:
        return np.flatnonzero(self.alpha > 0)

    @property
    def loo_bound(self) -> float:
        """Support vectors / n, which bounds the leave-one-out error, ties at f = 0 apart."""
        return len(self.support) / len(self.problem.y)

    @property
    def roles(self) -> Array:
        """Each row's part: "free" (0 < α < C), "bound" (α = C), "outside" (α = 0) or "ignored" (weight 0)."""
        costs, alpha = self.problem.costs, self.alpha
        bound = (alpha == costs) & (not self.problem.squared)
        return np.select([costs == 0, alpha == 0, bound], ["ignored", "outside", "bound"], "free")

    def decision_function(self, X: Any) -> Array:
        """f(x) = w·φ(x) + b for each row of X."""
        X, width = inputs.exact_matrix(X, "X"), self.problem.X.shape[1]
        if X.shape[1] != width:
            raise ValueError(f"X has {X.shape[1]} columns (features), but the problem's X has {width}")
        return self.found.decisions(self.problem.new_rows(X))

    def predict(self, X: Any) -> Array:
        """The user's label for each row of X: the lesser one at f = 0."""
        return self.problem.label(self.decision_function(X))

    @cached_property
    def on_margin(self) -> Array:
        """The rows with y·f = 1, as far as this answer can tell. Their α may be 0, C or in between."""
        if self.exact is None:
            is_on = abs(self.margins - 1) <= min(self.error_bound + 2 * DECISION_TOL, ROUGH)
        else:
            is_on = np.array(self.exact.margins) == 1
        return np.flatnonzero(is_on & (self.problem.costs > 0))

    @cached_property
    def alpha_is_unique(self) -> bool:
        """True if no other α is optimal. If False, others may be: the rows on the margin are dependent."""
        with np.errstate(all="ignore"):
            return self.problem.squared or are_independent(self.problem, self.on_margin)

    def _touching(self) -> Array:
        return np.asarray(self.on_margin[self.alpha[self.on_margin] == 0])

    def table(self) -> Table:
        """Each row's α, margin, slack and role: in fractions if there is an exact answer."""
        roles = self.roles.astype(object)
        roles[self._touching()] = TOUCHING
        if self.exact is not None:
            return table_of_rows(self.problem.y, self.exact.alpha, self.exact.margins, list(roles))
        margins = self.margins.round(9) + 0.0  # without rounding noise or −0
        return table_of_rows(self.problem.y, self.alpha.tolist(), margins.tolist(), list(roles))

    def _summary(self) -> dict[str, str]:
        lines = {"objective": f"{self.objective:.10g}"}
        if self.w is not None:
            lines["w"] = np.array2string(self.w, 200, 6, threshold=6)
        lowest, highest = (f"{end:.6g}" for end in self.b_interval)
        others = f" (any b from {lowest} to {highest} is optimal)" if lowest != highest else ""
        lines |= {"b": f"{self.b:.6g}{others}", "margin": f"{self.margin:.6g}"}
        lines["support vectors"] = f"{len(self.support)} of {len(self.alpha)}"
        if bound := np.count_nonzero(self.roles == "bound"):
            lines["support vectors"] += f", {bound} at C"
        if self.report and len(touching := self._touching()):
            lines[TOUCHING] = f"rows {np.array2string(touching, 200, threshold=12)} too, with alpha = 0"
        if self.report and not self.alpha_is_unique:
            lines["alpha"] = "may not be unique: the rows on the margin are dependent"
        if 1e-6 < self.error_bound < math.inf:
            lines["accuracy"] = f"proved only to {self.error_bound:.1e}"
        lines["KKT check"] = f"{'passes' if self.report else 'does not pass'} at {self.report.tol:g}"
        return lines

    def __repr__(self) -> str:
        lines = (f"  {name:17}{text}" for name, text in self._summary().items())
        return "\n".join([f"Solution of {self.problem}", *lines])

    def _repr_html_(self) -> str:
        classes = "-1 is {}, and +1 is {}".format(*self.problem.classes.tolist())
        return html_table(f"Solution of {self.problem}", [("classes", classes), *self._summary().items()])
