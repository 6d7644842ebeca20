"""Hold a residual to a tolerance, and turn residuals into the plain floats of a report."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._numbers.arithmetic import root, to_float, to_float_towards
from .._numbers.interval import Interval, root_above
from ..problem import Problem
from ..report import Condition, Report
from .measure import Measured

TOO_COARSE = (
    "one ulp of the supplied numbers moves a margin or the objective by over 1e-2, so they have too few "
    "digits to judge. Supply w or more digits, or centre and scale the features."
)
UNSETTLED = "no precision within the work budget settles the verdict"


class Residual(NamedTuple):
    """How far a condition is from holding: `error` over `scale`, or the worst of an array of them."""

    error: Interval
    scale: Interval | None = None  # None if the error is already relative
    rows: Interval | None = None  # each row's part in it
    squared: bool = False  # both error and scale are squares


def exceeds(residual: Residual | None, tol: Interval) -> bool | None:
    """Whether the residual is over tol, or None if rounding could decide that."""
    if residual is None:
        return False
    limit = tol * tol if residual.squared else tol
    limit = limit if residual.scale is None else limit * residual.scale
    if _all(residual.error.upper <= np.maximum(limit.lower, 0)):
        return False
    return True if np.any(residual.error.lower > np.maximum(limit.upper, 0)) else None


def _all(holds: Any) -> bool:
    return bool(holds.all() if isinstance(holds, np.ndarray) else holds)


def write_report(
    answer: Measured,
    tol: float,
    residuals: list[Residual | None],
    failed: list[Any],
    coarse: bool,
    P: Interval | None,
    D: Interval,
) -> Report:
    problem, lines = answer.problem, []
    formulas = _formulas(problem, answer.w_error is not None)
    for (name, formula), residual, fails in zip(formulas.items(), residuals, failed, strict=True):
        value = value_of(residual)
        # Far below the tolerance, the worst rows would only be noise.
        rows = _worst(residual.rows, problem) if residual and value > tol / 1000 else ()
        lines.append(Condition(name, formula, value, fails, rows))
    gap = residuals[-1]
    assert gap and gap.scale
    gap_bound = radius = upper = math.inf
    if P is not None and gap.scale.lower > 0:
        relative = gap.error / gap.scale
        gap_bound, upper = to_float_towards(relative.upper, +1), to_float_towards(P.upper, +1)
        # ½‖w − w*‖² ≤ P − D. The hard margin's P belongs to w/μ, which is |μ − 1|·‖w/μ‖ from w.
        radius = root_above(2 * (relative * P).upper)
        if problem.hard:
            radius += root_above(2 * P.upper) * to_float_towards(abs(answer.surplus.min()).upper, +1)
    w_squared = answer.w_squared.mid if answer.w_squared.lower > 0 else 0
    return Report(
        conditions=tuple(lines),
        tol=tol,
        objective=math.inf if P is None else to_float(P.mid),
        w_squared=to_float(w_squared),
        margin=1 / root(w_squared) if w_squared else math.inf,
        objective_bounds=(max(0.0, to_float_towards(D.lower, -1)), upper),
        gap_bound=gap_bound,
        w_radius=radius * (1 + 1e-15) if radius < math.inf else math.inf,
        undecided=TOO_COARSE if coarse else "",
        note="" if problem.K is None else "The bounds assume that the Gram matrix is positive semidefinite.",
        precision=answer.arithmetic.name,
    )


def unmeasured(problem: Problem, tol: float, has_w: bool, flaw: str = "") -> Report:
    """The report on an answer that fails for a flaw, or else on one that could not be settled."""
    lines = (Condition(*line, math.nan, bool(flaw)) for line in _formulas(problem, has_w).items())
    return Report(tuple(lines), tol, note=flaw, undecided="" if flaw else UNSETTLED)


def value_of(residual: Residual | None) -> float:
    if residual is None:
        return 0.0
    error = residual.error.mid
    if residual.scale is None:
        return to_float(np.asarray(error).max())
    if not error:
        return 0.0
    ratio = to_float(error / residual.scale.mid) if residual.scale.mid > 0 else math.inf
    return math.sqrt(ratio) if residual.squared else ratio


def _formulas(problem: Problem, has_w: bool) -> dict[str, str]:
    """Each condition as it is printed: in ASCII, which every console and log can hold."""
    balance = {"free": "sum(a y) = 0", "penalized": "sum(a y) = b", "none": "(none without an intercept)"}
    primal = "y f >= 1" if problem.hard else "xi = max(0, 1 - y f), by definition"
    slackness = "a (y f - 1 + xi) = 0, " + ("a = 2 C xi" if problem.squared else "(C - a) xi = 0")
    return {
        "stationarity": "w = sum(a y x)" + ("" if has_w else ", by definition"),
        "balance": balance[problem.intercept],
        "dual_feasibility": "0 <= a <= C" if problem.bounded else "0 <= a",
        "primal_feasibility": primal + (", b = 0" if problem.intercept == "none" else ""),
        "complementary_slackness": "a (y f - 1) = 0" if problem.hard else slackness,
        "duality_gap": "(P - D) / P = 0",
    }


def _worst(terms: Interval | None, problem: Problem) -> tuple[int, ...]:
    """The rows with the largest terms. There is a term for every row, or for those of positive weight."""
    if terms is None:
        return ()
    (positive,) = (terms.mid > 0).nonzero()
    worst = positive[(-terms.mid[positive]).argsort()[:3]]
    return tuple((worst if len(terms.mid) == len(problem.y) else problem.active[worst]).tolist())
