"""Textbook subgradient descent against the optimum, on scaled and raw features. Writes subgradient.png.

It creeps towards the optimum on scaled features, stays far off on raw ones, and cannot tell which.
solve_primal reports once in a round of many dearer steps, so the two are compared by time and not by count.
"""

import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from refsvm import Problem, Step, primal_objective, solve_dual, solve_primal


def subgradient_descent(problem, callback, count=10_000):
    """Step against a subgradient of the primal objective, at the rate 1/t. Reports the best so far."""
    X, y, C = problem.X, problem.y, problem.C
    w, b, best = np.zeros(X.shape[1]), 0.0, np.inf
    for t in range(1, count + 1):
        margins = y * (X @ w + b)
        best = min(best, primal_objective(w @ w, margins, C))
        callback(Step("gradient", best))
        pull = C * y * (margins < 1)
        w, b = w - (w - pull @ X) / t, b + pull.sum() / t


def timed(solve, problem):
    """The seconds since the start, and the best objective so far, at each of the solver's reports."""
    reports, start = [], time.perf_counter()
    solve(problem, callback=lambda step: reports.append((time.perf_counter() - start, step.objective)))
    return np.transpose(reports)


table = np.loadtxt(Path(__file__).with_name("wdbc.csv"), str, delimiter=",", skiprows=1)
y, raw = table[:, 0], table[:, 1:].astype(float)
features = {"standardised": (raw - raw.mean(axis=0)) / raw.std(axis=0), "raw": raw}

figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharex=True, sharey=True, layout="constrained")
for (name, X), ax in zip(features.items(), axes, strict=True):
    problem = Problem(X, y, C=1.0)
    optimum = solve_dual(problem).objective
    print(f"{name} features: the optimum is {optimum:.6f}")
    for solve, unit in (subgradient_descent, "steps"), (solve_primal, "rounds"):
        seconds, objectives = timed(solve, problem)
        count = f"{len(seconds):,} {unit}"
        print(f"  {solve.__name__:21}{objectives[-1]:12.6f} after {seconds[-1]:.3f} s and {count}")
        ax.loglog(seconds, objectives / optimum - 1, drawstyle="steps-post", label=solve.__name__)
    ax.set(title=f"{name} features", xlabel="seconds")
axes[0].set_ylabel("relative distance from the optimum")
axes[0].legend(loc="lower left", fontsize="small")
figure.savefig("subgradient.png")
print("Wrote subgradient.png")
