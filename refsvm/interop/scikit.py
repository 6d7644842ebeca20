"""Read the problem and the answer off a fitted scikit-learn estimator."""

from __future__ import annotations

import inspect
import math
from typing import Any

import numpy as np

from .. import inputs
from ..arithmetic import Array
from ..kernels import RBF, Linear, Polynomial, Precomputed
from ..problem import Kernel, Problem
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
    problem = Problem(dense(X), y, sample_weight=sample_weight)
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
    from sklearn.utils import compute_class_weight

    _require(fitted, penalty=["l2"], multi_class=["ovr"])
    # LinearSVC's "balanced" counts sample weights in the versions in which this function can.
    weighted = "sample_weight" in inspect.signature(compute_class_weight).parameters
    problem = _with_class_weights(fitted, problem, weighted).replace(C=fitted.C, loss=fitted.loss)
    w, b, scale = dense(fitted.coef_)[0], np.ravel(fitted.intercept_)[0], fitted.intercept_scaling
    intercept = "penalized" if fitted.fit_intercept and scale == 1 else "none"
    if fitted.fit_intercept and scale != 1:  # the penalty is ½(b/scale)²: b/scale weighs a constant feature
        problem = problem.replace(X=np.column_stack([problem.X, np.full(len(problem.y), scale)]))
        w, b = np.append(w, b / scale), 0.0
    return problem.replace(intercept=intercept), Answer(b=b, w=w, decision=fitted.decision_function(X))


def _sgd(fitted: Any, problem: Problem, X: Any) -> tuple[Problem, Answer]:
    _require(fitted, loss=["hinge", "squared_hinge"], penalty=["l2"], early_stopping=[False])
    # It minimises the mean loss + alpha·½‖w‖².
    C = 1 / (inputs.positive_number(fitted.alpha, "alpha") * len(problem.y))
    intercept = "free" if fitted.fit_intercept else "none"
    problem = _with_class_weights(fitted, problem).replace(C=C, loss=fitted.loss, intercept=intercept)
    w, b = dense(fitted.coef_)[0], fitted.intercept_[0]
    return problem, Answer(b=b, w=w, decision=fitted.decision_function(X))


def _require(fitted: Any, **allowed: list[Any]) -> None:
    for name, values in allowed.items():
        if (value := getattr(fitted, name)) not in values:
            note = " (an L1 penalty)" * (value in ("l1", "elasticnet"))
            raise ValueError(
                f"{type(fitted).__name__} with {name}={value!r}{note} cannot be judged: "
                f"{name} must be {' or '.join(map(repr, values))}"
            )


def svc_problem(estimator: Any, data: Problem) -> Problem:
    """The problem that an `SVC`'s parameters set on the given rows, labels and sample weights."""
    return _with_class_weights(estimator, data).replace(C=estimator.C, kernel=_kernel(estimator, data.X))


def _kernel(estimator: Any, X: Array) -> Kernel:
    kernel: Kernel = estimator.kernel
    if callable(kernel):
        return kernel
    _require(estimator, kernel=["linear", "poly", "rbf", "precomputed"])
    if estimator.kernel in ("linear", "precomputed"):
        return Linear() if estimator.kernel == "linear" else Precomputed()
    gamma = estimator.gamma
    if isinstance(gamma, str):
        _require(estimator, gamma=["scale", "auto"])
        variance = X.var() if gamma == "scale" else 1.0
        gamma = 1 / (X.shape[1] * variance) if variance else 1.0
    return RBF(gamma) if estimator.kernel == "rbf" else Polynomial(estimator.degree, gamma, estimator.coef0)


def class_weights(estimator: Any, data: Problem, weighted: bool = False) -> Array:
    """The factor on C for each class. `weighted` makes "balanced" count sample weights, and not rows."""
    from sklearn.utils import compute_class_weight

    counts = {"sample_weight": data.sample_weight} if weighted else {}
    return np.asarray(
        compute_class_weight(estimator.class_weight, classes=data.classes, y=data.label(data.y), **counts)
    )


def _with_class_weights(estimator: Any, data: Problem, weighted: bool = False) -> Problem:
    if estimator.class_weight is None:
        return data
    factors = class_weights(estimator, data, weighted)[(data.y > 0).astype(int)]
    return data.replace(sample_weight=factors * (1 if data.sample_weight is None else data.sample_weight))


def dense(X: Any) -> Any:
    """A sparse matrix as an array. Anything else is returned as it is."""
    if not hasattr(X, "toarray"):
        return X
    if math.prod(X.shape) > inputs.MAX_ENTRIES:
        raise ValueError(f"X has shape {X.shape}, past the limit of {inputs.MAX_ENTRIES:,} dense entries")
    return X.toarray()
