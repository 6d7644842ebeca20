"""cases.jsonl: small hostile problems whose answers were found and proved in rational arithmetic."""

import json
import math
from pathlib import Path

import pytest

from refsvm import RBF, Linear, Polynomial, Problem

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text().splitlines()]
SOLVABLE = [case for case in CASES if "objective" in case["expected"]]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def build(case):
    options = dict(case["kernel"])
    kernel = {"linear": Linear, "poly": Polynomial, "rbf": RBF}[options.pop("name")](**options)
    return Problem(
        case["X"], case["y"], case["C"] or math.inf, kernel=kernel, sample_weight=case["sample_weight"]
    )
