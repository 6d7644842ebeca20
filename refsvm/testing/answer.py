"""What another implementation claims."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import inputs
from .._numbers.arithmetic import Array, to_floats
from ..problem import Problem

Parts = dict[str, Array]  # the parts of an answer that were given, each as a vector of floats


@dataclass(frozen=True, eq=False)
class Answer:
    """Whatever an implementation exposes of f(x) = Σαᵢyᵢk(xᵢ, x) + b = w·x + b.

    `alpha` is unsigned, with one value a row. `w` is for the linear kernel. `decision` holds f on
    the training rows. Keep float32 values as float32, so that their rounding is allowed for.
    """

    alpha: Any = None
    b: Any = None
    w: Any = None
    decision: Any = None


def read(problem: Problem, answer: Answer) -> tuple[Parts, dict[str, str]]:
    """Copies of the well-formed parts, and what is wrong with each of the others."""
    if not isinstance(answer, Answer):
        return {}, {"answer": f"expected an Answer, not {type(answer).__name__}"}
    n, d = problem.X.shape
    parts, flaws = {}, {}
    for name, size in {"alpha": n, "b": 1, "w": d, "decision": n}.items():
        if (values := getattr(answer, name)) is None:
            continue
        try:
            if name == "w" and not problem.linear:
                raise ValueError(f"w belongs to the linear kernel only, not to {problem.kernel}")
            parts[name] = _vector(values, name, size)
        except (TypeError, ValueError) as error:
            flaws[name] = str(error)
    if not flaws and not judgeable(parts):
        flaws["answer"] = "the answer is empty: it needs alpha, w or decision"
    return parts, flaws


def judgeable(parts: Parts) -> bool:
    return bool(parts.keys() - {"b"})


def _vector(values: Any, name: str, size: int) -> Array:
    array = inputs.vector(values, name, size)
    with np.errstate(all="ignore"):
        vector = array.flatten() if array.dtype == np.float32 else to_floats(array).flatten()
    if not np.isfinite(vector).all():
        raise ValueError(
            f"{name} is NaN or infinite" + f" at index {np.isfinite(vector).argmin()}" * (size > 1)
        )
    return vector
