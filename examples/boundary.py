"""Draw the picture in the README: an RBF boundary between two noisy arcs. Writes boundary.png."""

import matplotlib.pyplot as plt
import numpy as np

from refsvm import RBF, Problem, plot, solve_dual

rng = np.random.default_rng(4)
y = np.repeat([-1, 1], 40)
angle = rng.uniform(0, np.pi, len(y))
X = y[:, None] * np.column_stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25])
X += rng.normal(0, 0.17, X.shape)

solution = solve_dual(Problem(X, y, C=4, kernel=RBF(gamma=1)))
print(solution)

figure, ax = plt.subplots(figsize=(6.4, 3.2), layout="compressed")
plot.boundary(solution, ax).set(xticks=[], yticks=[], ylim=(-1.4, 1.4))
figure.savefig("boundary.png", dpi=110, bbox_inches="tight")
print("Wrote boundary.png")
