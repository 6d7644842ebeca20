"""One test for each theorem about the optimum. test_invariance.py has those that compare two problems."""

import math
from decimal import Decimal

import numpy as np
from hypothesis import given, note
from hypothesis import strategies as st
from textbook import (
    F_TOL,
    GAP_TOL,
    W_TOL,
    Point,
    assert_close,
    assert_optimal,
    assert_same_w,
    decimals,
    decisions,
    examples,
    fractions,
    precisely,
    solve,
    source,
)

from refsvm import NotConverged, Precomputed, check_kkt, solve_dual, solve_primal
from refsvm.testing.strategies import magnitudes, problems

ORDINARY = {"hard_margin": False, "decades": 1, "max_offset": 0}


@given(problems())
@precisely
def test_strong_duality(problem):
    solution = solve(problem)
    point = Point.of(solution)
    assert abs(point.P - point.D) <= GAP_TOL * point.P
    assert abs(Decimal(solution.objective) - point.P) <= GAP_TOL * point.P


@examples(4)
@given(problems(), st.integers(0, 2**32), magnitudes(8))
@precisely
def test_weak_duality(problem, seed, size):
    """D ≤ P for any feasible pair, and the checker's proved bounds are no tighter than that pair allows."""
    note(source(problem))
    rng, n = np.random.default_rng(seed), len(problem.y)
    alpha = size * rng.random(n) * (problem.costs > 0)
    b = 0.0 if problem.intercept == "none" else rng.normal()
    w = size * rng.normal(size=problem.X.shape[1]) if problem.linear else None
    point = Point(problem, alpha, b, w)
    assert point.D <= point.P
    lower, upper = check_kkt(problem, alpha, b, w=w).objective_bounds
    assert lower <= max(point.D, 0) * (1 + Decimal("1e-25"))  # the test's own exp has 30 digits
    assert upper >= point.P * (1 - Decimal("1e-25"))


@given(problems(intercepts=["free", "penalized"]))
@precisely
def test_multipliers_balance(problem):
    """Σαᵢyᵢ = 0, or b if the intercept is penalised."""
    solution = solve(problem)
    alpha = decimals(solution.alpha)
    wanted = Decimal(solution.b) if problem.intercept == "penalized" else 0
    assert abs(alpha @ decimals(problem.y) - wanted) <= GAP_TOL * alpha.sum()


@given(problems())
def test_multipliers_stay_in_the_box(problem):
    solution = solve(problem)
    alpha = solution.alpha
    weights = np.ones(len(alpha)) if problem.sample_weight is None else problem.sample_weight
    assert (alpha >= 0).all()
    assert (alpha[weights == 0] == 0).all()
    assert problem.squared or (alpha[weights > 0] <= problem.C * weights[weights > 0]).all()
    assert solution.support.tolist() == [i for i, value in enumerate(alpha) if value > 0]


@given(problems())
@precisely
def test_complementary_slackness_for_alpha(problem):
    """αᵢ(yᵢf(xᵢ) − 1 + ξᵢ) = 0: no support vector lies outside the margin."""
    point = Point.of(solve(problem))
    surplus = point.margins - 1 + point.slack
    assert point.alpha @ surplus <= GAP_TOL * point.P
    assert (surplus[point.alpha > 0] <= F_TOL).all()


@given(problems(hard_margin=False, losses=["hinge"]))
@precisely
def test_complementary_slackness_for_beta(problem):
    """βᵢξᵢ = 0 for β = C − α: a row inside the margin has α = C."""
    solution = solve(problem)
    point = Point.of(solution)
    assert (point.C - point.alpha) @ point.slack <= GAP_TOL * point.P
    assert (point.slack[solution.alpha < problem.costs] <= F_TOL).all()


@given(problems(hard_margin=False, losses=["squared_hinge"]))
@precisely
def test_squared_hinge_multipliers_are_proportional_to_slack(problem):
    """αᵢ = 2Cᵢξᵢ takes the place of βᵢξᵢ = 0."""
    point = Point.of(solve(problem))
    assert_close(point.alpha[point.used] / (2 * point.C[point.used]), point.slack[point.used], F_TOL)


@given(problems(kernels=["linear"]))
@precisely
def test_w_is_a_combination_of_the_rows(problem):
    """w = Σαᵢyᵢxᵢ, relative to the terms of the sum, and relative to the objective once α is balanced."""
    solution = solve(problem)
    X, point = decimals(problem.X), Point.of(solution)
    beta = decimals(solution.alpha) * point.y
    error, terms = decimals(solution.w) - beta @ X, abs(beta) @ abs(X)
    assert error @ error <= GAP_TOL**2 * (terms @ terms)
    error = point.w - (point.feasible * point.y) @ X
    assert error @ error / 2 <= GAP_TOL * point.P


@given(problems(hard_margin=True))
@precisely
def test_b_from_any_support_vector_of_the_hard_margin(problem):
    solution = solve(problem)
    point = Point.of(solution)
    assert len(solution.support)
    for k in solution.support:
        assert abs(point.y[k] - point.g[k] - point.b) <= F_TOL
    assert_close(solution.b_interval, [point.b, point.b], F_TOL)


@given(problems(hard_margin=False, losses=["hinge"]))
@precisely
def test_b_from_any_free_support_vector(problem):
    """b = yₖ − w·xₖ, and no other b is then optimal. Other rows bound b, and the tightest end its range."""
    solution = solve(problem)
    point, rows = Point.of(solution), problem.active
    on_margin, positive = (point.y - point.g)[rows], problem.y[rows] > 0
    can_rise, can_fall = solution.alpha[rows] < problem.costs[rows], solution.alpha[rows] > 0
    for b in on_margin[can_rise & can_fall]:
        assert abs(b - point.b) <= F_TOL
        assert_close(solution.b_interval, [point.b, point.b], F_TOL)
    lowest = max(on_margin[np.where(positive, can_rise, can_fall)], default=-math.inf)
    highest = min(on_margin[np.where(positive, can_fall, can_rise)], default=math.inf)
    assert lowest <= point.b + F_TOL and point.b - F_TOL <= highest
    assert_close(
        solution.b_interval, [lowest, highest] if problem.intercept == "free" else [point.b] * 2, F_TOL
    )


@given(problems(hard_margin=False))
@precisely
def test_b_from_a_support_vector_at_C(problem):
    """b = yₖ(1 − ξₖ) − w·xₖ. It holds for every support vector, and under the squared hinge too."""
    solution = solve(problem)
    point, slack = Point.of(solution), decimals(solution.slack)
    assert len(solution.support)
    for k in solution.support:
        assert abs(point.y[k] * (1 - slack[k]) - point.g[k] - point.b) <= F_TOL * max(1, slack[k])


@given(problems(hard_margin=True))
@precisely
def test_hard_margin_is_the_least_distance_to_the_hyperplane(problem):
    solution = solve(problem)
    point = Point.of(solution)
    norm, margin = point.w_squared.sqrt(), Decimal(solution.margin)
    assert abs(margin * norm - 1) <= W_TOL
    assert abs(point.margins[point.used].min() / norm - margin) <= W_TOL * margin


@examples(0.25)
@given(problems())
@precisely
def test_primal_and_dual_agree(problem):
    """Each is as near the optimum as its own gap says. That holds for a refused primal answer too."""
    dual = Point.of(solve(problem))
    try:
        primal = Point.of(solve_primal(problem))
        assert (Decimal("1e-8") + GAP_TOL) * primal.P >= primal.P - dual.D
    except NotConverged as error:
        primal = Point.of(error.solution)
    if primal.P.is_infinite():
        return
    gaps = [point.P - point.D + point.P * Decimal("1e-25") for point in (primal, dual)]
    assert abs(primal.P - dual.P) <= sum(gaps)
    radius = sum((2 * gap).sqrt() for gap in gaps)
    # The hard margin's P, and so its radius, belongs to w scaled until it is feasible.
    s, t = (point.margins[point.used].min() if problem.hard else 1 for point in (primal, dual))
    if problem.linear:
        assert ((primal.w / s - dual.w / t) ** 2).sum() <= radius**2
    K = problem.X if isinstance(problem.kernel, Precomputed) else problem.kernel(problem.X, problem.X)
    assert (abs(primal.g / s - dual.g / t) <= radius * decimals(np.sqrt(K.diagonal() * (1 + 1e-12)))).all()


@examples(0.25)
@given(st.integers(0, 2**32), problems(kernels=["linear", "poly", "rbf"], **ORDINARY))
def test_primal_and_dual_agree_closely_on_well_scaled_data(seed, problem):
    X = np.random.default_rng(seed).normal(size=problem.X.shape) / np.sqrt(problem.X.shape[1])
    kernel = problem.kernel if problem.linear else type(problem.kernel)(2)
    problem = problem.replace(X=X, kernel=kernel, sample_weight=None)
    note(source(problem))
    primal, dual = solve_primal(problem), solve_dual(problem)
    assert abs(primal.objective / dual.objective - 1) <= 2e-8
    assert_close(decisions(primal), decisions(dual), 1e-2)
    assert not problem.linear or np.linalg.norm(primal.w - dual.w) <= 2e-4 * np.sqrt(dual.objective)


def assert_is_the_exact_optimum(problem):
    """The exact answer is proved here by a gap of zero, and the default one is then held to it."""
    solution, exact = solve(problem), solve(problem, exact=True).exact
    point = Point(problem, exact.alpha, exact.b, exact.w, fractions)
    assert (point.feasible == point.alpha).all()
    assert point.P == point.D == exact.objective
    assert not problem.hard or point.margins[point.used].min() == 1

    assert abs(solution.objective / exact.objective - 1) <= GAP_TOL
    lower, upper = solution.report.objective_bounds
    assert lower <= exact.objective <= upper
    assert_close(decisions(solution), point.f, F_TOL)
    if problem.linear:
        assert_same_w(problem, solution.w, point.w.astype(float), W_TOL)
        for w in solution.w, solution.model.w:
            assert ((fractions(w) - point.w) ** 2).sum() <= fractions(solution.report.w_radius) ** 2
    ends = [exact.b, exact.b]
    if problem.intercept == "free" and not (problem.hard or problem.squared):
        # Every optimal b keeps complementary slackness with this α.
        t, up = point.y - point.g, point.y > 0
        below, above = point.alpha < point.C, point.alpha > 0
        ends = [t[np.where(up, below, above)].max(), t[np.where(up, above, below)].min()]
    assert exact.b == sum(ends) / 2
    assert_close(solution.b_interval, ends, F_TOL)


@given(problems(kernels=["linear", "poly"], max_rows=24))
def test_the_default_answer_is_the_exact_optimum(problem):
    assert_is_the_exact_optimum(problem)


@examples(0.05)
@given(problems(kernels=["linear"], min_rows=65, max_rows=300))
def test_optimality_after_the_linear_block_phase(problem):
    assert_optimal(solve(problem))
    if problem.X.shape[1] < len(problem.y):  # fractions are too slow for hundreds of free rows
        assert_is_the_exact_optimum(problem)


@examples(0.01)
@given(problems(kernels=["poly", "rbf", "precomputed", "callable"], min_rows=65, max_rows=300, decades=3))
def test_optimality_after_the_kernel_block_phase(problem):
    assert_optimal(solve(problem))


@examples(0.05)
@given(problems(kernels=["poly"], hard_margin=False, min_rows=65, max_rows=150, max_features=2, decades=3))
def test_optimality_where_the_monomials_are_few(problem):
    assert_optimal(solve(problem))
