"""Pictures for a class. Each function draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError("refsvm.plot needs matplotlib: pip install matplotlib", name="matplotlib") from error

from . import inputs
from ._numbers.arithmetic import Array
from .errors import NotSeparable
from .kernels import Precomputed
from .problem import Problem
from .solution import Solution, Step

COLOURS = {-1: "#0072b2", 1: "#d55e00"}  # blue and vermilion, which colour-blind readers can tell apart
MARKERS = {-1: "o", 1: "^"}
INK = "#222222"
GRID = 160  # decision values along each side of the picture
MAX_STRETCH = 4  # up to this ratio of the features' ranges, both axes get one scale and angles are true


def boundary(solution: Solution, ax: Axes | None = None) -> Axes:
    """Draw the rows, the boundary f = 0, the margins f = ±1, and the support vectors by role."""
    _require(solution, Solution, "solution")
    problem = solution.problem
    _require_plane(problem)
    ax = _scatter(problem, problem.X, ax)
    u, v = np.meshgrid(np.linspace(*ax.get_xlim(), GRID), np.linspace(*ax.get_ylim(), GRID))
    # In strips, as a callable kernel forms the whole matrix between new rows and training rows.
    strips = np.array_split(np.column_stack([u.ravel(), v.ravel()]), 16)
    f = np.concatenate([solution.decision_function(strip) for strip in strips]).reshape(u.shape)

    reach = abs(f).max() + 2
    shades = [to_rgba(COLOURS[y], depth) for y, depth in [(-1, 0.16), (-1, 0.06), (1, 0.06), (1, 0.16)]]
    ax.contourf(u, v, f, [-reach, -1, 0, 1, reach], colors=shades, zorder=0)
    for levels, style, width, name in ([0], "-", 1.6, "f = 0"), ([-1, 1], "--", 0.9, "f = ±1"):
        if crossed := [level for level in levels if f.min() < level < f.max()]:
            ax.contour(u, v, f, crossed, colors=INK, linestyles=style, linewidths=width, zorder=1)
            ax.plot([], [], style, color=INK, linewidth=width, label=name)  # a contour has no legend entry
    free = "α > 0" if problem.hard or problem.squared else "0 < α < C"
    _ring(ax, problem.X[solution.roles == "free"], "o", free)
    _ring(ax, problem.X[solution.roles == "bound"], "s", "α = C")
    return _legend(ax)


def witness(problem: Problem, proof: NotSeparable | Iterable[Any], ax: Axes | None = None) -> Axes:
    """Draw why the hard margin fails: the classes' convex hulls, and the point that lies in both.

    `proof` is the `NotSeparable` that was raised, or its `witness`. With no intercept the picture is
    of the points y·x, whose hull holds the origin. If the hulls meet only in a kernel's feature
    space, the rows that prove it are marked and no hull is drawn.
    """
    _require(problem, Problem, "problem")
    _require_plane(problem)
    given = inputs.real_array(proof.witness if isinstance(proof, NotSeparable) else proof, "proof")
    weights = inputs.finite_floats(inputs.column(given, "proof", len(problem.y)), "proof")
    active, mirrored = problem.costs > 0, problem.intercept == "none"
    X = problem.X * problem.y[:, None] if mirrored else problem.X
    groups = {INK: active} if mirrored else {COLOURS[y]: active & (problem.y == y) for y in COLOURS}
    if weights.min() < 0 or not np.allclose([weights[rows].sum() for rows in groups.values()], 1):
        raise ValueError("proof is not a witness for this problem: its weights must be >= 0 and sum to 1")
    means = [weights[rows] @ X[rows] for rows in groups.values()]
    point = np.zeros(2) if mirrored else means[1]
    meet = np.allclose(means[0], point, rtol=0, atol=1e-12 * abs(X).max())
    if problem.linear and not meet:
        raise ValueError("proof is not a witness for this problem: its weighted means differ")

    ax = _scatter(problem, X, ax)
    _ring(ax, X[weights > 0], "o", "witness rows")
    for i in np.flatnonzero(weights):
        simple = Fraction(weights[i]).limit_denominator(99)
        text = str(simple) if float(simple) == weights[i] else f"{weights[i]:.2g}"
        ax.annotate(text, X[i], (8, 7), textcoords="offset points", fontsize="small")
    if meet:
        for colour, rows in groups.items():
            ax.fill(*_hull(X[rows]).T, color=colour, alpha=0.15, zorder=0)
            ax.fill(*_hull(X[rows & (weights > 0)]).T, fill=False, edgecolor=colour, linewidth=1.6)
        name = "origin, in the hull of y·x" if mirrored else "in both hulls"
        ax.scatter(point[0], point[1], s=130, marker="*", color=INK, zorder=4, label=name)
    return _legend(ax)


def convergence(
    steps: Iterable[Step], ax: Axes | None = None, *, optimum: float | None = None, label: str | None = None
) -> Axes:
    """Draw a solver's progress, from the steps that `callback=steps.append` gathered.

    It shows the objective's relative distance from `optimum` if that is given, else the duality gap
    if the steps have one, and else the objective.
    """
    steps = list(steps)
    if not steps:
        raise ValueError("steps is empty; gather them with callback=steps.append")
    for step in steps:
        _require(step, Step, "each of steps")
    values, name = np.array([step.objective for step in steps]), "objective"
    if optimum is not None:
        optimum = inputs.positive_number(optimum, "optimum")
        values, name = abs(values / optimum - 1), "relative distance from the optimum"
    elif all(step.gap is not None for step in steps):
        values, name = np.array([step.gap for step in steps]), "relative duality gap"

    ax = ax or plt.subplots(layout="compressed")[1]
    if name != "objective":
        ax.set_yscale("log")
        values = np.maximum(values, np.finfo(float).eps)  # a log scale has no place for 0
    ax.plot(np.arange(1, len(steps) + 1), values, marker="." if len(steps) <= 100 else "", label=label)
    ax.set(xlabel="step", ylabel=name)
    if ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if label:
        ax.legend(fontsize="small")
    return ax


def _require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")


def _require_plane(problem: Problem) -> None:
    if isinstance(problem.kernel, Precomputed):
        raise ValueError("only 2-D data can be drawn, and a precomputed kernel has no coordinates")
    if problem.X.shape[1] != 2:
        raise ValueError(f"only 2-D data can be drawn: X needs 2 features, but has shape {problem.X.shape}")


def _scatter(problem: Problem, X: Array, ax: Axes | None) -> Axes:
    """Frame the rows and draw them by class."""
    ax = ax or plt.subplots(layout="compressed")[1]
    low, high = X.min(axis=0), X.max(axis=0)
    span = np.where(high > low, high - low, (high - low).max() or abs(X).max() or 1)
    if span.max() <= MAX_STRETCH * span.min():
        ax.set_aspect("equal")
    pad = np.where(high > low, 0.15, 0.3) * span
    ax.set(xlim=(low[0] - pad[0], high[0] + pad[0]), ylim=(low[1] - pad[1], high[1] + pad[1]))
    for y, label in zip(COLOURS, problem.classes, strict=True):
        rows = (problem.y == y) & (problem.costs > 0)
        name = f"class {label}".replace("$", r"\$")  # a label is text, and not a formula
        ax.scatter(
            X[rows, 0],
            X[rows, 1],
            s=24,
            color=COLOURS[y],
            marker=MARKERS[y],
            linewidths=0,
            zorder=2,
            label=name,
        )
    if (ignored := problem.costs == 0).any():
        ax.scatter(
            X[ignored, 0],
            X[ignored, 1],
            s=24,
            color="grey",
            marker="x",
            linewidths=1,
            zorder=2,
            label="weight 0",
        )
    return ax


def _ring(ax: Axes, X: Array, marker: str, label: str) -> None:
    if len(X):
        ax.scatter(
            X[:, 0],
            X[:, 1],
            s=110,
            marker=marker,
            facecolors="none",
            edgecolors=INK,
            linewidths=0.9,
            label=label,
        )


def _legend(ax: Axes) -> Axes:
    """Put it beside the picture, where it hides no row, if the figure will make room for it."""
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(fontsize="small", labelspacing=0.9, **(beside if ax.figure.get_layout_engine() else {}))
    return ax


def _hull(X: Array) -> Array:
    """The corners of the convex hull in order: its lower chain, and then its upper one."""
    points = [complex(*x) for x in np.unique(X, axis=0)]
    corners = []
    for sweep in points, points[::-1]:
        chain: list[complex] = []
        for p in sweep:
            while len(chain) > 1 and ((chain[-1] - chain[-2]).conjugate() * (p - chain[-1])).imag <= 0:
                chain.pop()  # no left turn there
            chain.append(p)
        corners += chain[:-1]
    return np.array([(p.real, p.imag) for p in corners or points])
