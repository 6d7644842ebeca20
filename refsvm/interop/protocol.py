"""Problems and answers as JSON. docs/cli.md is the specification."""

import math
import re
from dataclasses import asdict
from fractions import Fraction
from typing import Any

import numpy as np

from .._numbers.arithmetic import FLOAT
from .._numbers.given import exactly
from ..dual import solve_dual
from ..errors import NotSeparable
from ..kernels import RBF, Linear, Polynomial, Precomputed
from ..problem import Problem
from ..solution import Solution
from ..testing.answer import Answer, Recorded
from ..testing.queries import queries

VERSION = 1  # rises when a key is removed or changes its meaning, and not when one is added
KERNELS: dict[str, Any] = {"linear": Linear, "poly": Polynomial, "rbf": RBF, "precomputed": Precomputed}
PARTS = ("alpha", "b", "w", "decision", "decision_new", "labels_new")


def problem_to_json(problem: Problem) -> dict[str, Any]:
    """The problem as plain data, with labels −1 and +1. A callable kernel is sent as its Gram matrix."""
    kernel: Any = problem.kernel if problem.K is None else Precomputed()
    name = next(name for name, kind in KERNELS.items() if isinstance(kernel, kind))
    return {
        "version": VERSION,
        "X": FLOAT.array(problem.points).tolist(),
        "y": problem.y.astype(int).tolist(),
        "C": None if problem.hard else problem.C,
        "sample_weight": None if problem.sample_weight is None else problem.sample_weight.tolist(),
        "kernel": {"name": name, **asdict(kernel)},
        "intercept": problem.intercept,
        "loss": problem.loss,
        "X_new": (queries(problem) if problem.K is None else problem.K).tolist(),
        **_fractions_to_json(problem, vars(kernel)),
    }


def _fractions_to_json(problem: Problem, parameters: dict[str, Any]) -> dict[str, Any]:
    """The numbers that JSON's floats round, once more as text."""
    parts = {"X": problem.points, "sample_weight": problem.exact_weights}
    parts |= {name: exactly(value) for name, value in (parameters | {"C": problem.C}).items()}
    as_text = np.frompyfunc(lambda value: str(Fraction(value)), 1, 1)
    rounded = (name for name, part in parts.items() if part is not None and np.asarray(part).dtype == object)
    exact = {name: np.asarray(as_text(parts[name]), object).tolist() for name in rounded}
    return {"exact": exact} if exact else {}


def _with_fractions(data: dict[str, Any], exact: Any) -> dict[str, Any]:
    """The data, with each part that `exact` has too in place of its floats."""

    def read(text: Any) -> Fraction:
        if not (isinstance(text, str) and re.fullmatch(r"-?\d+(/[1-9]\d*)?", text)):
            raise ValueError(f'exact must hold fractions such as "1/10", not {text!a:.40}')
        return Fraction(text)

    if not isinstance(exact, dict):
        raise ValueError(f"exact must be an object, not {exact!a:.40}")
    parts = {name: np.frompyfunc(read, 1, 1)(np.array(exact[name], object)) for name in exact.keys() & data}
    for name, part in parts.items():
        if not np.array_equal(FLOAT.array(part), data[name]):
            raise ValueError(f"{name} is not the rounding of its fractions in exact. Change both, or neither")
    return data | parts


def problem_from_json(data: dict[str, Any]) -> Problem:
    """The problem that `problem_to_json` or `case_to_json` wrote. A key that is left out has its default."""
    if (version := unboxed(data.get("version"))) != VERSION:
        raise ValueError(f"the protocol's version must be {VERSION}, not {version!a:.40}")
    if not data.keys() >= {"X", "y"}:
        raise ValueError("a problem needs the keys X and y")
    exact = data.get("exact", {})
    data = _with_fractions({key: None if value == {} else value for key, value in data.items()}, exact)
    options = {name: unboxed(data[name]) for name in ("C", "intercept", "loss") if name in data}
    if options.get("C", 1) is None:
        options["C"] = math.inf
    kernel = _kernel_from_json(data.get("kernel", {"name": "linear"}), exact)
    return Problem(data["X"], data["y"], kernel=kernel, sample_weight=data.get("sample_weight"), **options)


def _kernel_from_json(data: Any, exact: Any) -> Any:
    parameters = {key: unboxed(value) for key, value in data.items()} if isinstance(data, dict) else {}
    if (name := parameters.pop("name", None)) not in list(KERNELS):
        raise ValueError(f"kernel must be an object whose name is one of {', '.join(KERNELS)}")
    return KERNELS[name](**_with_fractions(parameters, exact))


def unboxed(value: Any) -> Any:
    """R has no scalars, so it writes a list of one."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


class Refused(RuntimeError):
    """The reply says that the problem has no solution."""


class Crashed(RuntimeError):
    """The reply says that the solver broke."""

    is_refusal = False


def answer_from_json(data: Any) -> Answer:
    """The answer in a reply. Only types are checked here: lengths and values are for `judge`.

    A reply that declines its case raises `NotImplementedError`, and one that has
    refused or failed `RuntimeError`.
    """
    # R writes NULL as {}.
    given = {key: value for key, value in data.items() if value != {}} if isinstance(data, dict) else {}
    for key, kind in {"skip": NotImplementedError, "refuse": Refused, "error": Crashed}.items():
        if not given.keys() & PARTS and (reason := unboxed(given.get(key))):
            raise kind(reason if isinstance(reason, str) else "no reason was given")
    if all(given.get(name) is None for name in PARTS):
        raise TypeError(
            f"the answer must be a JSON object with some of {', '.join(PARTS)}, not {data!a:.200}"
        )
    parts = {name: _numbers(given[name], name) for name in PARTS if name in given}
    for key, name in {"decision_new": "decision_function", "labels_new": "predict"}.items():
        if key in parts:
            parts[name] = Recorded(parts.pop(key))
    return Answer(**parts)


def _numbers(part: Any, name: str) -> Any:
    """A number or a list of them. A matrix of one row or one column is a list too."""
    if isinstance(part, list):
        part = part[0] if len(part) == 1 and isinstance(part[0], list) else list(map(unboxed, part))
    if name == "b":
        part = unboxed(part)
    for value in part if isinstance(part, list) and name != "b" else [part]:
        # JavaScript writes NaN as null, so a null b cannot be taken to mean "not exposed".
        if type(value) not in (int, float):
            note = " (for NaN? Leave out a part that is not exposed)" * (value is None)
            raise TypeError(f"{name} must hold numbers, not {'null' if note else ascii(value):.40}{note}")
    return part


def solution_to_json(solution: Solution) -> dict[str, Any]:
    return {
        "objective": solution.objective,
        "alpha": solution.alpha.tolist(),
        "b": solution.b,
        "b_interval": list(solution.b_interval),
        **({} if solution.w is None else {"w": solution.w.tolist()}),
        "decision": (solution.margins * solution.problem.y).tolist(),
    }


def case_to_json(name: str, problem: Problem) -> dict[str, Any]:
    """A named problem with its certified answer."""
    try:
        expected: dict[str, Any] = {"separable": True} if problem.hard else {}
        solution = solve_dual(problem)
        expected |= solution_to_json(solution)
        expected["decision_new"] = solution.decision_function(queries(problem)).tolist()
    except NotSeparable:
        expected = {"separable": False}
    return {"version": VERSION, "name": name, **problem_to_json(problem), "expected": expected}
