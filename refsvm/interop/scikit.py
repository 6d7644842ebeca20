"""Read the problem and the answer off a fitted scikit-learn estimator."""

from typing import Any

import numpy as np

from .. import inputs
from ..problem import Intercept, Problem
from ..svc_parameters import dense, require, svc_problem, training_rows, with_class_weights
from ..testing import Answer


def from_sklearn(fitted: Any, X: Any, y: Any, sample_weight: Any = None) -> tuple[Problem, Answer]:
    """The problem that a fitted `SVC`, `LinearSVC` or `SGDClassifier` was set, and its answer.

    Pass what `fit` was given. The answer is what the public attributes say, right or wrong.
    """
    from sklearn.linear_model import SGDClassifier
    from sklearn.svm import SVC, LinearSVC
    from sklearn.utils.validation import check_is_fitted

    from ..estimator import SVC as OurSVC

    if not isinstance(fitted, SVC | OurSVC | LinearSVC | SGDClassifier):
        hint = "; pass its last step and the transformed X" * hasattr(fitted, "steps")
        raise TypeError(
            f"fitted must be an SVC, LinearSVC or SGDClassifier, not {type(fitted).__name__}{hint}"
        )
    check_is_fitted(fitted)
    if len(fitted.classes_) != 2:
        raise ValueError(f"a multi-class model cannot be judged: this one has {len(fitted.classes_)} classes")
    problem = Problem(training_rows(fitted, X), y, sample_weight=sample_weight)
    if problem.exact_X is not problem.X:  # scikit-learn saw floats
        problem = problem.replace(X=problem.X)
    if problem.classes.tolist() != fitted.classes_.tolist():
        raise ValueError(f"y has the labels {problem.classes}, but the model has {fitted.classes_}")
    n = fitted.shape_fit_[0] if hasattr(fitted, "shape_fit_") else len(problem.X)
    if n != len(problem.X):
        raise ValueError(f"X has {len(problem.X)} rows, but the model was fitted on {n}")
    if isinstance(fitted, LinearSVC):
        return _linear_svc(fitted, problem, X)
    return (_sgd if isinstance(fitted, SGDClassifier) else _svc)(fitted, problem, X)


def _svc(fitted: Any, problem: Problem, X: Any) -> tuple[Problem, Answer]:
    problem = svc_problem(fitted, problem)
    alpha = np.zeros(len(problem.y))
    signs = np.repeat([-1, 1], fitted.n_support_)  # dual_coef_ holds αy
    alpha[fitted.support_] = dense(fitted.dual_coef_)[0] * signs
    w = dense(fitted.coef_)[0] if problem.linear else None
    return problem, Answer(alpha, fitted.intercept_[0], w, fitted.decision_function(X))


def _linear_svc(fitted: Any, problem: Problem, X: Any) -> tuple[Problem, Answer]:
    require(fitted, penalty=["l2"], multi_class=["ovr"])
    problem = with_class_weights(fitted, problem, weighted=True).replace(C=fitted.C, loss=fitted.loss)
    w, b, scale = dense(fitted.coef_)[0], np.ravel(fitted.intercept_)[0], fitted.intercept_scaling
    intercept: Intercept = "penalized" if fitted.fit_intercept and scale == 1 else "none"
    if fitted.fit_intercept and scale != 1:  # the penalty is ½(b/scale)²: b/scale weighs a constant feature
        problem = problem.replace(X=np.column_stack([problem.X, np.full(len(problem.y), scale)]))
        w, b = np.append(w, b / scale), 0.0
    return problem.replace(intercept=intercept), Answer(b=b, w=w, decision=fitted.decision_function(X))


def _sgd(fitted: Any, problem: Problem, X: Any) -> tuple[Problem, Answer]:
    require(fitted, loss=["hinge", "squared_hinge"], penalty=["l2"], early_stopping=[False])
    require(fitted, learning_rate=["optimal", "constant", "invscaling", "adaptive"])
    # It minimises the mean loss + alpha·½‖w‖².
    C = 1 / (inputs.positive_number(fitted.alpha, "alpha") * len(problem.y))
    intercept: Intercept = "free" if fitted.fit_intercept else "none"
    problem = with_class_weights(fitted, problem).replace(C=C, loss=fitted.loss, intercept=intercept)
    w, b = dense(fitted.coef_)[0], fitted.intercept_[0]
    return problem, Answer(b=b, w=w, decision=fitted.decision_function(X))
