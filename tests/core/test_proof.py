"""The proof of w, b and the decision values: it is true of any answer, and is not hard to earn."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from textbook import F_TOL, Point, assert_close, decisions, examples, expand, fractions, reference, solve

from refsvm import RBF, Model, NotConverged, Problem, solve_dual
from refsvm._numbers.arithmetic import FLOAT, PAIRS
from refsvm._numbers.budget import Budget
from refsvm._proof.accuracy import accuracy
from refsvm._proof.measure import Measured
from refsvm.kkt import Conditions
from refsvm.testing.strategies import problems


def proved(model, half_width, arithmetic, wanted):
    with arithmetic.active():
        return accuracy(Conditions(Measured(model, arithmetic, 1e-9)), half_width, wanted)


@examples(3)
@given(
    problems(kernels=["linear", "poly"], max_rows=12) | problems(kernels=["linear"], decades=0, max_offset=0),
    st.integers(0, 2**32).map(np.random.default_rng),
    st.sampled_from([0, 1e-13, 1e-9, 1e-5, 1e-2]),
    st.sampled_from([FLOAT, PAIRS]),
)
def test_what_is_proved_of_a_spoiled_answer_is_true(problem, rng, noise, arithmetic):
    """An answer that is off by far more than rounding nearly meets its bounds, so one too tight shows."""
    solution = solve(problem, exact=True)
    best = Point(problem, solution.exact.alpha, solution.exact.b, solution.exact.w, fractions)

    def shaken(values):
        return values * (1 + noise * rng.choice([0, 1]) * rng.normal(size=np.shape(values)))

    is_free = solution.roles == "free"
    alpha = np.where(is_free | (rng.random() < 0.2), shaken(solution.alpha), solution.alpha)
    alpha = alpha if problem.squared else np.minimum(alpha, problem.costs)
    w = shaken(solution.w) if problem.linear else None
    b, half_width = shaken(solution.b), (solution.b_interval[1] - solution.b_interval[0]) / 2
    answer = Point(problem, alpha, b, w, fractions)
    if problem.linear:
        squared_distance = ((answer.w - best.w) ** 2).sum()
    else:
        change = (answer.alpha - best.alpha) * best.y
        squared_distance = change @ expand(problem, change, fractions)

    distance = math.sqrt(squared_distance)
    for wanted in 0, 3 * distance, 1000 * distance:
        radius, error, _ = proved(Model(problem, alpha, b, w), half_width, arithmetic, wanted)
        assert radius == math.inf or squared_distance <= fractions(radius) ** 2
        assert abs(answer.f - best.f).max() <= error


def test_the_correction_proves_what_the_gap_cannot():
    problem = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], 10)
    model = Model(problem, np.array([0.25, 0, 0.25]), -2.0, np.array([0.5, 0.5 + 1e-10]))
    assert proved(model, 0, FLOAT, wanted=0).radius > 1e-6
    assert 1e-10 <= proved(model, 0, FLOAT, wanted=1e-7).radius < 2e-9


def test_a_correction_that_would_push_a_row_across_the_margin_proves_nothing():
    """Rows 0 and 1 alone would have w = 1, but row 2 is inside that margin, and C is large."""
    problem = Problem([[-1, 0], [1, 0], [1 - 1e-9, 1e-6]], [-1, 1, 1], 1e6)
    model = Model(problem, np.array([0.5, 0.5, 0]), 0.0, np.array([1 + 2e-9, 0]))
    distance = np.linalg.norm(model.w - solve_dual(problem, exact=True).w)
    assert 1e-7 < distance <= proved(model, 0, FLOAT, wanted=1e-7).radius


def nearly_equal_rows(seed, apart, C):
    """1,040 rows. Where the classes meet, each row has a twin, and either of the two may be mislabelled."""
    rng = np.random.default_rng(seed)
    twins = np.repeat(rng.uniform(-1, 1, (30, 1)), 2, axis=0) + apart * rng.normal(size=(60, 1))
    others = rng.uniform(2, 3, (980, 1)) * rng.choice([-1, 1], (980, 1))
    y = np.append(np.where(twins[:, 0] + rng.normal(size=60) > 0, 1, -1), np.sign(others))
    return Problem(np.vstack([twins, others]), y, C, kernel=RBF(2))


@pytest.mark.parametrize(("seed", "apart", "C"), [(0, 1e-9, 1e4), (1, 1e-11, 1e4), (2, 1e-13, 1e3)])
def test_an_answer_whose_proof_is_too_dear_says_so_and_is_still_accurate(monkeypatch, seed, apart, C):
    problem = nearly_equal_rows(seed, apart, C)
    wanted = reference(problem).f
    assert solve_dual(problem).error_bound <= F_TOL
    monkeypatch.setattr("refsvm.search.Search.arithmetics", lambda self: [(FLOAT, Budget(math.inf))])
    solution = solve_dual(problem)
    assert F_TOL < solution.error_bound < math.inf and "proved only" in repr(solution)
    assert_close(decisions(solution), wanted, F_TOL)


def test_up_to_a_thousand_rows_no_answer_goes_unproved(monkeypatch):
    problem = nearly_equal_rows(1, 1e-11, 1e4)
    monkeypatch.setattr("refsvm.search.Search.arithmetics", lambda self: [(FLOAT, Budget(math.inf))])
    with pytest.raises(NotConverged):
        solve_dual(problem.replace(X=problem.X[:1000], y=problem.y[:1000]))


def test_a_row_that_is_barely_off_the_margin_is_held_where_it_is():
    """Row 2 is 1e-11 outside, so a free correction of length 1e-10 might push it across."""
    problem = Problem([[1, 0], [-1, 0], [1 + 1e-11, 1]], [1, -1, 1], 10)
    model = Model(problem, np.array([0.5, 0.5, 0]), 0.0, np.array([1 + 1e-10, -1e-10]))
    assert 1.4e-10 < proved(model, 0, FLOAT, wanted=1e-7).radius < 1e-8
