"""Compare each part of an answer with the optimum, and the parts with one another.

Rounding is forgiven in one way only: of the values that an interval holds, the one nearest to the
optimum's is taken. So a coarse answer cannot hide a wrong b.
"""

import math
from collections.abc import Iterator

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from .._numbers.interval import Interval
from ..model import Model
from .answer import Parts
from .claim import SUM_ULPS, Claim, Classifier
from .finding import Finding, close, percent, relative
from .objective import best_shift, excess, total_gap
from .optimum import Optimum, length
from .prediction import alone, labels, same_values


class Comparison:
    """The findings on a well-formed answer. The options are those of `Claim`."""

    def __init__(
        self, optimum: Optimum, parts: Parts, tol: float, any_b: bool = False, resolution: float = 0.0
    ) -> None:
        with np.errstate(all="ignore"):  # an overflow ends as NaN, which fails
            self.claim = Claim(optimum, parts, tol, any_b, resolution)
            self.findings = [f if f.error >= 0 else f._replace(error=math.inf) for f in _compare(self.claim)]
        self.failed = [finding for finding in self.findings if finding.error > tol]
        self.error = max(finding.error for finding in self.findings)  # the least tol at which it passes
        # P/P* − 1. An answer that breaks a hard margin has no finite P.
        self.excess = math.inf if self.fails("margin") else self.measured("objective")

    def fails(self, *checks: str) -> bool:
        return any(finding.check in checks for finding in self.failed)

    def measured(self, check: str) -> float:
        return float(next((finding.error for finding in self.findings if finding.check == check), math.nan))


def _compare(claim: Claim) -> Iterator[Finding]:
    problem, optimum, model, parts = claim.problem, claim.optimum, claim.model, claim.parts
    if "b" in parts and problem.intercept == "none" and not claim.any_b:
        b = parts["b"].mid[0]
        yield Finding("intercept", abs(b), f"b is {b:.6g}, but the problem has no intercept")
    if model is not None:
        yield from _primal(claim, model, claim.has_b)
        yield close("w" if model.source == "w" else "the w that alpha gives", model.distance, claim.size)
        if claim.has_b and problem.intercept == "penalized":
            distance = math.hypot(model.distance, (claim.b - optimum.b).least())
            yield close("(w, b)", distance, math.hypot(claim.size, optimum.b))
    if "alpha" in parts:
        yield from _dual(claim)
    supplied = [claim.values(name) for name in ("decision", "decision_function") if name in parts]
    for given in supplied:
        yield from _decisions(claim, given)
    if len(supplied) == 2:
        yield same_values(claim, supplied[0], supplied[1], with_shift=True)
    if "predict" in parts:
        yield from labels(claim, supplied)
    yield from alone(claim)


def _primal(claim: Claim, model: Classifier, has_b: bool) -> Iterator[Finding]:
    """The objective, with the rounding that all rows share forgiven or not, whichever is better; and b."""
    problem, optimum, n = claim.problem, claim.optimum, len(claim.problem.y)
    shape, shift = model.shape[:n].least(), _shift(claim, model) if has_b else 0.0
    forgiven = optimum.surplus + problem.y * (shape + shift)
    forgiven_b = claim.b.mid - (0 if has_b else model.shift.least())
    # Each row's own rounding is forgiven in both, or a large C would make a slack of it.
    own = Interval(problem.y * model.f[:n] - 1, model.rounding[:n], FLOAT)
    unshifted = optimum.surplus + (own - optimum.surplus).least()
    outcomes = [
        excess(optimum, surplus + problem.y * move, model.distance, b + move)
        for surplus, b in ((forgiven, forgiven_b), (unshifted, claim.b.mid))
        for move in ((0.0,) if has_b else (0.0, best_shift(problem, surplus, b)))
    ]
    above, broken = min(outcomes, key=max)
    if problem.hard:
        text = f"{model.source} breaks the hard margin: the least y f(x) is {1 - broken:.6g}"
        yield Finding("margin", broken, text)
    if not (problem.hard and broken > claim.tol):
        text = f"the objective from {model.source} is {percent(above)} above the optimum"
        yield Finding("objective", above, text)
    if has_b:
        # The objective can be flat in b. An error in w moves rows both ways, so look at what moves them all.
        moved = (shape + shift)[problem.active]
        beyond = max(moved.min(), -moved.max()) - optimum.half_width
        off = relative(max(beyond, 0), optimum.height(claim.tol))
        what = "b" if model.source in ("w", "alpha") else f"the intercept in {model.source}"
        yield Finding("intercept", off * off, f"{what} is {beyond:.3g} outside the optimal interval")


def _shift(claim: Claim, model: Classifier) -> float:
    """How far all the decision values are surely off."""
    if model.source != "alpha":
        return float(model.shift.least())
    # α's rounding may be enough to hide any b. So it excuses only α's share, and b meets b* directly.
    own = claim.b - claim.optimum.b
    give = min(
        model.shift.radius, max(math.sqrt(claim.tol), 16 * SUM_ULPS * FLOAT.unit * abs(claim.optimum.b))
    )
    shift = float((own.widened(give) + (model.shift - own.mid).least()).least())
    if not shift or give == model.shift.radius:
        return shift
    # But b may have been fitted to α just as it is. One row shows that, given all the digits that it needs.
    row, optimum = claim.problem.active[:1], claim.optimum
    f = Model(claim.problem, claim.parts["alpha"].mid, claim.b.mid).decisions(optimum.training.Z[row])
    return min(shift, float(f[0] - optimum.training.f[row[0]] - model.shape[row[0]].least()), key=abs)


def _dual(claim: Claim) -> Iterator[Finding]:
    """α is feasible, its dual objective is near P*, and it gives the w that came with it."""
    problem, optimum, given = claim.problem, claim.optimum, claim.parts["alpha"]
    alpha = given.mid
    cap = np.where(problem.costs > 0, math.inf, 0.0) if problem.squared else problem.costs
    clipped = np.clip(alpha, 0, cap)
    scale = np.where((alpha > cap) & (cap > 0), cap, abs(alpha).max() or 1)
    outside = abs((given - clipped).least()) / scale
    i = outside.argmax()
    yield Finding("box", outside[i], f"alpha[{i}] = {alpha[i]:.6g} is outside the box [0, {cap[i]:.6g}]")

    imbalance, distance = given.signed(problem.y).sum(), claim.alpha_distance
    if problem.intercept == "free":
        off = relative(abs(imbalance.least()), abs(alpha).sum())
        yield Finding("balance", off, f"alpha is out of balance: sum(alpha y) is {imbalance.mid:.6g}, not 0")
    elif problem.intercept == "penalized":
        distance = math.hypot(distance, (imbalance - optimum.b).least())
    clipped = np.where((given - optimum.alpha).least() == 0, optimum.alpha, clipped)
    below = (distance * distance / 2 + total_gap(problem, clipped, optimum.surplus)) / optimum.objective
    if outside[i] <= claim.tol:  # D means nothing outside the box
        yield Finding("dual", abs(below), f"the dual objective is {percent(below)} below the optimum")
    # Σα = P* + ½‖w*‖² is unique too. The checks above imply this one, unless α is too coarse to give w.
    off = abs((given.sum() - optimum.alpha.sum()).least()) / optimum.alpha.sum()
    if off / 2 > max(math.sqrt(abs(below)), distance / claim.size):
        yield Finding("distance", (off / 2) ** 2, f"sum(alpha) is off by {percent(off)}")

    if "w" in claim.parts:
        # Where the terms of Σαyx cancel, an error of tol in them is all that can be asked.
        give = claim.tol * min(optimum.terms, math.sqrt(2 * optimum.objective))
        off = float(np.maximum(length((claim.normal - claim.parts["w"]).least()) - give, 0)) / claim.size
        yield Finding("agreement", off * off, f"w and sum(alpha y x) differ by {percent(off)}")


def _decisions(claim: Claim, given: Classifier) -> Iterator[Finding]:
    """The decision values are the optimal ones up to a shift, and those that the other parts give."""
    problem, optimum, model, name = claim.problem, claim.optimum, claim.model, given.source
    penalized = problem.intercept == "penalized" and not claim.any_b
    change, scales = abs(given.shape.least()), optimum.scales(claim.rows, claim.tol)[: len(given.f)]
    i = np.where(change == 0, 0, change / scales).argmax()
    yield close(f"{name}[{i}]", change[i], scales[i])

    h = (given.shape + given.shift.mid)[: len(problem.y)]  # f − f* on the training rows
    if model is not None:
        yield same_values(claim, given, model, with_shift=claim.has_b)
        distance = model.distance
        if penalized and not claim.has_b:  # b was left to the decision values
            distance = math.hypot(distance, (given.shift - model.shift).least())
    elif problem.linear:
        distance, rest = _least_change(claim, given)
        yield Finding("agreement", rest, f"{name} is {percent(rest)} away from the nearest w.x + b")
    else:  # |w*·(w − w*)|/‖w*‖ is the part of the distance that shows without inverting K
        along = ((optimum.alpha * problem.y) @ (h if penalized else given.shape[: len(problem.y)])).least()
        distance = abs(along) / max(math.hypot(claim.size, optimum.b * penalized), optimum.terms / 1000)
        if penalized:  # |hᵢ| ≤ ‖(w, b) − (w*, b*)‖·‖(φ(xᵢ), 1)‖
            distance = max(distance, (abs(h.least()) / np.hypot(optimum.training.roots, 1)).max())
    if penalized:  # b is then unique, and counted in the distance
        yield close(f"the (w, b) that {name} gives", distance, math.hypot(claim.size, optimum.b))
    if model is None and claim.has_b:  # f − b is w·φ(x), and |(w − w*)·φ(x)| ≤ ‖w − w*‖·‖φ(x)‖
        apart = abs((given.shape + given.shift.mid - (claim.b - optimum.b)).widened(claim.tol).least())
        off = np.where(apart == 0, 0, apart / (claim.size * claim.rows.roots[: len(apart)])).max()
        yield Finding("agreement", off * off, f"b = {claim.b.mid:.6g} is not the intercept in {name}")
    if model is None or not claim.has_b or model.source == "alpha":  # else w and b have said it all
        yield from _primal(claim, given._replace(distance=distance), not claim.any_b)


def _least_change(claim: Claim, given: Classifier) -> tuple[float, float]:
    """The least change of w that turns the optimum's values into these, and the share that none explains."""
    problem, count = claim.problem, len(given.f)
    X, h = claim.rows.centred[:count], given.shape + given.shift.mid
    weights: Array = 1 / np.maximum(abs(claim.rows.f[:count]), 1)  # so that no far row outweighs the rest
    X, rest, radius = X * weights[:, None], h.mid * weights, length(h.radius * weights)
    if problem.intercept == "free" or claim.any_b:
        along = weights / length(weights)
        X, rest = X - np.outer(along, along @ X), rest - along * (along @ rest)
    elif problem.intercept == "penalized":
        X = np.column_stack([X, weights])
    U, sigma, _ = np.linalg.svd(X, full_matrices=False)
    resolved = sigma > 2 * SUM_ULPS * FLOAT.unit * sigma[0]
    parts = rest @ U[:, resolved]
    steps = Interval(parts, radius, FLOAT).least() / sigma[resolved]
    return length(steps), float(np.maximum(abs(rest - U[:, resolved] @ parts).max() - radius, 0))
