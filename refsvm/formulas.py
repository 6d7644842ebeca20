"""The textbook's formulas, as the checker and the solvers use them.

They see w only through `w_squared` = ‖w‖² and `margins` = yᵢ(w·φ(xᵢ) + b), so they hold for every
kernel. They keep the type of their input: fractions in, fractions out.
"""

import math
from typing import Any

import numpy as np

from ._numbers.arithmetic import Number, root


def hinge_loss(margins: Any) -> Any:
    """ξᵢ = max(0, 1 − yᵢf(xᵢ)), which is also each row's slack."""
    return np.maximum(1 - np.asarray(margins), 0)


def primal_objective(w_squared: Number, margins: Any, C: Any, *, squared: bool = False) -> Number:
    """P = ½‖w‖² + Σ Cᵢξᵢ, or + Σ Cᵢξᵢ² for the squared hinge. C is a number, or finite for each row."""
    slack = hinge_loss(margins)
    if np.ndim(C) == 0 and math.inf == C:
        return math.inf if slack.any() else w_squared / 2
    return w_squared / 2 + (C * (slack * slack if squared else slack)).sum()


def dual_objective(w_squared: Number, alpha: Any) -> Number:
    """D = Σαᵢ − ½‖w‖² for w = Σαᵢyᵢφ(xᵢ), so that `w_squared` is αᵀQα."""
    return np.asarray(alpha).sum() - w_squared / 2


def lagrangian(w_squared: Number, margins: Any, alpha: Any) -> Number:
    """L = ½‖w‖² − Σ αᵢ(yᵢf(xᵢ) − 1). The soft margin's is the same, as its ξ terms cancel at β = C − α."""
    return w_squared / 2 - (alpha * (np.asarray(margins) - 1)).sum()


def distance_to_hyperplane(f: Any, w_squared: Number) -> Any:
    """|f(x)| / ‖w‖, for decision values f(x) = w·φ(x) + b. There is no hyperplane, or distance, at w = 0."""
    with np.errstate(all="ignore"):
        return abs(np.asarray(f, float)) / root(np.asarray(w_squared).item())
