"""The quick ways of evaluating a kernel stay within their error bounds."""

import decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from textbook import examples, fractions

from refsvm import RBF, Model, Polynomial, Problem
from refsvm._numbers.arithmetic import FLOAT, PAIRS, Decimals
from refsvm._numbers.given import exactly

ARITHMETICS = st.sampled_from([FLOAT, PAIRS, Decimals(60)])
GENERATORS = st.integers(0, 2**32).map(np.random.default_rng)


def exact(values):
    return fractions(values.hi) + fractions(values.lo) if hasattr(values, "lo") else fractions(values)


@examples(0.5)
@given(
    GENERATORS,
    ARITHMETICS,
    st.sampled_from([(1, 4), (2, 1), (2, 2), (3, 1)]),
    st.sampled_from([1.0, 1e-100, 1e-3, 1e100]),
    st.sampled_from([0, 1, 1e6]),
    st.sampled_from([0, 1, 1e-30, Fraction(1, 3)]),
)
def test_a_sum_over_monomials_holds_the_sum_over_rows(rng, arithmetic, shape, unit, offset, coef0):
    (degree, d), n = shape, 90
    X = unit * (offset + rng.normal(size=(n, d)) * 10.0 ** rng.choice([0, 0, -8, -150], (n, d)))
    kernel = Polynomial(degree, Fraction(1, 7) / Fraction(unit) ** 2, coef0)
    y, alpha = np.resize([1, -1], n), rng.random(n // 2).repeat(2)
    model = Model(Problem(X, y, kernel=kernel), alpha, 0.0)
    with arithmetic.active():
        assert model.problem.monomials(n, n, arithmetic)
        f = model.values(X, arithmetic)
    rows = fractions(X)
    K = (Fraction(exactly(kernel.gamma)) * rows[:9] @ rows.T + Fraction(coef0)) ** degree
    assert (abs(exact(f.mid)[:9] - K @ fractions(alpha * y)) <= fractions(f.radius)[:9]).all()
    assert (fractions(f.radius) <= 500 * fractions(arithmetic.unit) * largest(kernel, X) * n + 1e-200).all()


def largest(kernel, X):
    return fractions(kernel.diagonal(X).max())


@examples(0.5)
@given(GENERATORS, ARITHMETICS, st.sampled_from([0.1, 1, 5, 30]), st.sampled_from([10, 100, 1e4, 1e9, 1e15]))
def test_rbf_is_within_its_bound_on_clusters_that_lie_far_apart(rng, arithmetic, width, apart):
    """Some rows are near the centre and some far, and entries range from 1 to far below underflow."""
    X = width * rng.normal(size=(12, 3)) + apart * np.resize([0, 1, -1], (12, 1))
    with arithmetic.active():
        gram = RBF(0.3).gram(X, X, arithmetic)
        K, (r, r_, a, a_) = exact(gram.whole()), map(fractions, gram.rounding())
    with decimal.localcontext(decimal.Context(120)):
        rows = np.vectorize(decimal.Decimal, otypes=[object])(X)
        E = -decimal.Decimal.from_float(0.3) * ((rows[:, None] - rows) ** 2).sum(axis=2)
        wanted = fractions(np.array([max(e, decimal.Decimal(-3000)).exp() for e in E.flat]).reshape(E.shape))
    bound = fractions(arithmetic.unit) * (K * (r[:, None] + r_) + np.outer(a, a_))
    assert (abs(K - wanted) <= bound).all()
    assert (abs(K - wanted) <= wanted / 10**6 + Fraction(1, 10**250)).all()  # tiny entries have digits too


@pytest.mark.parametrize("arithmetic", [FLOAT, PAIRS])
def test_one_very_far_row_does_not_spoil_the_others(arithmetic):
    X = np.array([[0.0], [1.0], [1e140]])
    with arithmetic.active():
        K = FLOAT.array(RBF(1).gram(X, X, arithmetic).whole())
    wanted = np.array([[1, np.exp(-1), 0], [np.exp(-1), 1, 0], [0, 0, 1]])
    assert (abs(K - wanted) <= 4 * np.spacing(wanted)).all()  # NumPy's exponential is within 4 ulps
