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
    """The problem that `problem_to_json` or `case_to_json` wrote."""
    if data.get("version") != VERSION:
        raise ValueError(f"the protocol's version must be {VERSION}, not {data.get('version')!r}")
    parameters = dict(data["kernel"])
    return Problem(
        **{name: data[name] for name in ("X", "y", "sample_weight", "intercept", "loss")},
        C=math.inf if data["C"] is None else data["C"],
        kernel=KERNELS[parameters.pop("name")](**parameters),
    )


def answer_from_json(data: Any) -> Answer:
    """The answer in a reply. Only types are checked here: lengths and values are for `judge`."""
    if not isinstance(data, dict) or all(data.get(name) is None for name in PARTS):
        raise TypeError(
            f"the answer must be a JSON object with some of {', '.join(PARTS)}, not {data!a:.200}"
        )
    parts = {name: data[name] for name in PARTS if name in data}
    for name, part in parts.items():
        values = [part] if name == "b" or not isinstance(part, list) else part
        for value in values:
            # JavaScript writes NaN as null, so a null b cannot be taken to mean "not exposed".
            if type(value) not in (int, float):
                note = " (for NaN? Leave out a part that is not exposed)" * (value is None)
                raise TypeError(f"{name} must hold numbers, not {'null' if note else ascii(value):.40}{note}")
    for key, name in {"decision_new": "decision_function", "labels_new": "predict"}.items():
        if key in parts:
            parts[name] = Recorded(parts.pop(key))
    return Answer(**parts)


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
