"""An answer's numbers as intervals, each as wide as its last digit, and the classifiers that they give."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Array, ladder, to_float
from .._numbers.budget import OutOfBudget, budget_for
from .._numbers.interval import Interval
from ..intercept import moved_intercept
from ..model import Model, ulp
from .answer import FUNCTIONS, Parts
from .optimum import Optimum, length

SUM_ULPS = 16  # how many ulps of its terms a number may be off that its solver had to add up, as α and f are


class Classifier(NamedTuple):
    """Decision values as one part of an answer gives them: f* + shape + shift."""

    source: str  # the part's name
    f: Array
    rounding: Array  # each value's own
    shape: Interval  # for each row, against the median row
    shift: Interval  # what all rows share. Far from the origin its radius is far above the shape's.
    distance: float  # ‖w − w*‖, or as much of it as shows


class Claim:
    """A well-formed answer beside the optimum.

    With `any_b`, its intercept is disregarded. `resolution` is how far each number was rounded for printing.
    """

    def __init__(
        self, optimum: Optimum, parts: Parts, tol: float, any_b: bool = False, resolution: float = 0.0
    ) -> None:
        self.optimum, self.problem, self.tol, self.any_b = optimum, optimum.problem, tol, any_b
        self.size = optimum.size(tol)
        self.rows = optimum.queried if parts.keys() & FUNCTIONS else optimum.training
        self.parts = {
            name: Interval(values.astype(float), ulp(values, FLOAT) + resolution, FLOAT)
            for name, values in parts.items()
        }
        self.eps = max(float(np.finfo(values.dtype).eps) for values in parts.values())
        if "alpha" in parts:
            # Σαy = 0 ties each α to the others, so a small one carries the rounding of the largest.
            size = abs(self.parts["alpha"].mid)
            added_up = 2 * FLOAT.unit * (SUM_ULPS * size + size.max() * (size > 0))
            self.parts["alpha"] = self.parts["alpha"].widened(added_up)
        self.has_b = "b" in parts and not any_b and self.problem.intercept != "none"
        self.b = self.parts["b"][0] if self.has_b else Interval.of(optimum.b, FLOAT)

    @cached_property
    def model(self) -> Classifier | None:
        """The classifier of w, or else of α. A rounded α may not give w, so w comes first."""
        problem, optimum = self.problem, self.optimum
        if "w" in self.parts:
            return self._affine("w", self.parts["w"], length((self.parts["w"] - optimum.w).least()))
        if "alpha" not in self.parts:
            return None
        alpha = self.parts["alpha"]
        if problem.linear:
            # Σαy·origin is a part of w too, but without b the origin is ours to choose.
            w = self.normal + alpha.signed(problem.y).sum() * (optimum.origin * self.has_b)
            return self._affine("alpha", w, self.alpha_distance)
        g, error, _ = Model(problem, alpha.mid, 0.0).products(self.rows.Z, FLOAT)
        radius = error + self.rows.roots * (alpha.radius @ optimum.training.roots)
        return self.classifier(
            "alpha", Interval(g + self.b.mid, radius, FLOAT), self.b.radius, self.alpha_distance
        )

    @cached_property
    def normal(self) -> Interval:
        """Σαᵢyᵢ(xᵢ − origin)."""
        w: Interval = self.optimum.training.centred.T @ self.parts["alpha"].signed(self.problem.y)
        return w

    @cached_property
    def alpha_distance(self) -> float:
        """‖Σαᵢyᵢφ(xᵢ) − w*‖. Through a kernel it is √(δᵀQδ) for δ = α − α*, which may need more digits."""
        problem, alpha = self.problem, self.parts["alpha"]
        if problem.linear:
            return length((self.normal - self.optimum.w).least())
        delta = Model(problem, alpha.mid - self.optimum.alpha, 0.0)
        rounding = float(alpha.radius @ self.optimum.training.roots)
        negligible = max(self.tol * self.size * self.size / 1000, rounding * rounding)
        for arithmetic in ladder(problem.rational):
            with arithmetic.active(), budget_for(problem.X.size):
                signed = delta.signed_alpha(arithmetic)
                h = delta.products(problem.rows(delta.support), arithmetic)
                square = to_float((signed * h.value).sum())
                if to_float(abs(arithmetic.rough(signed)) @ h.error) <= max(square / 1e6, negligible):
                    return float(np.maximum(math.sqrt(abs(square)) - rounding, 0))
        raise OutOfBudget

    def values(self, name: str) -> Classifier:
        """The classifier of decision values that were supplied.

        They were added up from terms that may be far larger: those of w·x + b, or larger still, of Σαyk.
        That excuses some error, but only a small share of what the values themselves amount to.
        """
        optimum, f = self.optimum, self.parts[name]
        Z, roots = self.rows.Z[: len(f.mid)], self.rows.roots[: len(f.mid)]
        if self.problem.intercept == "penalized":  # the data cannot be centred, so the constant counts too
            unit = optimum.height(self.tol)
        else:
            unit = min(1.0, optimum.spread(self.tol) or optimum.height(self.tol))
        terms = abs(optimum.b) + roots * (optimum.alpha @ optimum.training.roots)
        added_up = np.minimum(SUM_ULPS * self.eps * terms, self.tol * unit / 10)
        if optimum.w is not None:
            terms = abs(optimum.b) + abs(FLOAT.array(Z)) @ abs(optimum.w)
            added_up += np.minimum(4 * FLOAT.unit * terms, math.sqrt(self.tol) * unit / 10)
        return self.classifier(name, f.widened(f.radius + added_up), 0.0, 0.0)

    def classifier(self, source: str, f: Interval, shared: float, distance: float) -> Classifier:
        """`f.radius` is each row's own, and `shared` how far rounding can have moved them all together."""
        h = f - self.rows.f[: len(f.mid)]
        level = Interval(self.optimum.level(h.mid), self.optimum.level(h.radius), FLOAT)
        return Classifier(source, f.mid, f.radius, h - level, level.widened(shared), distance)

    def _affine(self, source: str, w: Interval, distance: float) -> Classifier:
        """w·x + b. Far from the origin its terms cancel, so what all rows share is summed exactly."""
        origin = self.optimum.origin
        at_origin = (
            to_float(moved_intercept(self.b.mid, w.mid, origin)) if np.isfinite(w.mid).all() else math.nan
        )
        f = self.rows.centred @ w + at_origin
        return self.classifier(source, f, float(abs(origin) @ w.radius + self.b.radius), distance)
