"""`judge` passes every optimal answer, in any combination of parts, and no other."""

import itertools
import json
import math
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, reject
from hypothesis import strategies as st
from right_solvers import svc
from textbook import examples

from refsvm import RBF, Linear, NotConverged, NotSeparable, Polynomial, Precomputed, Problem, solve_dual
from refsvm.testing import Answer, assert_optimal, cases, judge, optimum, strategies

LINES = [json.loads(line) for line in (Path(__file__).parents[1] / "cases.jsonl").read_text().splitlines()]
KERNELS = {"linear": Linear, "poly": Polynomial, "rbf": RBF}
FORMULATIONS = list(itertools.product(("free", "none", "penalized"), ("hinge", "squared_hinge")))
OVERLAP = cases()[0].problem
WIDE = Problem([[1, 2e4, -2, 2e-4, 0], [0, 1e4, -1, 2e-4, -20], [-1, -1e4, 0, 0, -20]], [1, 1, -1], 100)


def optimal(problem):
    solution = solve_dual(problem)
    f = solution.decision_function(problem.X)
    parts = {"alpha": solution.alpha, "b": solution.b, "w": solution.w, "decision": f}
    return {name: values for name, values in parts.items() if values is not None}


def combinations(parts):
    """Every choice of parts that says something about w."""
    choices = (names for k in range(1, 5) for names in itertools.combinations(parts, k) if names != ("b",))
    return [{name: parts[name] for name in names} for names in choices]


def objective(problem, w, b, rounding=0):
    """P(w, b) in fractions, with `rounding` taken off each slack."""
    exact = np.frompyfunc(Fraction, 1, 1)
    w, b = exact(w), Fraction(b)
    slack = np.maximum(1 - Fraction(rounding) - exact(problem.y) * (exact(problem.X) @ w + b), 0)
    penalty = b * b if problem.intercept == "penalized" else 0
    return (w @ w + penalty) / 2 + exact(problem.costs) @ slack ** (1 + problem.squared)


@pytest.mark.parametrize("family", sorted({line["family"] for line in LINES}))
def test_exact_answers_pass_once_rounded(family):
    """Each problem takes another two combinations of parts, so that a family covers them all."""
    for i, line in enumerate(line for line in LINES if line["family"] == family):
        options, expected = dict(line["kernel"]), line["expected"]
        kernel, C = KERNELS[options.pop("name")](**options), line["C"] or math.inf
        problem = Problem(line["X"], line["y"], C, kernel=kernel, sample_weight=line["sample_weight"])
        if "objective" not in expected:
            verdict = judge(problem, Answer(alpha=np.ones(len(problem.y)), b=0))
            assert not verdict and "not separable" in verdict.diagnosis
            continue
        parts = {name: expected[name] for name in ("alpha", "w", "decision") if name in expected}
        choices = combinations(parts | {"b": sum(expected["b_interval"]) / 2})
        for chosen in (choices[i % len(choices)], choices[-1 - i % 2]):
            assert abs(assert_optimal(problem, Answer(**chosen)).excess) <= 1e-6, line["name"]


@pytest.mark.parametrize("intercept, loss", FORMULATIONS)
@pytest.mark.parametrize("kernel, C", [(Linear(), 0.5), (RBF(0.25), 0.5), (Polynomial(2), math.inf)], ids=str)
def test_each_part_is_checked_in_every_combination(kernel, C, intercept, loss, monkeypatch):
    problem = Problem(OVERLAP.X[:16], OVERLAP.y[:16], C, kernel=kernel, intercept=intercept, loss=loss)
    solution = solve_dual(problem)
    monkeypatch.setattr(optimum, "solve_dual", lambda _: solution)  # one solve serves all the verdicts
    for parts in combinations(optimal(problem)):
        assert_optimal(problem, Answer(**parts))
        assert_optimal(problem, Answer(**{name: np.float32(values) for name, values in parts.items()}))
        for name, values in parts.items():
            wrong = values + 0.3 if name == "b" else 1.01 * values
            assert not judge(problem, Answer(**parts | {name: wrong})), (list(parts), name)


@examples(1)
@given(strategies.problems(max_rows=16), st.data())
def test_hostile_problems_raise_no_false_alarm(problem, data):
    try:
        parts = optimal(problem)
    except NotSeparable, NotConverged:
        reject()
    assert_optimal(problem, Answer(**data.draw(st.sampled_from(combinations(parts)))))


@examples(1)
@given(
    strategies.problems(kernels=["linear"], hard_margin=False, max_rows=16, decades=4, max_offset=1e3),
    st.sampled_from([1e-5, 1e-3, 0.1, -2.0]),
    st.sampled_from([0.0, 1e-3, 1.0]),
)
@example(WIDE, 1e-3, 1e-3)  # a row stays on the margin, where a slack of 1e-16 adds 2e-6 to P/P*
@example(WIDE.replace(C=1e4), 1e-3, 1e-3)
def test_excess_is_the_objective_over_the_optimum(problem, stretch, shift):
    solution = solve_dual(problem, exact=True)
    w, b = solution.w * (1 + stretch), solution.b + shift * (problem.intercept != "none")
    excess = float(objective(problem, w, b) / solution.exact.objective - 1)
    verdict = judge(problem, Answer(w=w, b=b))
    assert verdict.ok <= (excess <= 1.01e-6)
    rounding = 32 * np.spacing(1.0) * (abs(problem.X).max(axis=0) @ abs(w) + abs(b) + 1)
    least = float(objective(problem, w, b, rounding) / solution.exact.objective - 1)
    assert verdict.excess == pytest.approx(np.clip(verdict.excess, least, excess), rel=1e-3, abs=1e-8)


@pytest.mark.parametrize("part", ["w", "alpha"])
@pytest.mark.parametrize("scale, offset, C", [(1e5, 0, 1e4), (1, 1e7, 100)], ids=["wide", "far"])
def test_a_slightly_long_answer_passes_with_the_b_that_fits_it(scale, offset, C, part):
    """The changes of w and b cancel on one side's margin, so forgiving one of them alone does harm."""
    exact, y = np.frompyfunc(Fraction, 1, 1), np.array([1, -1] * 4)
    for seed in range(20):
        X = offset + scale * (np.random.RandomState(seed).normal(size=(8, 2)) + 4 * y[:, None])
        problem = Problem(X, y, C)
        solution = solve_dual(problem, exact=True)
        longer = getattr(solution, part) * (1 + 1e-7)
        w = exact(longer) if part == "w" else (exact(longer) * y) @ exact(X)
        b = np.nextafter(float(min(-1 - exact(X[y < 0]) @ w)), -np.inf)
        assert objective(problem, w, b) / solution.exact.objective < 1 + 1e-6
        assert_optimal(problem, Answer(**{part: longer}, b=b))
        assert not judge(problem, Answer(**{part: longer}, b=b + 0.5))


@pytest.mark.parametrize("intercept, loss", FORMULATIONS)
def test_without_b_the_excess_is_taken_at_the_best_b(intercept, loss):
    problem = OVERLAP.replace(intercept=intercept, loss=loss)
    solution = solve_dual(problem)
    w, b = 1.3 * solution.w + 0.1, np.linspace(-8, 8, 40_001) * (intercept != "none")
    slack = np.maximum(1 - problem.y * (problem.X @ w + b[:, None]), 0) ** (1 + problem.squared)
    P = (w @ w + b * b * (intercept == "penalized")) / 2 + slack.sum(axis=1)
    assert judge(problem, Answer(w=w)).excess == pytest.approx(P.min() / solution.objective - 1, abs=1e-4)


@pytest.mark.parametrize("kernel", [Precomputed(), lambda A, B: A @ B.T], ids=["precomputed", "callable"])
def test_stored_kernels(kernel):
    problem = OVERLAP.replace(X=OVERLAP.X if callable(kernel) else OVERLAP.X @ OVERLAP.X.T, kernel=kernel)
    assert_optimal(problem, Answer(**optimal(problem)))
    assert "C/2" in judge(problem, Answer(**optimal(problem.replace(C=0.5)))).diagnosis


def test_any_optimal_b_passes_and_none_beyond():
    problem = Problem([[-1], [1]], [-1, 1], 0.25)
    for b, ok in [(-0.5, True), (0.2, True), (0.5, True), (0.501, False), (-0.501, False)]:
        for parts in combinations(
            {"alpha": [0.25, 0.25], "b": b, "w": [0.5], "decision": [b - 0.5, b + 0.5]}
        ):
            assert judge(problem, Answer(**parts)).ok == (ok or not parts.keys() & {"b", "decision"})


def test_two_optimal_intercepts_in_one_answer_disagree():
    verdict = judge(Problem([[-1], [1]], [-1, 1], 0.25), Answer(w=[0.5], b=0.3, decision=[-0.5, 0.5]))
    assert not verdict and "but w gives" in str(verdict)


def test_duplicate_rows_may_share_alpha_in_any_way():
    problem = Problem([[-1], [1], [1]], [-1, 1, 1], 10)
    for share in (0, 0.1, 0.5):
        assert_optimal(problem, Answer(alpha=[0.5, share, 0.5 - share], b=0))
    assert judge(problem, Answer(alpha=[0.5, -0.1, 0.6], b=0)).cause == "box"


@pytest.mark.parametrize("C", [1e-8, 1e-12])
def test_at_tiny_C_a_good_objective_is_not_enough(C):
    problem = OVERLAP.replace(C=C)
    assert_optimal(problem, Answer(**optimal(problem)))
    for answer in (Answer(w=np.zeros(6), b=-1), Answer(decision=-np.ones(40))):
        verdict = judge(problem, answer)
        assert verdict.excess < 1e-6 and not verdict
    assert not judge(problem, Answer(alpha=np.zeros(40), b=-1))


def test_where_w_is_zero_noise_passes_and_a_slope_does_not():
    problem = Problem([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1])
    assert_optimal(problem, Answer(w=[1e-7, -1e-8], b=0.3))
    assert_optimal(problem, Answer(decision=[1e-7, -1e-7, 0, 0]))
    assert not judge(problem, Answer(w=[0.01, 0], b=0))
    assert not judge(problem, Answer(decision=[0.01, -0.01, 0.01, -0.01]))


def test_far_from_the_origin_rounding_is_forgiven_but_hides_nothing():
    problem = OVERLAP.replace(X=OVERLAP.X + 1.7e9)
    right, doubled = optimal(problem), optimal(problem.replace(C=2))
    for parts in combinations(right):
        assert_optimal(problem, Answer(**parts))
        assert not judge(problem, Answer(**{name: doubled[name] for name in parts}))
    assert "decision" in judge(problem, Answer(alpha=right["alpha"], b=right["b"])).unchecked
    for name in ("alpha", "w"):
        assert judge(problem, Answer(b=right["b"] + 0.05, **{name: right[name]})).cause == "b"


def test_b_is_judged_where_the_objective_is_flat_in_it():
    y = np.resize([1, -1], 3001)
    problem = Problem(0.01 * (np.random.default_rng(0).normal(size=(3001, 2)) + y[:, None]), y, 2.0**-5)
    right = optimal(problem)
    verdict = judge(problem, Answer(w=right["w"], b=-right["b"]), tol=1e-2)
    assert verdict.excess < 1e-2 and verdict.cause == "b"


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("C", [1e-3, 1e-5, 1e-9])
def test_negated_decision_values_fail_however_small(C, offset):
    problem = Problem(OVERLAP.X + offset, np.resize([1, -1], 40), C)
    right = optimal(problem)
    assert not judge(problem, Answer(**right | {"decision": -right["decision"]}), tol=1e-2)


def test_a_b_that_cannot_be_judged_is_not_vouched_for():
    right = optimal(problem := OVERLAP.replace(X=1.7e9 + 1e-6 * OVERLAP.X, C=1e12))
    verdict = judge(problem, Answer(alpha=right["alpha"], b=right["b"] + 5))
    assert not verdict or "b" in verdict.unchecked


def test_an_alpha_too_coarse_to_give_w_is_still_judged():
    X = [[1e9 + 0.74], [1e9 - 1.02], [1e9 + 0.23]]
    problem = Problem(X, [-1, 1, 1], 0.125, kernel=Polynomial(4, 0.01, 0.5), loss="squared_hinge")
    alpha = solve_dual(problem).alpha
    assert "decision" in assert_optimal(problem, Answer(alpha=alpha)).unchecked
    assert not judge(problem, Answer(alpha=1.05 * alpha))


def test_tiny_decision_values_keep_their_digits():
    problem = Problem([[3e-5], [9e-6]], [1, -1], kernel=Polynomial(3, 1, 0), intercept="none")
    f = optimal(problem)["decision"]
    assert judge(problem, Answer(decision=f)) and not judge(problem, Answer(decision=1.05 * f))


def test_the_hard_margin_must_be_met_and_not_overshot():
    problem = Problem([[-1], [1]], [-1, 1], math.inf)
    assert_optimal(problem, Answer(w=[1], b=0))
    assert judge(problem, Answer(w=[2], b=0)).excess == pytest.approx(3)
    for answer in (Answer(w=[0.999], b=0), Answer(w=[0]), Answer(decision=[1, -1]), Answer(alpha=[0, 0])):
        verdict = judge(problem, answer)
        assert verdict.excess == math.inf and "breaks the hard margin" in str(verdict)


def test_decision_values_must_come_from_a_hyperplane():
    f = optimal(OVERLAP)["decision"]
    f[abs(f).argmax()] *= 1.0005  # far from the margin, and within √tol
    assert "nearest w.x + b" in str(judge(OVERLAP, Answer(decision=f)))


def test_rows_of_zero_weight_have_no_alpha_but_do_have_decision_values():
    problem = OVERLAP.replace(kernel=RBF(0.25), sample_weight=np.arange(40) > 0)
    for name in ("alpha", "decision"):
        values = optimal(problem)[name] + 0.1 * (np.arange(40) == 0)
        assert not judge(problem, Answer(**{name: values}))


@pytest.mark.parametrize(
    "answer, words",
    [
        (Answer(), "empty"),
        (Answer(b=0.0), "empty"),
        (Answer(alpha=[]), "alpha must hold 2 values"),
        (Answer(w=[1, 2]), "w must hold 1 value"),
        (Answer(w=[2], b=[0, 0]), "b must hold 1 value"),
        (Answer(w=["1"]), "text"),
        (Answer(w=[1j]), "complex"),
        (Answer(w=[10**400]), "infinite"),
        (Answer(alpha=[[1], [1, 2]]), "ragged"),
        (Answer(w=[1], decision=[-1, math.nan]), "decision is NaN or infinite at index 1"),
        (None, "expected an Answer, not NoneType"),
        (([0.5, 0.5], 0), "not tuple"),
    ],
)
def test_a_malformed_answer_fails(answer, words):
    verdict = judge(Problem([[-1], [1]], [-1, 1]), answer)
    assert not verdict and verdict.cause == "malformed" and words in verdict.diagnosis


@pytest.mark.parametrize("size", [-1e308, 1e160, 5e-324])
def test_extreme_numbers_fail_without_an_error(size):
    small = OVERLAP.replace(X=OVERLAP.X[:8, :2], y=OVERLAP.y[:8])
    for problem in (small, small.replace(kernel=RBF(1), C=math.inf, intercept="penalized")):
        for name, values in optimal(problem).items():
            if name != "b":
                assert "FAIL" in str(judge(problem, Answer(b=size, **{name: np.full(len(values), size)})))


@pytest.mark.parametrize("size", [-1e308, 1e308, 1e200, 1e30])
@pytest.mark.parametrize("kernel", [Linear(), RBF(0.25)], ids=str)
def test_one_huge_number_does_not_widen_the_allowance_for_rounding(kernel, size):
    problem = OVERLAP.replace(kernel=kernel)
    for parts in combinations(optimal(problem)):
        for name, values in parts.items():
            assert not judge(problem, Answer(**parts | {name: np.append(size, np.ravel(values)[1:])}))


def test_w_is_refused_for_another_kernel():
    problem = OVERLAP.replace(kernel=RBF(1))
    assert "linear kernel only" in judge(problem, Answer(w=np.ones(6), **optimal(problem))).diagnosis


def test_the_verdict_says_what_went_unchecked():
    parts = optimal(OVERLAP)
    assert judge(OVERLAP, Answer(**parts)).unchecked == ()
    assert judge(OVERLAP, Answer(alpha=parts["alpha"])).unchecked == ("b",)
    assert judge(OVERLAP, Answer(decision=parts["decision"])).unchecked == ("alpha", "w")
    assert "unchecked: alpha, b" in str(judge(OVERLAP, Answer(w=parts["w"])))


def test_a_near_miss_is_an_early_stop_and_noise_has_no_diagnosis():
    parts, noise = optimal(OVERLAP), np.cos(np.arange(6))
    assert judge(OVERLAP, Answer(w=parts["w"] + 1e-3 * noise, b=parts["b"])).cause == "early"
    verdict = judge(OVERLAP, Answer(w=noise, b=0))
    assert not verdict and verdict.diagnosis == "" and "above the optimum" in str(verdict)


def test_an_alpha_that_is_just_short_is_not_put_down_to_a_smaller_C():
    problem = Problem([[-1], [1]], [-1, 1], 100)
    assert judge(problem, Answer(alpha=[0.4995, 0.4995], b=0), tol=1e-2).cause == "early"


@pytest.mark.parametrize(
    "X, y, C, kernel",
    [
        ([[10, -3, 15, -6], [10, -9, 10, 13], [10, 3, -17, 15]], [1, -1, 1], 8, Linear()),
        ([[2040.91912139], [-2.55566503]], [1, -1], 1, Linear()),
        ([[0.01257302], [-0.01321049], [0.06404227]], [-1, 1, -1], 0.1, Linear()),
        ([[-4], [1], [0]], [-1, 1, 1], 1e-4, RBF(0.25)),
    ],
)
def test_a_right_solver_is_not_accused_of_a_coincidence(X, y, C, kernel):
    problem = Problem(X, y, C, kernel=kernel)
    for answer in svc(problem), Answer(b=svc(problem).b, decision=svc(problem).decision):
        assert judge(problem, answer, tol=1e-2).cause in ("", "early", "precision")


def test_a_wrong_witness_is_never_the_standard(monkeypatch):
    wrong = solve_dual(OVERLAP.replace(C=2))
    lying = replace(wrong, found=replace(wrong.found, problem=OVERLAP))
    monkeypatch.setattr(optimum, "solve_dual", lambda problem: lying)
    assert judge(OVERLAP, Answer(w=wrong.w, b=wrong.b)).cause == "undecided"


def test_assert_optimal_raises_with_the_verdict():
    with pytest.raises(AssertionError, match="sign flipped"):
        assert_optimal(OVERLAP, Answer(w=-optimal(OVERLAP)["w"]))


@pytest.mark.parametrize("tol", [0, -1, 1, math.nan, "0.1"])
def test_a_bad_tol_is_refused(tol):
    with pytest.raises((ValueError, TypeError), match="tol"):
        judge(OVERLAP, Answer(), tol=tol)
