"""What solve_dual promises beyond the optimum: exact answers, witnesses, steps, refusals and manners."""

import copy
import decimal
import math
import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from textbook import Point, assert_optimal, assert_witness, decisions, fractions

import refsvm.dual
from refsvm import (
    RBF,
    Linear,
    NotConverged,
    NotSeparable,
    Polynomial,
    Precomputed,
    Problem,
    check_kkt,
    solve_dual,
)
from refsvm._numbers.arithmetic import ladder
from refsvm._numbers.budget import Budget

X, y = np.array([[0.0, 0], [2, 2], [2, 0], [3, 0]]), np.array([-1, -1, 1, 1])
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]]


def overlapping(n, d=3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.resize([1, -1], n)
    return rng.normal(size=(n, d)) + y[:, None] / d, y


def test_a_worked_example():
    solution = solve_dual(Problem(X, ["no", "no", "yes", "yes"], math.inf))
    assert solution.alpha == pytest.approx([0.5, 0.5, 1, 0])
    assert solution.w == pytest.approx([1, -1])
    assert (solution.b, solution.objective, solution.margin) == pytest.approx((-1, 1, math.sqrt(0.5)))
    assert solution.slack == pytest.approx([0, 0, 0, 0])
    assert solution.support.tolist() == [0, 1, 2] and solution.loo_bound == 0.75
    assert solution.report.ok and solution.report.tol == 1e-9 and solution.exact is None
    assert solution.decision_function([[5, 1], [1, 0]]) == pytest.approx([3, 0])
    assert solution.predict([[5, 1], [1, 0], [0, 3]]).tolist() == ["yes", "no", "no"]  # the lesser at f = 0
    assert solution.predict(np.zeros((0, 2))).shape == (0,)
    assert "3 of 4" in repr(solution) and len(solution.table().splitlines()) >= 5


def test_b_is_the_middle_of_its_interval_when_no_support_vector_is_free():
    solution = solve_dual(Problem([[1], [3]], [-1, 1], 0.25))
    assert solution.b_interval == (-1.5, -0.5) and solution.b == -1
    assert solution.slack.tolist() == [0.5, 0.5]
    for b, optimal in [(-1.501, False), (-1.5, True), (-0.5, True), (-0.499, False)]:
        assert check_kkt(solution.problem, solution.alpha, b).ok == optimal


@pytest.mark.parametrize("n", [2, 100])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2), RBF(1)])
def test_the_margin_is_infinite_at_w_zero(n, kernel):
    solution = solve_dual(Problem(np.ones((n, 2)), np.resize([1, -1], n), kernel=kernel))
    assert solution.margin == math.inf and solution.objective == pytest.approx(n)
    assert solution.b_interval == pytest.approx((-1, 1))


def test_exact_answer_of_a_textbook_problem():
    exact = solve_dual(Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], math.inf), exact=True).exact
    quarter = Fraction(1, 4)
    assert (exact.alpha, exact.w, exact.b, exact.objective) == (
        (quarter, 0, quarter),
        (0.5, 0.5),
        -2,
        quarter,
    )
    assert all(type(value) is Fraction for value in (*exact.alpha, *exact.w, exact.b, exact.objective))


def test_exact_reads_a_decimal_as_the_float_that_it_is():
    exact = solve_dual(Problem([[-0.1], [0.1]], [-1, 1], math.inf), exact=True).exact
    assert exact.w == (1 / Fraction(0.1),) != (10,)


def test_exact_answer_for_a_polynomial_kernel():
    problem = Problem([[-1, -1], [1, 1], [-1, 1], [1, -1]], y, math.inf, kernel=Polynomial(2))
    exact = solve_dual(problem, exact=True).exact
    assert (exact.alpha, exact.w, exact.b, exact.objective) == ((Fraction(1, 8),) * 4, None, 0, 0.25)


def test_exact_answer_for_500_rows_by_10_features():
    problem = Problem(*overlapping(500, 10))
    exact = solve_dual(problem, exact=True).exact
    point = Point(problem, exact.alpha, exact.b, exact.w, fractions)
    assert point.P == point.D == exact.objective


@pytest.mark.parametrize(
    ("kernel", "why"), [(RBF(1), "irrational"), (Precomputed(), "rounded"), (lambda A, B: A @ B.T, "rounded")]
)
def test_exact_says_why_it_refuses_other_kernels(kernel, why):
    with pytest.raises(ValueError, match=f"exact.*linear or polynomial.*{why}"):
        solve_dual(Problem(np.eye(2), [1, -1], kernel=kernel), exact=True)


@pytest.mark.parametrize(
    "problem",
    [
        Problem(XOR, y, math.inf),
        Problem(XOR, y, math.inf, intercept="penalized"),
        Problem([[1], [2]], [-1, 1], math.inf, intercept="none"),
        Problem(XOR, y, math.inf, kernel=Polynomial(1)),
        Problem([[-2], [-1], [0], [1], [2]], [1, -1, 1, -1, 1], math.inf, kernel=Polynomial(3)),
        Problem([[0], [1], [1], [-0.0]], [1, 1, -1, -1], math.inf, kernel=RBF(1), sample_weight=[1, 0, 1, 1]),
        Problem(XOR, y, math.inf, kernel=lambda A, B: A @ B.T),
        Problem(*overlapping(2000, 8), math.inf),
        Problem(*overlapping(200, 2), math.inf, kernel=Polynomial(2)),
    ],
    ids=lambda problem: "x".join(map(str, problem.X.shape)),
)
def test_not_separable_carries_an_exact_witness(problem):
    with pytest.raises(NotSeparable, match=r"not separable.*finite C") as caught:
        solve_dual(problem)
    assert_witness(problem, caught.value.witness)


def test_a_row_of_weight_zero_does_not_spoil_separability():
    assert_optimal(solve_dual(Problem(XOR, y, math.inf, sample_weight=[1, 0, 1, 1])))


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)])
def test_the_callback_sees_each_pivot(kernel):
    steps, weights = [], np.resize([0, 1, 1], 30)
    solution = solve_dual(
        Problem(*overlapping(30), kernel=kernel, sample_weight=weights), callback=steps.append
    )
    objectives = [step.objective for step in steps]
    assert (np.diff(objectives) > -1e-12).all() and objectives[-1] == pytest.approx(solution.objective)
    assert all(step.kind == "pivot" and step.reason for step in steps)
    moved = {row for step in steps for row in step.entered + step.left}
    assert set(solution.support) <= moved <= set(np.flatnonzero(weights))


@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
@pytest.mark.parametrize(("C", "loss"), [(0.5, "hinge"), (100, "hinge"), (1, "squared_hinge")])
@pytest.mark.parametrize(("kernel", "d"), [(Linear(), 5), (Linear(), 100), (RBF(0.1), 10)], ids=str)
def test_few_rows_get_a_guess_unless_a_callback_is_to_see_each_pivot(
    kernel, d, C, loss, intercept, monkeypatch
):
    problem, steps = Problem(*overlapping(64, d), C, kernel=kernel, loss=loss, intercept=intercept), []
    pivoted = solve_dual(problem, callback=steps.append)
    assert len(steps) >= len(pivoted.support) and {step.kind for step in steps} == {"pivot"}
    monkeypatch.delattr(refsvm.dual.ActiveSet, "enter")  # the guess leaves no pivot to do
    assert solve_dual(problem).alpha == pytest.approx(pivoted.alpha, rel=1e-9, abs=1e-9)


def test_the_callback_is_told_where_newton_steps_end():
    steps, problem = [], Problem(*overlapping(100, 10), kernel=RBF(0.1))
    solution = solve_dual(problem, callback=steps.append)
    assert [step.kind for step in steps] == ["block"] and "Newton" in steps[0].reason
    assert steps[0].alpha == pytest.approx(solution.alpha)
    assert (steps[0].objective, steps[0].b) == pytest.approx((solution.objective, solution.b))


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)])
def test_the_callback_sees_the_block_phase_and_changes_nothing(kernel):
    steps, problem = [], Problem(*overlapping(300), kernel=kernel)
    assert (solve_dual(problem, callback=steps.append).alpha == solve_dual(problem).alpha).all()
    assert steps and steps[0].kind == "block"


@pytest.mark.parametrize("error", [KeyError, np.linalg.LinAlgError])
@pytest.mark.parametrize("n", [10, 100])
def test_an_error_in_the_callback_reaches_the_caller(error, n):
    def fail(step):
        raise error("mine")

    with pytest.raises(error, match="mine"):
        solve_dual(Problem(*overlapping(n)), callback=fail)


@pytest.mark.parametrize(("dtype", "C"), [(np.float32, 1e9), (np.float64, 1e20)])
def test_a_soft_margin_that_C_builds_from_the_gram_matrix_s_rounding_is_refused(dtype, C):
    """Its objective came out thousands of times that of w = 0."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 2)), rng.random(30) < 0.5
    problem = Problem((X @ X.T).astype(dtype), y, 1000, kernel=Precomputed())
    assert solve_dual(problem).objective == pytest.approx(solve_dual(Problem(X, y, 1000)).objective, rel=1e-5)
    with pytest.raises(NotConverged, match="negative"):
        solve_dual(problem.replace(C=C))


@pytest.mark.parametrize("intercept", ["free", "penalized"])
def test_a_large_b_leaves_the_objective_its_digits(intercept):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 2)), rng.random(30) < 0.5
    report = solve_dual(Problem(X[:12], y[:12], math.inf, kernel=RBF(1e-5), intercept=intercept)).report
    assert report.objective_bounds[1] / report.objective_bounds[0] < 1 + 1e-12


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="problem must be a Problem"):
        solve_dual(X)
    with pytest.raises(TypeError, match="callback must be callable"):
        solve_dual(Problem(X, y), callback=1)


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)])
def test_a_spent_budget_gives_not_converged_with_the_best_answer(monkeypatch, kernel):
    problem = Problem(*overlapping(40), kernel=kernel)
    optimum = solve_dual(problem).objective
    rungs = [(arithmetic, Budget(5e5)) for arithmetic in ladder(problem.rational)]  # a few pivots in each
    monkeypatch.setattr("refsvm.search.Search.arithmetics", lambda self: rungs)
    with pytest.raises(NotConverged, match=r"(?s)budget.*FAIL") as caught:
        solve_dual(problem)
    best, report = caught.value.solution, caught.value.report
    assert report is best.report and "duality_gap" in report.failed
    assert 0 < report.objective_bounds[0] < optimum < report.objective_bounds[1]
    assert check_kkt(problem, best.alpha, best.b, w=best.w).gap == pytest.approx(report.gap)

    again = pickle.loads(pickle.dumps(caught.value))
    assert str(again) == str(caught.value) and (again.solution.alpha == best.alpha).all()


def test_an_answer_outside_float64_is_refused():
    with pytest.raises(NotConverged, match="float64's range") as caught:
        solve_dual(Problem([[-1e-170], [1e-170]], [-1, 1], math.inf))
    assert "PASS" not in str(caught.value)


def test_a_refusal_for_want_of_a_proof_does_not_say_that_its_answer_passes(monkeypatch):
    monkeypatch.setattr("refsvm._proof.promise.F_TOL", -1)
    with pytest.raises(NotConverged, match=r"proved: .* <= optimum") as caught:
        solve_dual(Problem(X, y))
    assert "PASS" not in str(caught.value)


def test_the_callback_sees_the_whole_objective_while_rows_are_held():
    """The second arithmetic lets only the rows near the margin loose."""
    rng, steps = np.random.default_rng(0), []
    rows = np.repeat(rng.normal(size=(150, 2)), 2, axis=0) + 1e-13 * rng.normal(size=(300, 2))
    problem = Problem(rows, rng.choice([1, -1], 300), 100, kernel=RBF(1), intercept="penalized")
    solution = solve_dual(problem, callback=steps.append)
    assert solution.report.precision == "float64 pairs"
    assert steps[-1].objective == pytest.approx(solution.objective, rel=1e-9)


def test_a_solver_fault_causes_a_refusal_and_not_a_wrong_answer(monkeypatch):
    monkeypatch.setattr(refsvm.dual.ActiveSet, "run", lambda self: iter(()))
    with pytest.raises(NotConverged):
        solve_dual(Problem(X, y))


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.2), Polynomial(2)])
def test_ordinary_problems_stay_in_float64(kernel):
    solution = solve_dual(Problem(*overlapping(300, 5), kernel=kernel))
    assert solution.model.alpha.dtype == np.float64 and solution.report.precision == "float64"


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(3), RBF(1e-9), RBF(1e3)])
def test_the_callers_decimal_context_and_numpy_error_state_are_left_alone(kernel):
    """Both are set to raise on anything at all, and these problems need more than float64."""
    X, y = overlapping(12, 2)
    seen = set()
    strict = decimal.Context(3, traps=list(decimal.DefaultContext.traps))
    with decimal.localcontext(strict) as context, np.errstate(all="raise"):
        problem = Problem(X + 1e9, y, 1e12, kernel=kernel)
        solution = solve_dual(
            problem, callback=lambda _: seen.add((decimal.getcontext().prec, np.geterr()["over"]))
        )
        assert repr(solution) and solution.table() and str(check_kkt(problem, solution.alpha, solution.b))
        f = decisions(solution)
        assert decimal.getcontext() is context and context.prec == 3 and not any(context.flags.values())
        assert set(np.geterr().values()) == {"raise"}
    assert seen == {(3, "raise")}
    assert (f == decisions(solve_dual(problem))).all()


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)])
def test_the_solver_is_deterministic(kernel, n):
    """Repeated rows make α non-unique, so any randomness would show."""
    X, y = overlapping(n // 2)
    problem, answers = Problem(np.tile(X, (2, 1)), np.tile(y, 2), kernel=kernel), set()
    for seed in (1, 2):
        np.random.seed(seed)
        solution = solve_dual(problem)
        answers.add((solution.alpha.tobytes(), solution.b))
        assert np.random.random() == np.random.RandomState(seed).random()
    assert len(answers) == 1


def test_the_linear_kernel_forms_no_square_matrix():
    problem = Problem(*overlapping(20_000))
    tracemalloc.start()
    try:
        assert solve_dual(problem).report.ok
        assert tracemalloc.get_traced_memory()[1] < 20_000**2 / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("intercept", ["free", "none", "penalized"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2)])
def test_the_block_phase_on_a_lattice_full_of_ties(kernel, loss, intercept):
    X, y = overlapping(120, 2)
    problem = Problem(
        X.round(), y, kernel=kernel, loss=loss, intercept=intercept, sample_weight=np.resize([1, 2, 0], 120)
    )
    assert_optimal(solve_dual(problem))


@pytest.mark.parametrize("clone", [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2), RBF(1e-20), Precomputed()])
def test_problems_solutions_and_reports_can_be_pickled(clone, kernel):
    problem = Problem(X @ X.T if kernel == Precomputed() else X, list("aabb"), 1e25, kernel=kernel)
    solution = solve_dual(problem, exact=kernel == Linear())
    again = clone(solution)
    assert again.report == clone(solution.report) == solution.report
    assert again.exact == solution.exact and (decisions(again) == decisions(solution)).all()
    assert again.predict(problem.X).tolist() == list("aabb")
    assert not clone(problem).X.flags.writeable and repr(clone(problem)) == repr(problem)


def test_not_separable_can_be_pickled():
    with pytest.raises(NotSeparable) as caught:
        solve_dual(Problem(XOR, y, math.inf))
    again = pickle.loads(pickle.dumps(caught.value))
    assert again.witness == (0.5,) * 4 and str(again) == str(caught.value)
