"""The primal solver: against exact answers and the dual solver, and at its limits."""

import math
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from known import CASES, SOLVABLE, build, each

from refsvm import (
    RBF,
    Linear,
    NotConverged,
    NotSeparable,
    Polynomial,
    Precomputed,
    Problem,
    check_kkt,
    solve_dual,
    solve_primal,
)
from refsvm.features import MAX_COLUMNS

pytestmark = pytest.mark.filterwarnings("error")
NEEDS_MORE_DIGITS = {"poly_10"}  # float64 cannot hold its α closely enough


def data(n=60, d=4, noise=0.7):
    rng = np.random.default_rng(n + d)
    X = rng.normal(size=(n, d))
    return X, np.where(X[:, 0] + noise * rng.normal(size=n) > 0.3, 1, -1)


def assert_certified(solution, tol=1e-8):
    problem, alpha = solution.problem, solution.alpha
    assert solution.report.ok and solution.report.gap <= tol
    assert check_kkt(problem, alpha, solution.b, w=solution.w, tol=tol)
    assert (alpha >= 0).all() and not alpha[problem.costs == 0].any()
    assert problem.squared or (alpha <= problem.costs).all()
    assert problem.intercept != "free" or abs(alpha @ problem.y) <= 1e-9 * alpha.sum()


def assert_agrees_with_the_dual(problem):
    solution = solve_primal(problem)
    assert_certified(solution)
    assert solution.objective == pytest.approx(solve_dual(problem).objective, rel=1.1e-8, abs=0)
    return solution


@each(SOLVABLE)
def test_the_objective_is_the_exact_one(case):
    try:
        solution = solve_primal(build(case))
    except NotConverged:
        assert case["name"] in NEEDS_MORE_DIGITS
    else:
        assert_certified(solution)
        assert solution.objective == pytest.approx(case["expected"]["objective"], rel=1e-8, abs=0)


@each([case for case in CASES if case not in SOLVABLE])
def test_inseparable_cases_are_never_answered(case):
    with pytest.raises((NotSeparable, NotConverged), match=r"not separable|not be separable.*solve_dual"):
        solve_primal(build(case))


def test_a_point_with_both_labels_is_a_witness():
    with pytest.raises(NotSeparable) as error:
        solve_primal(Problem([[0], [1], [1]], [0, 0, 1], math.inf))
    assert error.value.witness == (0, 1, 1)


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2), RBF(0.5), lambda A, B: A @ B.T], ids=range(4))
@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_every_formulation_agrees_with_the_dual(kernel, intercept, loss):
    options = {"kernel": kernel, "intercept": intercept, "loss": loss}
    solution = assert_agrees_with_the_dual(Problem(*data(), 3, sample_weight=np.arange(60) % 4, **options))
    assert (solution.w is None) == (kernel != Linear())
    assert intercept != "none" or solution.b == 0


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.05)], ids=str)
@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
def test_the_least_hard_margin_is_one(kernel, intercept):
    solution = solve_primal(Problem(*data(20, 30), math.inf, kernel=kernel, intercept=intercept), tol=1e-3)
    assert solution.margins.min() == pytest.approx(1, abs=1e-12)


def test_b_is_the_midpoint_of_its_interval():
    solution = solve_primal(Problem([[9], [11]], [-1, 1], 0.25))
    assert solution.b_interval == pytest.approx((-5.5, -4.5))
    assert solution.b == pytest.approx(-5)


@pytest.mark.parametrize("C", [1e-6, 1, 1e4])
def test_raw_features_need_no_tuning(C):
    X, y = data(500)
    assert_agrees_with_the_dual(Problem(X * [1e-3, 1, 1e3, 10] + [0, 1.7e9, 0, 5], y, C))


def test_a_float32_gram_matrix_is_certified_as_it_was_given():
    X, y = data(120)
    assert_agrees_with_the_dual(Problem((X @ X.T).astype(np.float32), y, 10, kernel=Precomputed()))


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, coef0=0)], ids=str)
def test_features_that_are_all_zero(kernel):
    assert solve_primal(Problem(np.zeros((3, 2)), [0, 1, 1], kernel=kernel)).objective == pytest.approx(2)


def test_wide_data_is_not_held_to_the_size_limit():
    assert_agrees_with_the_dual(Problem(*data(30, MAX_COLUMNS + 1)))


def test_rows_that_cancel_give_w_of_zero():
    X, y = data(2000)
    solution = solve_primal(Problem(np.vstack([X, X]), np.r_[y, -y]))
    assert solution.objective == pytest.approx(4000, rel=1e-8) and abs(solution.w).max() < 1e-9


def test_tall_data_takes_a_few_times_its_own_memory():
    X, y = data(50_000, 20)
    tracemalloc.start()
    try:
        solve_primal(Problem(X, y))
        assert tracemalloc.get_traced_memory()[1] < 5 * X.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("tol", [0.5, 1e-2, 1e-5, 1e-11])
def test_the_tolerance_is_met(tol):
    assert_certified(solve_primal(Problem(*data(300)), tol=tol), tol)


def test_the_answer_is_the_same_on_every_run():
    first, second = (solve_primal(Problem(*data(300))) for _ in range(2))
    assert (first.alpha == second.alpha).all() and (first.w == second.w).all() and first.b == second.b


def test_the_callback_sees_the_objective_and_the_gap_fall():
    steps = []
    solution = solve_primal(Problem(*data(300)), callback=steps.append)
    assert len(steps) > 2 and {step.kind for step in steps} == {"gradient"}
    assert all(a.objective >= b.objective and a.gap >= b.gap for a, b in pairwise(steps))
    assert all(1 - solution.objective / step.objective <= step.gap + 1e-8 for step in steps)
    assert steps[-1].objective == pytest.approx(solution.objective, rel=1e-8) and steps[-1].gap <= 1e-8


def test_the_callback_runs_under_the_callers_error_state():
    with np.errstate(all="raise"):
        assert solve_primal(Problem(*data()), callback=lambda step: None).report
        with pytest.raises(FloatingPointError):
            solve_primal(Problem(*data()), callback=lambda step: np.ones(1) / 0)


def test_a_tolerance_past_float64_is_refused_with_the_best_answer():
    problem = Problem(*data())
    with pytest.raises(NotConverged, match="solve_dual") as error:
        solve_primal(problem, tol=1e-30)
    assert error.value.solution.objective == pytest.approx(solve_dual(problem).objective, rel=1e-9)


@pytest.mark.parametrize("scale", [1e-300, 1e-150, 1e-30, 1e30, 1e150])
@pytest.mark.parametrize("C", [1e-300, 1, 1e300, math.inf])
def test_the_ends_of_float64_give_an_answer_or_a_refusal(scale, C):
    X, y = data(8, 2, noise=0)
    try:
        assert_certified(solve_primal(Problem(scale * X, y, C)))
    except NotConverged as error:
        assert "solve_dual" in error.hint


def test_an_answer_that_only_its_ulps_excuse_is_refused_and_does_not_pass():
    """Its objective is thousands of times the optimum, and one ulp of α explains all of that."""
    with pytest.raises(NotConverged) as caught:
        solve_primal(Problem([[1, 99999], [2, 99999]], [0, 1], kernel=Polynomial(2, 0.5, 0)))
    assert "duality_gap" in caught.value.report.failed and "PASS" not in str(caught.value)


def test_a_kernel_past_the_size_limit_is_refused():
    with pytest.raises(ValueError, match=r"size limit of 3,000 rows.*solve_dual"):
        solve_primal(Problem(*data(MAX_COLUMNS + 1), kernel=RBF(1)))


@pytest.mark.parametrize("tol", [0, -1, 1, math.nan, math.inf, "small", None])
def test_a_bad_tolerance_is_named(tol):
    with pytest.raises((ValueError, TypeError), match="tol"):
        solve_primal(Problem(*data()), tol=tol)


def test_other_bad_arguments_are_named():
    with pytest.raises(TypeError, match="problem"):
        solve_primal(data())
    with pytest.raises(TypeError, match="callback"):
        solve_primal(Problem(*data()), callback=3)


@pytest.mark.parametrize("C", [1, 100])
def test_a_kernel_on_hundreds_of_rows(C):
    """It has a feature for each row, so BFGS keeps its matrix in parts."""
    assert_agrees_with_the_dual(Problem(*data(400), C, kernel=RBF(0.5)))
