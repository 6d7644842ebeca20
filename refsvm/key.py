"""What an exam key needs beyond α, w and b: fractions, a table of the rows, and whether α is unique."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ._numbers.arithmetic import EXACT, FLOAT, Array
from ._numbers.budget import Budget
from ._numbers.given import shifted
from .display import Table, html_table
from .formulas import hinge_loss
from .kernels import RBF
from .model import Model
from .problem import Problem, first_copies

INDEPENDENT = 1e-10  # the least eigenvalue of unit rows' Gram matrix that rounding cannot have made
TOUCHING = "on the margin"  # the table's word for a row with α = 0 and y·f = 1


class ExactAnswer(NamedTuple):
    """The optimum in fractions. `w` is None unless the kernel is linear."""

    alpha: tuple[Fraction, ...]
    w: tuple[Fraction, ...] | Any
    b: Fraction
    objective: Fraction
    margins: tuple[Fraction, ...]  # y·f for each row
    slack: tuple[Fraction, ...]
    b_interval: tuple[Fraction, Fraction]

    def _lines(self, *names: str) -> list[tuple[str, str]]:
        shown = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        lines = {
            k: f"({', '.join(map(str, v))})" if isinstance(v, tuple) else str(v) for k, v in shown.items()
        }
        lowest, highest = self.b_interval
        if lowest < highest:
            lines["b"] += f" (any b from {lowest} to {highest} is optimal)"
        return list(lines.items())

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {text}" for name, text in self._lines("alpha", "w", "b", "objective"))

    def _repr_html_(self) -> str:
        return html_table(
            "The exact optimum", self._lines("alpha", "w", "b", "objective", "margins", "slack")
        )


def exact_answer(model: Model, half_width: Fraction, objective: Fraction) -> ExactAnswer:
    """`model` is the optimum, in fractions."""
    problem = model.problem
    with EXACT.active(), Budget(math.inf):  # the checker has just done as much
        margins = EXACT.array(problem.y) * model.values(problem.points, EXACT).mid
        slack = EXACT.array(hinge_loss(margins))
    w, ends = None if model.w is None else tuple(model.w), (model.b - half_width, model.b + half_width)
    return ExactAnswer(tuple(model.alpha), w, model.b, objective, tuple(margins), tuple(slack), ends)


def are_independent(problem: Problem, rows: Array) -> bool:
    """Whether these rows' φ(x) are surely independent: affinely, unless there is no intercept."""
    Z, m = problem.rows(rows), len(rows)
    if not m:
        return True
    if isinstance(problem.kernel, RBF):  # distinct rows always are
        return bool((first_copies(Z, np.ones(m)) == np.arange(m)).all())
    if m > problem.dimension + 1:
        return False
    if problem.linear:
        Z = FLOAT.array(Z if problem.intercept == "none" else shifted(Z, Z[0]))
        Z = Z / np.where(Z.any(axis=0), abs(Z).max(axis=0), 1)  # units do not matter
        G = Z @ Z.T
    else:
        G = problem.matrix(rows, FLOAT)
    if problem.intercept != "none":
        G = G + (G.diagonal().max() or 1)
    lengths = np.sqrt(abs(G.diagonal()))
    try:
        factor = np.linalg.cholesky(G / lengths / lengths[:, None] - INDEPENDENT * np.eye(m))
    except np.linalg.LinAlgError:
        return False
    return math.isfinite(factor[-1, -1])


def table_of_rows(y: Array, alpha: Sequence[Any], margins: Sequence[Any], roles: Sequence[str]) -> Table:
    """The numbers are floats or fractions."""
    header = ("row", "y", "alpha", "y f(x)", "slack", "role")
    rows = []
    for i, (sign, multiplier, margin, role) in enumerate(zip(y, alpha, margins, roles, strict=True)):
        numbers = [
            f"{x:.6g}" if isinstance(x, float) else str(x) for x in (multiplier, margin, max(0, 1 - margin))
        ]
        rows.append((str(i), f"{sign:+.0f}", *numbers, role))
    note = "free: 0 < alpha < C; bound: alpha = C; outside: alpha = 0, so y f >= 1"
    if TOUCHING in roles:
        note += f"\n{TOUCHING}: alpha = 0, though y f = 1"
    widths = [max(least, 1 + max(len(row[k]) for row in rows)) for k, least in enumerate((5, 4, 13, 13, 13))]
    lines = ["".join(map(str.rjust, row, widths, strict=False)) + f"  {row[-1]}" for row in (header, *rows)]
    table = Table("\n".join([*lines, note]))
    table.html = html_table("", rows, header, note)
    return table
