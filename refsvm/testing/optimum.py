"""The optimum that answers are measured against. It is used only once the checker has verified it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from ..dual import solve_dual
from ..errors import NotConverged
from ..kkt import certify
from ..model import Model
from ..problem import Problem

WITNESS_TOL = 1e-9  # what the checker must confirm, and so the finest difference that can be told


class Optimum:
    """α*, w*, b* and P*, with the scales on which differences from them are measured.

    Raises `NotSeparable` if there is no optimum, and `NotConverged` if none could be verified.
    """

    def __init__(self, problem: Problem) -> None:
        solution = solve_dual(problem)
        report = certify(replace(solution.found, problem=problem), WITNESS_TOL, strict=True)
        if not report:
            raise NotConverged("the checker refused refsvm's own answer", replace(solution, report=report))
        self.problem, self.objective = problem, report.objective
        self.alpha, self.w, self.b = solution.alpha, solution.w, solution.b
        self.b_interval = solution.b_interval
        # C multiplies any error in these. With a w, nearly all of float64's digits are cheap to get.
        margins = (
            problem.y * solution.found.decisions(problem.X, 1e-15) if problem.linear else solution.margins
        )
        self.shortfall = _complementary(problem, self.alpha, 1 - margins)  # sᵢ = 1 − yᵢf(xᵢ)
        tiny = abs(margins) < 0.5  # these would lose their digits in 1 − s
        self.f = problem.y * np.where(tiny, margins, 1 - self.shortfall)
        with np.errstate(all="ignore"):
            b_squared = self.b**2 if problem.intercept == "penalized" else 0
            self.norm = math.sqrt(max(report.w_squared - b_squared, 0)) if self.w is None else length(self.w)
            self.origin, self.reach = _centre(problem)
            # w* is a sum of terms that cancel, and a w of 1/reach moves decision values by about 1.
            self.terms = float(self.alpha @ self.reach)
            unit = min(self.terms, 1 / self.reach[problem.active].max())
            self.unit = float(unit) or math.sqrt(2 * self.objective)

    def size(self, tol: float) -> float:
        """What an error in w is relative to: ‖w*‖, unless that is next to nothing."""
        if self.norm <= WITNESS_TOL * self.unit:
            return self.unit
        return max(self.norm, math.sqrt(tol) * self.unit)


def length(vector: Array) -> float:
    """The Euclidean norm, with no overflow or underflow in the squares."""
    largest = float(abs(vector).max())
    return largest * float(np.linalg.norm(vector / largest)) if 0 < largest < math.inf else largest


def _complementary(problem: Problem, alpha: Array, shortfall: Array) -> Array:
    """The shortfalls as complementary slackness has them, free of rounding that a large C would magnify."""
    on_support = alpha / (2 * problem.costs + (alpha == 0)) if problem.squared else np.zeros(len(alpha))
    at_cap = (alpha == problem.costs) & (not problem.squared)
    return np.select(
        [problem.costs == 0, alpha == 0, at_cap],
        [shortfall, np.minimum(shortfall, 0), np.maximum(shortfall, 0)],
        on_support,
    )


def _centre(problem: Problem) -> tuple[Array, Array]:
    """A point of the data, and each φ(xᵢ)'s distance from it. Only a free intercept lets the origin move."""
    if problem.intercept != "free":
        return np.zeros(problem.X.shape[1]), np.sqrt(problem.diagonal)
    if problem.linear:
        origin = np.median(problem.X[problem.active], axis=0)
        return origin, np.linalg.norm(problem.X - origin, axis=1)
    rows, first = np.arange(len(problem.y)), problem.active[0]
    one_row = Model(problem, problem.y * (rows == first), 0.0)
    K = one_row.values(problem.rows(rows), FLOAT).value
    return problem.X[first], np.sqrt(np.maximum(problem.diagonal - 2 * K + problem.diagonal[first], 0))
