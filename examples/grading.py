"""Grade a student's solver with the harness, before and after a common mistake is fixed."""

import numpy as np

from refsvm.testing import Answer, check_solver


def smo(X, y, C):
    """The student's dual solver: move the pair of multipliers that disagrees most about b."""
    beta, lo, hi = np.zeros(len(y)), np.minimum(C * y, 0), np.maximum(C * y, 0)  # beta is alpha·y
    while True:
        t = y - X @ (beta @ X)  # the b that would put each row on the margin
        i, j = np.where(beta < hi, t, -np.inf).argmax(), np.where(beta > lo, t, np.inf).argmin()
        if t[i] - t[j] < 1e-4:
            return abs(beta), (t[i] + t[j]) / 2
        curvature = max(((X[i] - X[j]) ** 2).sum(), 1e-12)
        step = min((t[i] - t[j]) / curvature, hi[i] - beta[i], beta[j] - lo[j])
        beta[i] += step
        beta[j] -= step


def first_submission(problem):
    X, y = problem.X, problem.y
    alpha, _ = smo(X, y, problem.C)
    w, k = (alpha * y) @ X, alpha.argmax()
    return Answer(alpha=alpha, w=w, b=y[k] - w @ X[k])  # "b from any support vector"


def second_submission(problem):
    alpha, b = smo(problem.X, problem.y, problem.C)
    return Answer(alpha=alpha, w=(alpha * problem.y) @ problem.X, b=b)


first, second = check_solver(first_submission), check_solver(second_submission)
print(f"First submission: {first.summary}\n\nFeedback on one case:\n{first.failures[0]}")
print(f"\nSecond submission: {second.summary}")
assert second and not first
