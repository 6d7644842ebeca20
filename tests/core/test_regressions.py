"""Faults that were once in the core, each at its smallest."""

import decimal
import math
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from textbook import F_TOL, W_TOL, assert_close, assert_optimal, assert_same_w, assert_witness, reference

from refsvm import (
    RBF,
    Linear,
    NotSeparable,
    Polynomial,
    Precomputed,
    Problem,
    check_kkt,
    primal_objective,
    solve_dual,
)
from refsvm.problem import first_copies
from refsvm.testing import Answer, judge
from refsvm.testing.strategies import intersection_kernel

X, y = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]


def coarse_lattice(seed, kernel):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (68, 3)) * 2.0**22
    y = np.where(X @ rng.normal(size=3) + 2**21 > 0, 1, -1)
    return Problem(X, y, math.inf, kernel=kernel, intercept="penalized")


def test_a_singular_system_in_the_block_phase_is_survived():
    problem = coarse_lattice(0, intersection_kernel)
    with pytest.raises(NotSeparable) as caught:
        solve_dual(problem)
    assert_witness(problem, caught.value.witness)


def test_a_nan_in_the_active_set_is_not_taken_for_convergence():
    assert_optimal(solve_dual(coarse_lattice(20, Linear())))


def test_a_stationarity_error_that_underflows_when_squared_still_fails():
    problem = Problem([[-1e-170], [1e-170]], [-1, 1])
    assert check_kkt(problem, [1.0, 1.0], 0.0, w=[0.0]).failed == ("stationarity",)


def test_rounding_that_unbalances_a_kernel_answer_is_not_blamed_on_it():
    problem = Problem([[10004], [10003], [10002], [10001]], [1, -1, 1, -1], 1e-3, kernel=Polynomial(2))
    solution = solve_dual(problem)
    assert not check_kkt(problem, np.float32(solution.alpha), np.float32(solution.b)).failed


def test_the_largest_float_in_an_answer_fails():
    assert "dual_feasibility" in check_kkt(Problem(X, y), [sys.float_info.max] * 4, 0.0).failed
    assert "duality_gap" in check_kkt(Problem(X, y), [0.5, 0.5, 1, 0], sys.float_info.max).failed


def test_decimal_answers_are_read_outside_the_callers_context():
    alpha = [Decimal("0.50000000001"), Decimal("0.49999999999"), Decimal(1), Decimal(0)]
    with decimal.localcontext(decimal.Context(3, traps=list(decimal.DefaultContext.traps))) as context:
        assert check_kkt(Problem(X, y), alpha, Decimal(-1)).ok
        assert not any(context.flags.values())
    assert not check_kkt(Problem(X, y), alpha, Decimal("sNaN")).ok


def test_a_large_entry_does_not_hide_an_indefinite_block():
    with pytest.raises(ValueError, match="positive semidefinite"):
        Problem([[1e16, 0, 0], [0, 1, 2], [0, 2, 1]], [1, 1, -1], kernel=Precomputed())


@pytest.mark.parametrize("labels", [["a", "a", math.nan, math.nan], [1, "1", 2, 2]])
def test_numbers_among_text_labels_do_not_become_text(labels):
    with pytest.raises((TypeError, ValueError), match=r"^y "):
        Problem(X, labels)


@pytest.mark.parametrize("row", [[1, "a"], [1, [1, 2]]])
def test_a_bad_entry_in_a_list_is_named_by_its_row(row):
    with pytest.raises((TypeError, ValueError), match=r"^X .*row 1"):
        Problem([[0, 0], row], [1, -1])


def test_writing_to_alpha_does_not_change_the_solution():
    solution = solve_dual(Problem(X, y))
    for array in (solution.alpha, solution.w, solution.margins):
        if array.flags.writeable:
            array[:] = 0
    assert solution.support.tolist() == [0, 1, 2]
    assert solution.w.tolist() == [1, -1]
    assert not solution.slack.any()


def test_primal_objective_of_the_hard_margin_is_not_nan():
    assert primal_objective(1.0, [1.0, 2.0], math.inf) == 0.5
    assert primal_objective(1.0, [0.5, 2.0], math.inf) == math.inf


@pytest.mark.parametrize(
    ("seed", "scale", "kernel"), [(29, 1e-3, Linear()), (20, 1, Polynomial(2, 1e-9)), (3, 1, RBF(1))]
)
def test_rounding_leaves_no_row_just_off_its_bound(seed, scale, kernel):
    """Such a row looks like a free support vector, and gives a wrong b."""
    rng = np.random.default_rng(seed)
    problem = Problem(rng.normal(size=(80, 1)) * scale, rng.choice([1, -1], 80), kernel=kernel)
    assert_optimal(solve_dual(problem))


@pytest.mark.parametrize(("seed", "scale", "offset", "C"), [(11, 1e-3, 0, 1e-6), (7, 1e-4, 1e9, 1)])
def test_a_tiny_w_is_not_taken_for_zero(seed, scale, offset, C):
    """It hardly moves the decision values, but it has digits of its own, and an offset carries it into b."""
    rng = np.random.default_rng(seed)
    problem = Problem(rng.normal(size=(80, 2)) * scale + offset, rng.choice([1, -1], 80), C)
    solution, exact = solve_dual(problem), solve_dual(problem, exact=True)
    assert_same_w(problem, solution.w, exact.w, W_TOL)
    assert_close(solution.b_interval, exact.b_interval, F_TOL)


def test_a_float32_scalar_is_forgiven_a_float32_ulp():
    problem = Problem([[0], [2]], [-1, 1], math.inf)
    assert check_kkt(problem, [0.5, 0.5], np.float32(-1 - 2.0**-23), w=[1], tol=1e-12)


def test_the_gap_holds_without_the_allowance_for_ulps():
    """A large C turns one ulp of a margin into more than 1e-9 of the objective."""
    rows = [[3.4558419206441613], [8.216181435011094]]
    problem = Problem(rows, [-1, 1], 2.0**21, kernel=intersection_kernel, intercept="penalized")
    assert_optimal(solve_dual(problem))


def test_identical_rows_under_the_squared_hinge():
    rows = [[1264094.9550361633, -104.26379585266113]] * 4
    assert_optimal(
        solve_dual(Problem(rows, [-1, -1, 1, 1], kernel=intersection_kernel, loss="squared_hinge"))
    )


def test_a_penalised_intercept_does_not_hide_the_error_in_a_tiny_w():
    problem = Problem([[2e-8, 1e-8], [0, -1e-8], [-1e-8, -2e-8]], [1, -1, 1], 100, intercept="penalized")
    assert_same_w(problem, solve_dual(problem).w, solve_dual(problem, exact=True).w, W_TOL)


def test_weights_that_balance_only_after_rounding_leave_no_false_free_row():
    rows = [
        [0.3455841842457014, 0.8216181409292359, 0.33043707626480895],
        [-1.3031572343603899, 0.9053558796137559, 0.44637458243125444],
        [-0.53695326247191, 0.5811180853062207, 0.3645723944383548],
        [0.3455841878428819, 0.8216181456375883, 0.33043707835660646],
        [-1.3031572104259734, 0.9053558555529101, 0.4463745685879612],
    ]
    assert_optimal(solve_dual(Problem(rows, [1, -1, 1, 1, -1], 1e-8, sample_weight=[1, 0.001, 1, 2, 3])))


def test_judge_allows_a_small_alpha_the_rounding_of_the_largest():
    problem = Problem([[1.18905338e9], [9.99477252e8], [9.99586936e8]], [1, 1, -1])
    alpha = solve_dual(problem, exact=True).alpha
    assert judge(problem, Answer(alpha + np.array([2.0**-53, -(2.0**-53), 0])))
    assert not judge(problem, Answer(alpha + np.array([1e-12, -1e-12, 0])))


def test_a_shift_that_would_round_is_not_made():
    """0.5 − 2⁻⁵⁴ is just over a factor 2 from 1, and their difference rounds to 0.5."""
    near_half = 0.5 - 2.0**-54
    exact = solve_dual(Problem([[1], [near_half]], [1, -1], math.inf), exact=True).exact
    assert exact.w == (2 / (1 - Fraction(near_half)),)


def test_alpha_alone_passes_the_checker_on_badly_scaled_rows():
    rows = [
        [-850878869.5916125, 18338.46927854359, -345.533331878449],
        [99526.04364309553, 91.80416689470664, 0.6585000921217393],
        [-1018258.3389843267, 111.9676627374783, -0.9825494379411968],
        [1113671.0299028258, 128.09784360647367, -0.2639806217614878],
        [-1013572.4088310201, 36.42309003731331, 1.6169481727236028],
        [892823.3111170919, 188.34912479157782, -0.05441697617451508],
    ]
    problem = Problem(rows, [-1, -1, 1, 1, -1, 1], math.inf, intercept="none")
    assert not check_kkt(problem, solve_dual(problem).alpha, 0.0).failed


@pytest.mark.parametrize("seed", [16, 27, 49, 94, 218])
def test_ties_between_nearly_equal_rows_do_not_hide_an_error_in_the_decision_values(seed):
    rng = np.random.default_rng(seed)
    rows, labels = rng.normal(size=(40, 1)), np.where(rng.random(80) < 0.2, 1, -1)
    problem = Problem(np.vstack([rows, rows + 1e-9 * rng.normal(size=(40, 1))]), labels, 1e4, kernel=RBF(2))
    assert_close(solve_dual(problem).decision_function(problem.X), reference(problem).f, F_TOL)


def test_hundreds_of_free_rows_that_repeat_need_no_decimals():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 20)), rng.choice([1, -1], 200)
    rows = np.column_stack([np.tile(rows, (2, 1)), 1e-30 * np.arange(400)])  # too unlike to be merged
    solution = solve_dual(Problem(rows, np.tile(labels, 2), 100, kernel=RBF(0.2)))
    assert solution.report.precision.startswith("float64")
    assert_optimal(solution)


def test_rows_that_differ_in_the_sign_of_a_zero_are_copies():
    assert first_copies(np.array([[1, 0.0], [1, -0.0], [-1, 0.0]]), np.ones(3)).tolist() == [0, 0, 2]


def test_judge_does_not_blame_its_own_rounding_on_an_answer_far_from_the_origin():
    rng = np.random.default_rng(0)
    for _ in range(40):
        problem = Problem(1e8 + 1e6 * np.sort(rng.normal(size=(4, 1)), axis=0), [-1, -1, 1, 1])
        solution = solve_dual(problem)
        assert judge(problem, Answer(w=solution.w, b=solution.b))


@pytest.mark.parametrize("intercept", ["none", "penalized"])
def test_ties_between_nearly_parallel_rows_do_not_hide_an_error_in_w(intercept):
    """Without a free intercept an offset cannot be shifted away, and the rows differ in their last digits."""
    rng = np.random.default_rng(0)
    for _ in range(6):
        problem = Problem(1e9 + 1e-5 * rng.normal(size=(85, 2)), rng.choice([1, -1], 85), intercept=intercept)
        assert_same_w(problem, solve_dual(problem).w, solve_dual(problem, exact=True).w, W_TOL)


def test_the_probe_for_dependent_rows_does_not_spoil_the_gap_at_a_large_C(monkeypatch):
    monkeypatch.setattr("refsvm._fast.system.MAX_ELIMINATED", 0)  # elimination is not disturbed
    rng = np.random.default_rng(0)
    problem = Problem(rng.normal(size=(800, 10)), rng.choice([1, -1], 800), 1e6, kernel=RBF(0.03))
    assert solve_dual(problem).found.alpha.dtype == np.float64


def test_b_on_day_latitude_longitude_in_either_row_order():
    rng, n = np.random.default_rng(130), 5500
    day = 1.7e9 + 86400.0 * rng.integers(0, 7, n)
    latitude, longitude = (np.round(centre + 0.001 * rng.normal(size=n), 5) for centre in (40.7, -74))
    labels = np.where((longitude + 74) * 1000 * 3 - 2 + rng.logistic(size=n) > 0, 1, -1)
    rows = np.column_stack([day, latitude, longitude])
    for order in slice(None), slice(None, None, -1):
        assert solve_dual(Problem(rows[order], labels[order], 0.1)).b == pytest.approx(
            6.138405036588, rel=1e-6
        )


@pytest.mark.parametrize("intercept", ["none", "penalized"])
def test_128_copies_of_nearly_parallel_rows(intercept):
    rng = np.random.default_rng(0)
    rows, labels = 1e9 + 1e-5 * rng.normal(size=(85, 2)), rng.choice([1, -1], 85)
    problem = Problem(np.tile(rows, (128, 1)), np.tile(labels, 128), 1 / 128, intercept=intercept)
    wanted = solve_dual(Problem(rows, labels, intercept=intercept), exact=True)
    assert_same_w(problem, solve_dual(problem).w, wanted.w, W_TOL)


@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
def test_thousands_of_rows_within_rounding_of_the_margin_take_few_pivots(intercept):
    rng, steps = np.random.default_rng(1), []
    problem = Problem(1e9 + 1e-5 * rng.normal(size=(3000, 2)), rng.choice([1, -1], 3000), intercept=intercept)
    assert solve_dual(problem, callback=steps.append).error_bound <= F_TOL
    assert len(steps) < 400


@pytest.mark.parametrize("intercept", ["free", "penalized"])
def test_the_squared_hinge_on_timestamps_frees_its_rows_together(intercept):
    rng, steps = np.random.default_rng(0), []
    Z = rng.normal(size=(1500, 3))
    rows, labels = Z * [1e10, 1e15, 1] + [1.7e12, 1.7e18, 0], 3 * Z[:, 2] + rng.logistic(size=1500) > 2
    problem = Problem(rows, labels, 100, intercept=intercept, loss="squared_hinge")
    assert_optimal(solve_dual(problem, callback=steps.append))
    assert sum(step.kind == "pivot" for step in steps) < 100


def test_several_columns_far_from_the_origin_without_an_intercept():
    rng, steps = np.random.default_rng(0), []
    Z = rng.normal(size=(2500, 3))
    rows = np.column_stack(
        [1e9 + 1e-5 * Z[:, 0], 1.7e9 + 86400 * np.round(2 * Z[:, 1]), 1e9 + 1e-5 * Z[:, 2]]
    )
    assert_optimal(
        solve_dual(Problem(rows, rng.choice([1, -1], 2500), intercept="none"), callback=steps.append)
    )
    assert sum(step.kind == "pivot" for step in steps) < 500


def test_every_digit_of_an_answer_far_from_the_origin_passes_the_checker():
    problem = Problem([[1000000000.00002], [1000000000.00001]], [1, -1], math.inf)
    model = solve_dual(problem).model
    assert check_kkt(problem, model.alpha, model.b, w=model.w, tol=1e-9).ok


def test_judge_trusts_an_optimum_whose_alpha_is_too_coarse_to_pass_alone():
    problem = Problem(np.full((2, 2), 1.19428301e13), [-1, 1], 10, kernel=Precomputed())
    assert judge(problem, Answer(alpha=[10.0, 10.0]))


def test_an_optimum_in_floats_passes_the_checker_though_its_terms_cancel():
    problem = Problem(np.full((8, 8), 9e8), [1, -1] * 4, 1e4, kernel=Precomputed())
    model = solve_dual(problem).model
    assert check_kkt(problem, model.alpha, model.b, tol=1e-9).ok


@pytest.mark.parametrize("gamma", [1e-32, 1e-65])
def test_an_rbf_margin_is_proved_wherever_alpha_fits_float64(gamma):
    X = np.array([-1.3, 1.0, 3.6, 9.5, -12.7, 0.4, -2.2, -7.3, -3.2, 10.4])[:, None]
    solution = solve_dual(Problem(X, [-1, 1, -1, -1, 1, -1, 1, 1, 1, 1], math.inf, kernel=RBF(gamma)))
    assert solution.objective > 1e120 and solution.error_bound <= 1e-6
    assert solution.margins.min() == pytest.approx(1)
