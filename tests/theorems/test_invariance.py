"""Theorems that say how the answer changes with the problem. Each transform is exact in float64."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from textbook import F_TOL, GAP_TOL, assert_close, assert_same_w, decisions, examples, solve, take

from refsvm import Linear, Polynomial
from refsvm.testing.strategies import on_grid, problems

generators = st.integers(0, 2**32).map(np.random.default_rng)


def assert_same_optimum(first, second, rows=slice(None), sign=1, factor=1):
    """The second problem's row i is the first's `rows[i]`."""
    used = second.problem.active
    assert abs(second.objective / (factor * first.objective) - 1) <= 2 * GAP_TOL
    assert_close(decisions(second)[used], sign * decisions(first)[rows][used])


def weights_of(problem):
    return np.ones(len(problem.y)) if problem.sample_weight is None else problem.sample_weight.copy()


@examples(0.5)
@given(problems(hard_margin=True), st.sampled_from([1.001, 2, 1e6]))
def test_soft_margin_equals_hard_margin_once_C_exceeds_alpha(problem, factor):
    hard, used = solve(problem), problem.active
    C = factor * (hard.alpha[used] / weights_of(problem)[used]).max()
    soft = solve(problem.replace(C=C, loss="hinge"))
    assert_same_optimum(hard, soft)
    assert abs(soft.margin / hard.margin - 1) <= F_TOL
    assert soft.slack[used].max() <= F_TOL


@examples(0.5)
@given(problems())
def test_removing_rows_with_zero_alpha_leaves_w(problem):
    whole = solve(problem)
    # Without a free intercept one class may have no support vector, and a problem needs both.
    spare = [problem.active[problem.y[problem.active] == sign][0] for sign in (-1, 1)]
    rows = whole.support if len(set(problem.y[whole.support])) == 2 else np.union1d(whole.support, spare)
    part = solve(take(problem, rows))
    assert abs(part.objective / whole.objective - 1) <= 2 * GAP_TOL
    if problem.linear:
        assert_same_w(problem, part.w, whole.w)
    f, g = (
        decisions(whole)[rows],
        decisions(part),
    )  # the interval of b may widen, so they differ by a constant
    size = np.maximum(1, abs(f))
    assert (abs(g - f - (g - f)[size.argmin()]) <= 4 * float(F_TOL) * size).all()


@examples(0.2)
@given(problems(max_rows=12))
def test_leave_one_out_errors_are_at_most_the_support_vectors(problem):
    solution, n = solve(problem), len(problem.y)
    errors = []
    for i in problem.active:
        weights = weights_of(problem)
        weights[i] = 0
        if weights[problem.y == problem.y[i]].any():
            f = decisions(solve(problem.replace(sample_weight=weights)))[i]
            errors += [i] * bool(problem.y[i] * f < -F_TOL)
    assert set(errors) <= set(solution.support)
    assert len(errors) / n <= solution.loo_bound == np.count_nonzero(solution.alpha) / n


@examples(0.5)
@given(problems(), generators)
def test_permuting_rows(problem, rng):
    rows = rng.permutation(len(problem.y))
    first, second = solve(problem), solve(take(problem, rows))
    assert_same_optimum(first, second, rows)
    assert_close(second.b_interval, first.b_interval)
    if problem.linear:
        assert_same_w(problem, second.w, first.w)


@examples(0.5)
@given(problems(kernels=["linear", "poly", "rbf"]), generators)
def test_rotating_features(problem, rng):
    """The 3-4-5 rotation of two features, and then a signed permutation of all."""
    G = on_grid(np.column_stack([problem.X, problem.X[::-1, 0]]), 48)
    d = G.shape[1]
    R = 5 * np.eye(d)  # five times a rotation, so that its entries are whole
    R[:2, :2] = [[3, 4], [-4, 3]]
    R = R[:, rng.permutation(d)] * rng.choice([-1, 1], d)
    first, second = solve(problem.replace(X=5 * G)), solve(problem.replace(X=G @ R))
    assert_same_optimum(first, second)
    assert_close(second.b_interval, first.b_interval)
    if problem.linear:
        assert_same_w(second.problem, second.w, first.w @ R / 5)


@examples(0.5)
@given(problems())
def test_swapping_labels(problem):
    first, second = solve(problem), solve(problem.replace(y=-problem.y))
    assert_same_optimum(first, second, sign=-1)
    assert_close(second.b_interval, -np.flip(first.b_interval))
    if problem.linear:
        assert_same_w(problem, second.w, -first.w)


@examples(0.5)
@given(problems(kernels=["linear", "rbf"], max_offset=0), generators, st.integers(0, 30))
def test_translating_features(problem, rng, bits):
    """RBF takes no notice. For the linear kernel a free intercept absorbs the shift."""
    X = on_grid(problem.X, 50 - bits)
    shift = rng.integers(-4, 5, X.shape[1]) * 2.0 ** (math.frexp(abs(X).max())[1] + bits)
    assert (X + shift - shift == X).all()
    problem = problem.replace(X=X, intercept="free" if problem.linear else problem.intercept)
    first, second = solve(problem), solve(problem.replace(X=X + shift))
    assert_same_optimum(first, second)
    if problem.linear:
        assert_same_w(problem, second.w, first.w)


@examples(0.5)
@given(problems(kernels=["linear"], intercepts=["free", "none"]), st.integers(-26, 26))
def test_scaling_features(problem, power):
    """X·s with C/s² gives w/s, the same b, and the objective over s²."""
    s = 2.0**power
    first, second = solve(problem), solve(problem.replace(X=problem.X * s, C=problem.C / s**2))
    assert_same_optimum(first, second, factor=1 / s**2)
    assert_close(second.b_interval, first.b_interval)
    assert_same_w(problem, second.w * s, first.w)


@examples(0.5)
@given(problems(), generators)
def test_weight_two_equals_a_repeated_row(problem, rng):
    n, weights = len(problem.y), weights_of(problem)
    repeated = np.union1d(np.flatnonzero(rng.random(n) < 0.3), rng.choice(problem.active, 1))
    weights[repeated] *= 2
    rows = np.append(np.arange(n), repeated)
    first, second = solve(problem.replace(sample_weight=weights)), solve(take(problem, rows))
    assert_same_optimum(first, second, rows)
    assert_close(second.b_interval, first.b_interval)


@examples(0.5)
@given(problems(kernels=["linear", "poly", "rbf", "precomputed"]))
def test_weight_zero_equals_a_removed_row(problem):
    first, second = solve(problem), solve(take(problem, problem.active))
    assert_same_optimum(first, second, problem.active)
    assert_close(second.b_interval, first.b_interval)


def two_features(problem):
    """Multiples of 1/8 up to 4, on which the feature maps below and their products are exact."""
    return np.round(8 * np.column_stack([problem.X[:, 0], problem.X[::-1, -1]]).clip(-4, 4)) / 8


def monomials(X, root=1.0):
    x1, x2 = X.T
    return np.column_stack([x1**0, root * x1, root * x2, x1**2, x2**2, root * x1 * x2])


@examples(0.5)
@given(problems(kernels=["linear"], decades=1, max_offset=0))
def test_kernel_equals_its_feature_map(problem):
    """Φ(x) = (1, x₁, x₂, x₁², x₂², x₁x₂)."""
    X = two_features(problem)
    explicit = solve(problem.replace(X=monomials(X)))
    implicit = solve(problem.replace(X=X, kernel=lambda A, B: monomials(A) @ monomials(B).T))
    assert_same_optimum(explicit, implicit)
    assert_close(implicit.decision_function(X + 0.5), explicit.decision_function(monomials(X + 0.5)))


@examples(0.5)
@given(problems(kernels=["linear"], decades=1, max_offset=0))
def test_polynomial_kernel_equals_its_feature_map(problem):
    """(1 + x·z)² = Φ(x)·Φ(z) for Φ(x) = (1, √2x₁, √2x₂, x₁², x₂², √2x₁x₂)."""
    X, root = two_features(problem), math.sqrt(2)
    implicit = solve(problem.replace(X=X, kernel=Polynomial(2)))
    explicit = solve(problem.replace(X=monomials(X, root), kernel=Linear()))
    assert_same_optimum(explicit, implicit)
    assert_close(implicit.decision_function(X + 0.5), explicit.decision_function(monomials(X + 0.5, root)))
