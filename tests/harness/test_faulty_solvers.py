"""The harness catches each kind of fault and names it, and raises no false alarm on right solvers."""

from contextlib import suppress

import numpy as np
import pytest
from faulty_solvers import FAULTS, smo
from right_solvers import svc

from refsvm import NotSeparable
from refsvm.testing import Answer, cases, check_solver, judge

EVERYTHING = {"kernels": ("linear", "poly", "rbf"), "hard_margin": True, "weights": True}


def test_the_faults_cover_every_kind():
    assert len(FAULTS) >= 50
    assert len({fault.kind for fault in FAULTS.values()}) == 17
    late = {fault.kind for fault in FAULTS.values() if "tier" in fault.declared}
    assert late == {"precision", "hang or crash", "size", "overflow"}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_and_gets_no_wrong_diagnosis(name):
    fault = FAULTS[name]
    results = check_solver(fault.fit, shrink=False, **fault.declared)
    assert results.failures and not results
    assert results.cause == fault.cause
    assert str(results).splitlines()[1].startswith("diagnosis:") == bool(fault.cause)
    diagnosed = [failure.verdict for failure in results.failures if failure.diagnosis]
    assert {verdict.cause for verdict in diagnosed} == ({fault.cause} - {""})
    assert not fault.cause or any(fault.words in verdict.diagnosis for verdict in diagnosed)


def test_no_false_alarm_for_a_plain_smo():
    assert check_solver(smo, **EVERYTHING)


@pytest.mark.parametrize("seed", [0, 1])
def test_no_false_alarm_for_svc(seed):
    assert check_solver(svc, seed=seed, **EVERYTHING)


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if "tier" not in fault.declared])
def test_a_verdict_on_its_own_names_the_right_cause_or_none(name):
    fault = FAULTS[name]
    # One answer cannot show that a solver has state, only that its b is wrong.
    allowed = {"", "b"} if fault.cause == "state" else {"", *fault.cause.split(" and ")}
    for case in cases(examples=4, seed=3, **fault.declared)[1::2]:
        with suppress(NotSeparable):
            cause = judge(case.problem, fault.fit(case.problem), tol=1e-2).cause
            assert set(cause.split(" and ")) <= allowed, case


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("intercept", ["penalized", "none"])
def test_no_false_alarm_for_converged_linear_svc(loss, intercept):
    svm = pytest.importorskip("sklearn.svm")

    def fit(problem):
        options = {"loss": loss, "fit_intercept": intercept != "none", "max_iter": 10**7, "random_state": 0}
        model = svm.LinearSVC(C=problem.C, **options).fit(problem.X, problem.y, problem.sample_weight)
        return Answer(w=model.coef_, b=model.intercept_)

    assert check_solver(fit, weights=True, intercept=intercept, loss=loss)


def test_no_false_alarm_for_clarabel():
    clarabel, sparse = pytest.importorskip("clarabel"), pytest.importorskip("scipy.sparse")

    def fit(problem):
        y, n = problem.y, len(problem.y)
        Q = np.outer(y, y) * problem.kernel(problem.X, problem.X)
        capped = np.isfinite(problem.costs)
        A = np.vstack([y, -np.eye(n), np.eye(n)[capped]])
        bounds = np.concatenate([np.zeros(1 + n), problem.costs[capped]])
        cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(len(A) - 1)]
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        arguments = sparse.csc_matrix(np.triu(Q)), -np.ones(n), sparse.csc_matrix(A), bounds, cones, settings
        solution = clarabel.DefaultSolver(*arguments).solve()
        return Answer(alpha=solution.x, b=solution.z[0])

    assert check_solver(fit, **EVERYTHING)
