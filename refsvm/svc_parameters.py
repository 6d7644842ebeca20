"""The problem that a scikit-learn estimator's parameters set, for our `SVC` and for `from_sklearn`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import inputs
from ._numbers.arithmetic import Array
from .kernels import RBF, Linear, Polynomial, Precomputed
from .problem import Kernel, Problem


def require(fitted: Any, **allowed: list[Any]) -> None:
    for name, values in allowed.items():
        if (value := getattr(fitted, name)) not in values:
            note = " (an L1 penalty)" * (value in ("l1", "elasticnet"))
            raise ValueError(
                f"{type(fitted).__name__} with {name}={value!r}{note} cannot be judged: "
                f"{name} must be {' or '.join(map(repr, values))}"
            )


def svc_problem(estimator: Any, data: Problem) -> Problem:
    """The problem that an `SVC`'s parameters set on the given rows, labels and sample weights."""
    return with_class_weights(estimator, data).replace(C=estimator.C, kernel=_kernel(estimator, data.X))


def _kernel(estimator: Any, X: Array) -> Kernel:
    kernel: Kernel = estimator.kernel
    if callable(kernel):
        return kernel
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

    counts = {"sample_weight": data.sample_weight} if weighted else {}
    return np.asarray(
        compute_class_weight(estimator.class_weight, classes=data.classes, y=data.label(data.y), **counts)
    )


def with_class_weights(estimator: Any, data: Problem, weighted: bool = False) -> Problem:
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
