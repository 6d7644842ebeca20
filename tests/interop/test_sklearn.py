"""`from_sklearn` on real estimators, and our estimator in scikit-learn's place."""

import math
import pickle

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import config_context, svm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import SGDClassifier
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

from refsvm import NotSeparable
from refsvm.estimator import SVC
from refsvm.interop import from_sklearn
from refsvm.testing import judge

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 3)) * [1, 2, 0.5] + 0.7
Y = np.where(X[:, 0] - X[:, 1] + 2 * rng.normal(size=40) > 0, "yes", "no")
WEIGHTS = rng.uniform(0.2, 3, 40)
NEW = rng.normal(size=(10, 3))

PROBLEMS = {
    "default": {},
    "linear": {"kernel": "linear", "C": 3},
    "auto": {"gamma": "auto", "class_weight": "balanced"},
    "poly": {"kernel": "poly", "degree": 2, "coef0": 1.5, "class_weight": {"yes": 4}},
    "callable": {"kernel": lambda A, B: (A @ B.T + 1) ** 2, "C": 0.1},
}
weighted = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])


@weighted
@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("kind", [svm.SVC, SVC], ids=["theirs", "ours"])
def test_a_converged_svc_passes(kind, name, weights):
    fitted = kind(tol=1e-9, **PROBLEMS[name]).fit(X, Y, weights)
    assert judge(*from_sklearn(fitted, X, Y, weights), tol=1e-4)


@pytest.mark.parametrize(("kernel", "X"), [("linear", csr_matrix(X)), ("precomputed", X @ X.T)])
def test_sparse_and_precomputed_input(kernel, X):
    assert judge(*from_sklearn(svm.SVC(kernel=kernel, tol=1e-9).fit(X, Y), X, Y), tol=1e-4)


@weighted
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False}, {"intercept_scaling": 0.3}, {"class_weight": "balanced"}],
    ids=str,
)
def test_a_converged_linear_svc_passes(options, loss, weights):
    fitted = svm.LinearSVC(C=0.5, loss=loss, tol=1e-9, max_iter=10**6, random_state=0, **options)
    assert judge(*from_sklearn(fitted.fit(X, Y, weights), X, Y, weights), tol=1e-5)


@weighted
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False, "class_weight": "balanced"}], ids=str)
def test_sgd_passes_after_many_epochs_and_not_after_one(options, weights):
    def verdict(epochs):
        fitted = SGDClassifier(alpha=0.1, max_iter=epochs, tol=None, random_state=0, **options)
        return judge(*from_sklearn(fitted.fit(X, Y, sample_weight=weights), X, Y, weights), tol=1e-3)

    assert verdict(10_000)
    assert not verdict(1)


def test_a_flipped_dual_coef_is_not_repaired():
    fitted = svm.SVC().fit(X, Y)
    fitted.dual_coef_ = -fitted.dual_coef_
    assert not judge(*from_sklearn(fitted, X, Y), tol=1e-2)


def test_support_indices_that_skip_rows_of_weight_zero_are_diagnosed():
    weights = np.r_[np.zeros(5), np.ones(35)]
    fitted = SVC().fit(X, Y, weights)
    fitted.support_ -= 5  # as scikit-learn 1.9 numbers them
    assert "wrong rows" in judge(*from_sklearn(fitted, X, Y, weights)).diagnosis


def test_forgotten_sample_weights_fail():
    assert not judge(*from_sklearn(svm.SVC().fit(X, Y, WEIGHTS), X, Y), tol=1e-2)


@pytest.mark.parametrize("attribute", ["support_", "dual_coef_", "intercept_"])
def test_nothing_is_repaired(attribute):
    fitted = svm.SVC().fit(X, Y)
    setattr(fitted, attribute, getattr(fitted, attribute) - 1)
    assert not judge(*from_sklearn(fitted, X, Y), tol=1e-2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (svm.SVC(kernel="sigmoid"), "sigmoid"),
        (svm.SVC(kernel="poly", coef0=-1), "coef0"),
        (svm.NuSVC(), "NuSVC"),
        (svm.LinearSVC(penalty="l1"), "l1"),
        (svm.LinearSVC(multi_class="crammer_singer"), "crammer_singer"),
        (SGDClassifier(loss="log_loss"), "log_loss"),
        (SGDClassifier(penalty="elasticnet"), "elasticnet"),
        (SGDClassifier(early_stopping=True), "early_stopping"),
        (make_pipeline(StandardScaler(), svm.SVC()), "last step"),
    ],
)
def test_what_cannot_be_judged_is_refused_by_name(estimator, name):
    fitted = estimator.fit(X, Y)
    with pytest.raises((TypeError, ValueError), match=name):
        from_sklearn(fitted, X, Y)


def test_a_model_must_be_fitted_on_two_classes_and_on_this_data():
    three, fitted = np.arange(40) % 3, svm.SVC().fit(X, Y)
    with pytest.raises(ValueError, match="multi-class"):
        from_sklearn(svm.SVC().fit(X, three), X, three)
    with pytest.raises(NotFittedError):
        from_sklearn(svm.SVC(), X, Y)
    with pytest.raises(ValueError, match="fitted on 40"):
        from_sklearn(fitted, X[:30], Y[:30])
    with pytest.raises(ValueError, match="labels"):
        from_sklearn(fitted, X, Y == "yes")


@weighted
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_estimator_has_scikit_learns_attributes(name, weights):
    ours, theirs = (kind(tol=1e-10, **PROBLEMS[name]).fit(X, Y, weights) for kind in (SVC, svm.SVC))
    for exact in "classes_", "support_", "n_support_", "support_vectors_", "class_weight_", "shape_fit_":
        np.testing.assert_array_equal(getattr(ours, exact), getattr(theirs, exact))
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for close in ["dual_coef_", "intercept_"] + ["coef_"] * (name == "linear"):
        np.testing.assert_allclose(getattr(ours, close), getattr(theirs, close), atol=1e-4)
    np.testing.assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(NEW), theirs.predict(NEW))


def test_the_estimator_takes_all_of_scikit_learns_parameters():
    parameters = svm.SVC().get_params()
    assert SVC(**parameters).fit(X, Y).get_params().items() >= parameters.items()


def test_support_counts_rows_of_weight_zero():
    weights = np.r_[np.zeros(5), np.ones(35)]
    fitted, without = SVC(gamma=1).fit(X, Y, weights), SVC(gamma=1).fit(X[5:], Y[5:])
    np.testing.assert_array_equal(fitted.support_, without.support_ + 5)


def test_grid_search_over_a_pipeline_scores_as_scikit_learn_does():
    grid = {"svc__C": [0.5, 10], "svc__kernel": ["linear", "rbf"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind(tol=1e-9)), grid, cv=3).fit(X, Y)
        for kind in (SVC, svm.SVC)
    )
    np.testing.assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(NEW), theirs.predict(NEW))


def test_cross_validation_splits_a_precomputed_kernel_on_both_sides():
    scores = cross_val_score(SVC(kernel="precomputed"), X @ X.T, Y, cv=3)
    np.testing.assert_array_equal(scores, cross_val_score(SVC(kernel="linear"), X, Y, cv=3))


def test_multi_class_is_refused_and_works_one_against_one():
    three = np.digitize(X[:, 1], [0, 2])
    with pytest.raises(ValueError, match="OneVsOneClassifier"):
        SVC().fit(X, three)
    ours, theirs = (OneVsOneClassifier(kind()).fit(X, three).predict(NEW) for kind in (SVC, svm.SVC))
    np.testing.assert_array_equal(ours, theirs)


def test_class_weights_reach_each_pair_as_routed_sample_weights():
    three, weights = np.digitize(X[:, 1], [0, 2]), {0: 1, 1: 1, 2: 9}
    with config_context(enable_metadata_routing=True):
        wrapped = OneVsOneClassifier(SVC(gamma=0.5).set_fit_request(sample_weight=True))
        wrapped.fit(X, three, sample_weight=compute_sample_weight(weights, three))
    direct = svm.SVC(gamma=0.5, class_weight=weights, tol=1e-9, break_ties=True).fit(X, three)
    assert wrapped.decision_function(NEW) == pytest.approx(direct.decision_function(NEW), abs=1e-4)


@pytest.mark.parametrize(
    "parameters", [{"kernel": "sigmoid"}, {"probability": True}, {"C": -1}, {"gamma": "best"}], ids=str
)
def test_the_estimator_refuses_by_name_and_stays_unfitted(parameters):
    estimator = clone(SVC(**parameters))
    with pytest.raises(ValueError, match=next(iter(parameters))):
        estimator.fit(X, Y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_the_hard_margin_on_overlapping_classes_raises():
    with pytest.raises(NotSeparable):
        SVC(kernel="linear", C=math.inf).fit(X, Y)


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        (chi2_kernel, abs(X)),
        (lambda A, B: A @ B.T, csr_matrix(X)),
        (lambda A, B: (X @ X.T)[np.ix_(A[:, 0], B[:, 0])], np.arange(40)[:, None]),
        (
            lambda A, B: np.array([[len(set(a) & set(b)) for b in B] for a in A]),
            [f"{x:.3f}" for x in X[:, 0]],
        ),
    ],
    ids=["compiled", "sparse", "indices", "strings"],
)
def test_a_callable_kernel_gets_the_X_that_was_given(kernel, data):
    theirs, ours = (kind(kernel=kernel, tol=1e-8).fit(data, Y) for kind in (svm.SVC, SVC))
    assert ours.decision_function(data[:9]) == pytest.approx(theirs.decision_function(data[:9]), abs=1e-4)
    assert judge(*from_sklearn(theirs, data, Y), tol=1e-4) and judge(*from_sklearn(ours, data, Y))


def test_passive_aggressive_updates_are_refused_by_name():
    fitted = SGDClassifier(random_state=0).fit(X, Y)
    fitted.learning_rate = "pa2"
    with pytest.raises(ValueError, match=r"pa2.*passive-aggressive"):
        from_sklearn(fitted, X, Y)


@parametrize_with_checks([SVC(gamma="auto")])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
