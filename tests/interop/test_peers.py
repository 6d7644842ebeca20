"""Agreement with unrelated solvers, on problems that are easy enough for them."""

import math

import clarabel
import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, LinearSVC
from textbook import assert_close

from refsvm import RBF, Linear, Polynomial, Problem, check_kkt, solve_dual

KERNELS = {
    "linear": (Linear(), {}),
    "poly": (Polynomial(3, 0.25, 0.5), {"degree": 3, "gamma": 0.25, "coef0": 0.5}),
    "rbf": (RBF(0.5), {"gamma": 0.5}),
}


def data(n, apart=0.5):
    rng = np.random.default_rng(n)
    y = np.resize([1, -1, -1], n)
    X = rng.normal(size=(n, 4)) + apart * y[:, None] + [1, -1, 0, 0]
    return X, y, rng.choice([0.5, 1, 2], n), rng.normal(size=(20, 4))


@pytest.mark.parametrize("n", [30, 200])
@pytest.mark.parametrize("name", KERNELS)
def test_agrees_with_scikit_learns_svc(name, n):
    X, y, weights, new = data(n)
    kernel, options = KERNELS[name]
    peer = SVC(kernel=name, tol=1e-10, **options).fit(X, y, sample_weight=weights)
    problem = Problem(X, y, kernel=kernel, sample_weight=weights)
    solution = solve_dual(problem)
    assert_close(solution.decision_function(new), peer.decision_function(new), 1e-3)  # its kernel is float32
    assert solution.support.tolist() == sorted(peer.support_)
    alpha = np.zeros(n)
    alpha[peer.support_] = abs(peer.dual_coef_[0])
    assert check_kkt(problem, alpha, peer.intercept_, tol=1e-4)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("intercept", ["none", "penalized"])
def test_agrees_with_liblinear(intercept, loss):
    X, y, _, new = data(100)
    peer = LinearSVC(
        loss=loss, fit_intercept=intercept != "none", dual=True, tol=1e-10, max_iter=10**6, random_state=0
    )
    solution = solve_dual(Problem(X, y, intercept=intercept, loss=loss))
    assert_close(solution.decision_function(new), peer.fit(X, y).decision_function(new))


@pytest.mark.parametrize(("C", "loss"), [(2, "hinge"), (2, "squared_hinge"), (math.inf, "hinge")])
@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
@pytest.mark.parametrize("name", KERNELS)
def test_agrees_with_clarabel_on_the_primal(name, intercept, C, loss):
    """The peer gets the primal in (w, b, ξ), over a factor of scikit-learn's Gram matrix."""
    n = 30
    X, y, weights, _ = data(n, 2 if math.isinf(C) else 0.5)
    kernel, options = KERNELS[name]
    values, vectors = np.linalg.eigh(pairwise_kernels(X, metric=name, **options))
    Z = np.column_stack([vectors * np.sqrt(values.clip(0)), np.full(n, intercept != "none")])
    soft, squared = math.isfinite(C), loss == "squared_hinge"
    costs = (C if soft else 1) * weights
    P = np.diag([*np.ones(n), intercept != "free", *(2 * costs * squared)])
    q = np.append(np.zeros(n + 1), costs * (not squared))
    A = -np.block([[y[:, None] * Z, soft * np.eye(n)], [0 * Z, np.eye(n)]])
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = (
        False,
        1e-11,
        1e-11,
        1e-11,
    )
    P, A, right = scipy.sparse.csc_matrix(P), scipy.sparse.csc_matrix(A), np.repeat([-1.0, 0], n)
    peer = clarabel.DefaultSolver(P, q, A, right, [clarabel.NonnegativeConeT(2 * n)], settings).solve()

    problem = Problem(X, y, C, kernel=kernel, sample_weight=weights, intercept=intercept, loss=loss)
    solution = solve_dual(problem)
    assert solution.objective == pytest.approx(peer.obj_val, 1e-8)
    assert_close(solution.decision_function(X), Z @ peer.x[: n + 1], 1e-4)
    assert check_kkt(problem, peer.z[:n], peer.x[n])
