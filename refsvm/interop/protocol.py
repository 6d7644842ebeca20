"""Problems and answers as JSON. docs/cli.md is the specification."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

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
        "X": (problem.X if problem.K is None else problem.K).tolist(),
        "y": problem.y.astype(int).tolist(),
        "C": None if problem.hard else problem.C,
        "sample_weight": None if problem.sample_weight is None else problem.sample_weight.tolist(),
        "kernel": {"name": name, **asdict(kernel)},
        "intercept": problem.intercept,
        "loss": problem.loss,
        "X_new": (queries(problem) if problem.K is None else problem.K).tolist(),
    }


def problem_from_json(data: dict[str, Any]) -> Problem:
    """The problem that `problem_to_json` or `case_to_json` wrote. A key that is left out has its default."""
    if (version := unboxed(data.get("version"))) != VERSION:
        raise ValueError(f"the protocol's version must be {VERSION}, not {version!a:.40}")
    if not data.keys() >= {"X", "y"}:
        raise ValueError("a problem needs the keys X and y")
    options = {name: unboxed(data[name]) for name in ("C", "intercept", "loss") if name in data}
    if options.get("C", 1) in (None, {}):
        options["C"] = math.inf
    weights = None if data.get("sample_weight") == {} else data.get("sample_weight")
    kernel = _kernel_from_json(data.get("kernel", {"name": "linear"}))
    return Problem(data["X"], data["y"], kernel=kernel, sample_weight=weights, **options)


def _kernel_from_json(data: Any) -> Any:
    parameters = {key: unboxed(value) for key, value in data.items()} if isinstance(data, dict) else {}
    if (name := parameters.pop("name", None)) not in list(KERNELS):
        raise ValueError(f"kernel must be an object whose name is one of {', '.join(KERNELS)}")
    return KERNELS[name](**parameters)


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
