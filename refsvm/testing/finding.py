"""One measurement of an answer."""

from typing import NamedTuple

import numpy as np


class Finding(NamedTuple):
    check: str
    error: float  # the least tol at which it passes
    text: str


def percent(fraction: float) -> str:
    return f"{100 * fraction:,.0f}%" if 1 <= fraction < 1e4 else f"{100 * fraction:.3g}%"


def relative(error: float, scale: float) -> float:
    """Nothing is a small part of a scale of 0, except 0."""
    return float(np.divide(error, scale)) if error else 0.0


def close(what: str, distance: float, size: float) -> Finding:
    """Quantities that enter the objective squared are compared at √tol."""
    off = relative(distance, size)
    return Finding("distance", off * off, f"{what} is off by {percent(off)}")
