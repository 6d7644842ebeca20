"""Other solvers, each in its best form. A peer takes a `Problem` and returns (α, b, w, capped).

Building its matrices is part of a peer's time, as building the `Problem` is part of ours.
"""

import warnings

import clarabel
import daqp
import numpy as np
import piqp
import scipy.sparse as sparse
from sklearn.svm import SVC, LinearSVC

from refsvm import RBF, Polynomial, qp_matrices

CAP = 10.0  # seconds, for peers that take a time limit. The others are limited in iterations.


def svc(problem, tol=1e-3, max_iter=1_000_000):
    kernel, options = problem.kernel, {"kernel": "linear"}
    if isinstance(kernel, RBF):
        options = {"kernel": "rbf", "gamma": kernel.gamma}
    elif isinstance(kernel, Polynomial):
        options = {"kernel": "poly", "degree": kernel.degree, "gamma": kernel.gamma, "coef0": kernel.coef0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = SVC(C=problem.C, tol=tol, cache_size=2000, max_iter=max_iter, **options)
        model.fit(problem.X, problem.y, problem.sample_weight)
    alpha = np.zeros(len(problem.y))
    alpha[problem.active[model.support_]] = abs(model.dual_coef_[0])
    return alpha, model.intercept_[0], None, bool(model.fit_status_)


def _lifted(problem):
    """The linear dual with w as a variable: minimise ½‖w‖² − Σα with Σαyx − w = 0 and Σαy = 0."""
    n, d = problem.X.shape
    P = sparse.diags(np.r_[np.zeros(n), np.ones(d)], format="csc")
    A = sparse.hstack([sparse.csc_matrix(np.c_[problem.X, np.ones(n)].T * problem.y), -sparse.eye(d + 1, d)])
    return n, d, P, np.r_[-np.ones(n), np.zeros(d)], A.tocsc()


def piqp_lifted(problem):
    n, d, P, q, A = _lifted(problem)
    solver, free = piqp.SparseSolver(), np.full(d, np.inf)
    solver.setup(P, q, A, np.zeros(d + 1), x_l=np.r_[np.zeros(n), -free], x_u=np.r_[problem.costs, free])
    capped = solver.solve() != piqp.PIQP_SOLVED
    return solver.result.x[:n], solver.result.y[d], solver.result.x[n:], capped


def clarabel_lifted(problem):
    n, d, P, q, A = _lifted(problem)
    box = sparse.eye(n, n + d)
    right = np.r_[np.zeros(d + 1 + n), problem.costs]
    result = run_clarabel(P, q, sparse.vstack([A, -box, box]), right, d + 1)
    return np.array(result.x[:n]), result.z[d], np.array(result.x[n:]), str(result.status) != "Solved"


def run_clarabel(P, q, A, right, equalities, **options):
    settings = clarabel.DefaultSettings()
    for name, value in ({"verbose": False, "time_limit": CAP} | options).items():
        setattr(settings, name, value)
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(right) - equalities)]
    return clarabel.DefaultSolver(sparse.triu(P, format="csc"), q, A.tocsc(), right, cones, settings).solve()


def piqp_dense(problem):
    Q, p, A, lower, upper = qp_matrices(problem)
    solver = piqp.DenseSolver()
    solver.setup(Q.T, p, np.asfortranarray(A), np.zeros(1), x_l=lower, x_u=upper)
    capped = solver.solve() != piqp.PIQP_SOLVED
    return solver.result.x, solver.result.y[0], None, capped


def daqp_dense(problem, **options):
    Q, p, A, lower, upper = qp_matrices(problem)
    sense = np.r_[np.zeros(len(p)), 5].astype(np.intc)  # 5 marks the equality
    upper = np.r_[np.minimum(upper, 1e30), 0]
    alpha, _, status, info = daqp.solve(Q, p, A, upper, np.r_[lower, 0], sense, time_limit=CAP, **options)
    return alpha, info["lam"][-1], None, status < 1


def liblinear(problem):
    """LIBLINEAR, through scikit-learn, since the official build stops at 300 passes. It exposes no α."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = LinearSVC(C=problem.C, loss="hinge", tol=1e-8, max_iter=100_000, random_state=0)
        model.fit(problem.X, problem.y)
    return None, model.intercept_[0], model.coef_[0], model.n_iter_ >= model.max_iter
