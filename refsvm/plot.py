"""Pictures for a class. Each function draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

try:
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba
    from matplotlib.patheffects import withStroke
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError("refsvm.plot needs matplotlib: pip install matplotlib", name="matplotlib") from error

from . import inputs
from ._canvas import as_text, axes, frame, ink, legend, middle_of, sides_of
from ._numbers.arithmetic import Array
from .errors import NotSeparable
from .formulas import hinge_loss
from .kernels import Precomputed
from .problem import Problem
from .solution import Solution, Step

COLOURS = {-1: "#0072b2", 1: "#d55e00"}  # blue and vermilion, which colour-blind readers can tell apart
MARKERS = {-1: "o", 1: "^"}
GREEN = "#009e73"  # of the same palette, for slacks and the hinge
GRID = 160  # decision values along each side of the picture
NOISE = 1e-9  # less than this in f is taken for rounding, as the margins are at f = ±1


def boundary(
    solution: Solution,
    ax: Axes | None = None,
    *,
    numbers: bool = False,
    normal: bool = False,
    slacks: bool = False,
) -> Axes:
    """Draw the rows, the boundary f = 0, the margins f = ±1, and the support vectors by role.

    `numbers` adds each row's number, `normal` an arrow along w, and `slacks` each ξ above 0.
    """
    _require(solution, Solution, "solution")
    problem = solution.problem
    _require_drawable(problem)
    if normal and not problem.linear:
        raise ValueError("normal=True needs the linear kernel: with another, w lies in feature space")
    ax = _classifier(problem, solution.decision_function, solution.w, ax, numbers, normal, slacks)
    points = _points(problem.X, problem.y)
    free = "α > 0" if problem.hard or problem.squared else "0 < α < C"
    _ring(ax, points[solution.roles == "free"], "o", free)
    _ring(ax, points[solution.roles == "bound"], "s", "α = C")
    return legend(ax)


def candidate(
    problem: Problem,
    w: Any,
    b: Any,
    ax: Axes | None = None,
    *,
    numbers: bool = False,
    normal: bool = False,
    slacks: bool = False,
) -> Axes:
    """Draw any f(x) = w·x + b as `boundary` draws the optimal one, and mark the rows that it gets wrong."""
    _require(problem, Problem, "problem")
    _require_drawable(problem)
    if not problem.linear:
        raise ValueError(f"a candidate (w, b) needs the linear kernel, but the problem has {problem.kernel}")
    w = inputs.finite_floats(inputs.vector(w, "w", problem.X.shape[1]), "w")
    b = inputs.finite_floats(inputs.vector(b, "b", 1), "b")

    def f(X: Array) -> Array:
        with np.errstate(all="ignore"):
            return inputs.finite_floats(X @ w + b, "w·x + b, which has overflowed,")

    predicted = np.where(f(problem.X) > NOISE, 1, -1)  # the lesser label at f = 0, as in `predict`
    wrong = (predicted != problem.y) & (problem.costs > 0)
    ax = _classifier(problem, f, w, ax, numbers, normal, slacks)
    _ring(ax, _points(problem.X, problem.y)[wrong], "D", "misclassified")
    return legend(ax)


def witness(
    problem: Problem, proof: NotSeparable | Iterable[Any], ax: Axes | None = None, *, numbers: bool = False
) -> Axes:
    """Draw why the hard margin fails: the classes' convex hulls, and the point that lies in both.

    `proof` is the `NotSeparable` that was raised, or its `witness`. With no intercept the picture is
    of the points y·x, whose hull holds the origin. If the hulls meet only in a kernel's feature
    space, the rows that prove it are marked and no hull is drawn.
    """
    _require(problem, Problem, "problem")
    _require_drawable(problem)
    given = inputs.real_array(proof.witness if isinstance(proof, NotSeparable) else proof, "proof")
    weights = inputs.finite_floats(inputs.column(given, "proof", len(problem.y)), "proof")
    active, mirrored = problem.costs > 0, problem.intercept == "none"
    X = problem.X * problem.y[:, None] if mirrored else problem.X
    groups = {ink(): active} if mirrored else {COLOURS[y]: active & (problem.y == y) for y in COLOURS}
    if weights.min() < 0 or not np.allclose([weights[rows].sum() for rows in groups.values()], 1):
        raise ValueError("proof is not a witness for this problem: its weights must be >= 0 and sum to 1")
    means = [weights[rows] @ X[rows] for rows in groups.values()]
    point = np.zeros(X.shape[1]) if mirrored else means[1]
    meet = np.allclose(means[0], point, rtol=0, atol=1e-12 * abs(X).max())
    if problem.linear and not meet:
        raise ValueError("proof is not a witness for this problem: its weighted means differ")

    points = _points(X, np.zeros(len(X)) if mirrored else problem.y)
    ax = axes(ax)
    frame(ax, problem, points)
    _scatter(ax, problem, points)
    _ring(ax, points[weights > 0], "o", "witness rows")
    notes = [_fraction(weight) if weight else "" for weight in weights]
    _annotate(ax, points, notes, points - middle_of(points), numbers)
    if meet:
        for colour, rows in groups.items():
            ax.fill(*_hull(points[rows]).T, fc=to_rgba(colour, 0.2), ec=to_rgba(colour, 0.6), zorder=0)
            ax.fill(*_hull(points[rows & (weights > 0)]).T, fill=False, edgecolor=colour, linewidth=1.6)
        if len(point) == 1:  # the classes are drawn at two heights, and the point is in both
            ax.axvline(point[0], color=ink(), linestyle=":", linewidth=0.9)
            ax.set_yticks([])
            point = np.append(point, 0)
        name = "origin, in the\nhull of y·x" if mirrored else "in both hulls"
        ax.scatter(point[0], point[1], s=130, marker="*", color=ink(), zorder=4, label=name)
    return legend(ax)


def losses(ax: Axes | None = None) -> Axes:
    """Draw the hinge loss and the 0-1 loss against y·f(x)."""
    ax = axes(ax)
    margins = np.array([-2, 0, 1, 3])
    ax.plot(margins, hinge_loss(margins), color=GREEN, linewidth=3, label="hinge loss")
    ax.plot([-2, 0, 0, 3], [1, 1, 0, 0], "--", color=ink(), linewidth=1.6, label="0-1 loss")
    ax.set(xlabel="y·f(x)", ylabel="loss", xlim=(-2, 3), xticks=range(-2, 4), yticks=range(4))
    ax.set_aspect("equal")
    return legend(ax)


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

    label = as_text(label) if label else None
    ax = axes(ax)
    if name != "objective":
        ax.set_yscale("log")
        values = np.maximum(values, np.finfo(float).eps)  # a log scale has no place for 0
    ax.plot(np.arange(1, len(steps) + 1), values, marker="." if len(steps) <= 100 else "", label=label)
    ax.set(xlabel="step", ylabel=name)
    if ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return legend(ax) if label else ax


def _require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")


def _require_drawable(problem: Problem) -> None:
    if isinstance(problem.kernel, Precomputed):
        raise ValueError("only 1-D and 2-D data can be drawn, and a precomputed kernel has no coordinates")
    if problem.X.shape[1] > 2:
        raise ValueError(f"only 1-D and 2-D data can be drawn, but X has {problem.X.shape[1]} features")


def _points(X: Array, y: Array) -> Array:
    """Where the rows are drawn. With one feature, a row is at the height of its y."""
    return X if X.shape[1] == 2 else np.column_stack([X, y])


def _classifier(
    problem: Problem,
    f: Callable[[Array], Array],
    w: Array | None,
    ax: Axes | None,
    numbers: bool,
    normal: bool,
    slacks: bool,
) -> Axes:
    """What `boundary` and `candidate` share. `w` is None unless the kernel is linear."""
    X, y, d = problem.X, problem.y, problem.X.shape[1]
    points, values = _points(X, y), f(X)
    slack = hinge_loss(y * values)
    has_slack = (slack > NOISE) & (problem.costs > 0) & bool(slacks)

    # The arrow starts at the point of f = 0 nearest to the middle of the rows. A slack starts at its row.
    arrow, ends = np.empty((0, 2)), np.empty((0, 2))
    if w is not None and np.linalg.norm(w * sides_of(problem, points)[:d]) > NOISE:
        w = np.pad(w, (0, 2 - d))
        foot = middle_of(points) - f(middle_of(X)[None]) * w / (w @ w)
        tip = foot + 0.25 * w / np.linalg.norm(w / sides_of(problem, points))  # a quarter of the frame away
        arrow = np.array([foot, tip])
        ends = (points + np.outer(y * slack, w) / (w @ w))[has_slack]  # on the row's own margin
    if d == 1:
        ends = np.column_stack([X, values])[has_slack]  # on the graph of f

    ax = axes(ax)
    frame(ax, problem, points, [*arrow, *ends])
    _scatter(ax, problem, points)
    _levels(ax, f, d)
    if len(ends):
        gaps = np.full_like(ends, np.nan)  # so that one line holds all the segments
        path = np.hstack([points[has_slack], ends, gaps]).reshape(-1, 2)
        ax.plot(*path.T, color=GREEN, linewidth=2, zorder=1.5, label="slack")
    if normal and len(arrow):
        shaft = {"arrowstyle": "<|-", "color": ink(), "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0}
        foot, tip = ((x, y) for x, y in arrow)
        ax.annotate("w", foot, tip, arrowprops=shaft, ha="center", va="center", weight="bold")
    notes = [f"ξ = {xi:.3g}" if shown else "" for xi, shown in zip(slack, has_slack, strict=True)]
    away = np.zeros_like(points)
    if len(ends):
        away[has_slack] = points[has_slack] - ends  # so that no label covers its row's segment
    _annotate(ax, points, notes, away, numbers)
    return ax


def _scatter(ax: Axes, problem: Problem, points: Array) -> None:
    """Draw the rows by class."""
    for y, label in zip(COLOURS, problem.classes, strict=True):
        u, v = points[(problem.y == y) & (problem.costs > 0)].T
        name = as_text(f"class {label}")
        ax.scatter(u, v, s=32, color=COLOURS[y], marker=MARKERS[y], linewidths=0, zorder=2, label=name)
    u, v = points[problem.costs == 0].T
    if len(u):
        ax.scatter(u, v, s=24, color="grey", marker="x", linewidths=1, zorder=2, label="weight 0")


def _levels(ax: Axes, f: Callable[[Array], Array], d: int) -> None:
    """Shade the frame by f, and draw f = 0 and f = ±1. With one feature, draw the graph of f too."""
    u, v = np.meshgrid(np.linspace(*ax.get_xlim(), GRID), np.linspace(*ax.get_ylim(), GRID))
    if d == 1:
        values = np.tile(f(u[0, :, None]), (GRID, 1))
        ax.plot(u[0], values[0], color="grey", linewidth=1.6, zorder=1, label="f(x)")
    else:  # in strips, as a callable kernel forms the whole matrix between new rows and training rows
        strips = np.array_split(np.column_stack([u.ravel(), v.ravel()]), 16)
        values = np.concatenate([f(strip) for strip in strips]).reshape(u.shape)
    if np.ptp(values) <= NOISE:
        constant = round(values[0, 0] / NOISE) * NOISE
        values = np.full_like(values, constant)
        ax.plot([], [], " ", label=f"f = {constant:.3g}\neverywhere")

    reach = 2 * abs(values).max() + 2
    shades = [to_rgba(COLOURS[y], depth) for y, depth in [(-1, 0.25), (-1, 0.12), (1, 0.12), (1, 0.25)]]
    ax.contourf(u, v, values, [-reach, -1, 0, 1, reach], colors=shades, zorder=0)
    for levels, style, width, name in ([0], "-", 1.6, "f = 0"), ([-1, 1], "--", 0.9, "f = ±1"):
        if crossed := [level for level in levels if values.min() < level < values.max()]:
            ax.contour(u, v, values, crossed, colors=[ink()], linestyles=style, linewidths=width, zorder=1)
            ax.plot([], [], style, color=ink(), linewidth=width, label=name)  # a contour has no legend entry


def _ring(ax: Axes, points: Array, marker: str, label: str) -> None:
    u, v = points.T
    if len(u):
        ax.scatter(u, v, s=120, marker=marker, facecolors="none", edgecolors=ink(), lw=0.9, label=label)


def _annotate(ax: Axes, points: Array, notes: list[str], away: Array, numbers: bool) -> None:
    """Write each row's number beside it and its note above or below, on the sides `away` points to."""
    rows_at: dict[tuple[float, float], list[int]] = {}
    for i, (u, v) in enumerate(points):
        rows_at.setdefault((u, v), []).append(i)
    halo = [withStroke(linewidth=2.5, foreground=ax.get_facecolor())]  # to be read across a line
    style: dict[str, Any] = {"textcoords": "offset points", "fontsize": "small", "path_effects": halo}
    for point, rows in rows_at.items():
        is_right, is_above = away[rows[0]] > 0
        if numbers:
            shift, edge = (9, "left") if is_right else (-9, "right")
            ax.annotate(", ".join(map(str, rows)), point, (shift, 0), ha=edge, va="center", **style)
        if note := "\n".join(notes[i] for i in rows if notes[i]):
            shift, edge = (8, "bottom") if is_above else (-9, "top")
            ax.annotate(note, point, (0, shift), ha="center", va=edge, **style)


def _fraction(value: float) -> str:
    simple = Fraction(value).limit_denominator(99)
    return str(simple) if float(simple) == value else f"{value:.2g}"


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
