"""Guess the partition, by the method that is quickest for the problem's kind and size."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from ..qp import WHOLE, KernelQP, LinearQP
from .bases import coordinates, polynomial_features, work_on_monomials
from .blocks import block_pivots
from .interior import interior_point
from .newton import newton_steps, ridge_steps

if TYPE_CHECKING:
    from ..trace import Trace

FEW_ROWS = 64  # up to this many, a callback is promised each pivot. Single ones beat block pivots there,
FEW_FOR_INTERIOR = 40  # and up to this many they beat interior-point steps,
FEW_FOR_NEWTON = 16  # and up to this many, Newton steps.
USUAL_STEPS = 30  # of the interior-point method

type Guess = tuple[Array, Array, Array | None]  # an α in the box, the rows that may be free, and w if at hand


def guess(qp: LinearQP | KernelQP, trace: Trace | None) -> Guess:
    """α = 0 where single pivots are wanted, or where the method fails."""
    found: Guess | None = None
    if qp.arithmetic is not FLOAT:
        if qp.problem.squared and qp.n > FEW_ROWS:
            found = newton_steps(qp, np.ones(qp.n, bool))
    elif trace is None or len(qp.members) > FEW_ROWS:
        found = _in_float64(qp, trace)
    return found or (qp.arithmetic.zeros(qp.n), np.arange(0), None)


def _in_float64(qp: LinearQP | KernelQP, trace: Trace | None) -> Guess | None:
    suits_newton = FEW_FOR_NEWTON < qp.n <= min(WHOLE, qp.problem.dimension)
    if suits_newton and (found := newton_steps(qp, np.ones(qp.n, bool), trace)):
        return found
    if isinstance(qp, LinearQP):
        return _linear(qp, trace) if qp.n > FEW_FOR_INTERIOR else None
    return _kernel(qp, trace) if qp.n > FEW_ROWS else None


def _linear(qp: LinearQP, trace: Trace | None) -> Guess | None:
    X = coordinates(qp)
    return (ridge_steps(qp, X) if qp.problem.squared else None) or interior_point(qp, X, trace)


def _kernel(qp: KernelQP, trace: Trace | None) -> Guess | None:
    """Steps on a polynomial's monomials take a known time. If each costs more than K, blocks get that first.

    K squares the monomials' condition number, so on raw data the block pivots soon give up.
    """
    work = work_on_monomials(qp)
    if work == math.inf:
        return block_pivots(qp, trace)
    if work > qp.n**2 and (pivoted := block_pivots(qp, trace, USUAL_STEPS * FLOAT.cost * work)):
        return pivoted
    return interior_point(qp, polynomial_features(qp), trace)
