"""Each way to solve the free rows' system, with the size limits shrunk so that small problems reach it."""

import math
import tracemalloc

import numpy as np
import pytest

from refsvm import RBF, Polynomial, Problem, solve_dual
from refsvm._fast import kernel_rows, system
from refsvm._numbers.arithmetic import FLOAT, PAIRS, Singular
from refsvm._numbers.budget import Budget, OutOfBudget
from refsvm.qp import KernelQP

LIMITS = {
    "elimination": {"FEW": 10**6},
    "a factor": {"FEW": 10**6, "SOME": 10},
    "strips": {"STRIP": 32, "SOME": 10, "MAX_ELIMINATED": 32},
    "no factor": {"STRIP": 32, "MAX_STORED": 64, "SOME": 10, "MAX_FACTORED": 32},
}
FORMS = [{}, {"intercept": "none"}, {"intercept": "penalized"}, {"loss": "squared_hinge"}]


def blobs(n, d):
    y = np.resize([1, -1], n)
    return np.random.default_rng(n).normal(size=(n, d)) + y[:, None] / d, y


def shrink(monkeypatch, limits):
    for name, value in LIMITS[limits].items():
        monkeypatch.setattr(system, name, value)


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("kernel", [RBF(0.1), Polynomial(3, 0.05)], ids=str)
def test_the_loose_rows_reach_the_margin_and_the_pinned_ones_stay(monkeypatch, limits, form, kernel):
    shrink(monkeypatch, limits)
    problem, rows, mu = Problem(*blobs(150, 20), kernel=kernel, **form), np.arange(5, 145), 0.01
    H = kernel(problem.X[rows], problem.X[rows]) + (problem.intercept == "penalized")
    H += (mu + 0.5 * problem.squared) * np.eye(len(rows))
    equations, r = system.System(KernelQP(problem, FLOAT, problem.active), rows, mu), np.cos(rows)
    for loose in (rows >= 0, rows % 3 > 0):
        delta, b = equations.solve(loose, r, 0.7, 1e-10)
        assert np.linalg.norm((H @ delta + b - r)[loose]) <= 1e-10
        assert not delta[~loose].any()
        assert delta.sum() == pytest.approx(0.7) if problem.intercept == "free" else b == 0


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("C", [1, 100, math.inf])
def test_the_answer_does_not_depend_on_the_method(monkeypatch, limits, form, C):
    problem = Problem(*blobs(300, 20), C, kernel=RBF(0.05), **form)
    expected = solve_dual(problem)
    shrink(monkeypatch, limits)
    solution = solve_dual(problem)
    assert solution.alpha == pytest.approx(expected.alpha, abs=1e-8)
    assert solution.b == pytest.approx(expected.b, abs=1e-8)


def test_steps_that_do_not_converge_are_not_passed_off_as_a_solution(monkeypatch):
    shrink(monkeypatch, "no factor")
    qp = KernelQP(Problem(*blobs(100, 2), kernel=Polynomial(2)), FLOAT, np.arange(100))  # K has rank 6
    with pytest.raises(Singular), np.errstate(all="ignore"):
        system.solve(qp, np.arange(100), np.cos(np.arange(101)), 1e-9)


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_past_the_limits_no_square_matrix_is_formed(monkeypatch):
    shrink(monkeypatch, "no factor")
    monkeypatch.setattr(kernel_rows, "CACHE_BYTES", 2**20)
    monkeypatch.setattr("refsvm._proof.accuracy.MAX_PINNED", 32)
    monkeypatch.setattr("refsvm._numbers.budget.BUDGET", 1e8)
    problem, found = Problem(*blobs(1500, 20), 10, kernel=RBF(0.5)), []
    assert peak_bytes(lambda: found.append(solve_dual(problem))) < 8 * 1500**2 / 4
    assert len(found[0].support) == 1500 and found[0].alpha.max() < 10  # every row is free


def test_a_system_past_the_budget_is_refused_before_it_is_formed():
    qp = KernelQP(Problem(*blobs(1000, 2), kernel=RBF(1)), PAIRS, np.arange(1000))

    def attempt():
        with Budget(5e7), pytest.raises(OutOfBudget):
            system.solve(qp, np.arange(1000), np.ones(1001), 0)

    assert peak_bytes(attempt) < 1000**2
