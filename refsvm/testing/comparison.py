"""Compare each part of an answer with the optimum, and the parts with one another.

Rounding is forgiven in one way only: a value may move towards the optimum's, by as much as the last
digits of the answer and our own arithmetic can explain. So a coarse answer cannot hide a wrong b.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._numbers.arithmetic import Array
from .answer import Parts
from .claim import EPS, SUM_ULPS, Claim, Classifier, less
from .objective import best_shift, excess, total_gap
from .optimum import Optimum, length


class Finding(NamedTuple):
    """One measurement."""

    check: str
    error: float  # the least tol at which it passes
    text: str


class Comparison:
    """The findings on a well-formed answer. With `any_b`, its intercept is taken to be the best one."""

    def __init__(self, optimum: Optimum, parts: Parts, tol: float, *, any_b: bool = False) -> None:
        with np.errstate(all="ignore"):  # an overflow ends as NaN, which fails
            self.claim = Claim(optimum, parts, tol, any_b=any_b)
            self.findings = [f if f.error >= 0 else f._replace(error=math.inf) for f in _compare(self.claim)]
        self.failed = [finding for finding in self.findings if finding.error > tol]
        self.error = max(finding.error for finding in self.findings)  # the least tol at which it passes
        # P/P* − 1. An answer that breaks a hard margin has no finite P.
        broken = any(finding.check == "margin" for finding in self.failed)
        self.excess = math.inf if broken else self.measured("objective")

    def measured(self, check: str) -> float:
        return float(next(finding.error for finding in self.findings if finding.check == check))


def percent(fraction: float) -> str:
    return f"{100 * fraction:,.0f}%" if 1 <= fraction < 1e4 else f"{100 * fraction:.3g}%"


def _compare(claim: Claim) -> Iterator[Finding]:
    problem, optimum, model = claim.problem, claim.optimum, claim.model
    if claim.has_b and problem.intercept == "none":
        b = claim.parts["b"][0]
        yield Finding("intercept", abs(b), f"b is {b:.6g}, but the problem has no intercept")
    if model is not None:
        yield from _primal(claim, model, claim.has_b)
        yield _close("w" if model.source == "w" else "the w that alpha gives", model.distance, claim.size)
        if claim.has_b and problem.intercept == "penalized":
            distance = math.hypot(model.distance, less(claim.b - optimum.b, claim.b_ulp))
            yield _close("(w, b)", distance, math.hypot(claim.size, optimum.b))
    if "alpha" in claim.parts:
        yield from _dual(claim)
    if "decision" in claim.parts:
        yield from _decisions(claim)


def _close(what: str, distance: float, size: float) -> Finding:
    """Quantities that enter the objective squared are compared at √tol."""
    off = float(np.divide(distance, size)) if distance else 0.0
    return Finding("distance", off * off, f"{what} is off by {percent(off)}")


def _primal(claim: Claim, model: Classifier, has_b: bool) -> Iterator[Finding]:
    """The objective: of the values as they are, or moved towards the optimum's if that is better."""
    problem, optimum = claim.problem, claim.optimum
    h = model.f - optimum.f
    level = claim.level(h)
    moved = less(level, model.drift) if has_b else 0.0
    if has_b and model.source == "alpha":
        # α's rounding may be enough to hide any b. So it excuses only α's share, and b meets b* directly.
        own = claim.b - optimum.b
        give = claim.b_ulp + min(model.drift, max(math.sqrt(claim.tol), 4 * SUM_ULPS * claim.f_ulp.max()))
        moved = less(less(level - own, model.drift) + own, give)
    forgiven = optimum.shortfall - problem.y * (less(h - level, model.blur) + moved)
    forgiven_b = claim.b - (0 if has_b else less(level, model.drift))
    outcomes = [
        excess(optimum, shortfall - problem.y * shift, model.distance, b + shift)
        for shortfall, b in ((forgiven, forgiven_b), (1 - problem.y * model.f, claim.b))
        for shift in ((0.0,) if has_b else (0.0, best_shift(problem, shortfall, b)))
    ]
    above, broken = min(outcomes, key=max)
    if problem.hard:
        text = f"{model.source} breaks the hard margin: the least y f(x) is {1 - broken:.6g}"
        yield Finding("margin", broken, text)
    if not (problem.hard and broken > claim.tol):
        text = f"the objective from {model.source} is {percent(above)} above the optimum"
        yield Finding("objective", above, text)


def _dual(claim: Claim) -> Iterator[Finding]:
    """α is feasible, its dual objective is near P*, and it gives the w that came with it."""
    problem, optimum, alpha, ulp = claim.problem, claim.optimum, claim.parts["alpha"], claim.ulps["alpha"]
    cap = np.where(problem.costs > 0, math.inf, 0.0) if problem.squared else problem.costs
    clipped = np.clip(alpha, 0, cap)
    outside = less(abs(alpha - clipped), ulp) / np.where(
        (alpha > cap) & (cap > 0), cap, abs(alpha).max() or 1
    )
    i = outside.argmax()
    yield Finding("box", outside[i], f"alpha[{i}] = {alpha[i]:.6g} is outside the box [0, {cap[i]:.6g}]")

    imbalance, distance = alpha @ problem.y, claim.alpha_distance
    if problem.intercept == "free":
        off = abs(less(imbalance, ulp.sum())) / (abs(alpha).sum() or 1)
        yield Finding("balance", off, f"alpha is out of balance: sum(alpha y) is {imbalance:.6g}, not 0")
    elif problem.intercept == "penalized":
        distance = math.hypot(distance, less(imbalance - optimum.b, ulp.sum()))
    clipped = np.where(abs(alpha - optimum.alpha) <= ulp, optimum.alpha, clipped)
    below = (distance * distance / 2 + total_gap(problem, clipped, optimum.shortfall)) / optimum.objective
    if outside[i] <= claim.tol:  # D means nothing outside the box
        yield Finding("dual", abs(below), f"the dual objective is {percent(below)} below the optimum")
    # Σα = P* + ½‖w*‖² is unique too. The checks above imply this one, unless α is too coarse to give w.
    total = optimum.alpha.sum()
    off = abs(alpha.sum() - total) / total
    if off / 2 > max(math.sqrt(abs(below)), distance / claim.size):
        yield Finding("distance", (off / 2) ** 2, f"sum(alpha) is off by {percent(off)}")

    if "w" in claim.parts:
        # Where the terms of Σαyx cancel, an error of tol in them is all that can be asked.
        (w, blur), give = claim.normal, claim.tol * min(optimum.terms, math.sqrt(2 * optimum.objective))
        off = less(length(less(w - claim.parts["w"], blur + claim.ulps["w"])), give) / claim.size
        yield Finding("agreement", off * off, f"w and sum(alpha y x) differ by {percent(off)}")


def _decisions(claim: Claim) -> Iterator[Finding]:
    """The decision values are the optimal ones up to a shift, and those that the other parts give."""
    problem, optimum, model, f = claim.problem, claim.optimum, claim.model, claim.parts["decision"]
    rows, roots = problem.active, np.sqrt(problem.diagonal)
    penalized = problem.intercept == "penalized" and not claim.any_b
    # They were added up from terms that may be far larger: those of w·x + b, or larger still, of Σαyk.
    # That excuses some error, but never so much that they could be anything.
    summed = SUM_ULPS * max(claim.eps.values()) * (abs(optimum.b) + roots * (optimum.alpha @ roots))
    blur = np.minimum(2 * claim.f_ulp, math.sqrt(claim.tol)) + np.minimum(summed, claim.tol)
    blur += 2 * claim.ulps["decision"]
    given = claim.classifier("decision", f, 0.0, blur, 0.0)

    h = f - optimum.f
    change = abs(less(h - claim.level(h), given.blur))
    spread = abs(optimum.f - claim.level(optimum.f))[rows].max()
    reach = claim.size * optimum.reach  # what the values would be if w* had the size that errors refer to
    scale = np.maximum(reach * (problem.costs == 0), spread)
    scale = np.maximum(scale, reach[rows].max() * (claim.size > optimum.norm))
    i = np.where(change == 0, 0, change / scale).argmax()
    yield _close(f"decision[{i}]", change[i], scale[i])

    if model is not None:
        shift = 0 if claim.has_b else claim.level(f - model.f)  # b − b*, if b was left to the decision values
        apart = f - model.f - shift
        off = less(abs(apart), given.blur + model.blur + model.drift) / np.maximum(abs(optimum.f), 1)
        i, distance = off.argmax(), model.distance
        if penalized:
            distance = math.hypot(distance, less(shift, given.drift + model.drift))
        text = f"decision[{i}] is {f[i]:.9g}, but {model.source} gives {f[i] - apart[i]:.9g}"
        yield Finding("agreement", off[i], text)
    elif problem.linear:
        distance, rest = _least_change(claim, h[rows], length(blur[rows]))
        off = less(rest, length(blur[rows])) / max(abs(optimum.f[rows]).max(), 1)
        yield Finding("agreement", off, f"decision is {rest:.3g} away from the nearest w.x + b")
    else:  # |w*·(w − w*)|/‖w*‖ is the part of the distance that shows without inverting K
        shift = 0 if penalized else claim.level(h)
        along = less((optimum.alpha * problem.y) @ (h - shift), optimum.alpha @ given.blur)
        distance = abs(along) / max(math.hypot(claim.size, optimum.b * penalized), optimum.terms / 1000)
        if penalized:  # |hᵢ| ≤ ‖(w, b) − (w*, b*)‖·‖(φ(xᵢ), 1)‖
            distance = max(distance, (less(abs(h), blur) / np.hypot(roots, 1)).max())
    if penalized:  # b is then unique, and counted in the distance
        yield _close("the (w, b) that decision gives", distance, math.hypot(claim.size, optimum.b))
    if model is None and claim.has_b:  # f − b is w·φ(x), and |(w − w*)·φ(x)| ≤ ‖w − w*‖·‖φ(x)‖
        apart = less(abs(h - (claim.b - optimum.b)), blur + claim.b_ulp + claim.tol)
        off = np.where(apart == 0, 0, apart / (claim.size * roots)).max()
        yield Finding("agreement", off * off, f"b = {claim.b:.6g} is not the intercept in decision")
    if model is None or not claim.has_b or model.source == "alpha":  # else w and b have said it all
        yield from _primal(claim, given._replace(distance=distance), not claim.any_b)


def _least_change(claim: Claim, h: Array, blur: float) -> tuple[float, float]:
    """The least change of w that changes the decision values by h, and the most of h that it leaves."""
    problem = claim.problem
    X = problem.X[problem.active] - claim.optimum.origin
    if problem.intercept == "free" or claim.any_b:
        X, h = X - X.mean(axis=0), h - h.mean()
    elif problem.intercept == "penalized":
        X = np.column_stack([X, np.ones(len(X))])
    U, sigma, _ = np.linalg.svd(X, full_matrices=False)
    along, resolved = h @ U, sigma > SUM_ULPS * EPS * sigma[0]
    steps = less(along, blur)[resolved] / sigma[resolved]
    return float(np.linalg.norm(steps)), float(abs(h - U[:, resolved] @ along[resolved]).max())
