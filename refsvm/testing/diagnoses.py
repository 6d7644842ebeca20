"""Name the cause of a failure. Each suspicion is tested: the answer must be right once it is granted."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT
from .._numbers.budget import OutOfBudget
from .answer import Parts, judgeable
from .comparison import Comparison, percent
from .neighbours import neighbours, solved, violation
from .optimum import WITNESS_TOL, Optimum, length

LOOSEST = 1e-2  # a suspicion must bring the error down to this, which a solver's default stop reaches,
CLEARLY = 10  # and to this many times less than it was
CERTAIN = 1e-12  # no other suspicion can do better than this
GRAM_ROWS = 3_000  # the most rows for which the Gram matrix is formed


class Diagnosis(NamedTuple):
    cause: str = ""
    text: str = ""


Suspicions = Iterator[tuple[Diagnosis, float]]  # each with the error that is left once it is granted


def diagnose(optimum: Optimum, parts: Parts, tol: float) -> Diagnosis:
    """The best explanation of a failing answer. Of two that are as good, the one that is tried first."""
    with np.errstate(all="ignore"):
        found = Comparison(optimum, parts, tol)
        failed = {finding.check: finding.text for finding in found.failed}
        infeasible = [Diagnosis(check, failed[check]) for check in ("box", "balance") if check in failed]
        if not infeasible and _single_precision(found, parts):
            return Diagnosis(
                "precision", "alpha is optimal for the kernel rounded to float32, and not for the kernel"
            )

        error = min(found.error, 1.0)
        best, least, closest = Diagnosis(), min(LOOSEST, error / CLEARLY), math.inf
        for diagnosis, left in _suspicions(optimum, parts, tol, error):
            closest = min(closest, left)
            if left <= least:
                best, least = diagnosis, left / CLEARLY
                if left <= CERTAIN:
                    break
    if best.cause not in ("", "alpha"):
        return best
    if _dropped(optimum, parts):
        return Diagnosis("threshold", "support vectors were dropped: alpha is 0 wherever it should be small")
    if infeasible or best.cause:
        return [*infeasible, best][0]
    return _unfinished(found, parts) if "agreement" not in failed and closest > error / 3 else Diagnosis()


def wrong_b(optimum: Optimum, parts: Parts) -> Diagnosis:
    lowest, highest = optimum.b_interval
    wanted = f"{lowest:.9g}" if lowest == highest else f"from {lowest:.9g} to {highest:.9g}"
    got = f"b is {parts['b'][0]:.9g}, and " if "b" in parts else ""
    return Diagnosis("b", f"w is right and b is wrong: {got}the optimal intercept is {wanted}")


def _error(optimum: Optimum, parts: Parts, tol: float, *, any_b: bool = False) -> float:
    try:
        return Comparison(optimum, parts, tol, any_b=any_b).error if judgeable(parts) else math.inf
    except OutOfBudget:
        return math.inf


def _without(parts: Parts, *names: str) -> Parts:
    return {name: values for name, values in parts.items() if name not in names}


def _suspicions(optimum: Optimum, parts: Parts, tol: float, error: float) -> Suspicions:
    def leaving_out(name: str) -> Suspicions:
        if name in parts:
            text = f"{name} does not agree with the rest of the answer, which is right without it"
            yield Diagnosis(name, text), _error(optimum, _without(parts, name), tol)

    yield from _exports(optimum, parts, tol)
    yield from _intercept(optimum, parts, tol)
    yield from leaving_out("decision")
    yield from leaving_out("w")
    yield from _other_problems(optimum, parts, tol, error)
    yield from leaving_out("alpha")  # last, since another C often changes nothing else


def _exports(optimum: Optimum, parts: Parts, tol: float) -> Suspicions:
    """The right numbers, handed over in the wrong way."""
    problem = optimum.problem
    if parts.keys() & {"w", "decision"}:
        negated = {name: values if name == "alpha" else -values for name, values in parts.items()}
        text = "sign flipped: -f(x) is optimal. The class +1 is the greater label"
        yield Diagnosis("sign", text), _error(optimum, negated, tol)
    if (alpha := parts.get("alpha")) is None:
        return
    for name, signs in {"alpha y": problem.y, "-alpha y": -problem.y, "-alpha": -1}.items():
        if alpha.min() < 0 <= (alpha * signs).min():
            text = f"alpha is outside the box because it is signed: it holds {name}"
            yield Diagnosis("signed alpha", text), _error(optimum, parts | {"alpha": abs(alpha)}, tol)
    if len(problem.active) < len(alpha) and not alpha[len(problem.active) :].any():
        spread = np.zeros_like(alpha)
        spread[problem.active] = alpha[: len(problem.active)]
        text = "alpha is in the wrong rows: its indices skip the rows of zero weight"
        # A w or decision values that were computed from it are wrong for the same reason.
        yield (
            Diagnosis("rows", text),
            _error(optimum, _without(parts, "w", "decision") | {"alpha": spread}, tol),
        )


def _intercept(optimum: Optimum, parts: Parts, tol: float) -> Suspicions:
    diagnosis, left = wrong_b(optimum, parts), _error(optimum, parts, tol, any_b=True)
    if "b" in parts:
        rest, enough = _without(parts, "decision"), min(LOOSEST, max(tol, CLEARLY * left))
        lowest, highest = optimum.b_interval
        if lowest <= parts["b"][0] <= highest or _error(optimum, rest, tol) <= enough:
            return  # b is right, and it is the decision values that are shifted
        if parts["b"][0] and _error(optimum, rest | {"b": -parts["b"]}, tol) <= enough:
            diagnosis = Diagnosis("b", f"{diagnosis.text}. The sign of b is flipped")
    yield diagnosis, left


def _other_problems(optimum: Optimum, parts: Parts, tol: float, error: float) -> Suspicions:
    problem = optimum.problem
    every = {"alpha": optimum.alpha, "b": [optimum.b], "w": optimum.w, "decision": optimum.f}
    ours = {name: np.array(every[name]) for name in parts}
    for cause, text, changes in neighbours(optimum, parts):
        if not (other := solved(problem, parts.get("alpha"), **changes)):
            continue
        left = _error(other, parts, tol)
        if "X" in changes and "w" in parts and "b" in parts:  # they may be mapped back to the given features
            mapped = _without(parts, "w", "b") | {"decision": problem.X @ parts["w"] + parts["b"]}
            left = min(left, _error(other, mapped, tol))
        # A neighbour explains nothing if it accepts our own optimum just as well.
        # Nor does one with w* = 0, which is near every small w, unless it accepts the answer outright.
        if (
            left < (error if other.norm > WITNESS_TOL * other.unit else tol)
            and _error(other, ours, tol) > CLEARLY * left
        ):
            yield Diagnosis(cause, f"the answer is optimal for {text}"), left


def _single_precision(found: Comparison, parts: Parts) -> bool:
    """Whether α meets the KKT conditions for the kernel as LIBSVM caches it, and breaks the true ones."""
    problem = found.claim.problem
    if "alpha" not in parts or len(problem.y) > GRAM_ROWS:
        return False
    rows = np.arange(len(problem.y))
    K = problem.gram(problem.rows(rows), rows, FLOAT).block(slice(None), slice(None))
    alpha = found.claim.parts["alpha"]
    single, true = (violation(problem, alpha, M @ (alpha * problem.y)) for M in (K.astype(np.float32), K))
    return single <= LOOSEST and true > CLEARLY * single and _alpha_fails(found, parts)


def _alpha_fails(found: Comparison, parts: Parts) -> bool:
    """Whether α alone accounts for the failure."""
    claim = found.claim
    alone = _error(claim.optimum, _without(parts, "w", "decision", "b"), claim.tol)
    return alone > max(claim.tol, min(found.error, 1) / 1000)


def _dropped(optimum: Optimum, parts: Parts) -> bool:
    """Whether α is the optimal one, with its values below some small threshold set to 0."""
    if "alpha" not in parts:
        return False
    alpha, best = parts["alpha"], optimum.alpha
    lost, kept = best[(alpha == 0) & (best > 0)], alpha != 0
    small = len(lost) and lost.max() <= min(1e-3, best[kept].min(initial=math.inf))
    return bool(small and (abs(alpha - best)[kept] <= LOOSEST * best.max()).all())


def _unfinished(found: Comparison, parts: Parts) -> Diagnosis:
    """An early stop, if that can be shown. Without α, only a near miss can be told from a wrong answer."""
    claim = found.claim
    if "alpha" not in parts or claim.model is None:
        shown, sign = found.error <= LOOSEST, f"the answer would pass at tol={1.1 * found.error:.2g}"
    else:  # an ascent from 0 can pass this α, and float32 kernel values cannot have stalled it there
        roots, short = np.sqrt(claim.problem.diagonal), found.measured("dual")
        noise = np.finfo(np.float32).eps * roots.max() * length(parts["alpha"] * roots)
        unmet = violation(claim.problem, claim.parts["alpha"], claim.model.f - claim.b)
        shown = 0 < noise < min(unmet, 1) and short < 1 and _alpha_fails(found, parts)
        sign = f"alpha is feasible, but its dual objective is {percent(short)} short of the optimum"
    text = f"stopped early: {sign}, and no neighbouring problem explains it"
    return Diagnosis("early", text) if shown else Diagnosis()
