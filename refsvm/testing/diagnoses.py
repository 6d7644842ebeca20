"""Name the cause of a failure. Each suspicion is tested: the answer must be right once it is granted."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import Arithmetic, OutOfBudget
from ..errors import NotConverged, NotSeparable
from ..kernels import RBF, Linear, Polynomial
from ..model import Model
from ..problem import Problem
from .answer import Parts, judgeable
from .comparison import Comparison, percent
from .optimum import Optimum, length

LOOSEST = 1e-2  # a suspicion must bring the error down to this, which a solver's default stop reaches,
CLEARLY = 10  # and to this many times less than it was
SEARCH_SIZE = 20_000  # the most entries of X for which C is searched for, as that takes 16 solves


class Diagnosis(NamedTuple):
    cause: str = ""
    text: str = ""


def diagnose(optimum: Optimum, parts: Parts, tol: float) -> Diagnosis:
    """The best explanation of a failing answer. Of two that are as good, the first one tried."""
    found = Comparison(optimum, parts, tol)
    error = min(found.error, 1.0)
    best, least, runner_up = Diagnosis(), min(LOOSEST, error / CLEARLY), math.inf
    for diagnosis, left in _suspicions(optimum, parts, tol):
        runner_up = min(runner_up, left)
        if left <= least:
            best, least = diagnosis, left / CLEARLY
            if left <= error / 1e6:
                break
    failed = {finding.check: finding.text for finding in found.findings if finding.error > tol}
    infeasible = [Diagnosis(check, failed[check]) for check in ("box", "balance") if check in failed]
    if best.cause not in ("", "alpha"):
        return best
    if _dropped(optimum, parts):
        return Diagnosis(
            "threshold", "support vectors with a small alpha were dropped; the other values are right"
        )
    if infeasible or best.cause:
        return [*infeasible, best][0]
    if "agreement" not in failed and runner_up > error / 3 and _on_the_way(found):
        return Diagnosis(
            "early",
            "stopped early, by every sign: alpha is feasible and better than 0, but the objective is "
            f"{percent(found.excess)} above the optimum, and no neighbouring problem explains it",
        )
    return Diagnosis()


def wrong_b(optimum: Optimum, b: float | None) -> Diagnosis:
    lowest, highest = optimum.b_interval
    wanted = f"{lowest:.6g}" if lowest == highest else f"from {lowest:.6g} to {highest:.6g}"
    got = "" if b is None else f"b is {b:.6g}, and "
    return Diagnosis("b", f"w is right and b is wrong: {got}the optimal intercept is {wanted}")


def _suspicions(optimum: Optimum, parts: Parts, tol: float) -> Iterator[tuple[Diagnosis, float]]:
    """Each suspicion, and the error that is left once it is granted."""
    problem = optimum.problem

    def left(changed: Parts, against: Optimum = optimum, any_b: bool = False) -> float:
        return Comparison(against, changed, tol, any_b=any_b).error if judgeable(changed) else math.inf

    def without(name: str) -> Parts:
        return {key: values for key, values in parts.items() if key != name}

    if parts.keys() & {"w", "decision"}:
        negated = {name: values if name == "alpha" else -values for name, values in parts.items()}
        yield (
            Diagnosis("sign", "sign flipped: -f(x) is optimal. The greater label is the class +1"),
            left(negated),
        )
    if "alpha" in parts and parts["alpha"].min() < 0:
        for signs, name in ((problem.y, "alpha y"), (-problem.y, "-alpha y"), (-1, "-alpha")):
            text = f"alpha is signed: it holds {name}, and its absolute values are right"
            yield Diagnosis("signed alpha", text), left(parts | {"alpha": parts["alpha"] * np.int8(signs)})

    # A decision function that is off by a constant, beside a right b, has not got b wrong.
    if "b" not in parts or left(without("decision")) > tol:
        b = float(parts["b"][0]) if "b" in parts else None
        diagnosis, error = wrong_b(optimum, b), left(parts, any_b=True)
        if b and left(without("decision") | {"b": -parts["b"]}) <= min(LOOSEST, max(tol, CLEARLY * error)):
            diagnosis = diagnosis._replace(text=f"{diagnosis.text}. The sign of b is flipped")
        yield diagnosis, error
    for name in ("decision", "w", "alpha"):
        if name in parts:
            text = f"{name} does not agree with the rest of the answer, which is right without it"
            yield Diagnosis(name, text), left(without(name))

    for cause, text, changes in _neighbours(optimum, parts):
        if ("kernel" not in changes or "w" not in parts) and (neighbour := _solve(problem, changes)):
            # A solver that rescales the features may report w for the original ones.
            given = without("w") if "X" in changes and parts.keys() & {"alpha", "decision"} else parts
            yield Diagnosis(cause, f"the answer is optimal for {text}"), left(given, neighbour)


def _neighbours(optimum: Optimum, parts: Parts) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The problems that get solved by mistake: a cause, a description and the changed arguments."""
    problem = optimum.problem
    C, n, X = problem.C, len(problem.y), problem.X
    intercepts = {"penalized": "a penalised intercept", "none": "no intercept", "free": "a free intercept"}
    losses = {"squared_hinge": "the squared hinge loss", "hinge": "the plain hinge loss"}
    del intercepts[problem.intercept], losses[problem.loss]
    for intercept, text in intercepts.items():
        yield "intercept", f"{text} (intercept={intercept!r})", {"intercept": intercept}
    if problem.sample_weight is not None:
        yield "weights", "equal weights: sample_weight is ignored", {"sample_weight": None}
    if not problem.hard:
        ((loss, loss_text),) = losses.items()
        yield "loss", f"{loss_text} (loss={loss!r})", {"loss": loss}
        for intercept, text in intercepts.items():
            both = f"{loss_text} with {text} (loss={loss!r}, intercept={intercept!r})"
            yield "loss and intercept", both, {"loss": loss, "intercept": intercept}
        yield "C", f"the hard margin, not for C = {C:g}", {"C": math.inf}
        for name, other in {"C/n": C / n, "2C": 2 * C, "C/2": C / 2, "C*n": C * n}.items():
            yield "C", f"another C: {name} = {other:g}, not C = {C:g}", {"C": other}
    if C != 1:
        yield "C", f"another C: 1, not C = {C:g}", {"C": 1.0}
    for text, kernel in _other_kernels(problem):
        yield "kernel", f"another kernel: {text}", {"kernel": kernel}
    if problem.K is None:
        with np.errstate(all="ignore"):
            scalings = {
                "standardised": (X - X.mean(axis=0)) / X.std(axis=0),
                "divided by their standard deviations": X / X.std(axis=0),
                "mapped to [0, 1]": (X - X.min(axis=0)) / np.ptp(X, axis=0),
                "mapped to [-1, 1]": 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1,
                "divided by their largest values": X / abs(X).max(axis=0),
            }
        for text, scaled in scalings.items():
            yield "scaling", f"rescaled features, {text}", {"X": scaled}
    if implied := _implied_cost(optimum, parts):
        yield "C", f"another C: about {implied:.3g}, not C = {C:g}", {"C": implied}


def _other_kernels(problem: Problem) -> Iterator[tuple[str, Any]]:
    kernel = problem.kernel
    if not isinstance(kernel, RBF | Polynomial):
        return
    g = kernel.gamma
    gammas = {"gamma/2": g / 2, "2 gamma": 2 * g, "1/(2 gamma^2)": 0.5 / g / g, "1/(2 gamma)": 0.5 / g}
    for name, gamma in (
        gammas | {"1/gamma": 1 / g, "1/n_features": 1 / problem.X.shape[1], "1": 1.0}
    ).items():
        if gamma != g and 0 < gamma < math.inf:
            yield f"{name} in place of gamma = {g:g}", replace(kernel, gamma=gamma)
    if isinstance(kernel, Polynomial):
        for coef0 in sorted({0.0, 1.0} - {kernel.coef0}):
            yield f"{coef0:g} in place of coef0 = {kernel.coef0:g}", replace(kernel, coef0=coef0)
        for degree in sorted({2, 3} - {kernel.degree}):
            yield f"{degree} in place of degree = {kernel.degree}", replace(kernel, degree=degree)
    yield "the linear one", Linear()


def _solve(problem: Problem, changes: dict[str, Any]) -> Optimum | None:
    try:
        return Optimum(problem.replace(**changes))
    except (NotSeparable, NotConverged, OutOfBudget, ValueError):  # ValueError: there is no such problem
        return None


def _implied_cost(optimum: Optimum, parts: Parts) -> float | None:
    """The only C for which the answer can be optimal."""
    problem = optimum.problem
    weights = problem.weights(Arithmetic(math.inf))
    if "alpha" in parts and not problem.squared:
        return float((parts["alpha"][problem.active] / weights[problem.active]).max())
    if problem.X.size > SEARCH_SIZE:
        return None

    def growth(alpha: Any, w: Any, f: Any) -> float:
        """A quantity that never falls as C rises: ‖w‖, Σα, or the loss negated."""
        if "w" in parts:
            return length(w)
        if "alpha" in parts:
            return float(alpha.sum())
        return float(-weights @ np.maximum(1 - problem.y * f, 0) ** (1 + problem.squared))

    target = growth(*map(parts.get, ("alpha", "w", "decision")))
    C, step = optimum.alpha.max() if problem.hard else problem.C, 2.0**10
    for _ in range(16):  # bisection on log C, to 0.04% within a factor of a million
        if not (other := _solve(problem, {"C": C})):
            return None
        C, step = C * step if growth(other.alpha, other.w, other.f) < target else C / step, math.sqrt(step)
    return float(C)


def _dropped(optimum: Optimum, parts: Parts) -> bool:
    """Whether α is the optimal one with its values below some small threshold set to 0."""
    if "alpha" not in parts:
        return False
    alpha, best = parts["alpha"], optimum.alpha
    lost, kept = best[(alpha == 0) & (best > 0)], alpha != 0
    small = len(lost) and lost.max() <= min(1e-3, best[kept].min(initial=math.inf))
    return bool(small and (abs(alpha - best)[kept] <= LOOSEST * best.max()).all())


def _on_the_way(found: Comparison) -> bool:
    """Whether α is a point that an ascent from 0 can pass, short of where float32 kernel values stall one."""
    if "alpha" not in found.parts:
        return False
    problem, alpha = found.problem, found.parts["alpha"]
    below = next(finding.error for finding in found.findings if finding.check == "dual")
    if (
        not (alpha.any() and below < 1)
        or Comparison(found.optimum, {"alpha": alpha}, found.tol).error <= found.tol
    ):
        return False
    noise = Model(problem, alpha.astype(np.float32), 0.0).values(
        problem.rows(problem.active), Arithmetic(math.inf)
    )
    return bool(noise.allowance.max() < min(found.error, 1))
