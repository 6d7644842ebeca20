"""The harness catches each kind of fault and names it, and raises no false alarm on right solvers."""

import numpy as np
import pytest
from faulty_solvers import FAULTS, smo

from refsvm import RBF
from refsvm.testing import Answer, check_solver

EVERYTHING = {"kernels": ("linear", "poly", "rbf"), "hard_margin": True, "weights": True}


def test_the_faults_cover_every_kind():
    assert len(FAULTS) >= 25
    assert len({fault.kind for fault in FAULTS.values()}) == 11
    late = {fault.kind for fault in FAULTS.values() if "tier" in fault.declared}
    assert late == {"precision", "hang or crash"}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_and_gets_no_wrong_diagnosis(name):
    fault = FAULTS[name]
    results = check_solver(fault.fit, shrink=False, **fault.declared)
    assert results.failures and not results
    diagnosed = [failure.verdict for failure in results.failures if failure.diagnosis]
    assert {verdict.cause for verdict in diagnosed} == ({fault.cause} - {""})
    assert not fault.cause or any(fault.words in verdict.diagnosis for verdict in diagnosed)


def test_no_false_alarm_for_a_plain_smo():
    assert check_solver(smo, **EVERYTHING)


def fitted_svc(problem):
    from sklearn.svm import SVC

    name = "linear" if problem.linear else "rbf" if isinstance(problem.kernel, RBF) else "poly"
    model = SVC(C=problem.C, kernel=name, **vars(problem.kernel))
    return model.fit(problem.X, problem.y, sample_weight=problem.sample_weight)


def svc(problem, mend=True):
    model, alpha = fitted_svc(problem), np.zeros(len(problem.y))
    alpha[problem.active[model.support_] if mend else model.support_] = abs(model.dual_coef_[0])
    w = model.coef_ if problem.linear else None
    return Answer(alpha, model.intercept_, w, model.decision_function(problem.X))


def test_no_false_alarm_for_svc():
    pytest.importorskip("sklearn")
    assert check_solver(svc, **EVERYTHING)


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
