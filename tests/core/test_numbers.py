"""Pairs of floats and intervals, against fractions. Every proof rests on the bounds that are tested here."""

import decimal
import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from textbook import decimals, examples, fractions

from refsvm._numbers import pairs
from refsvm._numbers.arithmetic import EXACT, FLOAT, PAIRS, Singular, ladder
from refsvm._numbers.budget import Budget, spend
from refsvm._numbers.interval import Interval, root_above, towards_zero

generators = st.integers(0, 2**32).map(np.random.default_rng)
OPERATIONS = [operator.add, operator.sub, operator.mul, operator.truediv]
UNIT = Fraction(PAIRS.unit)


def random_pairs(rng, shape, decades=8):
    hi = rng.normal(size=shape) * 10.0 ** rng.integers(-decades, decades + 1, shape)
    return pairs.Pair.of(hi) + hi * rng.normal(size=shape) * 1e-16


@pytest.mark.parametrize("operation", OPERATIONS)
@given(generators)
def test_an_operation_on_pairs_is_within_the_unit(operation, rng):
    a, b = random_pairs(rng, 20), random_pairs(rng, 20)
    b[:5], b[5:10] = a[:5] * (1 + 1e-15), -a[5:10] + 1e-25 * a[5:10]  # these cancel
    for left, right in (a, b), (a, b.hi), (a.hi, b):
        wanted = operation(EXACT.array(left), EXACT.array(right))
        assert (abs(EXACT.array(operation(left, right)) - wanted) <= UNIT * abs(wanted)).all()


@examples(0.5)
@given(generators, st.sampled_from([1, 3, 40, 512, 1500]), st.sampled_from([0, 8]))
def test_products_of_pairs_are_within_their_bounds(rng, k, decades):
    A, B = random_pairs(rng, (2, k), decades), random_pairs(rng, (k, 2), decades)
    A[0], B[:, 0] = (
        abs(A[0]),
        abs(B[:, 0]),
    )  # nothing cancels here, so the sums of slices are at their largest
    P, Q = EXACT.array(A), EXACT.array(B)
    largest = np.outer(abs(P).max(axis=1), abs(Q).max(axis=0))
    assert (abs(EXACT.array(A @ B) - P @ Q) <= k * UNIT * largest).all()
    assert (abs(EXACT.array(A @ B[:, 0]) - P @ Q[:, 0]) <= k * UNIT * abs(P * Q[:, 0]).max(axis=1)).all()


def test_the_exponential_of_pairs_is_within_its_bound():
    rng = np.random.default_rng(0)
    x = -abs(np.hstack([random_pairs(rng, 300, 2), rng.uniform(0, 599, 300), 0.0, 1e-300]))
    x = x[x.hi > -600]
    with decimal.localcontext(decimal.Context(60)):
        wanted = fractions([value.exp() for value in decimals(EXACT.array(x))])
    bound = (20 + 4 * abs(fractions(x.hi))) * Fraction(1, 2**106)
    assert (abs(EXACT.array(pairs.exp(x)) / wanted - 1) <= bound).all()
    assert not pairs.exp(pairs.Pair.of([-601, -1e300])).hi.any()


@pytest.mark.parametrize("order", [3, 9, 16])
def test_pairs_solve_systems_that_are_singular_to_float64(order):
    """Hilbert's matrix of order 16 has a condition number of 1e22."""
    A = 1 / (1.0 + np.add.outer(np.arange(order), np.arange(order)))
    A = pairs.Pair.of(np.ones_like(A)) / (1 / A).round()
    z = PAIRS.solve(A, A @ np.ones(order))
    assert abs(z.hi - 1).max() < 1e-6
    with pytest.raises(Singular):
        PAIRS.solve(pairs.Pair.of(np.ones((order, order))), z)


@pytest.mark.parametrize("decades", [0, 40])
def test_pairs_solve_a_large_stiff_system_whatever_the_sizes_of_its_rows(decades):
    random, m = np.random.default_rng(0), 150
    root = pairs.Pair.of(np.linalg.qr(random.normal(size=(m, m)))[0] * np.logspace(0, -12, m))
    sizes = 10 ** random.uniform(-decades, decades, m)
    A, z = (root @ root.T) * sizes * sizes[:, None], random.normal(size=m)
    assert abs(PAIRS.solve(A, A @ (z / sizes)).hi * sizes - z).max() < 1e-4


def test_pairs_solve_a_system_whose_rows_float64_cannot_tell_apart():
    A = pairs.Pair(np.ones((5, 5)), 1e-20 * np.eye(5))
    assert PAIRS.solve(A, A @ np.arange(5.0)).hi == pytest.approx(np.arange(5), abs=1e-9)


def test_pairs_never_lose_their_digits_to_numpy_in_silence():
    for lossy in np.asarray, np.sqrt, np.mean:
        with pytest.raises(TypeError):
            lossy(pairs.Pair.of([1.0, 2.0]))


FORMULAS = [
    *OPERATIONS,
    operator.matmul,
    lambda a, b: (a * b).sum(),
    lambda a, b: (1 - a).min() * 3,
    lambda a, b: abs(a - b) / 7,
]


@pytest.mark.parametrize("arithmetic", [FLOAT, ladder(True)[2]], ids=lambda arithmetic: arithmetic.name)
@given(generators, st.sampled_from([0, 1e-15, 0.2]), st.sampled_from([1, 1e-170]))
def test_an_interval_holds_the_result_for_any_of_its_values(arithmetic, rng, width, scale):
    """The true values lie at the very ends, where a bound that is too tight shows."""
    mids = scale * rng.normal(size=(2, 20))
    radii = width * abs(mids) * rng.random((2, 20))
    p, q = fractions(mids) + fractions(radii * rng.choice([-1, 1], (2, 20)))
    with arithmetic.active():
        a, b = (
            Interval.of(m, arithmetic).widened(arithmetic.array(r)) for m, r in zip(mids, radii, strict=True)
        )
        results = [(formula(a, b), formula(p, q)) for formula in FORMULAS]
        results.append(((a - b).positive(), np.maximum(p - q, 0)))
        results.append((towards_zero(a, abs(b)), p - np.minimum(np.maximum(p, -abs(q)), abs(q))))
        for interval, truth in results:
            assert np.all(fractions(interval.lower) <= truth) and np.all(truth <= fractions(interval.upper))


def test_a_divisor_that_may_be_zero_proves_nothing():
    with FLOAT.active():
        quotient = Interval.of(1.0, FLOAT) / Interval.of(1.0, FLOAT).widened(1)
        assert not quotient.upper < 1e300


@pytest.mark.parametrize(
    "square", [Fraction(2), 3.0, Fraction(3, 10**400), Fraction(10**500, 7), decimal.Decimal(5)]
)
def test_a_root_is_rounded_up(square):
    assert 1 <= Fraction(root_above(square)) ** 2 / Fraction(square) <= 1 + 1e-14


def test_a_budget_cuts_only_its_own_block_short():
    reached = []
    with Budget(10):
        with Budget(1):
            spend(2)
            reached.append("inner")
        spend(10)
        reached.append("outer")
        spend(1)
        reached.append("past")
    spend(1e30)
    assert reached == ["outer"]
