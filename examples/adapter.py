"""An adapter for `refsvm test`, around a small SMO solver that needs only the standard library.

    refsvm test --kernels linear,poly,rbf --weights -- python examples/adapter.py

To test your own solver, keep `main` and replace `fit`.
"""

import json
import math
import sys


def kernel_function(name, gamma=None, degree=None, coef0=None):
    def dot(x, z):
        return sum(p * q for p, q in zip(x, z, strict=True))

    return {
        "linear": dot,
        "poly": lambda x, z: (gamma * dot(x, z) + coef0) ** degree,
        "rbf": lambda x, z: math.exp(-gamma * math.dist(x, z) ** 2),
    }[name]


def fit(K, y, costs, tol=1e-6, max_steps=1_000_000):
    """Maximise Σ yβ − ½βᵀKβ over β = αy, two rows at a time so that Σβ stays 0. Returns α and b."""
    rows = range(len(y))
    low = [min(0, y[i] * costs[i]) for i in rows]
    high = [max(0, y[i] * costs[i]) for i in rows]
    beta = [0.0] * len(y)
    r = list(y)  # y − Kβ: the b that would put each row on the margin
    for _ in range(max_steps):
        i = max((k for k in rows if beta[k] < high[k]), key=r.__getitem__)
        falling = [k for k in rows if beta[k] > low[k]]
        least = min(r[k] for k in falling)
        if r[i] - least < tol:
            return [abs(value) for value in beta], (r[i] + least) / 2
        curvature = {k: max(K[i][i] + K[k][k] - 2 * K[i][k], 1e-12) for k in falling if r[k] < r[i]}
        j = max(curvature, key=lambda k: (r[i] - r[k]) ** 2 / curvature[k])  # the partner that gains most
        step = min((r[i] - r[j]) / curvature[j], high[i] - beta[i], beta[j] - low[j])
        beta[i], beta[j] = min(beta[i] + step, high[i]), max(beta[j] - step, low[j])
        r = [r[k] - step * (K[i][k] - K[j][k]) for k in rows]
    raise RuntimeError(f"no convergence in {max_steps} steps")


def main():
    problem = json.load(sys.stdin)
    X, y, k = problem["X"], problem["y"], kernel_function(**problem["kernel"])
    C = math.inf if problem["C"] is None else problem["C"]
    costs = [C * weight if weight else 0 for weight in problem["sample_weight"] or [1] * len(y)]
    alpha, b = fit([[k(x, z) for z in X] for x in X], y, costs)
    support = [(a * label, x) for a, label, x in zip(alpha, y, X, strict=True) if a]
    decisions = [sum(signed * k(x, z) for signed, x in support) + b for z in problem["X_new"]]
    labels = [1 if f > 0 else -1 for f in decisions]
    json.dump({"alpha": alpha, "b": b, "decision_new": decisions, "labels_new": labels}, sys.stdout)


if __name__ == "__main__":
    main()
