"""What the checker found."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from .display import html_table


class Condition(NamedTuple):
    """One line of a report."""

    name: str
    formula: str
    residual: float
    failed: bool  # the residual exceeds tol by more than one ulp of each supplied number explains
    worst_rows: tuple[int, ...] = ()


@dataclass(frozen=True, repr=False)
class Report:
    """The verdict on one answer. It is true if the answer passes, and prints as a table."""

    conditions: tuple[Condition, ...]
    tol: float
    objective: float = math.nan  # the primal objective P of the answer
    w_squared: float = math.nan  # ‖w‖²
    margin: float = math.nan  # 1/‖w‖
    objective_bounds: tuple[float, float] = (0.0, math.inf)  # proved to hold the optimum
    gap_bound: float = math.inf  # proved to be at least the relative gap, with no allowance for ulps
    w_radius: float = math.inf  # proved to be at least ‖w − w*‖
    undecided: str = ""  # why the answer can be neither passed nor failed
    note: str = ""
    precision: str = "float64"  # the arithmetic that settled the verdict

    @property
    def failed(self) -> tuple[str, ...]:
        return tuple(condition.name for condition in self.conditions if condition.failed)

    @property
    def ok(self) -> bool:
        return not self.failed and not self.undecided

    @property
    def gap(self) -> float:
        """(P − D)/P, where D is the dual objective at α made exactly feasible."""
        return self.conditions[-1].residual

    def __bool__(self) -> bool:
        return self.ok

    def _parts(self) -> tuple[str, list[tuple[str, ...]], str]:
        """The title, the table with its header, and the notes."""
        table: list[tuple[str, ...]] = [("condition", "formula", "residual", "tol", "result", "worst rows")]
        for name, formula, residual, failed, rows in self.conditions:
            mark = "FAIL" if failed else "ok" if residual <= self.tol else "?" if self.undecided else "ok*"
            table.append((name, formula, f"{residual:.1e}", f"{self.tol:g}", mark, " ".join(map(str, rows))))
        verdict = "FAIL" if self.failed else f"UNDECIDED: {self.undecided}" if self.undecided else "PASS"
        lower, upper = self.objective_bounds
        notes = [f"proved: {lower!r} <= optimum <= {upper!r}, |w - w*| <= {self.w_radius:.1e}"]
        if any("ok*" in row for row in table):
            notes.append("* above tol by no more than one ulp of the answer explains")
        return f"KKT check: {verdict}", table, "\n".join([*notes, self.note]).strip()

    def __repr__(self) -> str:
        title, table, notes = self._parts()
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table]
        return "\n".join([title, *lines, notes])

    def _repr_html_(self) -> str:
        title, table, notes = self._parts()
        return html_table(title, table[1:], table[0], notes)
