"""The dual solver: guess the partition in blocks, finish by single pivots, and add digits if in doubt."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from . import inputs
from .arithmetic import (
    BUDGET,
    Arithmetic,
    Number,
    OutOfBudget,
    Singular,
    exact_dot,
    ladder,
    to_float,
    to_fraction,
)
from .blocks import block_pivots
from .doubt import deserves_exactness, in_doubt
from .errors import NotConverged
from .interior import interior_point
from .kernels import RBF, Linear, Polynomial, stored_rounding
from .kkt import certify
from .model import Model
from .pivots import CLEARANCE, ActiveSet, Stalled, Unbounded
from .problem import Problem, require_problem
from .qp import QP, SMALL, KernelQP, LinearQP
from .solution import ExactAnswer, Solution, Step, best_intercepts
from .witness import refuse_contradictions, refuse_if_proved

TOL = 1e-9  # what the checker must confirm before an answer is returned


def solve_dual(
    problem: Problem, *, exact: bool = False, callback: Callable[[Step], object] | None = None
) -> Solution:
    """Solve the dual. The answer has passed the checker at 1e-9.

    Raises `NotSeparable` if the hard margin has no solution, and `NotConverged` if no answer can be
    certified within the work budget. `exact=True` adds `solution.exact`, the optimum in fractions.
    """
    require_problem(problem)
    if exact and not isinstance(problem.kernel, Linear | Polynomial):
        why = "irrational" if isinstance(problem.kernel, RBF) else "already rounded"
        raise ValueError(f"exact=True needs a linear or polynomial kernel: {problem.kernel} has {why} values")
    if problem.hard and not problem.linear:
        refuse_contradictions(problem)
    small = deserves_exactness(problem)
    tell = inputs.callback(callback)

    state = _first_guess(problem, tell)
    best: Solution | None = None
    finished = None
    for arithmetic in ladder(problem.rational):
        with arithmetic.active():
            try:
                first = arithmetic.dtype is np.float64
                state = state if first else _carry_over(state, _program(problem, arithmetic))
                state.qp.arithmetic.budget, state.tell = 10 * BUDGET if first else BUDGET, tell
                _aim_clear_of_rounding(state)
                state.run()
                if not (small or problem.linear):  # this is far cheaper than more digits, and often does
                    state.press(len(state.free))
                finished = state
                if (exact and arithmetic.unit) or in_doubt(state, small):
                    continue
            except Unbounded as ray:
                refuse_if_proved(problem, state.qp.rows[ray.rows], ray.direction)
                continue
            except (Stalled, Singular, OutOfBudget):
                continue
        best = _solution(state, exact)
        if _certified(best):
            return best

    if small and finished and not exact:  # a tie was too dear to settle exactly, and may be harmless
        with finished.qp.arithmetic.active(), suppress(Singular, OutOfBudget):
            if not in_doubt(finished, small=False) and _certified(harmless := _solution(finished, exact)):
                return harmless
    if best is None:
        with np.errstate(all="ignore"):
            best = _solution(_carry_over(state, _program(problem, Arithmetic(math.inf))), exact=False)
    goal = "the exact answer was not found" if exact else "no answer was certified"
    raise NotConverged(f"{goal} within the work budget. Centre and scale the features, or lower C.", best)


def _program(problem: Problem, arithmetic: Arithmetic) -> LinearQP | KernelQP:
    return (LinearQP if problem.linear else KernelQP)(problem, arithmetic, merge=len(problem.active) > SMALL)


def _first_guess(problem: Problem, tell: Callable[[Step], object] | None) -> ActiveSet:
    with np.errstate(all="ignore"):
        qp = _program(problem, Arithmetic(math.inf))
        if qp.n <= SMALL:
            return ActiveSet.cold(qp)
        return interior_point(qp, tell) if isinstance(qp, LinearQP) else block_pivots(qp, tell)


def _carry_over(state: ActiveSet, qp: QP) -> ActiveSet:
    """The same partition in another arithmetic."""
    old, beta = state.qp, state.beta
    with old.arithmetic.active():
        if not (abs(state.r) < math.inf).all():  # an overflow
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
    if len(qp.problem.active) > SMALL and qp.bounded and len(state.free):
        noise = 16 * state.noise[state.free].max()
        if to_float(noise * (qp.hi - qp.lo)[state.free].sum()) > TOL * to_float(abs(state.beta).sum()):
            state.aim(qp.y * (1 + min(4 * noise, qp.arithmetic.number(CLEARANCE))))


def _solution(state: ActiveSet, exact: bool) -> Solution:
    """Read the answer off the final state, and put it to the checker."""
    qp, problem = state.qp, state.qp.problem
    with qp.arithmetic.active():
        beta, (lowest, highest) = state.beta, _intercepts(state)
        if lowest < highest:  # then no row is free, and one that seems to be holds the rounding of Σβ
            nearest = np.where(beta - qp.lo < qp.hi - beta, qp.lo, qp.hi)
            beta = np.where(abs(beta - nearest) <= state.unit * abs(beta).sum(), nearest, beta)
        alpha = qp.alpha(beta)
        b, w = (lowest + highest) / 2, None
    if isinstance(qp, LinearQP):
        w = state.image[: len(qp.origin)]
        if qp.origin.any():  # moving the origin back can need more digits than the arithmetic has
            moved = exact_dot(w, qp.origin)
            b, lowest, highest = (to_fraction(value) - moved for value in (b, lowest, highest))
    model, answer = Model(problem, alpha, b, w), None
    if exact:
        answer = ExactAnswer(tuple(alpha), None if w is None else tuple(w), b, state.objective())
    return Solution(model, (to_float(lowest), to_float(highest)), certify(model, TOL), answer)


def _intercepts(state: ActiveSet) -> tuple[Number, Number]:
    """The lowest and highest optimal b."""
    qp, b = state.qp, state.b
    if qp.problem.intercept == "penalized":
        b = state.image[-1] if qp.problem.linear else state.beta.sum()
    elif qp.balanced and qp.bounded:
        lowest, highest = best_intercepts(qp.problem, state.r[qp.group])
        if not len(state.free) or highest - lowest > 8 * state.noise.max():
            return lowest, highest
    return b, b


def _certified(solution: Solution) -> bool:
    """Whether the checker passes it. Refuses an answer that is right only in a sense that is of no use."""
    problem = solution.problem
    if not (solution.report.ok and solution.report.gap_bound <= (0 if solution.exact else TOL)):
        return False
    with np.errstate(all="ignore"):
        total = solution.alpha.sum()
        if not (math.isfinite(total + solution.b) and 1e-300 < solution.objective < math.inf):
            raise NotConverged("the answer is outside float64's range. Rescale X, C or gamma.", solution)
        if problem.hard and problem.K is not None:
            rounding = stored_rounding(problem.K) / 16 * (np.sqrt(problem.diagonal) @ solution.alpha) ** 2
            if rounding > total:
                hint = "the classes are separated only by the Gram matrix's rounding errors. Give a finite C."
                raise NotConverged(hint, solution)
    return True
