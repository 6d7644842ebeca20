"""Adapters for solvers that have no fault."""

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC, LinearSVC

from refsvm import RBF
from refsvm.testing import Answer


def svc(problem):
    name = "linear" if problem.linear else "rbf" if isinstance(problem.kernel, RBF) else "poly"
    model = SVC(C=problem.C, kernel=name, **vars(problem.kernel))
    model.fit(problem.X, problem.y, sample_weight=problem.sample_weight)
    alpha = np.zeros(len(problem.y))
    alpha[problem.active[model.support_]] = abs(model.dual_coef_[0])  # it counts the rows of positive weight
    w, functions = model.coef_ if problem.linear else None, (model.decision_function, model.predict)
    return Answer(alpha, model.intercept_, w, model.decision_function(problem.X), *functions)


# Solvers that only approach the optimum. Each takes a seed first.


def sgd(seed, problem):
    options = {"fit_intercept": problem.intercept == "free", "random_state": seed}
    model = SGDClassifier(alpha=1 / (problem.C * len(problem.y)), **options)
    model.fit(problem.X, problem.y, sample_weight=problem.sample_weight)
    return Answer(w=model.coef_, b=model.intercept_, predict=model.predict)


def pegasos(seed, problem, steps=20_000):
    X, y, weights = problem.X, problem.y.tolist(), problem.weights.tolist()
    regulariser = 1 / (problem.C * len(y))
    total, b = np.zeros(X.shape[1]), 0.0  # after t steps w is total / (regulariser·t)
    for t, i in enumerate(np.random.RandomState(seed).randint(len(y), size=steps).tolist(), 1):
        if y[i] * (X[i].dot(total) / (regulariser * max(t - 1, 1)) + b) < 1:
            total += y[i] * weights[i] * X[i]
            if problem.intercept == "free":
                b += y[i] * weights[i] / (regulariser * t)
    return Answer(w=total / (regulariser * steps), b=b)


def simplified_smo(seed, problem, passes=10, tol=1e-3):
    """Each violator gets a random partner, and it ends after so many passes with no change."""
    K, y, C, random = (
        problem.kernel(problem.X, problem.X),
        problem.y,
        problem.costs,
        np.random.RandomState(seed),
    )
    alpha, b, idle = np.zeros(len(y)), 0.0, 0
    while idle < passes:
        idle += 1
        for i in range(len(y)):
            error = K[i] @ (alpha * y) + b - y[i]
            if not ((y[i] * error < -tol and alpha[i] < C[i]) or (y[i] * error > tol and alpha[i] > 0)):
                continue
            j = (i + random.randint(1, len(y))) % len(y)
            other, curvature, sign = (
                K[j] @ (alpha * y) + b - y[j],
                K[i, i] + K[j, j] - 2 * K[i, j],
                y[i] * y[j],
            )
            low, high = sorted([sign * alpha[i], sign * (alpha[i] - C[i])])  # the room that αᵢ leaves to αⱼ
            if curvature <= 0:
                continue
            step = np.clip(
                y[j] * (error - other) / curvature, max(low, -alpha[j]), min(high, C[j] - alpha[j])
            )
            if abs(step) < 1e-5:
                continue
            alpha[i], alpha[j], idle = alpha[i] - sign * step, alpha[j] + step, 0
            from_i = b - error - y[j] * step * (K[i, j] - K[i, i])
            from_j = b - other - y[j] * step * (K[j, j] - K[i, j])
            b = from_i if 0 < alpha[i] < C[i] else from_j if 0 < alpha[j] < C[j] else (from_i + from_j) / 2
    return Answer(alpha=alpha, b=b)


def liblinear(seed, problem):
    """LIBLINEAR's own default stop, which is far looser than scikit-learn's."""
    options = {"fit_intercept": problem.intercept == "penalized", "random_state": seed}
    model = LinearSVC(C=problem.C, loss=problem.loss, dual=True, tol=0.1, **options)
    model.fit(problem.X, problem.y, sample_weight=problem.sample_weight)
    return Answer(w=model.coef_, b=model.intercept_)


def cvxopt_dual(seed, problem):
    import cvxopt

    K, y, C, n = problem.kernel(problem.X, problem.X), problem.y, problem.costs, len(problem.y)
    rows = n if problem.hard else 2 * n
    G, h = np.vstack([-np.eye(n), np.eye(n)])[:rows], np.append(np.zeros(n), C)[:rows]
    parts = K * np.outer(y, y), -np.ones(n), G, h, y[None].copy(), np.zeros(1)
    alpha = np.ravel(cvxopt.solvers.qp(*map(cvxopt.matrix, parts), options={"show_progress": False})["x"])
    alpha = np.where(alpha > 1e-5, alpha, 0)
    free = (alpha > 0) & (alpha < C - 1e-5)
    return Answer(alpha=alpha, b=(y - K @ (alpha * y))[free].mean())
