"""The checker. It imports no solver and trusts nothing but the problem and the claimed numbers.

Its verdict is the one that exact arithmetic would give: it bounds its own rounding error, and
moves to a wider arithmetic while that error could change the verdict.
"""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from . import inputs
from .arithmetic import Arithmetic, Array, Extended, Number, OutOfBudget, ladder, to_float, to_fraction
from .formulas import distance_to_hyperplane
from .model import Model
from .problem import Problem, require_problem
from .report import Condition, Report
from .residuals import Measures, Residuals

MARGIN_ULPS = 100  # an answer says too little if fewer of its ulps than this make up a whole margin
SAFE_RANGE = 1e50  # a product of six numbers within this factor of 1 stays inside float64's range
TOO_COARSE = (
    "one ulp of the supplied numbers moves a margin or the objective by over 1e-2, so they have too few "
    "digits to judge. Supply w or more digits, or centre and scale the features."
)


def check_kkt(problem: Problem, alpha: Any, b: Any, *, w: Any = None, tol: float = 1e-6) -> Report:
    """Check a claimed answer against the KKT conditions.

    `alpha` is unsigned, with one value a row. `w` is for the linear kernel, and defaults to Σαyx.
    The numbers may be floats of any width, `Decimal`s or `Fraction`s. An answer that is empty or
    not finite fails.
    """
    require_problem(problem)
    tol = inputs.tolerance(tol, or_zero=True)
    if w is not None and not problem.linear:
        raise ValueError(f"w can be checked for the linear kernel only, not for {problem.kernel}")
    sizes = {"alpha": len(problem.y), "b": 1, "w": problem.X.shape[1]}
    given = {"alpha": alpha, "b": b} | ({} if w is None else {"w": w})
    parts = {name: _numbers(values, name, sizes[name]) for name, values in given.items()}
    for name, values in parts.items():
        if flaw := _flaw(values):
            return _unmeasured(problem, tol, w is not None, failed=True, note=f"{name} {flaw}")
    return certify(Model(problem, parts["alpha"], parts["b"][0], parts.get("w")), tol)


def certify(model: Model, tol: float) -> Report:
    """The report on a finite, well-formed answer."""
    problem, report = model.problem, None
    # Rounding can loosen the bounds and leave the verdict alone. That is mended if it is cheap, or gross.
    looseness = tol if problem.X.size <= 2**12 and len(problem.y) <= 2**7 else 100 * tol
    for arithmetic in ladder(problem.rational):
        if not _can_hold(arithmetic, model):
            continue
        try:
            with arithmetic.active():
                residuals = Residuals(model, arithmetic)
                verdict = _verdict(residuals, tol)
                if verdict is None and arithmetic.dtype is np.float64:
                    residuals.sharpen(Extended(math.inf), tol)
                    verdict = _verdict(residuals, tol)
                if verdict is not None:
                    report = _report(residuals, tol, *verdict)
                    tight = report.objective_bounds[1] <= report.objective * (1 + looseness)
                    if tight or not arithmetic.unit:
                        break
        except OutOfBudget:
            break
    why = "no precision within the work budget settles the verdict"
    return _unmeasured(problem, tol, model.w is not None, False, undecided=why) if report is None else report


def _numbers(values: Any, name: str, size: int) -> Array:
    array = inputs.real_array([] if values is None else values, name)
    if array.size and (array.size != size or max(array.shape, default=1) != size):
        raise ValueError(f"{name} must hold {size} value{'s' * (size > 1)}, but has shape {array.shape}")
    if array.dtype == object and all(isinstance(value, float | np.floating) for value in array.flat):
        array = np.array(array.tolist())
    elif array.dtype == object:
        array = np.array(
            [v.item() if isinstance(v, np.integer | np.bool_) else v for v in array.flat], object
        )
    return array.ravel() if array.dtype.kind in "fO" else array.ravel().astype(object)


def _flaw(values: Array) -> str:
    if not values.size:
        return "is empty"
    finite = np.isfinite(values) if values.dtype != object else [_is_finite(value) for value in values]
    return "" if np.all(finite) else f"is NaN or infinite at index {np.argmin(finite)}"


def _is_finite(value: Number) -> bool:
    return value.is_finite() if isinstance(value, Decimal) else bool(abs(value) < math.inf)


def _can_hold(arithmetic: Arithmetic, model: Model) -> bool:
    """Whether the arithmetic has the answer's digits, and a range in which its error bounds are valid."""
    problem, alpha = model.problem, model.alpha
    types = set(map(type, alpha)) if alpha.dtype == object else set()
    if arithmetic.dtype is object:
        return not (Fraction in types and problem.rational and arithmetic.unit)
    if types != {int} and not np.can_cast(alpha.dtype, arithmetic.dtype):
        return False
    costs = np.ones(1) if problem.hard else problem.costs[problem.active]
    w, b = 1 if model.w is None else abs(model.w).max(), abs(to_float(model.b))
    x = max(1, math.sqrt(problem.diagonal.max()))  # a small one is met by may_have_underflowed
    sizes = abs(alpha).max() or 1, w or 1, b or 1, costs.min(), costs.max(), x
    return all(1 / SAFE_RANGE < to_float(size) < SAFE_RANGE for size in sizes)


def _verdict(residuals: Residuals, tol: float) -> tuple[list[bool], bool, Number] | None:
    """What fails, whether the answer is too coarse, and a bound on the gap. None if rounding could decide."""
    limit = residuals.arithmetic.number(tol)
    limits = [limit * limit, *[limit] * 5]

    def within(measures: Measures) -> Array:
        return np.array([value <= limit for value, limit in zip(measures.residuals, limits, strict=True)])

    worst = residuals.measure(+1, 0)
    if residuals.arithmetic.dtype is not object and residuals.may_have_underflowed():
        return None
    passes = within(worst)
    if not passes.all():
        passes |= within(residuals.measure(+1, 1))
        hopeful = [residuals.measure(-1, forgive) for forgive in (0, 1)]
        if not all(value == value for measures in hopeful for value in measures.residuals):
            return None  # an overflow
        if ((within(hopeful[0]) | within(hopeful[1])) != passes).any():
            return None
    coarse = bool(passes.all()) and not residuals.blur(+1, worst.scale) * MARGIN_ULPS <= 1
    if coarse and not residuals.blur(-1, residuals.measure(-1, 0).scale) * MARGIN_ULPS > 1:
        return None
    return (~passes).tolist(), coarse, worst.residuals[-1]


def _report(residuals: Residuals, tol: float, failed: list[bool], coarse: bool, gap_bound: Number) -> Report:
    problem, measures = residuals.problem, residuals.measure(0, 0)
    values = [to_float(value) for value in measures.residuals]
    values[0] = math.sqrt(values[0])
    short = measures.infeasible if problem.hard else None
    terms = [None, None, measures.outside, short, measures.slackness, measures.slackness]
    # Far below the tolerance, the worst rows would only be noise.
    rows = [_worst(t, problem) if v > tol / 1000 else () for t, v in zip(terms, values, strict=True)]
    formulas = _formulas(problem, residuals.model.w is not None)

    lower, upper = max(0.0, _round(residuals.dual_bound(), -1)), _round(residuals.primal(+1), +1)
    # ½‖w − w*‖² ≤ P(w) − P*. The hard margin's P belongs to w/μ, which is |1 − 1/μ|·‖w‖ from w.
    radius = math.sqrt(2 * max(upper - lower, 0)) if upper < math.inf else math.inf
    if problem.hard and upper < math.inf:
        m, error, _ = residuals.margins
        radius += math.sqrt(2 * upper) * to_float(max(1 - (m - error).min(), (m + error).min() - 1))
    w_squared = residuals.w_squared if residuals.w_squared > residuals.w_squared_error else 0
    return Report(
        conditions=tuple(map(Condition, formulas, formulas.values(), values, failed, rows)),
        tol=tol,
        objective=to_float(residuals.primal(0)),
        w_squared=to_float(w_squared),
        margin=float(distance_to_hyperplane(1, w_squared)),
        objective_bounds=(lower, upper),
        gap_bound=_round(gap_bound, +1),
        w_radius=radius * (1 + 1e-15),
        undecided=TOO_COARSE if coarse else "",
        note="" if problem.K is None else "The bounds assume that the Gram matrix is positive semidefinite.",
        precision=residuals.arithmetic.name,
    )


def _unmeasured(problem: Problem, tol: float, has_w: bool, failed: bool, **why: Any) -> Report:
    lines = (Condition(*line, math.nan, failed) for line in _formulas(problem, has_w).items())
    return Report(tuple(lines), tol, **why)


def _formulas(problem: Problem, has_w: bool) -> dict[str, str]:
    """Each condition as it is printed: in ASCII, which every console and log can hold."""
    balance = {"free": "sum(a y) = 0", "penalized": "sum(a y) = b", "none": "(none without an intercept)"}
    primal = "y f >= 1" if problem.hard else "xi = max(0, 1 - y f), by definition"
    slackness = "a (y f - 1 + xi) = 0, " + ("a = 2 C xi" if problem.squared else "(C - a) xi = 0")
    return {
        "stationarity": "w = sum(a y x)" + ("" if has_w else ", by definition"),
        "balance": balance[problem.intercept],
        "dual_feasibility": "0 <= a" if problem.hard or problem.squared else "0 <= a <= C",
        "primal_feasibility": primal + (", b = 0" if problem.intercept == "none" else ""),
        "complementary_slackness": "a (y f - 1) = 0" if problem.hard else slackness,
        "duality_gap": "(P - D) / P = 0",
    }


def _worst(terms: Array | None, problem: Problem) -> tuple[int, ...]:
    """The rows with the largest terms. There is a term for every row, or for those of positive weight."""
    if terms is None:
        return ()
    (positive,) = (terms > 0).nonzero()
    worst = positive[(-terms[positive]).argsort()[:3]]
    return tuple((worst if len(terms) == len(problem.y) else problem.active[worst]).tolist())


def _round(value: Number, direction: int) -> float:
    """The nearest float on one side of the value."""
    nearest = to_float(value)
    if value == math.inf or nearest != nearest:
        return direction * math.inf
    if math.isfinite(nearest) and (isinstance(value, float) or to_fraction(value) == nearest):
        return nearest
    return math.nextafter(nearest, direction * math.inf)
