"""The dual solver: guess the partition in blocks, finish by single pivots, and add digits until it is sure."""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable

import numpy as np

from .arithmetic import (
    BUDGET,
    Arithmetic,
    Exact,
    OutOfBudget,
    ladder,
    to_float,
    to_fraction,
)
from .blocks import block_pivots
from .doubt import in_doubt
from .errors import NotConverged
from .interior import interior_point
from .kernels import RBF, Linear, Polynomial, stored_rounding
from .kkt import certify
from .model import Model
from .pivots import ActiveSet, Stalled, Unbounded
from .problem import Problem
from .qp import QP, KernelQP, LinearQP
from .solution import ExactAnswer, Solution, Step, best_intercepts
from .witness import refuse_contradictions, refuse_if_proved

TOL = 1e-9  # what the checker must confirm before an answer is returned
SMALL = 64  # up to this many rows, pivot singly from α = 0 and settle ties exactly
MAX_CLEARANCE = TOL / 10  # see _aim_clear_of_rounding


def solve_dual(
    problem: Problem, *, exact: bool = False, callback: Callable[[Step], object] | None = None
) -> Solution:
    """Solve the dual. The answer has passed the checker at 1e-9.

    Raises `NotSeparable` if the hard margin has no solution, and `NotConverged` if no answer can be
    certified within the work budget. `exact=True` adds `solution.exact`, the optimum in fractions.
    """
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be a Problem, not {type(problem).__name__}")
    if exact and not isinstance(problem.kernel, Linear | Polynomial):
        why = (
            "its values are irrational"
            if isinstance(problem.kernel, RBF)
            else "its values are already rounded"
        )
        raise ValueError(f"exact=True needs a linear or polynomial kernel, not {problem.kernel}: {why}")
    if problem.hard and not problem.linear:
        refuse_contradictions(problem)
    tell = _in_callers_context(callback)

    state, best = None, None
    for arithmetic in ladder(problem.rational):
        with arithmetic.active():
            try:
                qp = (LinearQP if problem.linear else KernelQP)(problem, arithmetic)
                state = _first_guess(qp, tell) if state is None else _carry_over(state, qp)
                arithmetic.budget, state.tell = min(arithmetic.budget, BUDGET), tell
                _aim_clear_of_rounding(state)
                state.run()
                if (exact and arithmetic.unit) or in_doubt(
                    state, small=qp.n <= SMALL and problem.X.size <= SMALL**2
                ):
                    continue
            except Unbounded as ray:
                refuse_if_proved(problem, problem.active[ray.rows], ray.direction)
                continue
            except (Stalled, OutOfBudget, np.linalg.LinAlgError):
                continue
            best = _solution(state, exact)
        if best.report.ok and best.report.gap <= TOL:
            return _if_representable(best)
    assert state is not None  # float64 always gets as far as a first guess
    if best is None:
        with np.errstate(all="ignore"):
            best = _solution(_carry_over(state, type(state.qp)(problem, Arithmetic(math.inf))), False)
    raise NotConverged(
        "no answer was certified within the work budget. Centre and scale the features, or lower C.", best
    )


def _in_callers_context(callback: Callable[[Step], object] | None) -> Callable[[Step], object] | None:
    """The callback, shielded from the solver's floating-point settings."""
    if callback is None:
        return None
    if not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    errors, context = np.geterr(), decimal.getcontext()

    def tell(step: Step) -> None:
        with np.errstate(**errors), decimal.localcontext(context):
            callback(step)

    return tell


def _first_guess(qp: QP, tell: Callable[[Step], object] | None) -> ActiveSet:
    if qp.n <= SMALL:
        return ActiveSet.cold(qp)
    return interior_point(qp, tell) if isinstance(qp, LinearQP) else block_pivots(qp, tell)


def _carry_over(state: ActiveSet, qp: QP) -> ActiveSet:
    """The same partition in another arithmetic."""
    old, beta = state.qp, state.beta
    with old.arithmetic.active():
        if not (abs(beta) < math.inf).all():
            return ActiveSet.cold(qp)
        size = abs(beta)
        at_zero = size <= state.unit * size.max()
        at_cap = old.bounded and size >= (old.hi - old.lo) * (1 - state.unit)
    beta = np.where(at_zero, qp.zero, qp.arithmetic.array(beta))
    if qp.bounded:
        beta = np.where(at_cap, qp.hi + qp.lo, beta)
    return ActiveSet.near(qp, beta, state.free)


def _aim_clear_of_rounding(state: ActiveSet) -> None:
    """Aim a hair outside the margin if C is so far above α that rounding inside it would swamp the gap."""
    qp = state.qp
    if qp.n > SMALL and qp.bounded and len(state.free):
        noise = 16 * state.noise[state.free].max()
        if to_float(noise * (qp.hi - qp.lo)[state.free].sum()) > TOL * to_float(abs(state.beta).sum()):
            state.target = qp.y * (1 + min(4 * noise, qp.arithmetic.number(MAX_CLEARANCE)))
            state.refresh()


def _solution(state: ActiveSet, exact: bool) -> Solution:
    """Read the answer off the final state, and put it to the checker."""
    qp, problem = state.qp, state.qp.problem
    alpha = np.full(len(problem.y), qp.zero)
    alpha[problem.active] = abs(state.beta)
    lowest = highest = state.b
    if problem.intercept == "penalized":
        lowest = highest = state.image[-1] if problem.linear else state.beta.sum()
    elif qp.balanced and qp.bounded:
        ends = best_intercepts(problem, state.r)
        if not len(state.free) or ends[1] - ends[0] > 8 * state.noise.max():
            lowest, highest = ends
    b, w = (lowest + highest) / 2, None
    if isinstance(qp, LinearQP):
        w = state.image[: len(qp.origin)]
        if qp.origin.any():  # moving the origin back can need more digits than the arithmetic has
            moved = Exact(math.inf).dot(*map(Exact(math.inf).array, (w, qp.origin)))
            b, lowest, highest = (to_fraction(value) - moved for value in (b, lowest, highest))
    report = certify(Model(problem, alpha, b, w), TOL)
    answer = None
    if exact:
        objective = alpha.sum() - state.beta @ (qp.y - state.r) / 2
        answer = ExactAnswer(tuple(alpha), None if w is None else tuple(w), b, objective)
    return Solution(Model(problem, alpha, b, w), (to_float(lowest), to_float(highest)), report, answer)


def _if_representable(solution: Solution) -> Solution:
    """Refuse an answer that is right only in a sense that the caller cannot use."""
    problem = solution.problem
    with np.errstate(all="ignore"):
        if not (
            np.isfinite([solution.b, solution.alpha.sum()]).all() and 1e-300 < solution.objective < math.inf
        ):
            raise NotConverged(
                "the answer is outside float64's range. Scale the features, C or gamma.", solution
            )
        if problem.hard and problem.K is not None:
            roots = np.sqrt(problem.diagonal)
            if stored_rounding(problem.K) / 16 * (roots @ solution.alpha) ** 2 > solution.alpha.sum():
                hint = "the classes are separated only by the Gram matrix's rounding errors. Give a finite C."
                raise NotConverged(hint, solution)
    return solution
