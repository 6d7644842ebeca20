"""At thousands of rows, and with columns as they come from a database, the answer is still one answer."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from textbook import GAP_TOL, assert_close, assert_same_w, decisions, examples, take

from refsvm import Problem, solve_dual

COLUMNS = {
    "Unix day": lambda z: 1.7e9 + 86400 * np.round(2 * z),
    "seconds": lambda z: 1.7e9 + np.round(1e7 * z),
    "milliseconds": lambda z: 1.7e12 + np.round(1e10 * z),
    "nanoseconds": lambda z: 1.7e18 + 1e15 * z,
    "latitude": lambda z: np.round(40.7 + 1e-3 * z, 5),
    "longitude": lambda z: np.round(-74 + 1e-3 * z, 5),
    "tiny spread": lambda z: 1e9 + 1e-5 * z,
    "tiny": lambda z: 1e-9 * z,
    "flag": lambda z: 1.0 * (z > 0),
    "standard": lambda z: z,
}


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, kinds = (
        draw(st.integers(1000, 3000)),
        draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=4)),
    )
    Z = rng.normal(size=(n, len(kinds)))
    score = draw(st.sampled_from([3, 0])) * Z[:, -1] + draw(st.sampled_from([-2, 0])) + rng.logistic(size=n)
    return Problem(
        np.column_stack([COLUMNS[kind](z) for kind, z in zip(kinds, Z.T, strict=True)]),
        score > 0,
        draw(st.sampled_from([1, 0.1, 1e-3, 100])),
        sample_weight=rng.choice([0.1, 1, 3], n) if draw(st.booleans()) else None,
        intercept=draw(st.sampled_from(["free", "none", "penalized"])),
        loss=draw(st.sampled_from(["hinge", "hinge", "squared_hinge"])),
    )


def assert_same_answer(problem, rows, C):
    first, second = solve_dual(problem), solve_dual(take(problem, rows, C=C))
    assert abs(second.objective / first.objective - 1) <= 2 * GAP_TOL
    assert_close(decisions(second), decisions(first)[rows])
    assert_close(second.b_interval, first.b_interval)
    assert_same_w(problem, second.w, first.w)
    assert np.linalg.norm(second.w - first.w) <= first.report.w_radius + second.report.w_radius


@examples(0.1)
@given(tables(), st.integers(0, 2**32))
def test_the_answer_does_not_depend_on_the_order_of_the_rows(problem, seed):
    assert_same_answer(problem, np.random.default_rng(seed).permutation(len(problem.y)), problem.C)


@examples(0.1)
@given(tables(), st.sampled_from([2, 4]))
def test_copies_that_share_C_are_the_same_problem(problem, count):
    assert_same_answer(problem, np.tile(np.arange(len(problem.y)), count), problem.C / count)
