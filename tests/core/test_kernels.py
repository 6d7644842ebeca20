"""The solvers and the checker share the kernels, so these are held to formulas written here."""

import math

import numpy as np
import pytest
from hypothesis import given
from textbook import assert_close, decimals, examples, gram, precisely

from refsvm import RBF, Linear, Polynomial, Precomputed, Problem, solve_dual
from refsvm.testing.strategies import problems

rng = np.random.default_rng(0)
A, B, y = rng.normal(size=(40, 3)), rng.normal(size=(7, 3)), np.resize([1, -1], 40)


def dot(a, b):
    return math.fsum(p * q for p, q in zip(a, b, strict=True))


FORMULAS = [
    (Linear(), dot),
    (Polynomial(3), lambda a, b: (dot(a, b) + 1) ** 3),
    (Polynomial(2, gamma=0.5, coef0=0), lambda a, b: (0.5 * dot(a, b)) ** 2),
    (Polynomial(1, 2, 3), lambda a, b: 2 * dot(a, b) + 3),
    (RBF(0.3), lambda a, b: math.exp(-0.3 * math.dist(a, b) ** 2)),
]


@pytest.mark.parametrize(("kernel", "formula"), FORMULAS)
def test_kernels_follow_their_formulas(kernel, formula):
    assert_close(kernel(A, B.tolist()), [[formula(a, b) for b in B] for a in A], 1e-13)


@pytest.mark.parametrize(("kernel", "formula"), FORMULAS)
def test_formula_callable_and_precomputed_kernels_give_one_answer(kernel, formula):
    def matrix(P, Q):
        return [[formula(p, q) for q in Q] for p in P]

    wanted = solve_dual(Problem(A, y, kernel=kernel)).decision_function(B)
    assert_close(solve_dual(Problem(A, y, kernel=matrix)).decision_function(B), wanted)
    assert_close(
        solve_dual(Problem(matrix(A, A), y, kernel=Precomputed())).decision_function(matrix(B, A)), wanted
    )


@pytest.mark.parametrize(
    "offset", [1e4, 1.7e9, np.where(y > 0, 1e9, -1e9)[:, None]], ids=["1e4", "1.7e9", "two far clusters"]
)
def test_rbf_is_accurate_far_from_the_origin(offset):
    X = A + offset
    wanted = [[math.exp(-(math.dist(a, b) ** 2)) for b in X] for a in X]
    assert_close(RBF(1)(X, X), wanted, 1e-13)


@examples(2)
@given(problems(kernels=["linear", "poly", "rbf"], max_rows=8))
@precisely
def test_kernels_are_accurate_on_any_data(problem):
    K = gram(problem, np.arange(len(problem.y)), digits=25)
    error = decimals(problem.kernel(problem.X, problem.X)) - K
    assert (error**2 * 10**24 <= np.outer(K.diagonal(), K.diagonal())).all()


@pytest.mark.parametrize(
    ("make", "error", "name"),
    [
        *[(lambda v=v: Polynomial(v), ValueError, "degree") for v in (0, -1, 10**9)],
        *[(lambda v=v: Polynomial(v), TypeError, "degree") for v in (2.5, "2", True)],
        *[(lambda v=v: Polynomial(2, gamma=v), ValueError, "gamma") for v in (0, -1, math.inf)],
        *[(lambda v=v: Polynomial(2, coef0=v), ValueError, "coef0") for v in (-1, math.nan)],
        *[(lambda v=v: RBF(v), ValueError, "gamma") for v in (0, -1, math.nan, math.inf)],
        (lambda: RBF("scale"), TypeError, "gamma"),
        (lambda: Linear()(A, B[:, :2]), ValueError, "3 features.* 2"),
        (lambda: Polynomial(9)(A * 1e30, B * 1e30), ValueError, "overflows"),
    ],
)
def test_bad_kernel_arguments_are_named(make, error, name):
    with pytest.raises(error, match=name):
        make()


def test_kernels_are_values():
    assert Polynomial(np.int64(2), 1, np.float32(1)) == Polynomial(2) != Polynomial(3)
    assert len({RBF(1), RBF(1.0), Linear(), Linear()}) == 2
    with pytest.raises(AttributeError):
        RBF(1).gamma = 2


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.01), Polynomial(2)])
@pytest.mark.parametrize("n", [40, 200])
def test_a_float32_gram_matrix_is_ordinary_input(kernel, n):
    X, y = np.random.default_rng(n).normal(size=(n, 3)), np.resize([1, -1], n)
    K = kernel(X, X).astype(np.float32)
    assert np.linalg.eigvalsh(K.astype(float)).min() < -1e-9
    wanted = solve_dual(Problem(X, y, kernel=kernel)).objective
    assert solve_dual(Problem(K, y, kernel=Precomputed())).objective == pytest.approx(wanted, 1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_gram_matrix_may_be_asymmetric_by_its_rounding(dtype):
    K = (A @ A.T).astype(dtype)
    K[0, 1] = np.nextafter(K[0, 1], dtype(9))
    assert solve_dual(Problem(K, y, kernel=Precomputed())).report.ok


def printed(K, form):
    return np.char.mod(form, K).astype(float)


def centred(K):
    K = K.astype(np.float32)
    return K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean()


@pytest.mark.parametrize("n", [40, 400])
@pytest.mark.parametrize("form", ["%g", "%f", "%.4f", "%.8g", "%.12g", "centred"])
def test_a_gram_matrix_may_be_indefinite_by_the_digits_that_it_lost(n, form):
    X = np.random.default_rng(1).normal(size=(n, 3))
    labels = X[:, 0] > np.resize([-1, 1], n)
    K = centred((X + 8) @ (X + 8).T) if form == "centred" else printed(X @ X.T, form)
    found = solve_dual(Problem(K, labels, kernel=Precomputed()))
    assert found.objective == pytest.approx(solve_dual(Problem(X, labels)).objective, rel=1e-3)
    for M in np.tanh(X @ X.T - 1), X @ X.T - 0.5 * np.eye(n):
        with pytest.raises(ValueError, match="not positive semidefinite"):
            Problem(centred(M) if form == "centred" else printed(M, form), labels, kernel=Precomputed())


@pytest.mark.parametrize(
    "K", [[[1, 1.01], [1.01, 1]], [[1, 1.125], [1.125, 1]], [[4321, 4322], [4322, 4321]]]
)
def test_numbers_that_were_typed_are_exact(K):
    with pytest.raises(ValueError, match="not positive semidefinite"):
        Problem(K, [0, 1], kernel=Precomputed())


def test_a_callable_kernel_may_write_to_its_arguments():
    def kernel(P, Q):
        K = P @ Q.T
        P[:] = Q[:] = 0
        return K

    assert np.array_equal(Problem(A, y, kernel=kernel).X, A)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize(
    ("K", "message"),
    [
        (np.tanh(A @ A.T - 1), "not positive semidefinite"),
        (-A @ A.T, "not positive semidefinite"),
        (A @ A.T - 1e-8 * np.eye(40), "not positive semidefinite"),
        (((A[:, None] - A) ** 2).sum(axis=2), "not positive semidefinite"),  # distances, given by mistake
        (A @ A.T + 1e-6 * np.eye(40, k=1), r"not symmetric: entry \(0, 1\)"),
    ],
)
def test_a_matrix_that_is_no_gram_matrix_is_refused(K, message, scale):
    with pytest.raises(ValueError, match=message):
        Problem(K * scale, y, kernel=Precomputed())
    with pytest.raises(ValueError, match=message):
        Problem(A, y, kernel=lambda P, Q: K * scale)


@pytest.mark.parametrize(
    ("kernel", "error", "message"),
    [
        (Precomputed(), ValueError, r"X must be a square.*\(40, 3\)"),
        (lambda P, Q: (P * Q).sum(axis=1), ValueError, r"kernel.*shape \(40, 40\)"),
        (lambda P, Q: np.full((40, 40), math.nan), ValueError, "kernel.*NaN"),
        (lambda P, Q: P @ Q.T + 0j, TypeError, "kernel.*real"),
        ("rbf", TypeError, "kernel must be"),
        (RBF, TypeError, "kernel must be"),
    ],
)
def test_a_bad_kernel_is_named(kernel, error, message):
    with pytest.raises(error, match=message):
        Problem(A, y, kernel=kernel)
