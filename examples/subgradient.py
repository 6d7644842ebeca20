"""Textbook subgradient descent against the optimum, on scaled and raw features. Writes subgradient.png.

It creeps towards the optimum on scaled features, stays far off on raw ones, and cannot tell which.
One step of solve_primal is a whole round of gradient steps, so compare where they end, not the counts.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from refsvm import Problem, Step, plot, primal_objective, solve_dual, solve_primal


def subgradient_descent(problem, count=10_000):
    """Step against a subgradient of the primal objective, at the rate 1/t. Yields the best so far."""
    X, y, C = problem.X, problem.y, problem.C
    w, b, best = np.zeros(X.shape[1]), 0.0, np.inf
    for t in range(1, count + 1):
        margins = y * (X @ w + b)
        best = min(best, primal_objective(w @ w, margins, C))
        yield Step("gradient", best)
        pull = C * y * (margins < 1)
        w, b = w - (w - pull @ X) / t, b + pull.sum() / t


table = np.loadtxt(Path(__file__).with_name("wdbc.csv"), str, delimiter=",", skiprows=1)
y, raw = table[:, 0], table[:, 1:].astype(float)
features = {"standardised": (raw - raw.mean(axis=0)) / raw.std(axis=0), "raw": raw}

figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
for (name, X), ax in zip(features.items(), axes, strict=True):
    problem = Problem(X, y, C=1.0)
    optimum = solve_dual(problem).objective
    runs = {"subgradient descent": list(subgradient_descent(problem)), "solve_primal": []}
    solve_primal(problem, callback=runs["solve_primal"].append)

    print(f"{name} features: the optimum is {optimum:.6f}")
    ax.set(xscale="log", title=f"{name} features")
    for method, steps in runs.items():
        print(f"  {method:21}{steps[-1].objective:12.6f} after {len(steps):,} steps")
        plot.convergence(steps, ax, optimum=optimum, label=method)
figure.savefig("subgradient.png")
print("Wrote subgradient.png")
