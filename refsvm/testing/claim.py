"""An answer's numbers, the classifier that they give, and how far rounding can have moved each."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Array, ladder, to_float
from .._numbers.budget import OutOfBudget, budget_for
from ..intercept import moved_intercept
from ..model import Model
from ..model import ulp as model_ulp
from .answer import Parts
from .optimum import Optimum, length

EPS = float(np.finfo(float).eps)
SUM_ULPS = 16  # how many float64 ulps off a number may be that its solver had to add up, as α and f(x) are


class Classifier(NamedTuple):
    """Decision values on the training rows, as one part of an answer gives them."""

    source: str  # "w", "alpha" or "decision"
    f: Array
    distance: float  # ‖w − w*‖
    blur: Array  # how far rounding can have moved each value against the median row's,
    drift: float  # and all of them together


class Claim:
    """A well-formed answer beside the optimum. With `any_b`, its intercept is disregarded."""

    def __init__(self, optimum: Optimum, parts: Parts, tol: float, *, any_b: bool = False) -> None:
        self.optimum, self.problem, self.tol, self.any_b = optimum, optimum.problem, tol, any_b
        self.size = optimum.size(tol)
        self.parts = {name: values.astype(float) for name, values in parts.items()}
        self.eps = {name: float(np.finfo(values.dtype).eps) for name, values in parts.items()}
        self.ulps = {name: model_ulp(values, FLOAT) for name, values in parts.items()}
        if "alpha" in parts:
            # Σαy = 0 ties each α to the others, so a small one carries the rounding of the largest.
            size = abs(self.parts["alpha"])
            self.ulps["alpha"] += SUM_ULPS * EPS * size + EPS * size.max() * (size > 0)
        self.has_b = "b" in parts and not any_b
        self.b = float(parts["b"][0]) if self.has_b and self.problem.intercept != "none" else optimum.b
        self.b_ulp = float(self.ulps["b"][0]) if self.has_b else 0.0

    @cached_property
    def model(self) -> Classifier | None:
        """The classifier of w, or else of α. A rounded α may not give w, so w comes first."""
        if "w" in self.parts:
            w, ulp = self.parts["w"], self.ulps["w"]
            return self._affine("w", w, ulp, length(less(w - self.optimum.w, ulp)))
        if "alpha" not in self.parts:
            return None
        problem, alpha = self.problem, self.parts["alpha"]
        if problem.linear:
            # Σαy·origin is a part of w too, but without b the origin is ours to choose.
            (w, ulp), origin = self.normal, self.optimum.origin * self.has_b
            w, ulp = w + (alpha @ problem.y) * origin, ulp + self.ulps["alpha"].sum() * abs(origin)
            return self._affine("alpha", w, ulp, self.alpha_distance)
        rows = problem.rows(np.arange(len(alpha)))
        f, error, allowance = Model(problem, alpha, self.b).values(rows, FLOAT)
        blur = error + allowance * (SUM_ULPS + self.eps["alpha"] / EPS)
        return self.classifier("alpha", f, self.alpha_distance, blur, self.b_ulp)

    @cached_property
    def normal(self) -> tuple[Array, Array]:
        """Σαᵢyᵢ(xᵢ − origin), and how far rounding can have moved it."""
        X = self.problem.X - self.optimum.origin
        return (self.parts["alpha"] * self.problem.y) @ X, self.ulps["alpha"] @ abs(X)

    @cached_property
    def alpha_distance(self) -> float:
        """‖Σαᵢyᵢφ(xᵢ) − w*‖. Through a kernel it is √(δᵀQδ) for δ = α − α*, which may need more digits."""
        problem = self.problem
        if problem.linear:
            return length(less(self.normal[0] - self.optimum.w, self.normal[1]))
        delta = Model(problem, self.parts["alpha"] - self.optimum.alpha, 0.0)
        if not len(delta.support):
            return 0.0
        rounding = float(self.ulps["alpha"] @ np.sqrt(problem.diagonal))
        negligible = max(self.tol * self.size * self.size / 1000, rounding * rounding)
        for arithmetic in ladder(problem.rational):
            with arithmetic.active(), budget_for(problem.X.size):
                signed, h = (
                    delta.signed_alpha(arithmetic)[0],
                    delta.products(problem.rows(delta.support), arithmetic),
                )
                square = to_float((signed * h.value).sum())
                if to_float(abs(arithmetic.rough(signed)) @ h.error) <= max(square / 1e6, negligible):
                    return float(less(math.sqrt(abs(square)), rounding))
        raise OutOfBudget

    @cached_property
    def f_ulp(self) -> Array:
        """One float64 ulp of the terms of w*·x + b*, for each row."""
        w = self.optimum.w
        terms = np.zeros(len(self.problem.y)) if w is None else abs(self.problem.X) @ abs(w)
        return np.asarray(EPS * (terms + abs(self.optimum.b)))

    def level(self, values: Array) -> float:
        """The part of these values that a change of intercept could take up."""
        return 0.0 if self.problem.intercept == "none" else float(np.median(values[self.problem.active]))

    def classifier(self, source: str, f: Array, distance: float, blur: Array, drift: float) -> Classifier:
        shared = self.level(blur)
        return Classifier(source, f, distance, blur + shared, drift + shared)

    def _affine(self, source: str, w: Array, ulp: Array, distance: float) -> Classifier:
        """w·x + b. Far from the origin its terms cancel, so what all rows share is summed exactly."""
        origin = self.optimum.origin
        X, shared = self.problem.X - origin, math.nan
        if np.isfinite(w).all():
            shared = to_float(moved_intercept(self.b, w, origin))
        blur = abs(X) @ (ulp + 2 * EPS * abs(w)) + EPS * abs(shared)
        return self.classifier(source, X @ w + shared, distance, blur, float(abs(origin) @ ulp) + self.b_ulp)


def less(value: Any, give: Any) -> Any:
    """The value, moved towards 0 by at most `give`."""
    return value - np.minimum(np.maximum(value, -give), give)  # older np.clip takes a NaN bound for none
