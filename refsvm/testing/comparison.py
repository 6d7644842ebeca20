"""Compare each part of an answer with the optimum, and the parts with one another.

Rounding is forgiven in one way only: a value may move towards the optimum's, by as much as the last
digits of the answer and our own arithmetic can explain. So a coarse answer cannot hide a wrong b.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import Arithmetic, Array, ladder, to_float
from ..model import Model
from .answer import Parts
from .objective import best_shift, excess, row_gaps
from .optimum import Optimum, length

EPS = float(np.finfo(float).eps)
SUM_ULPS = 16  # how far off a number may be that its solver had to add up, as α and f(x) are


class Finding(NamedTuple):
    """One measurement."""

    check: str
    error: float  # the least tol at which it passes
    text: str


class Classifier(NamedTuple):
    """Decision values on the training rows, as one part of an answer gives them."""

    f: Array
    b: float  # the intercept in f
    distance: float  # ‖w − w*‖
    blur: Array  # how far rounding can have moved each value against the others,
    drift: float  # and all of them together


class Comparison:
    """The findings on a well-formed answer. With `any_b`, the intercept is taken to be the best one."""

    def __init__(self, optimum: Optimum, parts: Parts, tol: float, *, any_b: bool = False) -> None:
        self.optimum, self.problem, self.tol, self.any_b = optimum, optimum.problem, tol, any_b
        self.parts = {name: values.astype(float) for name, values in parts.items()}
        self.ulps = {name: np.spacing(abs(v)).astype(float) * (v != 0) for name, v in parts.items()}
        self.eps = max(float(np.finfo(values.dtype).eps) for values in parts.values())
        self.has_b = "b" in parts and not any_b
        self.b = float(parts["b"][0]) if self.has_b and self.problem.intercept != "none" else optimum.b
        self.b_ulp = float(self.ulps["b"][0]) if self.has_b else 0.0
        self.size = optimum.size(tol)
        self.excess = math.nan  # P/P* − 1, from w if it is given, else from α, else from the decision values
        self.blurred = 0.0  # how far rounding leaves the decision values open
        with np.errstate(all="ignore"):  # an overflow ends as NaN, which fails
            self.findings = [f if f.error >= 0 else f._replace(error=math.inf) for f in self._compare()]

    @property
    def error(self) -> float:
        """The least tol at which the answer passes."""
        return max(finding.error for finding in self.findings)

    def _compare(self) -> Iterator[Finding]:
        problem, parts, model = self.problem, self.parts, None
        if self.has_b and problem.intercept == "none":
            yield Finding(
                "intercept", abs(parts["b"][0]), f"b is {parts['b'][0]:.6g}, with no intercept allowed"
            )
        if "alpha" in parts:
            yield from self._dual()
        if parts.keys() & {"w", "alpha"}:
            model = self._from_w() if "w" in parts else self._from_alpha()
            yield from self._primal(model, "w" if "w" in parts else "alpha", self.has_b)
            yield self._close("w" if "w" in parts else "the w that alpha gives", model.distance, self.size)
            if problem.intercept == "penalized" and self.has_b:
                off = math.hypot(model.distance, _less(abs(self.b - self.optimum.b), self.b_ulp))
                yield self._close("(w, b)", off, math.hypot(self.size, self.optimum.b))
            self.blurred = (
                0.0 if "decision" in parts else model.drift * self.has_b + model.blur[problem.active].max()
            )
        if "decision" in parts:
            yield from self._decisions(model)

    def _close(self, what: str, distance: float, size: float) -> Finding:
        """Quantities that enter the objective squared are compared at √tol."""
        off = float(np.divide(distance, size)) if distance else 0.0
        return Finding("distance", off * off, f"{what} is off by {percent(off)} of the optimal size")

    def _primal(self, model: Classifier, source: str, has_b: bool) -> Iterator[Finding]:
        """The objective: of the values as they are, or moved towards the optimum's if that is better."""
        problem, optimum = self.problem, self.optimum
        h = model.f - optimum.f
        level = float(np.median(h[problem.active])) if problem.intercept == "free" else 0.0
        moved = _less(level, model.drift) if has_b else 0.0
        if has_b and source == "alpha":  # α's rounding can hide any b, so it excuses only α's share
            own = model.b - optimum.b
            moved = _less(
                _less(level - own, model.drift) + own, self.b_ulp + 4 * SUM_ULPS * self._f_ulp().max()
            )
        forgiven = optimum.shortfall - problem.y * (_less(h - level, model.blur) + moved)
        outcomes = []
        for shortfall in (forgiven, 1 - problem.y * model.f):
            shift = 0.0 if has_b else best_shift(problem, shortfall, model.b)
            outcomes.append(excess(optimum, shortfall - problem.y * shift, model.distance, model.b + shift))
        above, broken = min(outcomes, key=max)
        if math.isnan(self.excess):
            self.excess = above if broken <= self.tol and above >= 0 else math.inf
        if problem.hard:
            yield Finding(
                "margin", broken, f"{source} breaks the hard margin: the least y f(x) is {1 - broken:.6g}"
            )
        if above < math.inf or not problem.hard:
            yield Finding(
                "objective", above, f"the objective from {source} is {percent(above)} above the optimum"
            )

    def _f_ulp(self) -> Array:
        """One float64 ulp of the terms that the linear kernel adds up for each optimal decision value."""
        w = self.optimum.w
        return np.asarray(
            EPS * (abs(self.optimum.b) + (np.zeros(1) if w is None else abs(self.problem.X) @ abs(w)))
        )

    def _from_w(self) -> Classifier:
        assert self.optimum.w is not None
        w, ulp = self.parts["w"], self.ulps["w"]
        return self._affine(w, ulp, length(_less(w - self.optimum.w, ulp)))

    def _affine(self, w: Array, ulp: Array, distance: float) -> Classifier:
        """w·x + b. Far from the origin its terms cancel, so the part that all rows share is summed exactly."""
        origin = self.optimum.origin
        X, shared = self.problem.X - origin, math.nan
        if np.isfinite(w).all():
            terms = (Fraction(p) * Fraction(q) for p, q in zip(w.tolist(), origin.tolist(), strict=True) if q)
            shared = to_float(sum(terms, Fraction(self.b)))
        blur = abs(X) @ (ulp + 2 * EPS * abs(w)) + EPS * (abs(shared) + 1)
        return self._classifier(X @ w + shared, distance, blur, float(abs(origin) @ ulp) + self.b_ulp)

    def _classifier(self, f: Array, distance: float, blur: Array, drift: float) -> Classifier:
        if self.problem.intercept == "free":  # values are then taken relative to the median row's
            return Classifier(f, self.b, distance, blur + np.median(blur), drift + float(np.median(blur)))
        return Classifier(f, self.b, distance, blur + drift, 0.0)

    def _from_alpha(self) -> Classifier:
        problem, alpha, ulp = self.problem, self.parts["alpha"], self._alpha_ulps()
        if problem.linear:
            w, blur = self._normal()
            # Σαy·origin is part of w too. It matters only if b is given, as a free b makes the origin ours.
            imbalance, origin = math.fsum(alpha * problem.y), self.optimum.origin * self.has_b
            return self._affine(w + imbalance * origin, blur + ulp.sum() * abs(origin), self.alpha_distance)
        rows = problem.rows(np.arange(len(alpha)))
        f, error, allowance = Model(problem, alpha, self.b).values(rows, Arithmetic(math.inf))
        blur = error + allowance * (SUM_ULPS + self.eps / EPS)
        return self._classifier(f, self.alpha_distance, blur, self.b_ulp)

    def _alpha_ulps(self) -> Array:
        return np.asarray(self.ulps["alpha"] + SUM_ULPS * EPS * abs(self.parts["alpha"]))

    def _normal(self) -> tuple[Array, Array]:
        """Σαᵢyᵢ(xᵢ − origin), and how far rounding can have moved it."""
        X = self.problem.X - self.optimum.origin
        return (self.parts["alpha"] * self.problem.y) @ X, self._alpha_ulps() @ abs(X)

    def _dual(self) -> Iterator[Finding]:
        """α is feasible, its dual objective is near P*, and it gives the same w."""
        problem, optimum, alpha, ulp = self.problem, self.optimum, self.parts["alpha"], self._alpha_ulps()
        cap = np.where(problem.costs > 0, math.inf, 0.0) if problem.squared else problem.costs
        clipped = np.clip(alpha, 0, cap)
        scale = np.where((alpha > cap) & (cap > 0), cap, abs(alpha).max() or 1.0)
        outside = _less(abs(alpha - clipped), ulp) / scale
        i = outside.argmax()
        yield Finding("box", outside[i], f"alpha[{i}] = {alpha[i]:.6g} is outside the box [0, {cap[i]:.6g}]")

        imbalance, total = float(alpha @ problem.y), abs(alpha).sum() or 1.0
        if problem.intercept == "free":
            off = abs(_less(imbalance, ulp.sum())) / total
            yield Finding("balance", off, f"sum(alpha y) is {imbalance:.6g}, and must be 0")

        if optimum.w is None:
            self.alpha_distance = self._kernel_distance()
        else:
            w, blur = self._normal()
            self.alpha_distance = length(_less(w - optimum.w, blur))
            if "w" in self.parts:
                # Where the terms of Σαyx cancel, an error of tol in them is all that can be asked.
                give = self.tol * min(optimum.terms, math.sqrt(2 * optimum.objective))
                off = _less(length(_less(w - self.parts["w"], blur + self.ulps["w"])), give) / self.size
                yield Finding("agreement", off * off, f"w and sum(alpha y x) differ by {percent(off)}")
        distance = self.alpha_distance
        if problem.intercept == "penalized":
            distance = math.hypot(distance, _less(imbalance - optimum.b, ulp.sum()))
        clipped = np.where(abs(alpha - optimum.alpha) <= ulp, optimum.alpha, clipped)
        below = (distance * distance / 2 + row_gaps(problem, clipped, optimum.shortfall)) / optimum.objective
        yield Finding("dual", abs(below), f"the dual objective is {percent(below)} below the optimum")

    def _kernel_distance(self) -> float:
        """‖w − w*‖ = √(δᵀQδ) for δ = α − α*, with as many digits as its cancellation takes."""
        problem = self.problem
        delta = (self.parts["alpha"] - self.optimum.alpha) * (problem.costs > 0)
        model = Model(problem, delta, 0.0)
        if not len(model.support):
            return 0.0
        rounding = float(self._alpha_ulps() @ np.sqrt(problem.diagonal))
        negligible = max(self.tol * self.size * self.size / 1000, rounding * rounding)
        for arithmetic in ladder(problem.rational):
            with arithmetic.active():
                beta, h = model.beta(arithmetic).value, model.values(problem.rows(model.support), arithmetic)
                square, error = to_float((beta * h.value).sum()), to_float((abs(beta) * h.error).sum())
            if error <= max(square / 1e6, negligible):
                break
        return float(_less(math.sqrt(abs(square)), rounding))

    def _decisions(self, model: Classifier | None) -> Iterator[Finding]:
        """The decision values are the optimal ones up to a shift, and those that the other parts give."""
        problem, optimum, f, rows = self.problem, self.optimum, self.parts["decision"], self.problem.active
        free = problem.intercept == "free" or (self.any_b and problem.intercept != "none")

        def level(values: Array, shifts: bool = True) -> float:
            return float(np.median(values[rows])) if shifts else 0.0

        # They were added up from terms that may be far larger. That excuses up to tol of the margin.
        terms = abs(optimum.b) + np.sqrt(problem.diagonal) * (optimum.alpha @ np.sqrt(problem.diagonal))
        blur = 2 * self.ulps["decision"] + EPS + np.minimum(SUM_ULPS * self.eps * terms, self.tol)
        magnitude = np.maximum(abs(optimum.f), max(abs(optimum.f[rows]).max(), 1))
        h = f - optimum.f
        change = _less(h - level(h, free), blur + level(blur))
        spread = abs(optimum.f - level(optimum.f, free))[rows].max()
        floor = self.size * optimum.reach[rows].max() if self.size > optimum.norm else 0.0
        scale = np.maximum(max(spread, floor), (problem.costs == 0) * self.size * optimum.reach)
        i = np.argmax(abs(change) / scale)
        yield self._close(f"decision[{i}]", abs(change[i]), scale[i])

        if model is not None:
            apart = f - model.f - level(f - model.f, not self.has_b and problem.intercept != "none")
            off = _less(abs(apart), blur + level(blur) + model.blur + model.drift) / magnitude
            i, source = np.argmax(off), "w" if "w" in self.parts else "alpha"
            text = f"decision[{i}] is {f[i]:.6g}, but {source} gives {f[i] - apart[i]:.6g}"
            yield Finding("agreement", off[i], text)
            distance = model.distance
        elif problem.linear:
            distance, rest = self._fit(h[rows], blur[rows])
            off = _less(abs(rest), length(blur[rows])).max() / magnitude[rows[0]]
            yield Finding("agreement", off, f"the decision values are {abs(rest).max():.3g} from any w.x + b")
        else:  # |w*·(w − w*)| / ‖w*‖ is the part of the distance that shows without inverting K
            along = abs(_less((optimum.alpha * problem.y) @ h, optimum.alpha @ blur))
            distance = (
                0.0 if problem.intercept == "penalized" else along / max(self.size, optimum.terms * 1e-3)
            )
        if self.has_b and model is None:  # f − b is w·φ(x), and |(w − w*)·φ(x)| ≤ ‖w − w*‖·‖φ(x)‖
            apart = _less(
                abs(h - (self.b - optimum.b)), blur + self.b_ulp + self.tol + SUM_ULPS * self._f_ulp()
            )
            off = np.max(np.where(apart > 0, apart / (self.size * np.sqrt(problem.diagonal)), 0))
            yield Finding(
                "agreement", off * off, f"b = {self.b:.6g} is not the intercept of the decision values"
            )
        if model is None or not self.has_b:
            yield from self._primal(self._classifier(f, distance, blur, 0.0), "decision", not self.any_b)

    def _fit(self, h: Array, blur: Array) -> tuple[float, Array]:
        """The least change of w that changes the decision values by h, and what of h no w explains."""
        X = self.problem.X[self.problem.active] - self.optimum.origin
        if self.problem.intercept == "free":
            X, h = X - X.mean(axis=0), h - h.mean()
        elif self.problem.intercept == "penalized":
            X = np.column_stack([X, np.ones(len(X))])
        U, sigma, _ = np.linalg.svd(X, full_matrices=False)
        along, resolved = h @ U, sigma > SUM_ULPS * EPS * sigma[0]
        steps = _less(along, length(blur))[resolved] / sigma[resolved]
        return float(np.linalg.norm(steps)), h - U @ along


def percent(fraction: float) -> str:
    return f"{100 * fraction:,.0f}%" if 1 <= fraction < 1e4 else f"{100 * fraction:.3g}%"


def _less(value: Any, give: Any) -> Any:
    """The value, moved towards 0 by at most `give`."""
    return value - np.clip(value, -give, give)
