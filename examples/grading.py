"""Grade homework with the gentle tier: solvers that stop after so many steps, as students write them."""

import numpy as np

from refsvm.testing import Answer, check_solver


def pegasos(X, y, lam, steps=20_000):
    """Stochastic subgradient descent on lam/2·|w|² + the mean hinge loss."""
    random, w, b = np.random.default_rng(0), np.zeros(X.shape[1]), 0.0
    for t, i in enumerate(random.integers(len(y), size=steps), 1):
        rate = 1 / (lam * t)
        pull = y[i] if y[i] * (X[i] @ w + b) < 1 else 0
        w, b = (1 - rate * lam) * w + rate * pull * X[i], b + rate * pull
    return w, b


def gradient_descent(X, y, lam, penalty_slope, epochs=2_000, rate=0.01):
    """Full-batch descent at a fixed rate, on lam/2·|w|² + the mean hinge loss."""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        pulls = y * (y * (X @ w + b) < 1)
        w, b = w - rate * (penalty_slope * lam * w - pulls @ X / len(y)), b + rate * pulls.mean()
    return w, b


HOMEWORK = {
    "Pegasos": pegasos,
    "gradient descent": lambda X, y, lam: gradient_descent(X, y, lam, penalty_slope=1),
    "gradient descent that forgets the half": lambda X, y, lam: gradient_descent(X, y, lam, penalty_slope=2),
}


def grade(train):
    def fit(problem):
        w, b = train(problem.X, problem.y, lam=1 / (problem.C * len(problem.y)))
        return Answer(w=w, b=b)

    return check_solver(fit, tier="gentle", shrink=False)


grades = {name: grade(train) for name, train in HOMEWORK.items()}
for name, results in grades.items():
    print(f"{name}: {results.summary}", results.diagnosis, sep="\n    " if results.diagnosis else "")
assert [results.ok for results in grades.values()] == [True, True, False]
