"""The solver and the checker on the problems with known answers."""

import math

import numpy as np
import pytest
from known import CASES, SOLVABLE, build, each
from textbook import F_TOL, W_TOL, Point, assert_close, assert_proved, assert_witness, fractions, take

from refsvm import NotSeparable, check_kkt, solve_dual


def test_the_file_is_whole():
    assert (len(CASES), len(SOLVABLE)) == (252, 238)


def assert_expected(problem, expected):
    """The case's own rows come first in the problem."""
    solution = solve_dual(problem)
    assert_proved(solution)
    assert solution.objective == pytest.approx(expected["objective"], 1e-9, 0)
    assert_close(solution.b_interval, expected["b_interval"], F_TOL)
    assert_close(
        solution.decision_function(problem.X[: len(expected["decision"])]), expected["decision"], F_TOL
    )
    lower, upper = solution.report.objective_bounds
    assert lower <= expected["objective"] <= upper
    if not problem.linear:
        assert solution.w is None
        return
    error, size = np.linalg.norm(solution.w - expected["w"]), np.linalg.norm(expected["w"])
    assert error <= solution.report.w_radius + 2.0**-53 * size  # the expected w is rounded
    assert error <= float(W_TOL) * size if size else abs(problem.X @ solution.w).max() <= 1e-9


def copies(problem, count):
    return take(problem, np.tile(np.arange(len(problem.y)), count), C=problem.C / count)


@each(SOLVABLE)
def test_solve_dual_with_no_options(case):
    assert_expected(build(case), case["expected"])


@each(SOLVABLE)
def test_128_copies_at_a_128th_of_C(case):
    assert_expected(copies(build(case), 128), case["expected"])


@each([case for case in SOLVABLE if any(case["expected"].get("w") or ())])
def test_among_thousands_of_rows_far_outside_the_margin(case):
    """Each new row is an old one, moved along w until its margin is over 2 for every optimal b."""
    problem, expected, rng = build(case), case["expected"], np.random.default_rng(0)
    w, f, (lowest, highest) = (np.array(expected[name]) for name in ("w", "decision", "b_interval"))
    rows = rng.integers(len(f), size=2000)
    y = problem.y[rows]
    margins = (2 + highest - lowest + abs(f[rows]) + 1e-12 * abs(highest)) * rng.uniform(1, 3, len(rows))
    X = problem.X[rows] + np.outer(y * margins - f[rows], w / (w @ w))
    weights = np.append(problem.weights, np.ones(len(rows)))
    larger = problem.replace(X=np.vstack([problem.X, X]), y=np.append(problem.y, y), sample_weight=weights)
    assert_expected(larger, expected)


@each(CASES)
def test_the_guess_is_not_trusted(case, monkeypatch):
    rng, guesses = np.random.default_rng(0), []

    def guess(qp, trace):
        guesses.append(qp)
        alpha = np.where(np.isfinite(qp.C), qp.C, 1) * rng.uniform(-0.5, 1.5, qp.n).clip(0, 1)
        return alpha, np.flatnonzero(rng.random(qp.n) < 0.5), None

    monkeypatch.setattr("refsvm._fast.start.guess", guess)
    if "objective" in case["expected"]:
        assert_expected(build(case), case["expected"])
    else:
        with pytest.raises(NotSeparable):
            solve_dual(build(case))
    assert guesses or case["kernel"]["name"] != "linear"  # one point with both labels needs no solve


@each([case for case in CASES if "objective" not in case["expected"]])
@pytest.mark.parametrize("count", [1, 128])
def test_inseparable_cases_get_a_witness(case, count):
    problem = copies(build(case), count)
    with pytest.raises(NotSeparable) as caught:
        solve_dual(problem)
    assert_witness(problem, caught.value.witness)


@each(SOLVABLE)
def test_the_checker_passes_each_expected_answer(case):
    expected = case["expected"]
    report = check_kkt(build(case), expected["alpha"], sum(expected["b_interval"]) / 2, w=expected.get("w"))
    assert report.ok, report
    assert report.objective_bounds[0] <= expected["objective"] <= report.objective_bounds[1]


@each([case for case in SOLVABLE if case["kernel"]["name"] != "rbf"])
def test_exact_answers_round_to_the_expected_ones(case):
    problem, expected = build(case), case["expected"]
    solution = solve_dual(problem, exact=True)
    exact = solution.exact
    assert solution.report.w_radius <= (2.0**-52 * math.hypot(*solution.w) if problem.linear else 0)
    point = Point(problem, exact.alpha, exact.b, exact.w, fractions)
    assert point.P == point.D == exact.objective
    assert float(exact.objective) == expected["objective"]
    assert point.f.astype(float).tolist() == expected["decision"]
    assert not problem.linear or list(map(float, exact.w)) == expected["w"]
