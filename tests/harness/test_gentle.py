"""The gentle tier passes solvers that only approach the optimum, and still fails plain faults."""

from functools import partial

import numpy as np
import pytest
import right_solvers as right

from refsvm import solve_dual
from refsvm.testing import Answer, case_named, cases, check_solver

KERNELS = ["linear", "poly", "rbf"]
SOLVERS = {
    "SGDClassifier": (right.sgd, {"weights": True}),
    "Pegasos": (right.pegasos, {"intercept": "none"}),
    "Pegasos with b": (right.pegasos, {}),
    "simplified SMO": (right.simplified_smo, {"kernels": KERNELS}),
    "LIBLINEAR": (right.liblinear, {"intercept": "none", "loss": "squared_hinge", "weights": "class"}),
    "LIBLINEAR -s 3 -B 1": (right.liblinear, {"intercept": "penalized"}),
    "cvxopt": (right.cvxopt_dual, {"kernels": KERNELS, "weights": True, "hard_margin": True}),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", SOLVERS)
def test_an_approximate_solver_passes(name, seed):
    if name == "cvxopt":
        pytest.importorskip("cvxopt")
    fit, declared = SOLVERS[name]
    assert check_solver(partial(fit, seed), tier="gentle", examples=12, seed=seed, **declared)


def solving(**changes):
    def fit(problem):
        s = solve_dual(problem.replace(**{name: change(problem) for name, change in changes.items()}))
        return Answer(w=s.w, b=s.b, predict=s.predict)

    return fit


def with_b(choose):
    def fit(problem):
        s = solve_dual(problem)
        return Answer(w=s.w, b=choose(s, problem.y - problem.X @ s.w))

    return fit


FAULTS = {
    "2C": (solving(C=lambda p: 2 * p.C), "C"),
    "C/2": (solving(C=lambda p: p.C / 2), "C"),
    "C taken for 1/lambda": (solving(C=lambda p: p.C / len(p.y)), "C"),
    "no intercept": (solving(intercept=lambda p: "none"), "intercept"),
    "labels swapped": (solving(y=lambda p: -p.y), "sign"),
    "b flipped": (with_b(lambda s, t: -s.b), "b"),
    "b from any support vector": (with_b(lambda s, t: t[s.support[0]]), "b"),
    "b from all support vectors": (with_b(lambda s, t: t[s.support].mean()), "b"),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", FAULTS)
def test_a_plain_fault_fails_with_its_cause(name, seed):
    fit, cause = FAULTS[name]
    results = check_solver(fit, tier="gentle", seed=seed, shrink=False)
    assert (results.ok, results.cause) == (False, cause)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_an_approximate_solver_with_another_C_fails_and_gets_no_other_cause(factor):
    results = check_solver(lambda p: right.sgd(0, p.replace(C=factor * p.C)), tier="gentle", shrink=False)
    assert not results and results.cause in ("C", "")


def test_a_failure_is_not_shrunk_to_a_problem_that_a_right_solver_fails_too():
    (failure, *_) = check_solver(solving(C=lambda p: 2 * p.C), tier="gentle").failures
    assert check_solver(partial(right.sgd, 0), cases=[failure.problem])


def test_a_gentle_case_has_a_soft_margin_and_comes_back_by_name():
    for case in cases("gentle", kernels=KERNELS, weights=True, hard_margin=True, examples=18, seed=5):
        assert not case.problem.hard
        assert np.array_equal(case_named(case.name).problem.X, case.problem.X)
