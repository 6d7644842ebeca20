"""Hard against soft margin: as C grows the margin narrows, until it is the hard one. Writes margins.png."""

import math

import matplotlib.pyplot as plt
import numpy as np

from refsvm import Problem, plot, solve_dual

# Two clouds, and one positive row that strays towards the negative ones.
rng = np.random.default_rng(1)
y = np.repeat([-1, 1], 15)
X = y[:, None] * [1.5, 1.0] + rng.normal(0, 0.6, (len(y), 2))
X[-1] = [-0.9, 0.4]

hard = solve_dual(Problem(X, y, C=math.inf))
threshold = hard.alpha.max()
print(f"The hard margin's largest alpha is {threshold:.4f}. From that C on, the soft margin equals it.\n")

print(f"{'C':>6}{'margin':>9}{'total slack':>13}{'errors':>8}{'support vectors':>17}")
figure, axes = plt.subplots(2, 2, figsize=(11, 7), layout="compressed")
for C, ax in zip([0.03, 0.5, math.ceil(threshold), math.inf], axes.flat, strict=True):
    solution = solve_dual(Problem(X, y, C))
    errors = np.count_nonzero(solution.predict(X) != y)
    print(f"{C:6g}{solution.margin:9.4f}{solution.slack.sum():13.4f}{errors:8}{len(solution.support):17}")
    assert np.allclose(solution.w, hard.w) == (threshold <= C)
    plot.boundary(solution, ax).set_title(f"C = {C:g}: margin {solution.margin:.2f}")
figure.savefig("margins.png")
print("\nWrote margins.png")
