"""refsvm beside its peers on real data: each one's time, and the gap that the checker finds."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import keel
import matplotlib.pyplot as plt
import numpy as np
import peers
from measure import header, milliseconds, row, timed
from sklearn.svm import SVC

from refsvm import RBF, Linear, Problem, check_kkt, solve_dual, solve_primal

OURS = {"solve_dual": solve_dual, "solve_primal": solve_primal}
LINEAR = {
    "PIQP": peers.piqp_lifted,
    "Clarabel": peers.clarabel_lifted,
    "SVC()": peers.svc,
    "LIBLINEAR": peers.liblinear,
}
KERNEL = {
    "SVC(tol=1e-9)": partial(peers.svc, tol=1e-9, max_iter=10_000_000),
    "PIQP": peers.piqp_dense,
    "DAQP": peers.daqp_dense,
}
PROVED = []  # for each problem, whether solve_dual proved its accuracy
TARGETS = [  # solver, kernel, least and most rows, the peers of which the faster counts, the target
    ("solve_dual", "linear", 1000, None, ["PIQP", "Clarabel"], 2),
    ("solve_dual", "linear", 1000, None, ["SVC()"], 20),
    ("solve_dual", "RBF", 2000, None, ["SVC(tol=1e-9)"], 2),
    ("solve_dual", "RBF", 500, 3200, ["PIQP", "DAQP"], 5),
    ("solve_primal", "linear", 1000, None, ["PIQP", "LIBLINEAR"], 3),
]


def gap(problem, alpha, b, w):
    if alpha is None:  # LIBLINEAR's (w, b) is measured on its own formulation, against our α
        problem = problem.replace(intercept="penalized")
        alpha = solve_dual(problem).alpha
    return check_kkt(problem, alpha, b, w=w).gap


def race(X, y, C, kernel, names):
    """Each solver's (seconds, gap, capped) on one problem."""
    problem, results = Problem(X, y, C, kernel=kernel), {}
    for name in names:
        if name in OURS:
            seconds, solution = timed(lambda solve: solve(Problem(X, y, C, kernel=kernel)), OURS[name])
            results[name] = seconds, solution.report.gap, False
            if name == "solve_dual":
                PROVED.append(solution.error_bound <= 1e-6)
        elif problem.linear or name.startswith("SVC") or len(y) <= 3200:
            seconds, (*answer, capped) = timed((LINEAR if problem.linear else KERNEL)[name], problem)
            results[name] = seconds, gap(problem, *answer), capped
    return results


def table(kind, names):
    header(f"{kind} kernel", "C", *names)
    for data in keel.TUNED + keel.HELD_OUT:
        X, y = keel.load(data)
        for C in (1, 100):
            results = race(X, y, C, Linear() if kind == "linear" else RBF(1 / X.shape[1]), names)
            cells = {
                k: f"{milliseconds(t)}{'†' * int(capped)} ({g:.0e})" for k, (t, g, capped) in results.items()
            }
            label = f"{data}{'*' * (data in keel.HELD_OUT)} {len(y):,}×{X.shape[1]}"
            row(label, C, *(cells.get(name, "") for name in names))
            yield kind, data, len(y), results


def summarise(runs):
    header("work", "peer", "target", "tuned sets", "worst", "held-out sets", "worst")
    for solver, kernel, least, most, rivals, target in TARGETS:
        ratios = defaultdict(list)
        for kind, data, n, results in runs:
            if kind == kernel and least <= n <= (most or n):
                ratios[data in keel.HELD_OUT].append(min(results[r][0] for r in rivals) / results[solver][0])
        cells = [f"{f(ratios[held]):.1f}×" for held in (False, True) for f in (geometric_mean, min)]
        sizes = f"{least:,} ≤ n ≤ {most:,}" if most else f"n ≥ {least:,}"
        row(f"`{solver}`, {kernel}, {sizes}", " or ".join(rivals), f"{target}×", *cells)


def small():
    header(
        "20×2, geometric means over 50 draws",
        "`solve_dual`, ms",
        "`SVC().fit`, ms",
        "target",
        "ratio",
        "worst",
    )
    random, y = np.random.default_rng(0), np.arange(20) % 2
    draws = [random.normal(size=(20, 2)) + random.uniform(0.5, 3) * y[:, None] for _ in range(50)]
    for name, kernel in (("linear", Linear()), ("RBF", RBF(0.5))):
        fits = (
            lambda X, k=kernel: solve_dual(Problem(X, y, kernel=k)),
            lambda X, k=name: SVC(kernel=k.lower(), gamma=0.5).fit(X, y),
        )
        # Taking turns on each draw puts both under the same load.
        ours, theirs = np.transpose([[timed(fit, X, runs=20)[0] for fit in fits] for X in draws])
        ratios = np.divide(theirs, ours)
        times = (f"{1000 * geometric_mean(seconds):.2f}" for seconds in (ours, theirs))
        row(name, *times, "0.5×", f"{geometric_mean(ratios):.2f}×", f"{min(ratios):.2f}×")


def plot(runs):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4.2), sharey=True, layout="constrained")
    for ax, kernel in zip(axes, ("linear", "RBF"), strict=True):
        points = defaultdict(list)
        for results in (results for kind, _, n, results in runs if kind == kernel and n >= 1000):
            for name, (seconds, found, _) in results.items():
                points[name].append((seconds, np.clip(found, 1e-17, 1)))
        for (name, pairs), marker in zip(points.items(), "osx+^v", strict=False):
            ax.loglog(*np.transpose(pairs), marker, label=name, markersize=5)
        ax.set(title=f"{kernel} kernel, n ≥ 1,000", xlabel="seconds")
        ax.legend(fontsize="small", loc="lower right")
    axes[0].set_ylabel("relative duality gap (floored at 1e-17)")
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "time-gap.png", dpi=90)


def main():
    runs = [*table("linear", [*OURS, *LINEAR]), *table("RBF", ["solve_dual", *KERNEL])]
    summarise(runs)
    print(f"\nsolve_dual proved its accuracy on {sum(PROVED)} of {len(PROVED)} problems.")
    plot(runs)
