"""The checker on worked examples: each condition, each trap, and what it prints."""

import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from textbook import Point, examples, fractions, precisely, solve

from refsvm import RBF, Linear, NotSeparable, Polynomial, Precomputed, Problem, check_kkt, solve_dual
from refsvm.testing.strategies import problems

X, y = np.array([[0.0, 0], [2, 2], [2, 0], [3, 0]]), np.array([-1, -1, 1, 1])
ALPHA, B, W = np.array([0.5, 0.5, 1, 0]), -1.0, np.array([1.0, -1])  # the optimum for any C >= 1
HARD, SOFT = Problem(X, y, math.inf), Problem(X, y, 2)
CONDITIONS = (
    "stationarity",
    "balance",
    "dual_feasibility",
    "primal_feasibility",
    "complementary_slackness",
    "duality_gap",
)


def overlapping(n=30, d=3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.resize([1, -1], n)
    return rng.normal(size=(n, d)) + y[:, None] / 2, y


@pytest.mark.parametrize("problem", [HARD, SOFT])
@pytest.mark.parametrize("w", [None, W])
def test_the_optimum_passes(problem, w):
    report = check_kkt(problem, ALPHA, B, w=w)
    assert report.ok is True and bool(report) is True
    assert report.failed == () and report.gap == 0 and report.tol == 1e-6
    assert tuple(line.name for line in report.conditions) == CONDITIONS
    assert report.objective == 1 and report.w_squared == 2 and report.margin == pytest.approx(0.5**0.5)
    assert report.objective_bounds == pytest.approx((1, 1), 1e-12)
    assert report.w_radius < 1e-5
    assert report.precision == "float64"


SPOILED = {
    "w turned a little": (SOFT.replace(C=1), ALPHA, B, W + np.array([0, 1e-5 / 3]), "stationarity"),
    "a multiplier on the origin": (HARD, [0.6, 0.5, 1, 0], B, W, "balance"),
    "alpha above C": (SOFT.replace(C=0.9), ALPHA, B, W, "dual_feasibility"),
    "alpha below 0": (HARD, [0.4, 0.5, 1.3, -0.2], B, W, "dual_feasibility"),
    "alpha on an ignored row": (
        HARD.replace(sample_weight=[1, 1, 1, 0]),
        ALPHA + 0.1 * (ALPHA == 0),
        B,
        W,
        "dual_feasibility",
    ),
    "a row inside the hard margin": (HARD, 0.9 * ALPHA, 0.9 * B, None, "primal_feasibility"),
    "an intercept where there is none": (SOFT.replace(intercept="none"), ALPHA, B, W, "primal_feasibility"),
    "alpha outside the margin": (HARD, 1.1 * ALPHA, 1.1 * B, None, "complementary_slackness"),
    "slack below C": (SOFT, 0.9 * ALPHA, 0.9 * B, None, "complementary_slackness"),
    "b moved": (SOFT, ALPHA, B + 1e-4, W, "duality_gap"),
    "signed alpha": (SOFT, ALPHA * y, B, W, "dual_feasibility"),
}


@pytest.mark.parametrize("name", SPOILED)
def test_each_condition_fails_on_a_worked_example(name):
    problem, alpha, b, w, condition = SPOILED[name]
    report = check_kkt(problem, alpha, b, w=w)
    assert condition in report.failed
    assert report.ok is False and bool(report) is False
    assert not report.undecided


@examples(1.5)
@given(problems(), st.sampled_from(CONDITIONS))
@precisely
def test_the_checker_rejects_a_spoiled_answer(problem, condition):
    """The optimum passes with all its digits, and fails once it is made to break one condition."""
    if condition == "stationarity" and not problem.linear:
        condition = "duality_gap"
    if condition == "balance" and problem.intercept == "none":
        condition = "primal_feasibility"
    if condition == "primal_feasibility" and not (problem.hard or problem.intercept == "none"):
        condition = "complementary_slackness"
    model = solve(problem).model
    assert check_kkt(problem, model.alpha, model.b, w=model.w, tol=1e-9).ok

    alpha, b, w = fractions(model.alpha), fractions(model.b), None if model.w is None else fractions(model.w)
    k = alpha.argmax()
    if condition == "stationarity":
        w = w + abs(w).max() + alpha.sum() * Fraction(abs(problem.X).max()) + 1
    elif condition == "balance":
        alpha[k] += alpha.sum() / 100
    elif condition == "dual_feasibility":
        alpha[k] *= -1
    elif problem.intercept == "none" and condition == "primal_feasibility":
        b += Fraction(1, 1000)
    elif condition == "primal_feasibility":
        b -= Fraction(problem.y[k]) / 1000
    elif problem.hard:
        alpha, b, w = 2 * alpha, 2 * b, None if w is None else 2 * w
    else:  # at α = 0 and w = 0 every row has a slack of 1, and none is at C
        alpha, b, w = 0 * alpha, 0, None if w is None else 0 * w
    assert condition in check_kkt(problem, alpha, b, w=w).failed


# The traps: each of these answers gets the wrong verdict from a plausible, simpler checker.


def test_a_zero_gap_without_balance_fails():
    X, y = overlapping()
    problem = Problem(X + 3, y)
    wrong = solve_dual(problem.replace(intercept="none"))
    assert wrong.alpha.sum() - wrong.w @ wrong.w / 2 == pytest.approx(wrong.objective, 1e-12)
    assert wrong.objective > 1.2 * solve_dual(problem).objective
    report = check_kkt(problem, wrong.alpha, 0, w=wrong.w)
    assert report.failed[0] == "balance"
    assert report.objective_bounds[0] <= solve_dual(problem).objective


@pytest.mark.parametrize("C", [1e-8, 1e-60])
def test_zero_alpha_fails_at_tiny_C(C):
    report = check_kkt(Problem(X, y, C), np.zeros(4), 0.0)
    assert report.failed == ("complementary_slackness", "duality_gap")
    assert report.gap == pytest.approx(1)


def test_an_interior_point_answer_passes():
    problem = Problem(*overlapping())
    solution = solve_dual(problem)
    alpha = solution.alpha.clip(1e-10, 1 - 1e-10)
    assert ((alpha > 0) & (alpha < 1)).all()
    assert check_kkt(problem, alpha, solution.b)


@pytest.mark.parametrize("s", [2.0**-300, 2.0**-20, 2.0**10, 2.0**300])
@pytest.mark.parametrize("problem", [HARD, SOFT])
def test_residuals_do_not_depend_on_units(problem, s):
    scaled = problem.replace(X=X * s, C=problem.C / s**2)
    assert check_kkt(scaled, ALPHA / s**2, B, w=W / s)
    alpha, w = np.array([0.4, -0.01, 2.1, 0.1]), np.array([0.9, -1.2])
    first, second = check_kkt(problem, alpha, B, w=w), check_kkt(scaled, alpha / s**2, B, w=w / s)
    assert second.failed == first.failed != ()
    assert [c.residual for c in second.conditions] == pytest.approx([c.residual for c in first.conditions])


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, Decimal("NaN"), Decimal("-inf")])
@pytest.mark.parametrize("part", ["alpha", "b", "w"])
@pytest.mark.parametrize("problem", [HARD, SOFT])
def test_nan_and_infinity_fail(problem, part, bad):
    answer = {"alpha": ALPHA.tolist(), "b": [B], "w": W.tolist()}
    answer[part][-1] = bad
    report = check_kkt(problem, **answer)
    assert not report and report.failed == CONDITIONS
    assert f"{part} is NaN or infinite at index {len(answer[part]) - 1}" in str(report)
    assert report.objective_bounds == (0, math.inf) and report.w_radius == math.inf


@pytest.mark.parametrize("change", [{"alpha": []}, {"alpha": None}, {"b": None}, {"b": []}, {"w": []}])
def test_an_empty_answer_fails(change):
    report = check_kkt(SOFT, **{"alpha": ALPHA, "b": B} | change)
    assert not report and report.failed == CONDITIONS
    assert f"{next(iter(change))} is empty" in str(report)


def test_an_infinite_C_times_a_zero_weight_or_slack_is_no_nan():
    problem = Problem([*X, [9, 0]], [*y, -1], math.inf, sample_weight=[1, 1, 1, 1, 0])
    report = check_kkt(problem, [*ALPHA, 0], B)
    assert report.ok and report.objective == 1


def test_an_indefinite_gram_matrix_is_refused():
    """With this K, α = (0, 0) and α = (1, 1) could both claim a gap of zero."""
    with pytest.raises(ValueError, match="not positive semidefinite"):
        Problem([[1, 2], [2, 1]], [1, -1], kernel=Precomputed())


def test_rounded_alpha_does_not_give_w_far_from_the_origin():
    X, y = overlapping(seed=1)
    problem = Problem(X + 1.7e9, y)
    solution = solve_dual(problem, exact=True)
    f = Point(problem, solution.exact.alpha, solution.exact.b, number=fractions).f
    assert abs(Point(problem, solution.alpha, solution.b, number=fractions).f - f).max() > 1
    assert abs(solution.decision_function(problem.X) - f).max() < 1e-6
    assert check_kkt(problem, solution.alpha, solution.b, w=solution.w)
    assert check_kkt(problem, solution.exact.alpha, solution.exact.b, tol=0)
    assert "duality_gap" in check_kkt(problem, solution.alpha, solution.b + 1e-3, w=solution.w).failed

    report = check_kkt(problem, solution.alpha, solution.b)
    assert not report and not report.failed
    assert "UNDECIDED" in str(report) and "too few digits" in report.undecided and " ? " in str(report)


def test_one_ulp_flips_separability():
    def touching(height):
        return Problem([[0, 1], [2, 1], [1, height], [1, 2]], [-1, -1, 1, 1], math.inf)

    with pytest.raises(NotSeparable):
        solve_dual(touching(1.0))
    assert solve_dual(touching(math.nextafter(1, 2))).margin == pytest.approx(2.0**-53, 1e-9, 0)


def test_one_ulp_is_forgiven_and_no_more():
    problem, step = Problem([[-1], [1]], [-1, 1], 0.25), 2.0**-54  # α = C, w = 1/2
    for ulps, failed in [(0, ()), (1, ()), (2, ("dual_feasibility",))]:
        alpha = [0.25 + ulps * step] * 2
        assert check_kkt(problem, alpha, 0.0, w=[0.5], tol=0).failed == failed
    assert check_kkt(problem, fractions([0.25 + step] * 2), 0, tol=0).failed[0] == "dual_feasibility"


def test_narrow_floats_are_forgiven_their_own_ulp():
    problem = Problem(*overlapping(8), math.inf)
    solution = solve_dual(problem)
    alpha, b, w = (np.float32(part) for part in (solution.alpha, solution.b, solution.w))
    report = check_kkt(problem, alpha, b, w=w, tol=1e-12)
    assert report.ok and "ok*" in str(report) and "one ulp" in str(report)
    assert check_kkt(problem, np.array(list(alpha), object), b, w=w, tol=1e-12)
    assert not check_kkt(problem, alpha.astype(float), float(b), w=w.astype(float), tol=1e-12)


@pytest.mark.parametrize(("offset", "ok"), [(2.0**43, True), (2.0**45, False)])
def test_undecided_begins_where_an_ulp_moves_a_margin_by_a_hundredth(offset, ok):
    """An ulp of w and an ulp of b each move the margins by offset/2⁵², which is 1/256 or 1/64 in all."""
    problem = Problem([[offset - 1], [offset + 1]], [-1, 1], math.inf)
    report = check_kkt(problem, [0.5, 0.5], -offset, w=[1.0])
    assert (report.ok, report.failed, bool(report.undecided)) == (ok, (), not ok)


@pytest.mark.parametrize("far", [[2.0**60, 0], [0, 2.0**60]])
def test_a_far_row_is_not_too_coarse_to_judge(far):
    """An ulp of w moves its margin by 256, which is little beside the margin itself, on either side."""
    problem = Problem([*X, far], [*y, 1], 2, sample_weight=[1, 1, 1, 1, 1e-40])
    assert check_kkt(problem, [*ALPHA, 0], B, w=W)


def test_a_margin_of_zero_is_not_too_coarse_to_judge():
    assert check_kkt(Problem([[1], [1]], [1, -1]), [1.0, 1.0], 0.0)


def test_a_negative_alpha_is_measured_against_the_largest_in_size():
    assert check_kkt(HARD, [1.0, -4, 2, 0], B).conditions[2].residual == 1


def test_a_large_C_costs_no_more_than_pairs_of_floats():
    problem = Problem(*overlapping(200), 1)
    problem = problem.replace(X=problem.X + 3 * problem.y[:, None], C=1e5)
    solution = solve_dual(problem, exact=True)  # its free rows are on the margin, where C magnifies rounding
    report = check_kkt(problem, solution.alpha, solution.b, w=solution.w, tol=1e-9)
    assert report.ok and report.precision == "float64 pairs"


def test_wide_rows_are_proved_in_float64():
    X = np.random.default_rng(0).normal(size=(100, 20_000))
    assert solve_dual(Problem(X, np.arange(100) % 2)).report.precision == "float64"


def test_hard_margin_objective_scales_the_answer_until_it_is_feasible():
    assert check_kkt(HARD, ALPHA / 2, B / 2).objective == pytest.approx(1)
    assert check_kkt(HARD, ALPHA, B + 0.5).objective == pytest.approx(4)
    for alpha, b in itertools.product((ALPHA, fractions(ALPHA)), (B + 1, B + 2)):
        report = check_kkt(HARD, alpha, b)
        assert report.objective == report.objective_bounds[1] == report.w_radius == report.gap == math.inf


@pytest.mark.parametrize("s", [0.5, 2])
def test_w_radius_allows_for_the_hard_margins_scaling(s):
    report = check_kkt(HARD.replace(X=X / 2), 4 * ALPHA, s * B, w=2 * s * W)
    assert report.objective_bounds == pytest.approx((4, 4))
    assert report.w_radius == pytest.approx(np.linalg.norm(2 * s * W - 2 * W), 1e-5)


def test_w_radius_is_the_root_of_twice_the_gap():
    report = check_kkt(SOFT, ALPHA / 2, B, w=W)
    assert report.objective_bounds == pytest.approx((0.75, 1))
    assert report.w_radius == pytest.approx(math.sqrt(0.5))


def test_bounds_are_rounded_outwards():
    for s in (3, 5, 7, 11):
        report = check_kkt(Problem([[-s], [s]], [-1, 1]), [Fraction(1, 2 * s * s)] * 2, 0, tol=0)
        lower, upper = report.objective_bounds
        assert lower < Fraction(1, 2 * s * s) < upper <= lower * (1 + 1e-15)
        assert report.ok and report.precision == "exact"
    assert check_kkt(HARD, fractions(ALPHA), -1).objective_bounds == (1, 1)


def test_bounds_stay_tight_where_C_multiplies_rounding():
    report = check_kkt(SOFT.replace(C=1e15), ALPHA, B, w=W)
    assert report.ok and report.objective_bounds == pytest.approx((1, 1), 1e-6)


def test_a_stored_gram_matrix_is_an_assumption():
    report = check_kkt(Problem(X @ X.T, y, kernel=Precomputed()), ALPHA, B)
    assert report.ok and "assume that the Gram matrix is positive semidefinite" in str(report)
    assert "assume" not in str(check_kkt(SOFT, ALPHA, B))


def test_a_verdict_that_no_precision_settles_is_undecided():
    """RBF's values are irrational, so an exact tie with tol stays inside every error bound."""
    report = check_kkt(Problem([[0], [0]], [-1, 1], kernel=RBF(1)), [1, 1], 0, tol=0)
    assert not report and not report.failed and "precision" in report.undecided


@pytest.mark.parametrize("kernel", [Polynomial(1), RBF(0.5), Linear()])
def test_sums_over_many_blocks(kernel):
    """More rows than one block holds, and more support vectors than one partial sum."""
    X, y = overlapping(700, 100 if kernel == Linear() else 2)
    X = X / X.shape[1]
    problem, alpha = Problem(X, y, 1e-3, kernel=kernel), np.full(700, 1e-3)
    g = kernel(X, X) @ (alpha * y)
    w_squared = (alpha * y) @ g
    bounds = alpha.sum() - w_squared / 2, w_squared / 2 + 1e-3 * np.maximum(1 - y * (g + 0.1), 0).sum()
    assert check_kkt(problem, alpha, 0.1).objective_bounds == pytest.approx(bounds, 1e-10)


def test_worst_rows_are_named_in_order_and_by_the_users_numbering():
    problem = Problem(
        [[5], [-1], [0.4], [0.1], [0.3], [0.2]],
        [-1, -1, 1, 1, 1, 1],
        math.inf,
        sample_weight=[0, 1, 1, 1, 1, 1],
    )
    rows = {c.name: c.worst_rows for c in check_kkt(problem, [0.1, 1, 1, 0, -0.2, 2], 0, w=[1]).conditions}
    assert rows["dual_feasibility"] == (4, 0)
    assert rows["primal_feasibility"] == (3, 5, 4)
    assert rows["complementary_slackness"] == rows["duality_gap"] == (5, 2)
    assert rows["stationarity"] == rows["balance"] == ()
    assert not any(c.worst_rows for c in check_kkt(HARD, ALPHA, B).conditions)


def test_the_report_prints_as_a_short_table():
    report = check_kkt(SOFT, ALPHA, B + 0.25, w=W, tol=1e-3)
    text = str(report)
    lines = {line.split()[0]: line for line in text.splitlines()}
    assert text.isascii() and len(text.splitlines()) <= 12 and "FAIL" in text.splitlines()[0]
    assert all(word in lines["condition"] for word in ("formula", "residual", "tol", "worst rows"))
    for line in report.conditions:
        cells = [line.formula, f"{line.residual:.1e}", "0.001", "FAIL" if line.failed else "ok"]
        assert all(cell in lines[line.name] for cell in cells)
    assert lines["duality_gap"].endswith("0 1 2")
    assert "PASS" in str(check_kkt(SOFT, ALPHA, B)) and "FAIL" not in str(check_kkt(SOFT, ALPHA, B))


@pytest.mark.parametrize(
    ("problem", "w", "shown", "hidden"),
    [
        (HARD, W, ["y f >= 1", "a (y f - 1) = 0", "sum(a y) = 0"], ["<= C", "by definition", "b = 0"]),
        (SOFT, None, ["0 <= a <= C", "(C - a) xi = 0", "sum(a y x), by definition"], ["y f >= 1"]),
        (SOFT.replace(loss="squared_hinge", intercept="penalized"), W, ["2 C xi", "sum(a y) = b"], ["<= C"]),
        (SOFT.replace(intercept="none"), W, ["b = 0"], ["sum(a y) ="]),
    ],
)
def test_the_printed_formulas_follow_the_formulation(problem, w, shown, hidden):
    for alpha in (ALPHA, []):
        text = " ".join(line.formula for line in check_kkt(problem, alpha, B, w=w).conditions)
        assert all(part in text for part in shown) and not any(part in text for part in hidden)


@pytest.mark.parametrize(
    ("alpha", "b", "w"),
    [
        (ALPHA.tolist(), -1, [1, -1]),
        (ALPHA[:, None], np.array([B]), W[None]),  # as scikit-learn shapes them
        (ALPHA.astype(np.longdouble), np.float16(B), W.astype(np.int8)),
        ([Fraction(1, 2), Decimal("0.5"), np.int64(1), np.False_], Decimal(-1), [Fraction(1), -1.0]),
    ],
)
def test_answers_come_in_any_real_type(alpha, b, w):
    assert check_kkt(SOFT, alpha, b, w=w)
    assert not check_kkt(SOFT.replace(C=0.9), alpha, b, w=w)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"problem": (X, y)}, TypeError, "problem must be a Problem"),
        ({"alpha": ALPHA[:3]}, ValueError, r"alpha must hold 4 values.*\(3,\)"),
        ({"alpha": ALPHA.reshape(2, 2)}, ValueError, "alpha must hold 4 values"),
        ({"alpha": np.tile(ALPHA, (2, 1))}, ValueError, "alpha must hold 4 values"),
        ({"alpha": ALPHA + 0j}, TypeError, "alpha must hold real numbers"),
        ({"b": [1, 2]}, ValueError, "b must hold 1 value,"),
        ({"b": "1"}, TypeError, "b must hold real numbers"),
        ({"w": [1, 2, 3]}, ValueError, "w must hold 2 values"),
        ({"w": W, "problem": SOFT.replace(kernel=RBF(1))}, ValueError, "w .* linear kernel only"),
        *[({"tol": tol}, ValueError, "tol") for tol in (-1e-9, 1, math.inf, math.nan)],
    ],
)
def test_bad_arguments_are_named(change, error, message):
    with pytest.raises(error, match=message):
        check_kkt(**{"problem": SOFT, "alpha": ALPHA, "b": B} | change)


def test_the_answer_is_left_unchanged():
    alpha, w = np.array([3.0, -1, 1, 0]), W.copy()
    check_kkt(SOFT, alpha, B, w=w)
    assert alpha.tolist() == [3, -1, 1, 0] and (w == W).all() and alpha.flags.writeable
