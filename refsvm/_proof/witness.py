"""Exact proofs that the hard margin has no solution.

An α ≥ 0, not all 0, with Σαᵢyᵢ = 0 and Σαᵢyᵢφ(xᵢ) = 0, names a point in both classes' convex hulls.
"""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction

import numpy as np

from .._numbers.arithmetic import EXACT, Array, Numbers, Singular
from .._numbers.budget import BUDGET, Budget
from ..errors import NotSeparable
from ..problem import Problem, first_copies


def refuse_contradictions(problem: Problem) -> None:
    """Raise `NotSeparable` if one point has both labels. Nothing else can defeat the RBF kernel."""
    rows = problem.active
    twins = rows[first_copies(problem.exact_X[rows], np.ones(len(rows)))]
    for i in np.flatnonzero(problem.y[rows] != problem.y[twins])[:1]:
        pair = np.array([twins[i], rows[i]])
        raise NotSeparable(_witness(problem, pair, np.array([Fraction(1), Fraction(1)])))


def refuse_if_proved(problem: Problem, rows: Array, direction: Numbers) -> None:
    """Raise `NotSeparable` if this α, or the exact null vector on its rows, is a proof."""
    if not problem.rational:
        return
    with EXACT.active(), Budget(BUDGET), suppress(Singular):  # if nothing is proved, the solver adds digits
        order = np.argsort(rows)
        rows, alpha = rows[order], EXACT.array(direction)[order]
        if problem.linear:
            M = EXACT.array(problem.exact_X[rows].T)
        else:
            M = problem.gram(problem.rows(rows), rows, EXACT).block(slice(None), slice(None))
        _refuse_if_null(problem, rows, M, abs(alpha))
        ones = np.full((int(problem.intercept != "none"), len(rows)), Fraction(1))
        system, j = np.vstack([ones, M]), abs(alpha).argmax()
        rest = EXACT.solve(np.delete(system, j, axis=1), -system[:, j])
        _refuse_if_null(problem, rows, M, abs(np.array([*rest[:j], Fraction(1), *rest[j:]])))


def _refuse_if_null(problem: Problem, rows: Array, M: Array, weights: Array) -> None:
    """Scale the weights and test them, so that the proof does not depend on how they were found."""
    y = EXACT.array(problem.y[rows])
    for part in [y != 0] if problem.intercept == "none" else [y > 0, y < 0]:
        if not weights[part].any():
            return
        weights[part] /= weights[part].sum()
    apart = EXACT.dot(M, y * weights)
    # With a kernel, test the squared distance between the two means. A stored K can round it below zero.
    if not apart.any() if problem.linear else EXACT.dot(y * weights, apart) <= 0:
        raise NotSeparable(_witness(problem, rows, weights))


def _witness(problem: Problem, rows: Array, weights: Array) -> tuple[Fraction, ...]:
    witness = np.full(len(problem.y), Fraction(0))
    witness[rows] = weights / weights.sum() if problem.intercept == "none" else weights
    return tuple(witness)
