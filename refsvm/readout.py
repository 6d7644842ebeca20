"""Read an answer off the state of the active-set method, in the problem's own terms."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ._numbers.arithmetic import Array, Number, Numbers
from .intercept import best_intercepts, moved_intercept
from .model import Model
from .qp import LinearQP

if TYPE_CHECKING:
    from .dual import ActiveSet

TIE = 256  # times the noise. What is this near to a bound or to 0 is put there; the proof then has its say.


def read_answer(state: ActiveSet) -> tuple[Model, Number]:
    """The answer, and half the width of the interval of optimal b, whose midpoint it has."""
    qp, problem = state.qp, state.qp.problem
    if isinstance(qp, LinearQP):
        _zero_if_noise(state, qp)
    b, half_width = state.b, 0
    if problem.intercept == "penalized":
        b = state.w[-1] if problem.linear else qp.signed_sum(state.alpha)
    elif qp.balanced and problem.bounded:
        lowest, highest = best_intercepts(problem, _shifts(state))
        if math.inf > highest - lowest > (8 * state.noise().max() if len(state.free) else 0):
            b, half_width = b + (lowest + highest) / 2, (highest - lowest) / 2
    w = state.w[: problem.X.shape[1]] if problem.linear else None
    if problem.origin is not None:
        b = moved_intercept(b, w, -problem.origin)
    return Model(problem, qp.scatter(_snapped(state, half_width > 0)), b, w), half_width


def _zero_if_noise(state: ActiveSet, qp: LinearQP) -> None:
    """Where the terms of Σαyx cancel, rounding leaves a w that points anywhere."""
    rough, d = qp.arithmetic.rough, qp.problem.X.shape[1]
    size, widths = abs(rough(state.w[:d])), qp.widths[:d]
    if qp.arithmetic.unit < 1e-20 and size @ widths <= TIE * qp.unit:
        total = rough(qp.scatter(state.alpha)).sum()
        if (size * 10**20 <= total * widths).all():
            state.w[:d] = qp.zero
            state.update()


def _shifts(state: ActiveSet) -> Array:
    """The change of b that puts each row of positive weight on the margin. A held row is far from it."""
    qp, problem = state.qp, state.qp.problem
    shifts = (-qp.y * qp.arithmetic.rough(state.surplus))[qp.group]
    if len(qp.members) == len(problem.active):
        return np.asarray(shifts)
    far = qp.arithmetic.bounds.array(np.where((qp.held != 0) == (problem.y > 0), 1.0, -1.0))
    far *= 2 * abs(shifts).max()
    far[qp.members] = shifts
    return np.asarray(far[problem.active])


def _snapped(state: ActiveSet, none_free: bool) -> Numbers:
    """α in its box, and on a bound wherever only rounding keeps it off one."""
    qp, alpha, rough = state.qp, state.alpha, state.qp.arithmetic.rough
    size = rough(alpha)
    if none_free:  # a row that seems free holds the rounding of Σαy
        at_zero = size <= qp.unit * size.sum()
    else:
        at_zero = (size <= TIE * qp.unit * size.max()) & (size * qp.roots**2 <= TIE * state.noise())
    if qp.problem.bounded:
        room = rough(qp.C - alpha)
        at_C = (room < size) & (room <= qp.unit * (size.sum() if none_free else TIE * size))
        alpha, at_zero = np.where(at_C, qp.C, alpha), at_zero & ~at_C
    return np.where(at_zero, qp.zero, alpha)
