"""Exact proofs that the hard margin has no solution.

A β ≠ 0 with the signs of y, with Σβ = 0 and Σβᵢφ(xᵢ) = 0, names a point in both classes' convex hulls.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from .arithmetic import Array, Exact, OutOfBudget, Singular
from .errors import NotSeparable
from .problem import Problem, first_copies


def refuse_contradictions(problem: Problem) -> None:
    """Raise `NotSeparable` if one point has both labels. Nothing else can defeat the RBF kernel."""
    rows = problem.active
    twins = rows[first_copies(problem.X[rows], np.ones(len(rows)))]
    for i in np.flatnonzero(problem.y[rows] != problem.y[twins])[:1]:
        pair = np.array([twins[i], rows[i]])
        raise NotSeparable(_witness(problem, pair, np.array([Fraction(1), Fraction(1)])))


def refuse_if_proved(problem: Problem, rows: Array, direction: Array) -> None:
    """Raise `NotSeparable` if this β, or the exact null vector on its rows, is a proof."""
    if not problem.rational:
        return
    exact = Exact()
    try:
        if problem.linear:
            M = exact.array(problem.X[rows].T)
        else:
            order = np.argsort(rows)
            rows, direction = rows[order], direction[order]
            M = problem.gram(problem.rows(rows), rows, exact).block(slice(None), slice(None))
        _refuse_if_null(problem, rows, M, exact.array(direction), exact)
        ones = np.full((int(problem.intercept != "none"), len(rows)), Fraction(1))
        system, j = np.vstack([ones, M]), abs(direction).argmax()
        rest = exact.solve(np.delete(system, j, axis=1), -system[:, j])
        _refuse_if_null(problem, rows, M, np.array([*rest[:j], Fraction(1), *rest[j:]]), exact)
    except (Singular, OutOfBudget):
        pass  # nothing is proved, and the solver goes on with more digits


def _refuse_if_null(problem: Problem, rows: Array, M: Array, beta: Array, exact: Exact) -> None:
    """Make weights of |β| and test them, so that the proof does not depend on how β was found."""
    y, weights = exact.array(problem.y[rows]), abs(beta)
    for part in [y == y] if problem.intercept == "none" else [y > 0, y < 0]:
        if not weights[part].any():
            return
        weights[part] /= weights[part].sum()
    image = exact.dot(M, y * weights)
    # βᵀKβ is the squared distance between the two means. A stored K can round it below zero.
    if not image.any() if problem.linear else exact.dot(y * weights, image) <= 0:
        raise NotSeparable(_witness(problem, rows, weights))


def _witness(problem: Problem, rows: Array, weights: Array) -> tuple[Fraction, ...]:
    witness = np.full(len(problem.y), Fraction(0))
    witness[rows] = weights / weights.sum() if problem.intercept == "none" else weights
    return tuple(witness)
