"""One answer to one problem, as evidence for or against a suspicion."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from .._numbers.budget import OutOfBudget
from ..errors import NotConverged
from ..model import Model
from ..problem import Problem
from .answer import FUNCTIONS, Parts, judgeable
from .comparison import Comparison
from .objective import best_shift, total_gap
from .optimum import Optimum
from .queries import asked_alone, queries
from .suspicions import Suspicion

USUAL_STOP = 2.1e-3  # the most `violation` that a usual stop leaves. Platt's allows 1e-3 on either side of b.
PLAUSIBLE = 0.05  # a gap of α's own that is five times the largest error that a diagnosis may leave
AT_BOUND = 1e-6  # an α this close to a bound, relative to the largest α, is taken to be on it


class Trial:
    def __init__(self, optimum: Optimum, parts: Parts, tol: float) -> None:
        self.optimum, self.problem, self.parts, self.tol = optimum, optimum.problem, parts, tol
        self.found = Comparison(optimum, parts, tol)
        self.error = min(self.found.error, 1.0)

    def error_of(self, parts: Parts | None, optimum: Optimum | None = None, **options: Any) -> float:
        """The least tol at which these parts would pass."""
        if parts is None or not judgeable(parts):
            return math.inf
        try:
            return Comparison(optimum or self.optimum, parts, self.tol, **options).error
        except OutOfBudget:
            return math.inf

    def left(self, suspicion: Suspicion) -> float:
        """The error that is left once the suspicion is granted.

        It is infinite if the changed problem would take our own optimum as well, and so explains nothing.
        """
        other, options = self._changed(suspicion), suspicion.options or {}
        if other is None:
            return math.inf
        left = self.error_of(suspicion.repair(self.problem, other, self.parts), other, **options)
        if other is not self.optimum and self.tol < self.error and left < self.error:
            ours = self.error_of(suspicion.repair(self.problem, other, self._ours()), other, **options)
            return left if ours > 10 * left else math.inf
        return left

    def is_changed_by(self, suspicion: Suspicion) -> bool:
        """Whether the suspicion would have the solver solve another problem than this."""
        try:
            changes = suspicion.changes(self.problem).items()
        except ValueError:  # there is no such kernel
            return True
        return bool(suspicion.scaling) or not all(_same(getattr(self.problem, k), v) for k, v in changes)

    def _changed(self, suspicion: Suspicion) -> Optimum | None:
        """The optimum of the changed problem, unless it has none or this α is plainly not it."""
        problem, queried = self.problem, None
        try:
            if not self.is_changed_by(suspicion):
                return self.optimum
            changes = suspicion.changes(problem)
            if problem.K is not None and (suspicion.scaling or "kernel" in changes):
                return None
            if suspicion.scaling:
                origin, unit = suspicion.scaling(problem.X)
                queried = (queries(problem) - origin) / np.where(unit, unit, 1)
                changes = changes | {"X": queried[: len(problem.y)]}
            other = problem.replace(**changes)
            if "w" in self.parts and not other.linear:
                return None
            return Optimum(other, queried) if self._plausible(other) else None
        except NotConverged, OutOfBudget, ValueError:  # ValueError: no such problem, or no solution to it
            return None

    def _plausible(self, problem: Problem) -> bool:
        """Whether α's own duality gap is small. That is far cheaper to learn than the optimum."""
        if "alpha" not in self.parts:
            return True
        alpha = self.parts["alpha"].astype(float)
        b = float(alpha @ problem.y) if problem.intercept == "penalized" else 0.0
        model, Z = Model(problem, self.parts["alpha"], b), problem.points
        g, error, allowance = model.products(Z, FLOAT, forgiving=True)
        surplus = problem.y * (g + b) - 1
        if problem.intercept == "free":
            surplus += problem.y * best_shift(problem, surplus, b)
        give = 2 * (error + allowance + np.spacing(abs(b))).max()
        surplus -= surplus.clip(-give, give)
        if problem.hard:
            return bool(surplus[problem.active].min() >= -PLAUSIBLE)
        boxed = alpha if problem.squared else np.minimum(alpha, problem.costs)
        return bool(total_gap(problem, boxed, surplus) + (alpha - boxed).sum() <= PLAUSIBLE * alpha.sum())

    def _ours(self) -> Parts:
        """The optimum, with the same parts as the answer."""
        optimum = self.optimum
        every = {
            "alpha": optimum.alpha,
            "b": np.array([optimum.b]),
            "w": optimum.w,
            "decision": optimum.training.f,
        }
        if self.parts.keys() & FUNCTIONS:
            f = optimum.queried.f
            for name, values in zip(FUNCTIONS, (f, np.where(f > 0, 1.0, -1.0)), strict=True):
                every[name], every[f"{name} alone"] = values, values[asked_alone(self.problem, len(f))]
        return {name: every[name] for name in self.parts}

    @cached_property
    def meets_usual_stop(self) -> bool:
        """Whether a right solver could have stopped here. Its stop is absolute, so `tol` may fail it."""
        claim = self.found.claim
        if self.found.fails("box", "balance", "agreement", "labels"):
            return False
        views = [claim.values(name) for name in ("decision", "decision_function") if name in claim.parts]
        views += [claim.model] if claim.model else []
        for view in views:
            has_intercept = claim.has_b or view is not claim.model
            shift = abs(view.shift.mid) - self.optimum.half_width if has_intercept else 0
            sizes = np.maximum(abs(self.optimum.training.f), 1)
            if not (abs(view.shape.mid[: len(sizes)]) / sizes).max() + max(shift, 0) <= 5 * USUAL_STOP:
                return False
        if "alpha" in claim.parts and claim.model:
            g = claim.model.f[: len(self.problem.y)] - claim.b.mid
            return violation(self.problem, claim.parts["alpha"].mid, g) <= USUAL_STOP
        return bool(views)


def _same(first: Any, second: Any) -> bool:
    arrays = isinstance(first, np.ndarray) or isinstance(second, np.ndarray)
    return bool(np.array_equal(first, second) if arrays else first == second)


def violation(problem: Problem, alpha: Array, g: Array) -> float:
    """By how much α breaks the KKT conditions, in margins, where g = f − b. LIBSVM stops on this."""
    rows = problem.active
    r = (problem.y - g)[rows]  # the b that puts each row on the margin
    y, alpha, C, near = problem.y[rows], alpha[rows], problem.costs[rows], AT_BOUND * abs(alpha).max()
    if problem.squared:
        r, C = r - y * alpha / (2 * C), np.full(len(C), math.inf)
    below_cap, above_zero = alpha < C - near, alpha > near
    least = r[np.where(y > 0, below_cap, above_zero)].max(initial=-math.inf)
    most = r[np.where(y > 0, above_zero, below_cap)].min(initial=math.inf)
    if problem.intercept == "free":
        return float(max(least - most, 0))
    b = alpha @ y if problem.intercept == "penalized" else 0
    return float(max(least - b, b - most, 0))
