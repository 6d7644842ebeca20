"""Exact proofs that the hard margin has no solution.

An α ≥ 0, not all 0, with Σαᵢyᵢ = 0 and Σαᵢyᵢφ(xᵢ) = 0, names a point in both classes' convex hulls.
"""

import math
from fractions import Fraction

import numpy as np

from .._numbers import lifting
from .._numbers.arithmetic import EXACT, Array, Numbers, integers
from .._numbers.budget import BUDGET, Budget
from ..errors import NotSeparable
from ..problem import Problem, first_copies


def refuse_contradictions(problem: Problem) -> None:
    """Raise `NotSeparable` if one point has both labels. Nothing else can defeat the RBF kernel."""
    rows = problem.active
    twins = rows[first_copies(problem.exact_X[rows], np.ones(len(rows)))]
    for i in np.flatnonzero(problem.y[rows] != problem.y[twins])[:1]:
        pair = np.array([twins[i], rows[i]])
        raise NotSeparable(
            _witness(problem, pair, np.full(2, Fraction(1, 2 if problem.intercept == "none" else 1)))
        )


def refuse_if_proved(problem: Problem, rows: Array, direction: Numbers) -> None:
    """Raise `NotSeparable` if this α, or the exact null vector on its rows, is a proof."""
    if not problem.rational:
        return
    with EXACT.active(), Budget(BUDGET):  # if nothing is proved, the solver adds digits
        order = np.argsort(rows)
        rows, alpha = rows[order], EXACT.array(direction)[order]
        M = EXACT.array(problem.exact_X[rows].T) if problem.linear else problem.matrix(rows, EXACT)
        M = integers(M)[0]
        _refuse_if_null(problem, rows, M, abs(integers(alpha)[0]))
        ones, j = np.ones((int(problem.intercept != "none"), len(rows)), object), abs(alpha).argmax()
        system = np.array([row // (math.gcd(*row) or 1) for row in (*ones, *M)])
        if len(rows) > 1 and (found := lifting.solve(np.delete(system, j, axis=1), -system[:, j])):
            rest, own = found
            _refuse_if_null(problem, rows, M, abs(np.array([*rest[:j], own, *rest[j:]], object)))


def _refuse_if_null(problem: Problem, rows: Array, M: Array, weights: Array) -> None:
    """Test the weights, so that the proof does not depend on how they were found. All are integers."""
    is_positive = problem.y[rows] > 0
    totals: Array = np.empty(len(rows), object)
    for part in [np.ones(len(rows), bool)] if problem.intercept == "none" else [is_positive, ~is_positive]:
        if not weights[part].any():
            return
        totals[part] = weights[part].sum()
    signed = np.where(is_positive, weights, -weights) * (math.lcm(*set(totals)) // totals)
    apart = M @ signed
    # With a kernel, test the squared distance between the two means. A stored K can round it below zero.
    if not apart.any() if problem.linear else signed @ apart <= 0:
        shares = list(map(Fraction, weights, totals, strict=True))
        raise NotSeparable(_witness(problem, rows, np.array(shares)))


def _witness(problem: Problem, rows: Array, weights: Array) -> tuple[Fraction, ...]:
    witness = np.full(len(problem.y), Fraction(0))
    witness[rows] = weights
    return tuple(witness)
