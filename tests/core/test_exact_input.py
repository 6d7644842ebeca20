"""Fractions, decimals and large integers are taken as they are."""

import json
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from textbook import examples

from refsvm import RBF, NotSeparable, Polynomial, Precomputed, Problem, check_kkt, solve_dual, solve_primal
from refsvm.interop import problem_from_json, problem_to_json
from refsvm.testing import Answer, check_solver, judge
from refsvm.testing.strategies import labels, on_grid, points, sample_weights

THIRD = Fraction(1, 3)


def fractions(values):
    return np.frompyfunc(Fraction, 1, 1)(values)


@st.composite
def twins(draw):
    """A problem in floats, and one in fractions whose decision values are the same.

    The second is divided by 3 and, if that changes nothing, moved so far that floats lose its rows.
    """
    X = on_grid(draw(points(max_rows=draw(st.sampled_from([12, 12, 150])), max_features=3)), 12)
    y = draw(labels(X))
    weights, C = draw(st.none() | sample_weights(y)), draw(st.sampled_from([0.125, 1, 64]))
    shared = {
        "intercept": draw(st.sampled_from(["free", "free", "none"])),
        "loss": draw(st.sampled_from(["hinge", "hinge", "squared_hinge"])),
    }
    name, far = draw(st.sampled_from(["linear", "poly", "rbf"])), draw(st.sampled_from([0, 10**9, 10**22]))
    plain, exact = (
        Problem(X, y, C, sample_weight=weights, **shared),
        {"X": fractions(X) / 3, "C": Fraction(C)},
    )
    if name == "linear":
        exact |= {"X": exact["X"] + far * (plain.intercept == "free"), "C": 9 * exact["C"]}
    elif name == "poly":
        plain = plain.replace(kernel=Polynomial(2, 0.125, 1))
        exact |= {"kernel": Polynomial(2, Fraction(3, 8), THIRD), "C": 9 * exact["C"]}
    else:
        plain = plain.replace(kernel=RBF(1))
        exact |= {"X": exact["X"] + far, "kernel": RBF(9)}
    if weights is not None:
        exact |= {"sample_weight": fractions(weights) / 7, "C": 7 * exact["C"]}
    return plain, plain.replace(**exact), exact["X"]


@examples(0.3)
@given(twins())
def test_a_problem_in_fractions_has_the_answer_of_its_twin_in_floats(twins):
    plain, exact, X = twins
    wanted, found = solve_dual(plain), solve_dual(exact)
    assert found.margins == pytest.approx(wanted.margins, rel=2e-6, abs=2e-6)
    assert found.decision_function(X) == pytest.approx(found.margins * plain.y, rel=2e-8, abs=2e-8)
    if plain.rational and len(X) <= 12:
        wanted, key = solve_dual(plain, exact=True).exact, solve_dual(exact, exact=True).exact
        assert (key.margins, key.objective) == (wanted.margins, 9 * wanted.objective)
        assert check_kkt(exact, key.alpha, key.b, w=key.w, tol=0)


@pytest.mark.parametrize(
    "problem",
    [
        Problem.from_decimals([[0.1], [0.4]], [-1, 1], 0.7),
        Problem.from_decimals(np.float32([[0.1], [0.4]]), [-1, 1], 7, sample_weight=[0.1, 0.1]),
        Problem([[Fraction(1, 10)], [Decimal("0.4")]], [-1, 1], Decimal("0.7")),
    ],
)
def test_decimals_give_short_fractions(problem):
    key = solve_dual(problem, exact=True).exact
    assert (key.w, key.alpha) == ((Fraction(21, 100),), (Fraction(7, 10),) * 2)
    assert key.b_interval == (Fraction(-1021, 1000), Fraction(229, 250))
    assert problem.X.dtype == float and problem.X.tolist() == [[0.1], [0.4]]
    assert check_kkt(problem, key.alpha, key.b, w=key.w, tol=0)
    assert not check_kkt(problem.replace(X=problem.X), key.alpha, key.b, w=key.w, tol=0)
    assert solve_primal(problem).w == pytest.approx([0.21], rel=1e-3)


def test_a_float_is_still_the_rational_that_it_is():
    problem = Problem([[0.1], [0.4]], [-1, 1], 0.7)
    assert problem.exact_X is problem.X
    assert solve_dual(problem, exact=True).exact.alpha[0] == Fraction(0.7)


def test_collinear_fractions_are_not_separable():
    X = [[Fraction(k, 10), Fraction(k, 3) + Fraction(1, 7)] for k in (1, 2, 4)]
    with pytest.raises(NotSeparable) as caught:
        solve_dual(Problem(X, [1, -1, 1], math.inf))
    assert caught.value.witness == (Fraction(2, 3), 1, THIRD)


BIG = 1_700_000_000_000_000_001


@pytest.mark.parametrize(
    "X",
    [
        np.array([[BIG, 0], [BIG + 2, 0]]),
        [[BIG, 0.5], [BIG + 2, 0.5]],
        pd.DataFrame({"time": [BIG, BIG + 2], "level": [0.5, 0.5]}),
    ],
    ids=["int64", "mixed list", "data frame"],
)
def test_large_integers_keep_their_last_digits(X):
    problem = Problem(X, [-1, 1], math.inf)
    solution = solve_dual(problem, exact=True)
    assert (solution.exact.w, solution.exact.b) == ((1, 0), -BIG - 1)
    assert solve_dual(problem).predict(X).tolist() == [-1, 1]
    assert check_kkt(problem, [Fraction(1, 2)] * 2, -BIG - 1, tol=0)
    assert not check_kkt(problem, [Fraction(1, 2)] * 2, -BIG, tol=0.1)
    assert judge(problem, Answer(alpha=[0.5, 0.5], decision=[-1, 1]))
    assert not judge(problem, Answer(w=[0.5, 0]))
    assert solve_dual(problem.replace(kernel=RBF(1))).margins == pytest.approx([1, 1])


def test_a_gram_matrix_in_fractions():
    problem = Problem([[THIRD, 0], [0, THIRD]], [-1, 1], 10, kernel=Precomputed())
    assert check_kkt(problem, [3, 3], 0, tol=0)
    assert solve_dual(problem).alpha == pytest.approx([3, 3])


TYPED = Problem.from_decimals(
    [[0.1], [0.4], [0.3]], [-1, 1, 1], 0.7, kernel=Polynomial(2, 0.3, 0.1), sample_weight=[0.1, 0.2, 0.3]
)


def from_snippet(problem):
    (failure,) = check_solver(lambda _: 1 / 0, cases=[problem], shrink=False).failures
    scope = {}
    exec(failure.snippet.rpartition("\n")[0], scope)
    return scope["problem"]


@pytest.mark.parametrize(
    "copy",
    [
        lambda problem: problem.replace(loss="hinge"),
        lambda problem: pickle.loads(pickle.dumps(problem)),
        lambda problem: problem_from_json(json.loads(json.dumps(problem_to_json(problem)))),
        from_snippet,
    ],
    ids=["replace", "pickle", "json", "snippet"],
)
def test_nothing_that_writes_a_problem_out_rounds_it(copy):
    key = solve_dual(TYPED, exact=True).exact
    assert key.objective.denominator < 1e15
    assert solve_dual(copy(TYPED), exact=True).exact == key


def test_json_whose_floats_and_fractions_disagree_is_refused():
    with pytest.raises(ValueError, match="C is not the rounding"):
        problem_from_json(problem_to_json(TYPED) | {"C": 2})
    with pytest.raises(ValueError, match="must hold fractions"):
        problem_from_json(problem_to_json(TYPED) | {"exact": {"C": "1e999999999"}})


@pytest.mark.parametrize(
    ("value", "message"),
    [(Decimal("1e-999999999"), "too small"), (Decimal("1e999999999"), "finite"), (Decimal("nan"), "NaN")],
)
def test_a_number_that_floats_cannot_come_near_is_refused(value, message):
    with pytest.raises(ValueError, match=message):
        Problem([[value], [1]], [-1, 1])
