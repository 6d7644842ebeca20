"""The checker against a plain evaluation of its documented formulas in fractions."""

import decimal
import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, note
from hypothesis import strategies as st
from textbook import assert_close, decimals, examples, fractions, gram, precisely, solve

from refsvm import RBF, Linear, Polynomial, Problem, check_kkt, solve_dual
from refsvm._numbers.arithmetic import FLOAT, ladder, to_float
from refsvm._proof.allowance import Allowance
from refsvm._proof.measure import Measured
from refsvm.kkt import Conditions
from refsvm.model import Model
from refsvm.testing.strategies import intersection_kernel, problems

ZERO = Fraction(0)
NAMES = (
    "stationarity",
    "balance",
    "dual_feasibility",
    "primal_feasibility",
    "complementary_slackness",
    "duality_gap",
)
FORMATS = {
    "float64": lambda values: np.asarray(values, float),
    "float32": lambda values: np.asarray(values, float).clip(-1e38, 1e38).astype(np.float32),
    "Decimal": lambda values: np.asarray(decimals(np.asarray(values, float))),
    "Fraction": lambda values: np.asarray(fractions(values)),
}


def ulps(values):
    values = np.asarray(values)
    return (
        fractions(np.spacing(abs(values)) * (values != 0))
        if values.dtype != object
        else fractions(values) * 0
    )


def over(numerator, denominator):
    return ZERO if numerator == 0 else numerator / denominator if denominator > 0 else math.inf


def plus(values):
    return np.maximum(values, ZERO)


class Plain:
    """One answer, measured in fractions. With `forgive` = 1, what one ulp explains is taken off first."""

    def __init__(self, problem, given_alpha, given_b, given_w):
        self.problem, rows = problem, problem.active
        self.has_w = given_w is not None
        self.all_alpha, self.all_ulps = fractions(given_alpha), ulps(given_alpha)
        self.given_b, self.given_b_ulp = fractions(given_b), ulps(given_b)
        b, b_ulp = (ZERO, ZERO) if problem.intercept == "none" else (self.given_b, self.given_b_ulp)
        self.alpha, u, y = self.all_alpha[rows], self.all_ulps[rows], fractions(problem.y[rows])
        weights = np.ones(len(rows)) if problem.sample_weight is None else problem.sample_weight[rows]
        self.C = None if problem.hard else Fraction(problem.C) * fractions(weights)
        self.capped = not (problem.hard or problem.squared)
        self.clipped = np.minimum(plus(self.alpha), self.C) if self.capped else plus(self.alpha)
        self.feasible = hat = self.clipped.copy()
        light, heavy = sorted((-1, 1), key=lambda sign: hat[y == sign].sum())
        if problem.intercept == "free" and hat.any():
            hat[y == heavy] *= hat[y == light].sum() / hat[y == heavy].sum()

        K = gram(problem, rows, fractions)[rows]
        self.mismatch_ulps = 2 * Fraction(problem.diagonal[rows].max()) * (3 * u.sum()) ** 2
        if problem.linear:
            X = fractions(problem.X[rows])
            v, v_ulps = (self.alpha * y) @ X, u @ abs(X)
            w, w_ulps = (fractions(given_w), ulps(given_w)) if self.has_w else (v, v_ulps)
            g, g_ulps, self.w_squared = X @ w, abs(X) @ w_ulps, w @ w
            self.drift, self.drift_ulps, self.terms = w - v, w_ulps + v_ulps, abs(self.alpha) @ abs(X)
            moved, size = u, abs(self.alpha)
            if problem.intercept == "free" and size.any():
                X, moved = X - X[size.argmax()], u + 2 * size * u.sum() / size.sum()
            self.mismatch = sum((w - (hat * y) @ X) ** 2)  # ‖w − ŵ‖²
            self.mismatch_ulps = sum((w_ulps + moved @ abs(X)) ** 2)
        else:
            g, g_ulps, change = K @ (self.alpha * y), abs(K) @ u, (self.alpha - hat) * y
            self.w_squared, self.mismatch = (self.alpha * y) @ g, change @ K @ change
        self.imbalance, self.imbalance_ulps = self.alpha @ y, u.sum()
        self.D = hat.sum() - (hat * y) @ K @ (hat * y) / 2
        if problem.intercept == "penalized":
            self.w_squared += b * b
            self.imbalance -= b
            self.imbalance_ulps += b_ulp
            self.mismatch += (hat @ y - b) ** 2
            self.mismatch_ulps += self.imbalance_ulps**2
            self.D -= (hat @ y) ** 2 / 2
        if problem.squared:
            self.D -= (hat * hat / (4 * self.C)).sum()
        self.margins, self.margin_ulps = y * (g + b), g_ulps + b_ulp
        least = self.margins.min()
        self.P = over(self.scale(0), max(least, 0) ** 2) or math.inf if problem.hard else self.scale(0)
        self.measured = [self.residuals(0), self.residuals(1)]

    def forgiven_margins(self, forgive):
        aim = 1 - self.alpha / (2 * self.C) if self.problem.squared else 1
        give = forgive * self.margin_ulps
        return self.margins - np.minimum(np.maximum(self.margins - aim, -give), give)

    def scale(self, forgive):
        slack = plus(1 - self.forgiven_margins(forgive))
        return self.w_squared / 2 + (0 if self.problem.hard else self.C @ slack ** (1 + self.problem.squared))

    def residuals(self, forgive):
        """In the report's order. The first is squared."""
        problem, m, scale = self.problem, self.forgiven_margins(forgive), self.scale(forgive)
        short, surplus = plus(1 - m), plus(m - 1)

        def excess(values, allowances):
            return plus(abs(np.array(values, object)) - forgive * np.array(allowances, object))

        def row_gaps(alpha):
            if problem.hard:
                return alpha @ (short + surplus)
            if self.capped:
                return (self.C - alpha) @ short + alpha @ surplus
            return ((alpha - 2 * self.C * short) ** 2 / (4 * self.C)).sum() + alpha @ surplus

        stationarity = balance = infeasible = ZERO
        if self.has_w:
            distance = sum(excess(self.drift, self.drift_ulps) ** 2)
            stationarity = over(distance, min(2 * scale, self.terms @ self.terms))
        if problem.intercept == "none":
            infeasible = excess(self.given_b, self.given_b_ulp)
        else:
            balance = over(excess(self.imbalance, self.imbalance_ulps), abs(self.alpha).sum())
        if problem.hard:
            infeasible = max(infeasible, *short)

        size = excess(self.all_alpha, self.all_ulps)
        stray = size[(self.all_alpha < 0) | (problem.costs == 0)]
        outside = [over(value, abs(self.all_alpha).max()) for value in stray]
        if self.capped:
            outside += list((size[problem.active] / self.C - 1)[self.alpha > 0])

        mismatch = excess(self.mismatch, self.mismatch_ulps)
        if not forgive:
            gap = math.inf if math.inf == self.P else (self.P - self.D) / self.P
        elif not problem.hard:
            gap = over(mismatch / 2 + row_gaps(self.feasible), scale)
        elif (least := m.min()) > 0 and scale > 0:
            gap = 1 - least**2 * (scale - mismatch / 2 - self.feasible @ (m - 1)) / scale
        else:
            gap = math.inf
        return [
            stationarity,
            balance,
            max([ZERO, *outside]),
            infeasible,
            over(row_gaps(self.clipped), scale),
            gap,
        ]

    def thresholds(self):
        return [min(pair) for pair in zip(*self.measured, strict=True)]

    def failed(self, tol):
        limits = [Fraction(tol) ** 2] + [Fraction(tol)] * 5
        return tuple(itertools.compress(NAMES, np.array(self.thresholds()) > limits))

    def blur(self):
        margin = (self.margin_ulps / np.maximum(abs(self.margins), 1)).max()
        mismatch = min(self.mismatch, self.mismatch_ulps)
        return max(margin, over(mismatch, 2 * self.scale(0)))


def neighbours(residual, squared):
    """The floats next to a residual, which put tol as near to it as it can be."""
    if not 1e-60 < residual < 0.99:
        return []
    nearest = float(decimals(residual).sqrt() if squared else residual)
    return [math.nextafter(nearest, 0), nearest, math.nextafter(nearest, 1)]


def spoiled(solution, rng, noise, kind):
    """The optimum with relative noise in some of its parts, in one of `FORMATS`."""
    model, number = solution.model, FORMATS[kind]

    def shake(values, floor=0):
        values, size = fractions(values), noise * rng.choice([0, 1, 1])
        return values + fractions(size * rng.normal(size=np.shape(values))) * (abs(values) + fractions(floor))

    alpha = shake(model.alpha, solution.alpha.max() * rng.choice([0, 1]))
    w = number(shake(model.w)) if model.w is not None and rng.random() < 0.7 else None
    return number(alpha), number(shake(model.b, 1.0))[()], w


@precisely
def assert_agrees(problem, alpha, b, w, edges=range(6)):
    """The verdict is the exact one, at the default tol and with tol right at each residual."""
    plain = Plain(problem, alpha, b, w)
    thresholds = plain.thresholds()
    for tol in [1e-6, *(tol for i in edges for tol in neighbours(thresholds[i], i == 0))]:
        report = check_kkt(problem, alpha, b, w=w, tol=tol)
        if "work budget" in report.undecided and isinstance(problem.kernel, RBF) and tol in thresholds:
            continue  # no number of digits settles an exact tie
        assert report.failed == plain.failed(tol), f"tol = {tol!r}\n{report}"
        assert bool(report.undecided) == (not report.failed and plain.blur() > Fraction(1, 100)), report
        assert report.ok == bool(report) == (not report.failed and not report.undecided)
        lower, upper = report.objective_bounds
        assert 0 <= lower <= max(plain.D, 0) and upper >= plain.P
    return plain


@examples(0.5)
@given(
    problems(max_rows=10),
    st.integers(0, 2**32),
    st.sampled_from([0, 1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 1]),
    st.sampled_from(["float64", *FORMATS]),
    st.integers(0, 5),
)
@precisely
def test_the_verdict_is_that_of_exact_arithmetic(problem, seed, noise, kind, edge):
    answer = spoiled(solve(problem), np.random.default_rng(seed), noise, kind)
    note(f"alpha, b, w = {[None if part is None else np.asarray(part).tolist() for part in answer]}")
    assert_agrees(problem, *answer, edges=[edge])


def formulations():
    """One small problem for each kernel, intercept and loss, with a row of weight 0."""
    kernels = {
        "linear": Linear(),
        "poly": Polynomial(3, 0.7, 0.05),
        "rbf": RBF(0.7),
        "callable": intersection_kernel,
    }
    losses = {"hard": (math.inf, "hinge"), "hinge": (0.7, "hinge"), "squared": (0.7, "squared_hinge")}
    for seed, (kernel, intercept, loss) in enumerate(
        itertools.product(kernels, ("free", "none", "penalized"), losses)
    ):
        rng, y = np.random.default_rng(seed), np.array([1, -1, 1, -1, 1, -1])
        X = rng.normal(size=(6, 2)) * 0.4 + np.where(y[:, None] > 0, [1.5, 0], [0, -1.5])
        if kernel == "callable":
            X = np.round(X * 256) / 256
        options = {"kernel": kernels[kernel], "intercept": intercept, "loss": losses[loss][1]}
        problem = Problem(X, y, losses[loss][0], sample_weight=[1, 0.3, 0, 2, 0.1, 1], **options)
        yield pytest.param(problem, seed, id=f"{kernel}-{intercept}-{loss}")


@pytest.mark.parametrize(("problem", "seed"), list(formulations()))
def test_each_formulation_against_fractions(problem, seed):
    rng, solution = np.random.default_rng(seed), solve_dual(problem)
    for noise, kind in [(0.05, "float32"), (1e-13, "float64")] + [(0.3, "float64")] * problem.linear:
        alpha, b, w = spoiled(solution, rng, noise, kind)
        plain = assert_agrees(problem, alpha, b, w, range(6) if problem.linear else [1, 4, 5])
        if noise > 1e-9:  # the printed figures are the residuals themselves, with nothing forgiven
            report, wanted = check_kkt(problem, alpha, b, w=w), [float(r) for r in plain.measured[0]]
            wanted[0] = math.sqrt(wanted[0])
            assert [line.residual for line in report.conditions] == pytest.approx(wanted, 1e-9, 1e-13)
            assert report.objective == pytest.approx(float(plain.P), 1e-12)
            assert report.w_squared == pytest.approx(float(plain.w_squared), 1e-12)
            bounds = max(float(plain.D), 0), float(plain.P)
            assert report.objective_bounds == pytest.approx(bounds, 1e-10)


def assert_within(value, error, exact):
    assert np.all(abs(fractions(value) - np.array(exact, object)) <= fractions(error))


def assert_holds(interval, exact):
    assert np.all(fractions(interval.lower) <= exact) and np.all(exact <= fractions(interval.upper))


@precisely
def assert_enclosed(problem, alpha, b, w, push=(0, 0)):
    """What each rounding arithmetic proves about each quantity is true, so none settles a verdict wrongly.

    Real rounding uses little of its bound. `push` adds errors to y·f and ‖w‖² that use all of theirs.
    """
    plain = Plain(problem, alpha, b, w)
    for arithmetic in ladder(problem.rational)[: 3 if problem.rational else 2]:
        with arithmetic.active():
            answer = Measured(Model(problem, alpha, b, w), arithmetic, 0)
            assert_holds(answer.w_squared, plain.w_squared)
            assert_holds(answer.mismatch, plain.mismatch)
            assert_holds(answer.surplus, plain.margins - 1)
            assert_holds(answer.feasible, plain.feasible)
            assert_holds(answer.margin_ulps, plain.margin_ulps)
            assert_holds(Allowance(answer).mismatch, plain.mismatch_ulps)

            in_margins, in_w = answer.bounds.array(np.array(push, float))
            for name, error in {
                "surplus": in_margins,
                "excess": in_margins,
                "w_squared": in_w * answer.w_squared.mid,
            }.items():
                setattr(answer, name, (getattr(answer, name) + error).widened(abs(error)))
            for measured, exact in zip((answer, Allowance(answer).forgiven()), plain.measured, strict=True):
                for residual, wanted in zip(Conditions(measured).residuals, exact, strict=True):
                    assert_residual_holds(residual, wanted)
            conditions = Conditions(answer)
            assert_holds(conditions.dual(), plain.D)
            if conditions.primal() is not None:
                assert_holds(conditions.primal(), plain.P)


def assert_residual_holds(residual, exact):
    if residual is None:
        assert exact == 0
    elif residual.scale is None:
        assert np.max(fractions([residual.error.lower])) <= exact <= np.max(fractions([residual.error.upper]))
    elif exact < math.inf:
        assert fractions(residual.error.lower) <= exact * fractions(residual.scale.upper)
        assert exact * fractions(residual.scale.lower) <= fractions(residual.error.upper)


@pytest.mark.parametrize(("problem", "seed"), list(formulations()))
def test_errors_are_carried_through_every_formula(problem, seed):
    answer = spoiled(solve_dual(problem), np.random.default_rng(seed), 0.05, "float64")
    for push in [(1e-3, 0), (-1e-3, 0), (0, 1e-3), (0, -1e-3)]:
        assert_enclosed(problem, *answer, push)


@pytest.mark.parametrize(("problem", "seed"), list(formulations()))
def test_rounding_errors_are_enclosed_where_sums_cancel(problem, seed):
    """Far from the origin, or with large opposed multipliers on close rows, float64 loses most digits."""
    rng, solution = np.random.default_rng(seed), solve_dual(problem)
    assert_enclosed(problem, *spoiled(solution, rng, 0, "float64"))
    problem = problem.replace(X=problem.X / 2**20 + [2, -2], C=problem.C * 2**40)
    solution = solve_dual(problem)
    for noise in (0, 1e-9):
        assert_enclosed(problem, *spoiled(solution, rng, noise, "float64"))


@pytest.mark.parametrize("w", [None, np.array([0.7, -0.7])])
def test_rounding_errors_are_enclosed_whatever_the_signs(w):
    """The terms of w·x cancel, and so do those of Σαyx, which comes out negative."""
    rng = np.random.default_rng(0)
    y, alpha = np.resize([1, -1], 8), rng.random(4).repeat(2)
    X = rng.random((8, 2)) - y[:, None] + 1e9
    assert_enclosed(Problem(X, y), alpha, np.float64(0), w)


def test_rounding_errors_of_rbf_are_enclosed_far_from_the_support_vectors():
    """There the exponent is large, and its rounding is the relative error of K."""
    problem = Problem([[0.0], [1e-3]], [1, -1], kernel=RBF(1))
    Z = np.linspace(5, 7.9, 40)[:, None]
    f = Model(problem, np.array([1.0, 0]), 0.0).values(Z, FLOAT)
    with decimal.localcontext(decimal.Context(60)):
        assert_within(f.mid, f.radius, fractions([(-z * z).exp() for z in decimals(Z[:, 0])]))


@given(problems(max_rows=12), st.sampled_from(["float64", "float32"]), st.booleans())
def test_the_rounded_optimum_never_fails(problem, kind, with_w):
    """Too few digits may leave it undecided, but no condition is blamed for them."""
    solution, number = solve(problem), FORMATS[kind]
    parts = [solution.alpha, [solution.b], solution.w if problem.linear else []]
    if not all(1e-37 < abs(value) < 1e38 for value in np.concatenate(parts) if value):
        number = FORMATS["float64"]  # it is outside float32's range
    w = number(solution.w) if problem.linear and with_w else None
    report = check_kkt(problem, number(solution.alpha), number(solution.b)[()], w=w)
    assert not report.failed, report


@examples(0.5)
@given(
    problems(kernels=["linear", "poly"], max_rows=12),
    st.integers(0, 2**32),
    st.sampled_from([0, 1e-12, 1e-6, 1e-2, 1]),
    st.sampled_from(list(FORMATS)),
)
@precisely
def test_proved_bounds_hold_the_exact_optimum(problem, seed, noise, kind):
    solution = solve(problem, exact=True)
    alpha, b, w = spoiled(solution, np.random.default_rng(seed), noise, kind)
    report, exact = check_kkt(problem, alpha, b, w=w), solution.exact
    assert report.objective_bounds[0] <= exact.objective <= report.objective_bounds[1]
    y, rows = fractions(problem.y), problem.active
    change = ((fractions(alpha) - np.array(exact.alpha)) * y)[rows]
    distance = change @ gram(problem, rows, fractions)[rows] @ change
    if w is not None:
        distance = sum((fractions(w) - np.array(exact.w)) ** 2)
    assert distance <= Decimal(report.w_radius) ** 2, (math.sqrt(to_float(distance)), report)


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e-100, 1e100, 1e150])
@pytest.mark.parametrize("C", [1e-200, 1.0, 1e200, math.inf])
def test_underflow_and_overflow_do_not_change_the_verdict(scale, C):
    problem = Problem([[-scale], [scale], [2 * scale]], [-1, 1, 1], C)
    for alpha in (min(C, 1.0), min(C, 1e300)):
        for w in (None, np.array([0.0]), np.array([1 / scale]), np.array([1.0])):
            assert_agrees(problem, np.array([alpha, alpha, 0]), np.float64(0.5), w, edges=[])


@pytest.mark.parametrize("size", [1e-300, 1e-170, 1e170, 1e300])
@pytest.mark.parametrize("C", [1, math.inf])
def test_answers_far_outside_the_usual_range(size, C):
    problem = Problem([[-1], [1], [2]], [-1, 1, 1], C)
    for alpha in ([size, size, 0], [size, size, 1], [-size, 1, 1], [1.0, 1, 0]):
        for b, w in [(0.0, None), (size, None), (0.0, np.array([size])), (0.0, np.array([-size]))]:
            assert_agrees(problem, np.array(alpha), np.float64(b), w, edges=[])


@pytest.mark.parametrize("steps", [-1, 0, 1, 2])
def test_the_edge_of_undecided_is_exact(steps):
    """An ulp of w = 1 moves the margin at x by x/2⁵², and x is within a few floats of 2⁵²/100."""
    x = 2.0**52 / 100 + steps / 128
    report = check_kkt(Problem([[x - 2], [x]], [-1, 1], math.inf), [0.5, 0.5], Fraction(1 - x), w=[1.0])
    assert not report.failed and report.ok == (Fraction(x) / 2**52 <= Fraction(1, 100))


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(1, 1, 0)])
@pytest.mark.parametrize("size", [1, 1e5, 1e10, 1e20, 1e80])
def test_decision_values_keep_their_digits_and_their_sign(kernel, size):
    """f(x) = x₁ − x₂ + x₃, from multipliers that cancel to a part in `size`."""
    big = Fraction(size) / 3
    problem = Problem([[1, -1, 1], [1, -1, 1]], [1, -1], kernel=kernel)
    model = Model(problem, np.array([big + 1, big]), 0)
    Z = np.array(
        [
            [0.5, 0, 0],
            [1, 1, 1e-30],
            [1, 1, -1e-30],
            [1, 1, 0],
            [1e30, 1e30, -3],
            [0, 7, 0],
            [1e308, -1e308, -1e308],
        ]
    )
    f, wanted = model.decisions(Z), np.array([0.5, 1e-30, -1e-30, 0, -3, -7, 1e308])
    assert_close(f, wanted, 1e-8)
    assert (np.sign(f) == np.sign(wanted)).all()


@pytest.mark.parametrize("gamma", [1e-3, 1e-12, 1e-25, 1e-70])
def test_rbf_decision_values_keep_their_digits(gamma):
    """A small gamma makes f nearly linear, out of multipliers as large as 1/gamma."""
    problem = Problem([[-1], [1]], [-1, 1], kernel=RBF(gamma))
    f = Model(problem, np.full(2, 1 / gamma), 0.0).decisions(np.array([[0.5], [-3.0]]))
    assert_close(
        f, [2 * math.sinh(2 * gamma * x) * math.exp(-gamma * (x * x + 1)) / gamma for x in (0.5, -3)], 1e-8
    )
