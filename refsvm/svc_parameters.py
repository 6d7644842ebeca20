"""The problem that a scikit-learn estimator's parameters set, for our `SVC` and for `from_sklearn`."""

import math
from typing import Any

import numpy as np

from . import inputs
from ._numbers.arithmetic import Array
from .kernels import RBF, Linear, Polynomial, Precomputed
from .problem import MAX_GRAM_ROWS, Kernel, Problem

MEANINGS = {
    "l1": "an L1 penalty",
    "elasticnet": "an L1 penalty",
    "pa1": "passive-aggressive updates",
    "pa2": "passive-aggressive updates",
}


def require(fitted: Any, **allowed: list[Any]) -> None:
    for name, values in allowed.items():
        if (value := getattr(fitted, name)) not in values:
            note = f" ({MEANINGS[value]})" if value in list(MEANINGS) else ""
            raise ValueError(
                f"{type(fitted).__name__} with {name}={value!r}{note} cannot be judged: "
                f"{name} must be {' or '.join(map(repr, values))}"
            )


def training_rows(estimator: Any, X: Any) -> Any:
    """X as a problem takes it. A callable kernel gets the X that was given, which need not be numbers."""
    if not callable(getattr(estimator, "kernel", None)):
        return dense(X)
    n = X.shape[0] if hasattr(X, "shape") else len(X)
    if n > MAX_GRAM_ROWS:
        raise ValueError(
            f"X has {n:,} rows, past the memory limit of {MAX_GRAM_ROWS:,} for a callable kernel"
        )
    return dense(estimator.kernel(X, X))


def svc_problem(estimator: Any, data: Problem) -> Problem:
    """The problem that an `SVC`'s parameters set on the given rows, labels and sample weights."""
    return with_class_weights(estimator, data).replace(C=estimator.C, kernel=_kernel(estimator, data.X))


def _kernel(estimator: Any, X: Array) -> Kernel:
    if callable(estimator.kernel):  # X is then its Gram matrix
        return Precomputed()
    require(estimator, kernel=["linear", "poly", "rbf", "precomputed"])
    if estimator.kernel in ("linear", "precomputed"):
        return Linear() if estimator.kernel == "linear" else Precomputed()
    gamma = estimator.gamma
    if isinstance(gamma, str):
        require(estimator, gamma=["scale", "auto"])
        variance = X.var() if gamma == "scale" else 1.0
        gamma = 1 / (X.shape[1] * variance) if variance else 1.0
    return RBF(gamma) if estimator.kernel == "rbf" else Polynomial(estimator.degree, gamma, estimator.coef0)


def class_weights(estimator: Any, data: Problem, weighted: bool = False) -> Array:
    """The factor on C for each class. `weighted` makes "balanced" count sample weights, and not rows."""
    from sklearn.utils import compute_class_weight

    y, weights = data.label(data.y), data.sample_weight if weighted else None
    return np.asarray(
        compute_class_weight(estimator.class_weight, classes=data.classes, y=y, sample_weight=weights)
    )


def with_class_weights(estimator: Any, data: Problem, weighted: bool = False) -> Problem:
    if estimator.class_weight is None:
        return data
    factors = class_weights(estimator, data, weighted)[(data.y > 0).astype(int)]
    return data.replace(sample_weight=factors * data.weights)


def dense(X: Any) -> Any:
    """A sparse matrix as an array. Anything else is returned as it is."""
    if not hasattr(X, "toarray"):
        return X
    if math.prod(X.shape) > inputs.MAX_ENTRIES:
        raise ValueError(f"X has shape {X.shape}, past the limit of {inputs.MAX_ENTRIES:,} dense entries")
    return X.toarray()
