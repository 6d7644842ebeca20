"""The optimum that answers are measured against. It is used only once the checker has verified it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from .._numbers.given import shifted
from ..dual import solve_dual
from ..errors import NotConverged
from ..kkt import certify
from ..model import Model
from ..problem import Problem
from .queries import queries

WITNESS_TOL = 1e-9  # what the checker must confirm, and so the finest difference that can be told


class Rows(NamedTuple):
    """The optimum on some rows, of which the training rows come first."""

    Z: Array  # in the form that `Model.products` takes
    centred: Array  # Z − origin as floats, for the linear kernel
    f: Array
    roots: Array  # ‖φ(z)‖
    reach: Array  # the distance from φ(z) to the data, or to 0 unless the intercept is free


class Optimum:
    """α*, w*, b* and P*, with the scales on which differences from them are measured.

    Raises `NotSeparable` if there is no optimum, and `NotConverged` if none could be verified.
    """

    def __init__(self, problem: Problem, queried: Array | None = None) -> None:
        solution = solve_dual(problem)
        self.problem, self.model, self._queried = problem, replace(solution.found, problem=problem), queried
        report = certify(self.model, WITNESS_TOL, strict=True)
        if not report:
            raise NotConverged("the checker refused refsvm's own answer", replace(solution, report=report))
        self.objective, self.alpha, self.w, self.b = report.objective, solution.alpha, solution.w, solution.b
        self.b_interval = solution.b_interval
        self.half_width = (self.b_interval[1] - self.b_interval[0]) / 2
        free = problem.intercept == "free"
        self.origin = np.median(problem.X[problem.active], axis=0) if free else np.zeros(problem.X.shape[1])
        with np.errstate(all="ignore"):
            self.training = self._on(problem.points, problem.diagonal)
            self.surplus = _complementary(problem, self.alpha, problem.y * self.training.f - 1)  # y·f − 1
            b_squared = self.b**2 if problem.intercept == "penalized" else 0
            self.norm = math.sqrt(max(report.w_squared - b_squared, 0)) if self.w is None else length(self.w)
            # w* is a sum of terms that cancel, and a w of 1/reach moves decision values by about 1.
            self.terms = float(self.alpha @ self.training.reach)
            unit = min(self.terms, 1 / self.training.reach[problem.active].max())
            self.unit = float(unit) or math.sqrt(2 * self.objective)

    @cached_property
    def queried(self) -> Rows:
        """On the rows that an answer's functions are asked about."""
        problem = self.problem
        if problem.K is not None:
            return self.training
        new = (queries(problem) if self._queried is None else self._queried)[len(problem.y) :]
        with np.errstate(all="ignore"):
            rows = self._on(new, problem.kernel.diagonal(new))
        return Rows(*map(np.concatenate, zip(self.training, rows, strict=True)))

    def _on(self, Z: Array, diagonal: Array) -> Rows:
        problem, roots = self.problem, np.sqrt(diagonal)
        # C multiplies any error in f. With a w, nearly all of float64's digits are cheap to get.
        f = self.model.decisions(Z, 1e-15) if problem.linear else self.model.decisions(Z)
        centred = FLOAT.array(shifted(Z, self.origin)) if problem.linear else Z[:, :0]
        if problem.intercept != "free":
            return Rows(Z, centred, f, roots, roots)
        if problem.linear:
            return Rows(Z, centred, f, roots, np.linalg.norm(centred, axis=1))
        first = problem.active[0]
        K = Model(problem, problem.y * (np.arange(len(problem.y)) == first), 0.0).products(Z, FLOAT).value
        return Rows(Z, centred, f, roots, np.sqrt(np.maximum(diagonal - 2 * K + problem.diagonal[first], 0)))

    def size(self, tol: float) -> float:
        """What an error in w is relative to: ‖w*‖, unless that is next to nothing."""
        if self.norm <= WITNESS_TOL * self.unit:
            return self.unit
        return max(self.norm, math.sqrt(tol) * self.unit)

    def level(self, values: Array) -> float:
        """The part of these values that a change of intercept could take up."""
        return 0.0 if self.problem.intercept == "none" else float(np.median(values[self.problem.active]))

    def spread(self, tol: float) -> float:
        """How much the decision values vary over the training rows, or would if w* had its `size`."""
        rows, f, reach = self.problem.active, self.training.f, self.training.reach
        spread = abs(f - self.level(f))[rows].max()
        return float(
            max(spread, self.size(tol) * reach[rows].max()) if self.size(tol) > self.norm else spread
        )

    def scales(self, rows: Rows, tol: float) -> Array:
        """What an error in each decision value, less a constant, is relative to. Far rows have more."""
        problem, spread = self.problem, self.spread(tol)
        scales = np.full(len(rows.f), spread)
        untrained = np.append(problem.costs == 0, np.ones(len(rows.f) - len(problem.y), bool))
        farthest = self.training.reach[problem.active].max()
        # An error in a linear w can point anywhere. With a kernel that bound would be far too loose.
        slope = self.size(tol) if problem.linear or not farthest else spread / farthest
        reach = rows.reach[untrained]
        if problem.intercept == "penalized":  # the constant comes from the training rows, with their error
            reach = np.maximum(reach, farthest)
        scales[untrained] = np.maximum(slope * reach, spread)
        return scales

    def height(self, tol: float) -> float:
        """What an error in the intercept is relative to: 1, unless every decision value is smaller."""
        largest = abs(self.training.f[self.problem.active]).max() + self.half_width
        return float(min(1.0, max(largest, self.spread(tol))) or 1.0)


def length(vector: Array) -> float:
    """The Euclidean norm, with no overflow or underflow in the squares."""
    return math.hypot(*vector.tolist())


def _complementary(problem: Problem, alpha: Array, surplus: Array) -> Array:
    """The surpluses as complementary slackness has them, free of rounding that a large C would magnify."""
    on_support = -alpha / (2 * problem.costs) if problem.squared else np.zeros(len(alpha))
    at_cap = (alpha == problem.costs) & (not problem.squared)
    return np.select(
        [problem.costs == 0, alpha == 0, at_cap],
        [surplus, np.maximum(surplus, 0), np.minimum(surplus, 0)],
        on_support,
    )
