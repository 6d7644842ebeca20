"""The textbook's formulas, written again for the tests. Nothing here calls the checker or the kernels."""

import decimal
import functools
import math
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from unittest import mock

import numpy as np
from hypothesis import note, reject, settings

from refsvm import RBF, NotConverged, NotSeparable, Polynomial, Precomputed, solve_dual

# What solve_dual promises: for the objective, for w, and for decision values.
GAP_TOL, W_TOL, F_TOL = Decimal("1e-9"), Decimal("1e-7"), Decimal("1e-6")
DIGITS = 250  # terms of 1e120 cancel in the worst polynomial problems
OUTCOMES = Counter()  # printed after a deep run


def examples(share):
    """Settings for a test that takes more or fewer examples than the profile gives."""
    return settings(max_examples=max(5, round(share * settings().max_examples)))


def precisely(function):
    """Do a function's `Decimal` arithmetic with `DIGITS` digits."""

    @functools.wraps(function)
    def wrapped(*args, **kwargs):
        with decimal.localcontext(decimal.Context(DIGITS)):
            return function(*args, **kwargs)

    return wrapped


def fractions(values):
    return np.frompyfunc(lambda v: Fraction(*v.as_integer_ratio()), 1, 1)(np.asarray(values, object))


def decimals(values):
    def convert(v):
        if isinstance(v, float | int | Decimal):
            return Decimal(v)
        numerator, denominator = v.as_integer_ratio()
        return Decimal(numerator) / denominator

    return np.frompyfunc(convert, 1, 1)(np.asarray(values, object))


def gram(problem, columns, number=decimals, digits=80):
    """K(xᵢ, xⱼ) for every training row i and some j. `digits` is for RBF's exponential."""
    kernel = problem.kernel
    if problem.linear or isinstance(kernel, Polynomial):
        X = number(problem.X)
        K = X @ X[columns].T
        return K if problem.linear else (number(kernel.gamma) * K + number(kernel.coef0)) ** kernel.degree
    if isinstance(kernel, RBF):
        X = decimals(problem.X)
        E = -Decimal(kernel.gamma) * ((X[:, None] - X[columns]) ** 2).sum(axis=2)
        return number(np.frompyfunc(decimal.Context(digits, Emin=-999).exp, 1, 1)(E))
    return number(
        (problem.X if isinstance(kernel, Precomputed) else kernel(problem.X, problem.X))[:, columns]
    )


def expand(problem, beta, number=decimals):
    """Σⱼ βⱼ·K(xᵢ, xⱼ) for every training row i."""
    (used,) = beta.nonzero()
    if not len(used):
        return beta
    if problem.linear:
        X = number(problem.X)
        return X @ (beta[used] @ X[used])
    # exp is slow, so it gets just 30 digits more than the sum can cancel.
    return gram(problem, used, number, 30 + len(str(int(abs(beta).sum())))) @ beta[used]


class Point:
    """A primal point (w, b) and multipliers α. Arrays run over all rows, and `used` marks positive weight."""

    def __init__(self, problem, alpha, b, w=None, number=decimals):
        self.problem, self.number = problem, number
        self.y, self.alpha, self.b = number(problem.y), number(alpha), number(b)
        weights = number(np.ones(len(self.y)) if problem.sample_weight is None else problem.sample_weight)
        self.used = weights > 0
        self.C = None if problem.hard else number(problem.C) * weights
        self.w = None if w is None else number(w)
        if w is None:
            self.g = expand(problem, self.alpha * self.y, number)
            self.w_squared = (self.alpha * self.y) @ self.g
        else:
            self.g, self.w_squared = number(problem.X) @ self.w, self.w @ self.w
        if problem.intercept == "penalized":
            self.w_squared += self.b**2
        self.f = self.g + self.b
        self.margins = self.y * self.f
        self.slack = np.maximum(1 - self.margins, number(0))

    @classmethod
    def of(cls, solution):
        return cls(solution.problem, solution.model.alpha, solution.model.b, solution.model.w)

    @functools.cached_property
    def P(self):
        """The primal objective. Under the hard margin, (w, b) is first scaled until it is feasible."""
        if self.problem.hard:
            least = self.margins[self.used].min()
            return self.w_squared / 2 / least**2 if least > 0 else Decimal("inf")
        return self.w_squared / 2 + self.C @ self.slack ** (2 if self.problem.squared else 1)

    @functools.cached_property
    def feasible(self):
        """α clipped to its box, with the heavier class then scaled down until Σαᵢyᵢ = 0."""
        alpha = np.maximum(self.alpha, self.number(0)) * self.used
        if not (self.problem.hard or self.problem.squared):
            alpha = np.minimum(alpha, self.C)
        sums = {sign: alpha[self.y == sign].sum() for sign in (-1, 1)}
        if self.problem.intercept == "free" and sums[-1] != sums[1]:
            alpha[self.y == max(sums, key=sums.get)] *= min(sums.values()) / max(sums.values())
        return alpha

    @functools.cached_property
    def D(self):
        """The dual objective at the feasible α."""
        alpha, beta = self.feasible, self.feasible * self.y
        D = alpha.sum() - beta @ expand(self.problem, beta, self.number) / 2
        if self.problem.intercept == "penalized":
            D -= beta.sum() ** 2 / 2
        if self.problem.squared:
            D -= (alpha[self.used] ** 2 / (4 * self.C[self.used])).sum()
        return D


def source(problem):
    """Code that builds the problem again."""
    weights = None if problem.sample_weight is None else problem.sample_weight.tolist()
    return (
        f"Problem({problem.X.tolist()}, {problem.y.astype(int).tolist()}, float('{problem.C!r}'), "
        f"kernel={getattr(problem.kernel, '__name__', problem.kernel)}, sample_weight={weights}, "
        f"intercept={problem.intercept!r}, loss={problem.loss!r})"
    )


def solve(problem, **options):
    """Solve a drawn problem. One without an answer is dropped, but only after its excuse is checked."""
    note(source(problem))
    small = len(problem.y) <= 40
    kernel = type(problem.kernel).__name__.replace("function", "callable")
    group = f"{kernel}, n {'<=' if small else '>'} 40"
    try:
        solution = solve_dual(problem, **options)
    except NotSeparable as error:
        assert_witness(problem, error.witness)
        OUTCOMES[group, "not separable"] += 1
        reject()
    except NotConverged as error:
        assert_separated_only_by_rounding(problem, error)
        OUTCOMES[group, "refused"] += 1
        reject()
    OUTCOMES[group, "solved"] += 1
    assert_proved(solution)
    return solution


@precisely
def assert_separated_only_by_rounding(problem, error):
    """The one refusal that a drawn problem may get: a change of K by its rounding would close the margin."""
    if not (problem.hard and problem.K is not None and "only by the Gram matrix's rounding" in error.hint):
        raise error
    point = Point.of(error.solution)
    assert abs(point.P - point.D) <= GAP_TOL * point.P
    single = np.array_equal(problem.K, problem.K.astype(np.float32))
    terms = decimals(np.sqrt(problem.K.diagonal())) @ point.alpha
    assert Decimal(2) ** (-24 if single else -48) * terms**2 > point.w_squared * Decimal("0.999")


@precisely
def reference(problem):
    """The optimum, with its decision values good to 1e-9 on the strength of this file's arithmetic alone.

    The solver, asked for far more digits than it promises, only proposes it. The gap here proves w, and
    then b lies between the bounds that a free intercept has under the hinge loss.
    """
    with (
        mock.patch("refsvm._proof.promise.F_TOL", 1e-20),
        mock.patch("refsvm.search.ALWAYS_PROVED", math.inf),
    ):
        point = Point.of(solve_dual(problem))
    assert 2 * abs(point.P - point.D) * Decimal(problem.diagonal.max()) <= Decimal("1e-20")
    assert problem.intercept == "free" and problem.bounded and problem.sample_weight is None
    on_margin, positives = np.sort(point.y - point.g), np.count_nonzero(point.y > 0)
    assert abs(on_margin[positives - 1 : positives + 1].sum() / 2 - point.b) <= Decimal("1e-10")
    return point


def assert_witness(problem, witness):
    """The weights name one point in both classes' convex hulls, exactly."""
    assert problem.hard
    assert len(witness) == len(problem.y)
    assert all(isinstance(weight, Fraction) and weight >= 0 for weight in witness)
    weights, y = np.array(witness, object), fractions(problem.y)
    assert not weights[problem.costs == 0].any()
    if problem.intercept == "none":
        assert weights.sum() == 1
    else:
        assert weights[y > 0].sum() == weights[y < 0].sum() == 1
    if isinstance(problem.kernel, RBF):  # distinct points have independent images
        assert all((weights * y)[(row == problem.X).all(axis=1)].sum() == 0 for row in problem.X)
    else:
        assert (weights * y) @ expand(problem, weights * y, fractions) == 0


def assert_proved(solution):
    """The solution states the accuracy that is promised. Other tests hold what it states to the truth."""
    problem, radius = solution.problem, solution.report.w_radius
    assert solution.error_bound <= F_TOL
    if problem.linear and not radius <= float(W_TOL) * math.hypot(*solution.w):
        assert radius * math.sqrt(problem.diagonal.max()) <= W_TOL


def take(problem, rows, **changes):
    """The problem on some of its rows."""
    X = problem.X[np.ix_(rows, rows)] if isinstance(problem.kernel, Precomputed) else problem.X[rows]
    weights = None if problem.sample_weight is None else problem.sample_weight[rows]
    return problem.replace(**{"X": X, "y": problem.y[rows], "sample_weight": weights} | changes)


def decisions(solution):
    return solution.decision_function(solution.problem.X)


def assert_close(actual, wanted, tol=2 * F_TOL):
    """Within tol·max(1, |value|). The default is for two answers that may each be off by `F_TOL`."""
    actual, wanted = np.asarray(actual, float), np.asarray(wanted, float)
    assert actual.shape == wanted.shape
    assert (abs(actual - wanted) <= float(tol) * np.maximum(1, abs(wanted))).all()


def assert_same_w(problem, actual, wanted, tol=2 * W_TOL):
    """Within tol·‖w‖. A w of 0 has no digits to compare, so there it must move no decision value by 1e-9."""
    if np.any(actual) and np.any(wanted):
        assert np.linalg.norm(actual - wanted) <= float(tol) * np.linalg.norm(wanted)
    else:
        assert abs(problem.X[problem.active] @ (actual - wanted)).max() <= 1e-9


@precisely
def assert_optimal(solution):
    """The gap, the box, the balance and each row's side of the margin."""
    problem, point = solution.problem, Point.of(solution)
    assert abs(point.P - point.D) <= GAP_TOL * point.P
    assert (solution.alpha >= 0).all() and (problem.squared or (solution.alpha <= problem.costs).all())
    assert abs(point.alpha - point.feasible).sum() <= GAP_TOL * point.alpha.sum()
    assert (point.margins[point.alpha > 0] <= 1 + F_TOL).all()
    assert (point.margins[(solution.alpha < problem.costs) & (not problem.squared)] >= 1 - F_TOL).all()
    assert_close(decisions(solution), point.f, F_TOL)
