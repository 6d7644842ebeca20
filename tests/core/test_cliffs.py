"""Problems that are solved within a small budget only by the right mechanism. Work is counted, not timed."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from refsvm import RBF, Linear, NotConverged, NotSeparable, Polynomial, Problem, check_kkt, search, solve_dual
from refsvm._fast.bases import polynomial_features
from refsvm._numbers import lifting
from refsvm._numbers.arithmetic import EXACT, FLOAT, Decimals, Singular
from refsvm.qp import KernelQP

rng = np.random.default_rng(0)
RAW = (rng.lognormal(size=(300, 5)) * [1, 10, 30, 100, 1000]).round(1)
Y = np.log(RAW[:, 0]) + rng.normal(size=300) > 0


@pytest.mark.parametrize(
    "kernel", [Polynomial(3, 0.5, 2), Polynomial(4, 0.25, 0), Polynomial(9, 0.1, 1)], ids=repr
)
@pytest.mark.parametrize("intercept", ["free", "penalized"])
def test_the_monomials_inner_products_are_the_kernel(kernel, intercept):
    problem = Problem(np.log(RAW + 1) / 5, Y, kernel=kernel, intercept=intercept)
    features = polynomial_features(KernelQP(problem, FLOAT, problem.active))
    assert features @ features.T == pytest.approx(kernel(problem.X, problem.X) + (intercept == "penalized"))


def test_a_hard_margin_on_raw_data_takes_few_pivots():
    """Its α is far larger than the wide features would suggest."""
    steps, problem = [], Problem(RAW[:120], Y[:120], math.inf, kernel=Polynomial(5))
    solution = solve_dual(problem, callback=steps.append)
    assert solution.error_bound <= 1e-6 and sum(step.kind == "pivot" for step in steps) < 50


@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
def test_a_cubic_on_raw_data_takes_few_pivots(intercept):
    steps, problem = [], Problem(RAW, Y, kernel=Polynomial(3), intercept=intercept)
    solution = solve_dual(problem, callback=steps.append)
    assert solution.error_bound <= 1e-6 and sum(step.kind == "pivot" for step in steps) < 50
    assert check_kkt(problem, solution.model.alpha, solution.model.b, tol=1e-9)


@pytest.mark.parametrize(("n", "d"), [(50, 2000), (300, 100)])
def test_a_cubic_on_wide_raw_data_needs_no_decimals(n, d):
    """α is some 1e25 times below C, which multiplies any rounding inside the margin."""
    random = np.random.default_rng(0)
    X = random.lognormal(size=(n, d)) * 10 ** random.uniform(0, 4, d)
    solution = solve_dual(Problem(X, random.random(n) < 0.5, kernel=Polynomial(3)))
    assert solution.report.precision == "float64 pairs" and solution.error_bound <= 1e-6


def test_a_witness_on_dozens_of_rows():
    X = np.log(RAW + 1)
    with pytest.raises(NotSeparable) as caught:
        solve_dual(Problem(X, Y, math.inf, kernel=Polynomial(3, 0.2)))
    signed, X = np.array(caught.value.witness) * np.where(Y, 1, -1), EXACT.array(X)
    assert np.count_nonzero(signed) > 50 and signed.sum() == 0 and abs(signed).sum() == 2
    assert signed @ (X[:, 0] * X[:, 1] * X[:, 4]) == 0 == signed @ X[:, 2] ** 2


FLAT, CUBIC = Problem(RAW[:, :2], Y, 1e12, kernel=RBF(1e-3)), Problem(RAW, Y, 1e4, kernel=Polynomial(3))


@pytest.mark.parametrize(("problem", "work"), [(FLAT, 1e4), (FLAT, 1e6), (FLAT, 3e7), (CUBIC, 1e7)])
def test_a_refused_soft_margin_has_finite_bounds_that_hold(problem, work, monkeypatch):
    optimum = solve_dual(problem).objective
    monkeypatch.setattr(search, "QUICK", work)
    monkeypatch.setattr(search, "PER_ENTRY", 0)
    with pytest.raises(NotConverged) as caught:
        solve_dual(problem)
    lower, upper = caught.value.report.objective_bounds
    assert lower <= optimum * (1 + 1e-9) and optimum <= upper * (1 + 1e-9)
    assert upper <= problem.costs.sum() * (1 + 1e-9)  # the objective of w = 0 and b = 0


def test_an_answer_that_is_near_the_optimum_gets_the_digits_for_its_proof(monkeypatch):
    """Pairs of floats find it, but cannot settle the verdict."""
    monkeypatch.setattr(search, "QUICK", 1e8)
    solution = solve_dual(CUBIC)
    assert solution.report.precision.endswith("digits") and solution.error_bound <= 1e-6


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(3)], ids=str)
def test_interior_point_steps_count_against_the_limit_on_work(kernel, monkeypatch):
    problem, whole, cut = Problem(RAW, Y, kernel=kernel), [], []
    solve_dual(problem, callback=whole.append)
    monkeypatch.setattr(search, "QUICK", 1)
    monkeypatch.setattr(search, "PER_ENTRY", 0)
    with pytest.raises(NotConverged):
        solve_dual(problem, callback=cut.append)
    assert sum("interior-point" in str(step) for step in whole) > 5 and not cut


@pytest.mark.parametrize(("m", "bits"), [(1, 1), (2, 3), (7, 200), (30, 60)])
def test_lifting_solves_integer_systems_and_ignores_surplus_equations(m, bits):
    source = random.Random(m)
    A = np.array([[source.randint(-(2**bits), 2**bits) or 1 for _ in range(m)] for _ in range(m)], object)
    b = np.array([source.randint(-(10**40), 10**40) for _ in range(m)], object)
    z, denominator = lifting.solve(np.vstack([0 * A[:1], A, A]), np.concatenate([[0], b, b]))
    assert denominator > 0 and (A @ z == b * denominator).all()
    assert lifting.solve(np.column_stack([A, A[:, 0]]), b) is None


def test_a_determinant_that_a_prime_divides_is_not_taken_for_zero():
    A = EXACT.array([[lifting.PRIMES[0], 0], [0, 1]])
    assert EXACT.solve(A, EXACT.array([1, 1])).tolist() == [Fraction(1, lifting.PRIMES[0]), 1]
    with pytest.raises(Singular):
        EXACT.solve(EXACT.array([[1, 2], [2, 4]]), EXACT.array([1, 1]))


@pytest.mark.parametrize("decades", [10, 45])
def test_decimals_solve_a_system_whether_or_not_pairs_can_help(decades):
    arithmetic, m = Decimals(240), 100
    with arithmetic.active():
        U, V = (arithmetic.array(rng.normal(size=(m, m))) for _ in range(2))
        A, z = (U * arithmetic.array(np.logspace(0, -decades, m))) @ V, arithmetic.array(rng.normal(size=m))
        assert abs(arithmetic.solve(A, A @ z) - z).max() < 1e-180


def test_replacing_C_checks_the_kernel_no_second_time():
    calls = []
    problem = Problem(RAW, Y, kernel=lambda A, B: calls.append(1) or A @ B.T)
    other = problem.replace(C=2, loss="squared_hinge", sample_weight=np.arange(300))
    assert (len(calls), other.K is problem.K, other.costs[3], other.squared) == (1, True, 6, True)
    with pytest.raises(ValueError, match="C must be"):
        problem.replace(C=0)


def work(problem):
    """What the solve and its proof count against the budget, in nominal seconds."""
    spent = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("refsvm._numbers.arithmetic.spend", spent.append)
        patch.setattr("refsvm._numbers.gram.spend", spent.append)
        patch.setattr("refsvm._numbers.monomials.spend", spent.append)
        assert solve_dual(problem).error_bound <= 1e-6
    return sum(spent) / 1e9


def test_the_work_on_few_monomials_grows_as_the_rows_do():
    X = np.random.default_rng(1).normal(size=(20_000, 3))
    small, large = (
        Problem(X[:n, :2], X[:n, 0] ** 2 > X[:n, 2], kernel=Polynomial(3)) for n in (2_000, 20_000)
    )
    assert work(large) < 30 * work(small)


def test_rbf_on_raw_data_takes_no_more_work_than_on_scaled_data():
    """Nearly all rows are far from the centre, but also from each other."""
    X = np.random.default_rng(2).normal(size=(600, 30))
    scaled, raw = (Problem(unit * X, np.resize([1, -1], 600), kernel=RBF(1)) for unit in (0.7, 100))
    assert work(raw) < 2 * work(scaled)


def test_nearly_equal_rows_leave_in_blocks():
    generator, steps = np.random.default_rng(3), []
    X = generator.normal(size=(400, 10)).repeat(2, axis=0) + 1e-4 * generator.normal(size=(800, 10))
    solve_dual(
        Problem(X, generator.choice([-1, 1], 400).repeat(2), 100, kernel=RBF(0.1)), callback=steps.append
    )
    assert sum(step.kind == "pivot" for step in steps) < 20


@pytest.mark.parametrize("spread, C", [(1e-2, 1), (1e-3, 10)])
@pytest.mark.parametrize("seed", range(4))
def test_block_pivots_do_not_stall_on_clusters_with_both_labels(seed, spread, C):
    generator, steps = np.random.default_rng(seed), []
    X = 3 * generator.normal(size=(75, 3)).repeat(8, axis=0) + spread * generator.normal(size=(600, 3))
    solve_dual(Problem(X, generator.random(600) > 0.6, C, kernel=RBF(1)), callback=steps.append)
    assert len(steps) < 40


def test_a_long_row_does_not_drive_the_proof_into_decimals():
    generator = np.random.default_rng(4)
    X = generator.normal(size=(200, 20))
    X[:3] *= 100
    solution = solve_dual(Problem(X, generator.choice([-1, 1], 200), kernel=Polynomial(3)))
    assert solution.error_bound <= 1e-6 and solution.report.precision.startswith("float64")


def test_rows_that_all_tie_at_C_need_no_pivots():
    """K is the identity and the classes are equal in size, so every row is both at C and on the margin."""
    X, steps = 100 * np.random.default_rng(5).normal(size=(600, 30)), []
    solution = solve_dual(Problem(X, np.resize([1, -1], 600), kernel=RBF(1)), callback=steps.append)
    assert (solution.alpha == 1).all() and {step.kind for step in steps} == {"block"}
