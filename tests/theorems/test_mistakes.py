"""Claims of docs/mistakes.md and docs/theory.md that their own blocks show but do not prove."""

import math
from fractions import Fraction

import numpy as np
import pytest

from refsvm import Problem, check_kkt, solve_dual


def test_slack_without_the_max_misclassifies_separable_rows():
    """The page's (w, b) meets the KKT conditions of min ½w² + CΣ(1 − yf) subject to yf ≤ 1."""
    x, y, C = np.array([-1, 1, 9]), np.array([-1, 1, 1]), 2
    w, b = Fraction(1, 5), Fraction(-4, 5)
    multipliers = np.array([Fraction(19, 50), 0, Fraction(119, 50)])
    margins = y * (w * x + b)
    assert w == (C - multipliers) @ (y * x) and (C - multipliers) @ y == 0
    assert margins.max() <= 1 and not (multipliers * (margins - 1)).any()
    assert margins[1] < 0 < solve_dual(Problem(x[:, None], y, C)).margins.min()


@pytest.mark.parametrize(
    ("C", "optimal"), [(0.5, [-1, Fraction(-99, 100), 0, Fraction(1, 2)]), (2, [-1])], ids=["many", "one"]
)
def test_b_may_or_may_not_be_unique_with_no_free_row(C, optimal):
    problem = Problem([[0], [1]], [-1, 1], C)
    tried = [Fraction(hundredths, 100) for hundredths in (-101, -100, -99, 0, 50, 51)]
    assert [b for b in tried if check_kkt(problem, [C, C], b, tol=0)] == optimal


@pytest.mark.parametrize(
    ("X", "affinely"), [([[0, 0], [2, 0], [2, 1]], False), ([[0, 0], [2, 0], [2, 1], [2, 2]], True)]
)
def test_dependent_margin_rows_can_have_one_alpha(X, affinely):
    X, y = np.array(X), np.array([-1] + [1] * (len(X) - 1))
    exact = solve_dual(Problem(X, y, math.inf), exact=True).exact
    rows = np.column_stack([X, np.ones(len(X))])
    assert (y * (X @ exact.w + exact.b) == 1).all()
    assert np.linalg.matrix_rank(X) < len(X)
    assert (np.linalg.matrix_rank(rows) < len(X)) == affinely
    # No term of w₂ = Σαyx₂ = 0 is negative, so α is 0 from row 2 on. Rows 0 and 1 are affinely independent.
    assert exact.w[1] == 0 and (y * X[:, 1] > 0).tolist() == [False, False] + [True] * (len(X) - 2)
    assert np.linalg.matrix_rank(rows[:2]) == 2


def test_ties_can_break_the_leave_one_out_bound_at_w_zero():
    X, y = np.zeros((5, 1)), np.array([-1, -1, 1, 1, 1])
    assert check_kkt(Problem(X, y), [1, 1, 1, 1, 0], 1, tol=0)  # four support vectors
    rests = [solve_dual(Problem(X[1:], np.delete(y, i))) for i in range(5)]
    assert [rest.decision_function([[0]])[0] for rest in rests] == [1, 1, 0, 0, 0]
    assert [rest.predict([[0]])[0] for rest in rests] == list(-y)  # five errors
