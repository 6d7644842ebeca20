"""Solve a real data set with both solvers, and put each answer to the checker. Needs only NumPy.

The data is the Wisconsin diagnostic breast cancer set: see wdbc.LICENSE for its credit.
"""

import sys
from pathlib import Path

import numpy as np

from refsvm import Problem, check_kkt, solve_dual, solve_primal

table = np.loadtxt(Path(__file__).with_name("wdbc.csv"), str, delimiter=",", skiprows=1)
y, X = table[:, 0], table[:, 1:].astype(float)
X = (X - X.mean(axis=0)) / X.std(axis=0)
problem = Problem(X, y, C=1.0)
print(f"Wisconsin diagnostic breast cancer data: {len(X)} rows, {X.shape[1]} standardised features")

solutions, reports = [], []
for solve in solve_dual, solve_primal:
    solution = solve(problem)
    report = check_kkt(problem, solution.alpha, solution.b, w=solution.w)  # from plain arrays alone
    right = np.count_nonzero(solution.predict(X) == y)
    print(f"\n== {solve.__name__} ==\n{solution}\n  training rows    {right} of {len(y)} right\n\n{report}")
    solutions.append(solution)
    reports.append(report)

dual = solutions[0]
print(f"\nsolve_dual proves that its w is within {dual.report.w_radius:.1e} of the optimal one,", end=" ")
print(f"and b and the decision values within {dual.error_bound:.1e}.")
distance = np.linalg.norm(solutions[0].w - solutions[1].w)
allowed = reports[0].w_radius + reports[1].w_radius
print(f"The two solvers' w are {distance:.1e} apart, and their reports allow {allowed:.1e}.")
if not (all(reports) and distance <= allowed):
    sys.exit("FAIL: a report does not pass, or the solvers disagree.")
print("Both reports pass, and the solvers agree.")
