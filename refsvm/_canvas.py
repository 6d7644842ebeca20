"""Where a picture's parts go: its axes, its frame and its legend. This module needs matplotlib."""

import textwrap
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpecFromSubplotSpec, SubplotSpec

from ._numbers.arithmetic import Array
from .problem import Problem

MAX_STRETCH = 20  # up to this ratio of the features' ranges, both axes get one scale and angles are true
MAX_LEGEND = 0.6  # the greatest share of a subplot that is given up to its legend


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        return plt.subplots(layout="compressed")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def ink() -> Any:
    """The style's colour for text, which shows on its background."""
    return plt.rcParams["text.color"]


def middle_of(points: Array) -> Array:
    return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)


def _has_one_scale(problem: Problem) -> bool:
    span = np.ptp(problem.X, axis=0)
    return len(span) == 2 and bool(span.min() == 0 or span.max() <= MAX_STRETCH * span.min())


def sides_of(problem: Problem, points: Array) -> Array:
    """The width and height of a frame around some points, with room for their labels."""
    span = np.ptp(points, axis=0)
    if problem.X.shape[1] == 1:
        span = np.array([span[0] or abs(points[0, 0]) or 1, max(span[1], 3)])
    elif _has_one_scale(problem):
        longer = span.max() or abs(points).max() or 1
        span = np.maximum(span, 0.75 * longer)  # or a few rows would make a thin strip
    return np.asarray(1.4 * span)


def frame(ax: Axes, problem: Problem, points: Array, wanted: Iterable[Array] = ()) -> None:
    """Frame the rows. The frame grows for a wanted point outside it, unless that would dwarf the rows."""
    middle, sides = middle_of(points), sides_of(problem, points)
    points = np.vstack([points, *(p for p in wanted if 0.5 < abs((p - middle) / sides).max() < 2)])
    middle, sides = middle_of(points), sides_of(problem, points)
    low, high = middle - sides / 2, middle + sides / 2
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if _has_one_scale(problem):
        ax.set_aspect("equal")
    else:
        ax.set_box_aspect(0.75)


def as_text(label: object) -> str:
    """A user's label for the legend: in short lines, and never read as a formula."""
    return textwrap.fill(str(label), 20, max_lines=3, placeholder="…").replace("$", r"\$")


class _Split(GridSpecFromSubplotSpec):
    """A subplot's cell, shared between the picture at its top left and the legend."""

    def __init__(self, cell: SubplotSpec, right: float, below: float) -> None:
        widths, heights = [1 - right, right], [1 - below, below]
        super().__init__(2, 2, cell, wspace=0, hspace=0, width_ratios=widths, height_ratios=heights)
        self.cell = cell


def legend(ax: Axes) -> Axes:
    """Put it outside the picture, where it hides nothing: beside a wide subplot, and below a tall one."""
    figure: Any = ax.figure
    cell = ax.get_subplotspec()
    if cell is not None and isinstance(grid := cell.get_gridspec(), _Split):  # it was drawn on before
        cell = grid.cell
    room = ax.get_position(original=True) if cell is None else cell.get_position(figure)
    width, height = room.transformed(figure.transSubfigure).size
    style: dict[str, Any] = {"fontsize": "small", "labelspacing": 0.8, "handlelength": 1.6, "frameon": False}
    right = below = 0.0
    if width > height:
        box = ax.legend(loc="upper left", bbox_to_anchor=(1, 1), **style).get_window_extent()
        right = min((box.x1 - ax.bbox.x1) / width, MAX_LEGEND)
    else:
        style |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4}  # under the ticks
        for columns in 3, 2, 1:  # as many as fit
            box = ax.legend(ncols=columns, **style).get_window_extent()
            if box.width <= width:
                break
        below = min((ax.bbox.y0 - box.y0) / height, MAX_LEGEND)
        ax.set_anchor("N")  # so that the titles in a row of subplots line up
    if cell is not None and figure.get_layout_engine() is None:  # nothing else will make room
        ax.set_subplotspec(_Split(cell, right, below)[0, 0])
    return ax
