"""cases.jsonl: small hostile problems whose answers were found and proved in rational arithmetic."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from textbook import F_TOL, W_TOL, Point, assert_close, assert_witness, decisions, fractions

from refsvm import RBF, Linear, NotSeparable, Polynomial, Problem, check_kkt, solve_dual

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


def test_the_file_is_whole():
    assert (len(CASES), len(SOLVABLE)) == (252, 238)


@each(SOLVABLE)
def test_solve_dual_with_no_options(case):
    problem, expected = build(case), case["expected"]
    solution = solve_dual(problem)
    assert solution.objective == pytest.approx(expected["objective"], 1e-9, 0)
    assert_close(solution.b_interval, expected["b_interval"], F_TOL)
    assert_close(decisions(solution), expected["decision"], F_TOL)
    lower, upper = solution.report.objective_bounds
    assert lower <= expected["objective"] <= upper
    if not problem.linear:
        assert solution.w is None
    elif any(expected["w"]):
        assert np.linalg.norm(solution.w - expected["w"]) <= float(W_TOL) * np.linalg.norm(expected["w"])
    else:
        assert abs(problem.X @ solution.w).max() <= 1e-9


@each([case for case in CASES if "objective" not in case["expected"]])
def test_inseparable_cases_get_a_witness(case):
    with pytest.raises(NotSeparable) as caught:
        solve_dual(build(case))
    assert_witness(build(case), caught.value.witness)


@each(SOLVABLE)
def test_the_checker_passes_each_expected_answer(case):
    expected = case["expected"]
    report = check_kkt(build(case), expected["alpha"], sum(expected["b_interval"]) / 2, w=expected.get("w"))
    assert report.ok, report
    assert report.objective_bounds[0] <= expected["objective"] <= report.objective_bounds[1]


@each([case for case in SOLVABLE if case["kernel"]["name"] != "rbf"])
def test_exact_answers_round_to_the_expected_ones(case):
    problem, expected = build(case), case["expected"]
    exact = solve_dual(problem, exact=True).exact
    point = Point(problem, exact.alpha, exact.b, exact.w, fractions)
    assert point.P == point.D == exact.objective
    assert float(exact.objective) == expected["objective"]
    assert point.f.astype(float).tolist() == expected["decision"]
    assert not problem.linear or list(map(float, exact.w)) == expected["w"]
