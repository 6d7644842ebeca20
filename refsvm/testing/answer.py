"""What another implementation claims."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import inputs
from .._numbers.arithmetic import Array, to_floats
from ..problem import Problem
from .queries import asked_alone, queries

# The parts of an answer that were given, each as a vector of floats. A function's part holds its values on
# all `queries`, and the part "NAME alone" its values on those that were asked for one at a time.
type Parts = dict[str, Array]
FUNCTIONS = ("decision_function", "predict")


@dataclass(frozen=True, eq=False)
class Answer:
    """Whatever an implementation exposes of f(x) = Σαᵢyᵢk(xᵢ, x) + b = w·x + b.

    `alpha` is unsigned, with one value a row. `w` is for the linear kernel. `decision` holds f on
    the training rows. `decision_function(X)` gives f on any rows, and `predict(X)` their labels as
    −1 or +1. Keep float32 values as float32, so that their rounding is allowed for.
    """

    alpha: Any = None
    b: Any = None
    w: Any = None
    decision: Any = None
    decision_function: Callable[[Array], Any] | None = None
    predict: Callable[[Array], Any] | None = None


class Recorded(NamedTuple):
    """In place of a function: its values on the whole batch of queries, from a program that has ended."""

    values: Any

    def __call__(self, X: Array) -> Any:
        return self.values


class Reading(NamedTuple):
    parts: Parts  # copies of those that are well formed
    flaws: dict[str, str]  # what is wrong with each of the others


def read(problem: Problem, answer: Answer) -> Reading:
    """The answer as numbers. This calls its functions, and lets what they raise pass."""
    if not isinstance(answer, Answer):
        return Reading({}, {"answer": f"expected an Answer, not {type(answer).__name__}"})
    (n, d), reading = problem.X.shape, Reading({}, {})
    for name, size in {"alpha": n, "b": 1, "w": d, "decision": n}.items():
        if name == "w" and answer.w is not None and not problem.linear:
            reading.flaws["w"] = f"w belongs to the linear kernel only, not to {problem.kernel}"
        elif (values := getattr(answer, name)) is not None:
            _add(reading, name, values, size)
    for name in FUNCTIONS:
        if callable(function := getattr(answer, name)):
            _ask(reading, name, function, problem)
        elif function is not None:
            reading.flaws[name] = f"{name} must be a function of X, not {type(function).__name__}"
    if not reading.flaws and not judgeable(reading.parts):
        reading.flaws["answer"] = (
            "the answer is empty: it needs alpha, w, decision, decision_function or predict"
        )
    return reading


def judgeable(parts: Parts) -> bool:
    return bool(parts.keys() - {"b"})


def without(parts: Parts, *names: str) -> Parts:
    return {name: values for name, values in parts.items() if name.removesuffix(" alone") not in names}


def _ask(reading: Reading, name: str, function: Callable[[Array], Any], problem: Problem) -> None:
    Z = queries(problem)
    _add(reading, name, function(Z.copy()), len(Z))
    if name in reading.flaws or isinstance(function, Recorded):
        return
    singles = []
    for i in asked_alone(problem, len(Z)):
        _add(reading, f"{name} alone", function(Z[i : i + 1].copy()), 1)
        if f"{name} alone" in reading.flaws:
            return
        singles.append(reading.parts.pop(f"{name} alone"))
    reading.parts[f"{name} alone"] = np.concatenate(singles)


def _add(reading: Reading, name: str, values: Any, size: int) -> None:
    called = name.replace(" alone", " of a single row")
    try:
        array = inputs.vector(values, called, size)
    except (TypeError, ValueError) as error:
        reading.flaws[name] = str(error)
        return
    with np.errstate(all="ignore"):
        vector = array.copy() if array.dtype == np.float32 else to_floats(array)
    if not np.isfinite(vector).all():
        where = f" at index {np.isfinite(vector).argmin()}" if size > 1 else ""
        reading.flaws[name] = f"{called} is NaN or infinite{where}"
    elif name.startswith("predict") and (abs(vector) != 1).any():
        odd = vector[abs(vector) != 1][0]
        reading.flaws[name] = f"{called} must give -1 or +1, as problem.y has them, but gave {odd:g}"
    else:
        reading.parts[name] = vector
