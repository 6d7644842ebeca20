"""Draw the figures of docs/theory.md. Writes them to images/, so run it in docs/ to renew them."""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from refsvm import Problem, plot, solve_dual

X = np.array([[0, 0], [-1, 0], [2, 0], [0, 1], [2, 1]])
y = np.array([-1, -1, 1, 1, 1])


def save(figure, name):
    Path("images").mkdir(exist_ok=True)
    figure.savefig(Path("images", name), dpi=100, bbox_inches="tight")


def measure(ax, start, end, text):
    """Mark a distance with a double arrow, and name it along the margin."""
    ax.annotate("", start, end, arrowprops={"arrowstyle": "<->", "shrinkA": 0, "shrinkB": 0})
    ax.annotate(text, end, (12, -19), textcoords="offset points", rotation=-26.6, ha="center", va="center")


hard = solve_dual(Problem(X, y, C=math.inf))
figure, ax = plt.subplots(figsize=(5.6, 3.4), layout="compressed")
plot.boundary(hard, ax, numbers=True, normal=True)
across = hard.w / (hard.w @ hard.w)  # the step that raises f by 1
left, right = np.array([-1.2, 1.1]), np.array([1.0, 0.0])  # two points of f = 0
measure(ax, left, left + across, "1/‖w‖")
measure(ax, right - across, right + across, "2/‖w‖")
save(figure, "margin.png")

problem = Problem(X, y, C=2)
figure, axes = plt.subplots(1, 2, figsize=(10, 3.2), layout="compressed")
plot.candidate(problem, [1, 0], -0.5, axes[0], numbers=True, slacks=True).set_title("w = (1, 0), b = −1/2")
plot.boundary(solve_dual(problem), axes[1], numbers=True, slacks=True).set_title("The optimum at C = 2")
save(figure, "slacks.png")

figure, ax = plt.subplots(figsize=(4.8, 2.6), layout="compressed")
plot.losses(ax)
save(figure, "losses.png")
print("Wrote images with margin.png, slacks.png and losses.png in it")
