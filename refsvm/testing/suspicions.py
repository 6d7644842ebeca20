"""The mistakes that are tested for. Each is a claim about the solver, and so can be tried on any case."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._numbers.arithmetic import Array
from ..kernels import RBF, Linear, Polynomial
from ..problem import Problem
from .answer import FUNCTIONS, Parts, judgeable, without
from .optimum import Optimum

type Changes = dict[str, Any]  # for `Problem.replace`
type Scaling = Callable[[Array], tuple[Any, Any]]  # from the training rows, each feature's origin and unit


class Suspicion(NamedTuple):
    """If it is true, the answer is right once the problem is changed and the answer repaired like this."""

    cause: str
    text: Callable[[Optimum, Parts], str]
    changes: Callable[[Problem], Changes] = lambda problem: {}
    # It takes the problem, the changed one's optimum and the answer, and gives None if it does not apply.
    repair: Callable[[Problem, Optimum, Parts], Parts | None] = lambda problem, other, parts: parts
    scaling: Scaling | None = None
    options: dict[str, Any] | None = None  # for `Comparison`


def neighbour(cause: str, what: Callable[[Problem], str], changes: Callable[[Problem], Changes]) -> Suspicion:
    return Suspicion(cause, lambda optimum, _: f"the answer is optimal for {what(optimum.problem)}", changes)


def single_mistakes(problem: Problem) -> Iterator[Suspicion]:
    yield from _exports()
    yield from map(left_out, ("w", "decision"))
    yield from _formulations(problem)
    yield from _costs()
    yield from _weights()
    yield from _kernels()
    for scaled in _scalings():
        yield scaled
        yield scaled._replace(repair=_mapped_back)
        text = "{}, and w was then rebuilt from the raw rows"
        yield scaled._replace(cause="scaling and w", text=_worded(text, scaled), repair=_rebuilt_w)


def double_mistakes(problem: Problem) -> Iterator[Suspicion]:
    costs, formulations, scalings = list(_costs()), list(_formulations(problem)), list(_scalings())[:2]
    scalings += [scaled._replace(repair=_mapped_back) for scaled in scalings]
    for pair in (costs, formulations), (costs, scalings), (formulations, scalings):
        yield from itertools.starmap(_both, itertools.product(*pair))


def _both(first: Suspicion, second: Suspicion) -> Suspicion:
    def text(optimum: Optimum, parts: Parts) -> str:
        rest = second.text(optimum, parts).removeprefix("the answer is optimal for ")
        return f"{first.text(optimum, parts)}, together with {rest}"

    def changes(problem: Problem) -> Changes:
        return first.changes(problem) | second.changes(problem)

    return second._replace(cause=f"{first.cause} and {second.cause}", text=text, changes=changes)


def _worded(template: str, suspicion: Suspicion) -> Callable[[Optimum, Parts], str]:
    return lambda optimum, parts: template.format(suspicion.text(optimum, parts))


def left_out(name: str) -> Suspicion:
    """One part is wrong. What follows from decision values may be wrong with them."""
    later = {"decision": ("decision", *FUNCTIONS), "decision_function": FUNCTIONS}.get(name, (name,))

    def repair(problem: Problem, other: Optimum, parts: Parts) -> Parts | None:
        rest = without(parts, *later)
        # Labels alone are right for many a wrong model, so they cannot clear the rest.
        return rest if name in parts and judgeable(without(rest, "predict")) else None

    text = f"{name} does not agree with the rest of the answer, which is right without it"
    return Suspicion(name, lambda *_: text, repair=repair)


def wrong_b(optimum: Optimum, parts: Parts) -> str:
    lowest, highest = optimum.b_interval
    wanted = f"{lowest:.9g}" if lowest == highest else f"from {lowest:.9g} to {highest:.9g}"
    got = f"b is {parts['b'][0]:.9g}, and " if "b" in parts else ""
    return f"w is right and b is wrong: {got}the optimal intercept is {wanted}"


def printed_with(decimals: int) -> Suspicion:
    def repair(problem: Problem, other: Optimum, parts: Parts) -> Parts | None:
        return parts if decimals_of(parts) <= decimals else None

    text = f"the answer is right but for its rounding: it has only {decimals} decimals. Export all its digits"
    return Suspicion(
        "decimals", lambda *_: text, repair=repair, options={"resolution": 0.5 * 10.0**-decimals}
    )


def decimals_of(parts: Parts) -> float:
    """How many decimals the answer's numbers were printed with, if it was no more than 8."""
    values = np.concatenate(list(parts.values())).astype(float)
    values = values[abs(values) >= 1e-5]  # R's jsonlite gives smaller ones an exponent
    for decimals in range(9):
        if (abs(values) < 10.0 ** (12 - decimals)).all() and (values.round(decimals) == values).all():
            return decimals
    return math.inf


def _exports() -> Iterator[Suspicion]:
    """The right numbers, handed over in the wrong way."""

    def negated(problem: Problem, other: Optimum, parts: Parts) -> Parts | None:
        flipped = {name: values if name == "alpha" else -values for name, values in parts.items()}
        return flipped if parts.keys() - {"alpha", "b"} else None

    def unsigned(problem: Problem, other: Optimum, parts: Parts) -> Parts | None:
        return parts | {"alpha": abs(parts["alpha"])} if _signs(problem, parts) else None

    def spread_out(problem: Problem, other: Optimum, parts: Parts) -> Parts | None:
        alpha, count = parts.get("alpha"), len(problem.active)
        if alpha is None or count == len(alpha):
            return parts
        spread = np.zeros_like(alpha)
        spread[problem.active] = alpha[:count]
        # What was computed from it is wrong for the same reason.
        return (
            None if alpha[count:].any() else without(parts, "w", "decision", *FUNCTIONS) | {"alpha": spread}
        )

    def signed(optimum: Optimum, parts: Parts) -> str:
        return f"alpha is outside the box because it is signed: it holds {_signs(optimum.problem, parts)}"

    flipped = "sign flipped: -f(x) is optimal. The class +1 is the greater label"
    shifted = "alpha is in the wrong rows: its indices skip the rows of zero weight"
    yield Suspicion("sign", lambda *_: flipped, repair=negated)
    yield Suspicion("signed alpha", signed, repair=unsigned)
    yield Suspicion("rows", lambda *_: shifted, repair=spread_out)


def _signs(problem: Problem, parts: Parts) -> str:
    if (alpha := parts.get("alpha")) is None or alpha.min() >= 0:
        return ""
    ways = {"alpha y": problem.y, "-alpha y": -problem.y, "-alpha": -1}
    return next((name for name, signs in ways.items() if (alpha * signs).min() >= 0), "")


def _formulations(problem: Problem) -> Iterator[Suspicion]:
    def fixed(cause: str, text: str, **changes: str) -> Suspicion:
        options = ", ".join(f"{name}={value!r}" for name, value in changes.items())
        return neighbour(cause, lambda _: f"{text} ({options})", lambda _: changes)

    intercepts = {"penalized": "a penalised intercept", "none": "no intercept", "free": "a free intercept"}
    del intercepts[problem.intercept]
    loss, name = ("squared_hinge", "squared") if problem.loss == "hinge" else ("hinge", "plain")
    yield fixed("loss", f"the {name} hinge loss", loss=loss)
    for intercept, text in intercepts.items():
        yield fixed("intercept", text, intercept=intercept)
        yield fixed(
            "loss and intercept", f"the {name} hinge loss with {text}", loss=loss, intercept=intercept
        )


def another_cost(name: str, C: Callable[[Problem], float]) -> Suspicion:
    """`name` may have a field for the other C."""
    return neighbour("C", lambda p: f"another C: {name.format(C(p))}, not C = {p.C:g}", lambda p: {"C": C(p)})


def _costs() -> Iterator[Suspicion]:
    yield another_cost("C/n = {:g}", lambda p: p.C / len(p.y))
    yield another_cost("2C = {:g}", lambda p: 2 * p.C)
    yield another_cost("C/2 = {:g}", lambda p: p.C / 2)
    yield another_cost("the hard margin, or any C large enough", lambda p: math.inf)
    yield another_cost("C*n = {:g}", lambda p: p.C * len(p.y))
    yield another_cost("1", lambda p: 1.0)
    yield another_cost("1/C = {:g}", lambda p: 1 / p.C)


def _weights() -> Iterator[Suspicion]:
    def reweighted(text: str, weights: Callable[[Problem], Array | None]) -> Suspicion:
        return neighbour("weights", lambda _: text, lambda p: {"sample_weight": weights(p)})

    def swapped(p: Problem) -> Array:
        return np.asarray(np.where(p.y > 0, p.weights[p.y < 0][0], p.weights[p.y > 0][0]))

    yield reweighted("equal weights: sample_weight is ignored", lambda p: None)
    yield reweighted("swapped class weights: each class has the other's", swapped)
    yield reweighted("the weights of class +1 alone", lambda p: np.where(p.y > 0, p.weights, 1))
    yield reweighted("the weights of class -1 alone", lambda p: np.where(p.y < 0, p.weights, 1))


def another_kernel(name: str, parameter: str, value: Callable[[Problem], float]) -> Suspicion:
    """`name` may have a field for the other value. A kernel without the parameter stays as it is."""

    def changes(p: Problem) -> Changes:
        applies = isinstance(p.kernel, RBF | Polynomial) and hasattr(p.kernel, parameter)
        return {"kernel": replace(p.kernel, **{parameter: value(p)})} if applies else {}

    def what(p: Problem) -> str:
        right = getattr(p.kernel, parameter)
        return f"another kernel: {name.format(value(p))} in place of {parameter} = {right:g}"

    return neighbour("kernel", what, changes)


def _kernels() -> Iterator[Suspicion]:
    yield another_kernel("gamma/2", "gamma", lambda p: p.kernel.gamma / 2)
    yield another_kernel("2 gamma", "gamma", lambda p: 2 * p.kernel.gamma)
    yield another_kernel("1/(2 gamma^2)", "gamma", lambda p: 0.5 / p.kernel.gamma / p.kernel.gamma)
    yield another_kernel("1/(2 gamma)", "gamma", lambda p: 0.5 / p.kernel.gamma)
    yield another_kernel("1/gamma", "gamma", lambda p: 1 / p.kernel.gamma)
    yield another_kernel("1/n_features", "gamma", lambda p: 1 / p.X.shape[1])
    yield another_kernel("1", "gamma", lambda p: 1.0)
    yield another_kernel("0", "coef0", lambda p: 0.0)
    yield another_kernel("1", "coef0", lambda p: 1.0)
    yield another_kernel("2", "degree", lambda p: 2)
    yield another_kernel("3", "degree", lambda p: 3)
    yield neighbour("kernel", lambda _: "another kernel: the linear one", lambda p: {"kernel": Linear()})


def rescaled(text: str, scaling: Scaling) -> Suspicion:
    return neighbour("scaling", lambda _: f"rescaled features, {text}", lambda _: {})._replace(
        scaling=scaling
    )


def _scalings() -> Iterator[Suspicion]:
    yield rescaled("standardised", lambda X: (X.mean(axis=0), X.std(axis=0)))
    yield rescaled("standardised with the n - 1 deviation", lambda X: (X.mean(axis=0), X.std(axis=0, ddof=1)))
    yield rescaled("divided by their standard deviations", lambda X: (0, X.std(axis=0)))
    yield rescaled("mapped to [0, 1]", lambda X: (X.min(axis=0), np.ptp(X, axis=0)))
    yield rescaled(
        "mapped to [-1, 1]", lambda X: ((X.min(axis=0) + X.max(axis=0)) / 2, np.ptp(X, axis=0) / 2)
    )
    yield rescaled("divided by their largest values", lambda X: (0, abs(X).max(axis=0)))


def _mapped_back(problem: Problem, other: Optimum, parts: Parts) -> Parts | None:
    """w and b are those of the rescaled problem, written for the given features."""
    if not parts.keys() >= {"w", "b"}:
        return None
    return without(parts, "w", "b") | {"decision": problem.X @ parts["w"] + parts["b"]}


def _rebuilt_w(problem: Problem, other: Optimum, parts: Parts) -> Parts | None:
    """w is Σαyx with the rescaled rows' α and the raw rows' x. What follows from it is wrong too."""
    if "w" not in parts:
        return None
    raw, scaled = np.ptp(problem.X, axis=0), np.ptp(other.problem.X, axis=0)
    error = parts["w"] - (other.alpha * problem.y) @ problem.X
    return without(parts, "b", "decision", *FUNCTIONS) | {
        "w": other.w + error * scaled / np.where(raw, raw, 1)
    }
