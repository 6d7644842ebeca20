"""An answer's functions are held to the optimum, to its other parts, and to each other."""

import math

import numpy as np
import pytest
from hypothesis import example, given, reject
from textbook import examples

from refsvm import RBF, Linear, NotConverged, NotSeparable, Polynomial, Precomputed, Problem, solve_dual
from refsvm.testing import Answer, assert_optimal, cases, check_solver, judge, strategies
from refsvm.testing.queries import queries

OVERLAP = cases(examples=0)[0].problem
each_kernel = pytest.mark.parametrize("kernel", [Linear(), Polynomial(3, 0.125), RBF(0.25)], ids=str)


def signs(f):
    return np.where(f > 0, 1, -1)


@examples(0.5)
@given(strategies.problems(max_rows=16))
@example(Problem([[0], [0]], [-1, 1], intercept="none"))
@example(Problem([[100000000.000002], [100000000.000001]], [1, -1], sample_weight=[2, 1]))
@example(
    Problem(
        [[0.12573127009456483], [0.12572486439966168]], [1, -1], kernel=Polynomial(2), loss="squared_hinge"
    )
)
def test_the_optimums_own_functions_pass_on_hostile_problems(problem):
    try:
        s = solve_dual(problem)
    except NotSeparable, NotConverged:
        reject()
    assert_optimal(problem, Answer(decision_function=s.decision_function))
    assert_optimal(problem, Answer(predict=s.predict))
    assert_optimal(problem, Answer(s.alpha, s.b, s.w, None, s.decision_function, s.predict))


@pytest.mark.parametrize("spread", [1e-8, 1e-3])
@pytest.mark.parametrize("seed", range(5))
def test_a_penalised_intercept_far_from_the_origin_raises_no_false_alarm(seed, spread):
    """The decision values are nearly equal on the training rows, and far smaller at the origin."""
    X = 1e6 + spread * np.random.RandomState(seed).normal(size=(2, 4))
    problem = Problem(X, [1, -1], 512, sample_weight=[2, 1], intercept="penalized")
    s = solve_dual(problem)
    assert_optimal(problem, Answer(decision_function=s.decision_function))
    assert_optimal(problem, Answer(decision_function=lambda Z: Z @ s.w + s.b))
    assert_optimal(problem, Answer(decision_function=lambda Z: (1 + 1e-10) * s.decision_function(Z)))
    assert not judge(problem, Answer(decision_function=lambda Z: 1.01 * s.decision_function(Z)))


@each_kernel
def test_either_function_alone_is_an_answer(kernel):
    problem = OVERLAP.replace(kernel=kernel)
    right, other = solve_dual(problem), solve_dual(problem.replace(intercept="none", C=0.01))
    for name in "decision_function", "predict":
        assert {"alpha", "w"} <= set(
            assert_optimal(problem, Answer(**{name: getattr(right, name)})).unchecked
        )
        assert not judge(problem, Answer(**{name: getattr(other, name)}), tol=1e-2)


@each_kernel
@pytest.mark.parametrize(
    "spoil",
    [
        lambda X, f: np.where(abs(X).max(axis=1) > 15, 7, f),
        lambda X, f: np.where((X == 0).any(axis=1), f + 3, f),
        lambda X, f: f + 0.5 * (len(X) == 1),
        lambda X, f: np.sort(f),
    ],
    ids=["far rows", "zeros", "a lone row", "order"],
)
def test_a_fault_that_spares_the_training_rows_is_caught(kernel, spoil):
    s = solve_dual(problem := OVERLAP.replace(kernel=kernel, X=OVERLAP.X + 1e-3))
    answer = Answer(s.alpha, s.b, decision_function=lambda X: spoil(X, s.decision_function(X)))
    assert judge(problem, answer, tol=1e-2).cause == "decision_function"


def test_labels_must_be_the_sign_of_the_answers_own_values():
    s = solve_dual(OVERLAP)
    nearest = abs(s.decision_function(queries(OVERLAP))).min()

    def predict(X):
        f = s.decision_function(X)
        return signs(f) * np.where(abs(f) <= 1.001 * nearest, -1, 1)

    assert judge(OVERLAP, Answer(predict=predict), tol=1e-2)  # a nearly optimal model may decide so
    assert not judge(OVERLAP, Answer(decision_function=s.decision_function, predict=predict), tol=1e-2)


def test_labels_are_judged_only_where_every_optimal_model_agrees():
    problem = Problem([[-1], [1]], [-1, 1], 0.125)  # w = 0.25, and b is anywhere from −0.75 to 0.75
    for b in -0.75, 0, 0.75:
        assert_optimal(problem, Answer(predict=lambda X, b=b: signs(0.25 * X[:, 0] + b)))
    assert not judge(problem, Answer(predict=lambda X: signs(-X[:, 0])))


def test_labels_that_no_row_can_judge_are_not_vouched_for():
    problem = Problem([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1])
    assert "predict" in judge(problem, Answer(predict=lambda X: signs(X[:, 0]))).unchecked


def test_a_stored_kernel_is_asked_about_its_training_rows():
    s = solve_dual(problem := OVERLAP.replace(X=OVERLAP.X @ OVERLAP.X.T, kernel=Precomputed()))
    assert judge(problem, Answer(predict=s.predict))
    assert not judge(problem, Answer(predict=lambda K: -s.predict(K)))


@pytest.mark.parametrize(
    "answer, words",
    [
        (Answer(predict=[1, -1]), "predict must be a function of X"),
        (Answer(predict=lambda X: X[:, 0] > 0), "must give -1 or +1"),
        (Answer(decision_function=lambda X: X[:2, 0]), "decision_function must hold 42 values"),
        (Answer(decision_function=lambda X: math.nan * X[:, 0]), "NaN"),
        (Answer(decision_function=lambda X: X[:, 0] if len(X) > 1 else []), "of a single row must hold 1"),
    ],
)
def test_a_malformed_function_fails(answer, words):
    verdict = judge(Problem([[-1], [1]], [-1, 1]), answer)
    assert verdict.cause == "malformed" and words in verdict.diagnosis


def test_a_function_may_overwrite_its_rows():
    s = solve_dual(OVERLAP)

    def decision_function(X):
        X *= s.w
        return X.sum(axis=1) + s.b

    assert_optimal(OVERLAP, Answer(decision_function=decision_function, predict=s.predict))


def test_an_error_or_a_hang_while_predicting_fails_the_case():
    def spin(X):
        while True:
            pass

    for function, words in (lambda X: X[999], "IndexError while predicting"), (spin, "no answer within"):
        results = check_solver(lambda _, f=function: Answer(predict=f), examples=0, timeout=0.2, shrink=False)
        assert not results and words in str(results)
