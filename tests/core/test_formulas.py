"""The public formulas, on numbers that can be checked by hand and at the optimum."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from textbook import examples, gram, solve

from refsvm import (
    Problem,
    distance_to_hyperplane,
    dual_objective,
    hinge_loss,
    lagrangian,
    primal_objective,
    qp_matrices,
    solve_dual,
)
from refsvm.testing.strategies import problems

MARGINS = [-1, 0.5, 1, 3]


def test_formulas_on_worked_numbers():
    assert hinge_loss(MARGINS).tolist() == [2, 0.5, 0, 0] and hinge_loss(0.25) == 0.75
    assert primal_objective(4, MARGINS, 10) == 27
    assert primal_objective(4, MARGINS, [1, 2, 3, 4]) == 5
    assert primal_objective(4, MARGINS, 10, squared=True) == 44.5
    assert dual_objective(4, [1, 2, 3]) == 4
    assert lagrangian(4, MARGINS, [1, 2, 3, 4]) == -3
    assert distance_to_hyperplane([-10, 0, 5], 25).tolist() == [2, 0, 1]
    assert distance_to_hyperplane(1, 0) == math.inf


def test_formulas_keep_fractions():
    third = Fraction(1, 3)
    assert hinge_loss([third]).tolist() == [2 * third]
    assert primal_objective(third, [third], third) == Fraction(7, 18)
    assert dual_objective(third, [third]) == Fraction(1, 6)
    assert lagrangian(third, [third], [third]) == Fraction(7, 18)


def test_primal_lagrangian_and_dual_meet_at_the_optimum():
    rng = np.random.default_rng(0)
    solution = solve_dual(Problem(rng.normal(size=(20, 2)), np.resize([1, -1], 20), 3))
    w_squared, margins, alpha = solution.w @ solution.w, solution.margins, solution.alpha
    values = (
        primal_objective(w_squared, margins, 3),
        lagrangian(w_squared, margins, alpha),
        dual_objective(w_squared, alpha),
    )
    assert values == pytest.approx([solution.objective] * 3, 1e-9)


def test_qp_matrices_of_a_worked_example():
    Q, p, A, lower, upper = qp_matrices(Problem([[1], [2], [-3]], [1, -1, -1], 2, sample_weight=[1, 3, 0.5]))
    assert Q.tolist() == [[1, -2, 3], [-2, 4, -6], [3, -6, 9]]
    assert (p.tolist(), A.tolist()) == ([-1, -1, -1], [[1, -1, -1]])
    assert (lower.tolist(), upper.tolist()) == ([0, 0, 0], [2, 6, 1])


@examples(0.5)
@given(problems(decades=1, max_offset=0, max_rows=12))
def test_qp_matrices_state_the_dual(problem):
    Q, p, A, lower, upper = qp_matrices(problem)
    rows, y, costs = problem.active, problem.y, problem.costs
    K = gram(problem, rows, digits=25)[rows].astype(float) + (problem.intercept == "penalized")
    wanted = np.outer(y[rows], y[rows]) * K + np.diag(problem.squared / (2 * costs[rows]))
    assert Q[np.ix_(rows, rows)] == pytest.approx(wanted, abs=1e-12 * wanted.max())
    assert A.tolist() == [y.tolist()] * (problem.intercept == "free")
    assert not lower.any() and (upper == np.where(problem.squared & (costs > 0), math.inf, costs)).all()
    solution = solve(problem)
    alpha = solution.alpha
    assert abs(alpha @ Q @ alpha / 2 + p @ alpha + solution.objective) <= 1e-9 * (
        alpha @ abs(Q) @ alpha + alpha.sum()
    )


def test_qp_matrices_refuse_a_size_past_the_limit():
    with pytest.raises(ValueError, match="memory limit"):
        qp_matrices(Problem(np.zeros((200_000, 1)), np.resize([1, -1], 200_000)))
