"""Decide whether an answer needs more digits.

A small gap does not settle that, since it bounds the error in w only by its square root. So disturb
the free rows' system by as much as rounding does, and see how far its solution moves.
"""

from __future__ import annotations

from copy import copy

import numpy as np

from .arithmetic import Array, Number
from .kernels import Linear, Polynomial
from .pivots import NOISE, ActiveSet
from .problem import Problem
from .qp import SMALL, LinearQP
from .system import solve

FORWARD_TOL = 1e-7  # the estimated error that is accepted in decision values and in w, relative to each
MODEST = 2**14  # entries of X, for which a few exact pivots take under a second
TIE_PIVOTS = 10  # enough to show what ties hide, in trials against 60-digit answers
SAFETY = 100  # one disturbance can underestimate; a small problem can afford to allow for that


def deserves_exactness(problem: Problem) -> bool:
    """Whether to treat a problem as small: it is, or it is modest and so badly scaled that ties can mislead.

    A feature that varies by little, beside the largest or beside the intercept's 1, makes rows nearly
    dependent. A tie between such rows can hide a real change in w.
    """
    X = problem.X
    if len(problem.active) <= SMALL and X.size <= SMALL**2:
        return True
    if X.size > MODEST or not isinstance(problem.kernel, Linear | Polynomial):
        return False
    spread = X.max(axis=0) - X.min(axis=0)
    return bool(((spread > 0) & (spread < 1e-4 * max(abs(X).max(), 1))).any())


def in_doubt(state: ActiveSet, small: bool) -> bool:
    """Whether rounding may have moved the answer or, in a small problem, decided a tie."""
    qp, arithmetic = state.qp, state.qp.arithmetic
    if not arithmetic.unit:
        return False
    beta_error, image_error, error = _forward_errors(state)
    limit = arithmetic.number(FORWARD_TOL / SAFETY if small else FORWARD_TOL)
    allowed = limit * np.maximum(abs(qp.y - state.r + state.b), 1)
    if not (error <= allowed).all():
        return True
    tied = abs(state.r - state.b) <= 10 * SAFETY * error
    tied[state.free] = False
    if isinstance(qp, LinearQP) and _w_in_doubt(state, qp, image_error, tied, limit, small):
        return True
    if not small or (arithmetic.dtype is object and not qp.problem.rational):
        return bool(tied.any() and not (abs(_hidden_by_ties(state)) <= allowed).all())
    beta, lo, hi = state.beta[state.free], qp.lo[state.free], qp.hi[state.free]
    room = np.minimum(beta - lo, hi - beta) if qp.bounded else abs(beta)
    return bool(tied.any() or (room <= 10 * SAFETY * beta_error).any())


def _hidden_by_ties(state: ActiveSet) -> Array:
    """How the decision values change if the pivots go on, past the point where violations may be noise.

    Between nearly equal rows, a violation v can hide a change of up to √(v·C).
    """
    twin = copy(state)
    twin.beta, twin.tell = state.beta.copy(), None
    twin.press(TIE_PIVOTS)
    return np.asarray(twin.r - twin.b - (state.r - state.b))


def _forward_errors(state: ActiveSet) -> tuple[Array, Array, Array]:
    """Estimated errors in the free rows' β, in the image, and in every decision value."""
    qp, free, unit = state.qp, state.free, state.qp.arithmetic.unit
    wobble = qp.arithmetic.array(np.cos(np.arange(len(free) + len(state.image)) ** 2.0))
    rounding, drift = state.noise / NOISE, unit * abs(state.beta).sum()
    # The linear kernel's w is updated apart from β, and drifts from Σβx.
    image = wobble[len(free) :] * (drift * qp.widths if isinstance(qp, LinearQP) else qp.zero)
    shift = np.array([qp.zero])
    if len(free):
        disturbance = wobble[: len(free)] * rounding[free] - qp.values(image)[free]
        shift = solve(qp, free, np.append(disturbance, qp.zero), abs(disturbance).max() / 100)
        image = image + qp.lift(free, shift[:-1])
    return abs(shift[:-1]) + drift, abs(image), abs(qp.values(image) + shift[-1]) + rounding


def _w_in_doubt(
    state: ActiveSet, qp: LinearQP, error: Array, tied: Array, limit: Number, small: bool
) -> bool:
    """The margins can be right when w is not: if w is tiny, or if b is far from the data."""
    terms = abs(state.beta).sum() * qp.widths  # the size that w would have if nothing cancelled
    if tied.any():  # rows that are held on the margin hide any change in w that moves them by mere noise
        hidden = 4 * state.noise.max() / np.where(qp.widths > 0, qp.widths, qp.one)
        error = error + np.minimum(hidden, terms)
    if small and qp.arithmetic.unit * (terms @ qp.widths) > limit:
        return True  # α would not give these margins back, for one who has no w
    d = len(qp.origin)  # a penalised intercept comes after w
    origin, w, error, terms = qp.arithmetic.array(qp.origin), state.image[:d], error[:d], terms[:d]
    if abs(origin) @ error > limit * max(abs(state.b - origin @ w), 1):
        return True
    size, noise = abs(w).max(), error.max()
    # If the terms cancel and only noise is left, w stands for 0, and only exact arithmetic could do better.
    stands_for_zero = not small and size <= SAFETY * noise <= limit * terms.max() / SAFETY
    return bool(noise > limit * size and not stands_for_zero)
