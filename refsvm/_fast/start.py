"""Where the pivots start: at a guess, or at the last answer with only its doubtful rows let loose."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Arithmetic, Array, Numbers, ladder, to_floats
from .._numbers.budget import foresee
from ..intercept import rebalanced
from ..problem import Problem
from ..qp import QP, KernelQP, LinearQP
from . import system
from .guess import FEW_ROWS, guess
from .interior import zoomed
from .newton import newton_steps

if TYPE_CHECKING:
    from .._proof.promise import Proof
    from ..search import Attempt, Search
    from ..trace import Trace

NEIGHBOURS = 8  # rows of each class and bound, nearest the margin, that are let loose with the doubtful ones
PATIENCE = 20  # pivots, beyond those that fill the free set, after which the linear kernel guesses again
ZOOMS = 4  # in one arithmetic. Each resolves about eight more digits of the margins.


class Start(NamedTuple):
    qp: QP
    alpha: Numbers  # feasible
    w: Numbers
    free: Array
    patience: float = math.inf  # pivots, after which another guess is likely to be quicker


def starts(search: Search, arithmetic: Arithmetic, trace: Trace | None) -> Iterator[Start]:
    """The starts for one arithmetic. There is another while the last answer casts doubt on a held row."""
    problem, last = search.problem, search.last
    loose, neighbours, zooms, zoom = np.zeros(len(problem.active), bool), NEIGHBOURS, 0, False
    while True:
        near = _near_margin(problem, last.proof if last else None, neighbours)
        loose = near if zoom else loose | near
        if last is None:
            qp = _program(problem, arithmetic, problem.active)
            start = _feasible(qp, *guess(qp, trace))
        else:
            start = _resumed(last, arithmetic, problem.active[loose], zoom)
        if problem.bounded and len(start.free):
            _aim_clear_of_rounding(start)
        if last is None and _is_hopeless(start):  # the guess is still worth handing on
            yield start._replace(patience=0)
            return
        if not problem.hard and _is_hopeless(start):  # a hard margin's α may just be running off
            return
        if problem.linear and problem.bounded and start.qp.n > FEW_ROWS and zooms < ZOOMS:
            start = start._replace(patience=PATIENCE + 2 * max(min(problem.X.shape) - len(start.free), 0))
        yield start
        if search.last is last or search.last is None or search.last.proof is None:
            return
        last, proof, neighbours = search.last, search.last.proof, 2 * neighbours
        zoom = last.is_cut_short and bool(proof.doubtful.any())
        zooms += zoom
        if proof.is_final or not (zoom or (proof.doubtful & ~loose).any()):
            return


def _resumed(last: Attempt, arithmetic: Arithmetic, rows: Array, zoom: bool) -> Start:
    """The last answer in this arithmetic, with all but these rows held."""
    problem = last.model.problem
    if not problem.linear and not problem.monomials(len(rows), len(last.model.support), arithmetic):
        system.require_room(len(last.free), arithmetic)
        foresee(len(rows) * len(last.model.support) * problem.entry_cost(arithmetic))  # for their margins
    alpha = arithmetic.array(last.model.alpha).copy()
    if problem.bounded:  # C·weight may have more digits here
        at_C = (to_floats(last.model.alpha) >= problem.costs * (1 - 2.0**-50)) & (problem.costs > 0)
        at_C[last.free] = False
        alpha[at_C] = problem.exact_costs(at_C.nonzero()[0], arithmetic).mid
    held = None
    if len(rows) < len(problem.active):
        held = alpha.copy()
        held[rows] = arithmetic.number(0)
    qp = _program(problem, arithmetic, rows, held)
    alpha, free = qp.gather(alpha), np.isin(qp.rows, last.free).nonzero()[0]
    if zoom and last.proof and isinstance(qp, LinearQP):
        surplus = last.proof.surplus[np.searchsorted(problem.active, qp.rows)]
        unit = abs(last.proof.surplus[last.proof.doubtful]).max()
        if found := zoomed(qp, to_floats(alpha), surplus, unit):
            share, free = found
            alpha = qp.C * arithmetic.array(share)
    if problem.squared and qp.n > FEW_ROWS:
        alpha, free, _ = newton_steps(qp, alpha > 0) or (alpha, free, None)
    return _feasible(qp, alpha, free, None)


def _aim_clear_of_rounding(start: Start) -> None:
    """Aim a hair outside the margin if C is so far above α that rounding inside it would swamp the gap."""
    qp, alpha, w, free, _ = start
    noise = to_floats(qp.noise(w, alpha, qp.zero)[free])
    error = 16 * noise.max()  # about the checker's bound on it
    if qp.arithmetic is not FLOAT:  # there are digits to spare, and that bound grows with the features
        error *= qp.problem.X.shape[1]
    elif error > system.CLEARANCE:  # the checker will add digits, and see the rounding as it is
        error = min(noise.min() / 4, system.CLEARANCE)
    # With few rows the aim must not show in float64, so that an exercise keeps its round answer.
    most = system.CLEARANCE if len(qp.problem.active) > FEW_ROWS else FLOAT.unit
    swamps = error * to_floats(qp.C[free]).sum() > 10 * system.CLEARANCE * to_floats(alpha).sum()
    if swamps and error <= most:
        qp.target = qp.one + qp.arithmetic.number(error)


def _is_hopeless(start: Start) -> bool:
    """Whether the rounding of α alone moves the support vectors' margins by more than the margin itself."""
    qp, alpha = start.qp, start.qp.arithmetic.rough(start.alpha)
    if qp.arithmetic is ladder(qp.problem.rational)[-1]:
        return False
    return bool(qp.arithmetic.unit * qp.roots.dot(alpha) ** 2 > alpha.sum())


def _program(
    problem: Problem, arithmetic: Arithmetic, rows: Array, held: Numbers = None
) -> LinearQP | KernelQP:
    kind = LinearQP if problem.linear else KernelQP
    return kind(problem, arithmetic, rows, held, len(problem.active) > FEW_ROWS)


def _feasible(qp: QP, alpha: Numbers, free: Array, w: Numbers) -> Start:
    """Start from an α in the box, whose balance may be a little off."""
    rough, imbalance = qp.arithmetic.rough, qp.imbalance(alpha)
    if imbalance != 0 and abs(rough(imbalance)) > qp.arithmetic.unit * rough(alpha).sum():
        given, alpha = alpha, rebalanced(alpha, qp.y, (alpha > 0) & (alpha < qp.C), imbalance, qp.arithmetic)
        if w is not None:
            (rows,) = (alpha != given).nonzero()
            w = w + qp.combination(rows, (alpha - given)[rows])
    if len(free):
        free = free[(alpha[free] > 0) & (alpha[free] < qp.C[free])]
    return Start(qp, alpha, qp.normal(alpha) if w is None else w, free)


def _near_margin(problem: Problem, proof: Proof | None, neighbours: int) -> Array:
    """Marks the doubtful rows, and the others that are most likely to move with them."""
    y = problem.y[problem.active]
    if proof is None:
        return np.ones(len(y), bool)
    near, distance = proof.doubtful.copy(), abs(proof.surplus)
    count = neighbours + np.count_nonzero(near) // 16
    for members in y > 0, y < 0:
        for side in proof.surplus > 0, ~(proof.surplus > 0):
            others = members & side & ~proof.doubtful
            near |= others & (distance <= np.sort(distance[others])[:count].max(initial=0))
    return near
