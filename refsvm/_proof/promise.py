"""What `solve_dual` promises of an answer, and the proof that one keeps it."""

import math
from dataclasses import replace
from typing import NamedTuple

from .._numbers.arithmetic import FLOAT, Array, Number, to_float, to_floats
from ..kkt import Conditions, is_tight, verdict
from ..report import Report
from .accuracy import accuracy
from .measure import Measured
from .residual import value_of

TOL = 1e-9  # the checker's tolerance
W_TOL = 1e-7  # of ‖w − w*‖, relative to ‖w‖
F_TOL = 9.8e-7  # of b and the decision values. The rest of 1e-6 is for the rounding when they are evaluated.
NEXT_TO_ZERO = 1e-12  # of the terms of Σαyx. Only a radius this small may be large beside ‖w‖.


class Proof(NamedTuple):
    report: Report | None  # with the radius that was proved. None if rounding could decide the verdict.
    error_bound: float  # of b's ends and of the training rows' decision values, over max(1, |value|)
    keeps_promise: bool
    is_final: bool  # more digits would not make it better in any way that counts
    doubtful: Array  # marks the rows of positive weight that may not be where their α says
    surplus: Array  # y·f − 1 for those rows
    objective: Number
    gap: float  # the relative duality gap as it was computed, which is known even without a report


def prove(answer: Measured, half_width: Number) -> Proof:
    """Check an answer whose α is in its box, and which claims that b ± half_width is optimal."""
    problem, model, conditions = answer.problem, answer.model, Conditions(answer)
    report = verdict(conditions, TOL)

    w_size = math.hypot(*to_floats(model.w).tolist()) if problem.linear else 0.0
    # An error in w moves b by as much again times the distance from 0 to the data.
    distance = 0.0 if problem.origin is None else math.hypot(*problem.origin.tolist())
    b_size = max(1.0, abs(to_float(model.b)) - to_float(half_width))
    wanted = min(F_TOL / (problem.diameter + distance / b_size), W_TOL * w_size or math.inf)
    radius, error, doubtful = accuracy(conditions, half_width, 0.98 * wanted if report else 0)
    if distance:
        error += radius * distance / b_size

    keeps_promise = is_final = bool(report) and error <= F_TOL
    if problem.linear:
        if not FLOAT.holds(model.w):  # the radius is to hold for the rounded w too
            radius += 2.0**-53 * w_size + 1e-320 * bool((model.w != 0).any())
        if not radius <= W_TOL * w_size:
            longest, total = problem.reach + distance, to_float(answer.alpha_sum.mid)
            keeps_promise &= radius <= min(W_TOL / longest, NEXT_TO_ZERO * total * longest)
            # A w that float64 cannot tell from 0 may still have digits of its own, so look further once.
            is_final = keeps_promise and w_size == 0 and answer.arithmetic is not FLOAT
    is_final &= answer.last or is_tight(conditions, TOL)
    if report:
        report = replace(report, w_radius=radius)
    surplus, gap = to_floats(answer.surplus.mid), value_of(conditions.residuals[-1])
    return Proof(report, error, keeps_promise, is_final, doubtful, surplus, conditions.S.mid, abs(gap))
