"""The dual solver as a scikit-learn estimator. This module needs scikit-learn."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._numbers.arithmetic import Array
from .dual import solve_dual
from .problem import Problem
from .svc_parameters import class_weights, dense, svc_problem, training_rows


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`sklearn.svm.SVC` for two classes, solved to a certified optimum. `solution_` is the `Solution`.

    `C`, `kernel`, `degree`, `gamma`, `coef0` and `class_weight` set the problem. `probability=True`
    is refused. The other parameters do not change a two-class optimum, and are accepted and ignored.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.probability and self.probability != "deprecated":  # type: ignore[comparison-overlap]
            raise ValueError(
                "probability=True is not supported; wrap the estimator in CalibratedClassifierCV"
            )
        if callable(self.kernel):
            y = validate_data(self, y=y)
            self._training_rows = validate_data(self, copy.copy(X), skip_check_array=True)
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        if (count := len(np.unique(y))) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {count} classes: "
                "for multi-class, wrap the estimator in OneVsOneClassifier. That renames each pair's classes "
                "to 0 and 1, so give it class weights as sample weights, and not as class_weight."
            )
        if sample_weight is not None and not np.asarray(sample_weight).any():
            raise ValueError("sample_weight is zero in every row")
        data = Problem(training_rows(self, X), y, sample_weight=sample_weight)
        problem = svc_problem(self, data)
        steps: list[str] = []
        self.solution_ = solution = solve_dual(problem, callback=lambda step: steps.append(step.kind))

        groups = [solution.support[problem.y[solution.support] == sign] for sign in (-1, 1)]
        self.classes_ = problem.classes.copy()
        self.class_weight_ = class_weights(self, data)
        self.support_ = np.concatenate(groups).astype(np.int32)
        self.n_support_ = np.array([len(group) for group in groups], np.int32)
        self.support_vectors_ = problem.X[self.support_] if problem.K is None else np.empty((0, 0))
        self.dual_coef_ = (solution.alpha * problem.y)[None, self.support_]
        self.intercept_ = np.array([solution.b])
        self.n_iter_ = np.array([1 + len(steps)])  # the first guess, and each step from it
        self.shape_fit_, self.fit_status_ = getattr(X, "shape", (len(y),)), 0
        return self

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        if self.solution_.w is None:
            raise AttributeError("coef_ exists for the linear kernel only")
        return self.solution_.w[None].copy()

    def decision_function(self, X: Any) -> Array:
        check_is_fitted(self)
        if callable(self.kernel):
            X = self.kernel(X, self._training_rows)
        else:
            X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self.solution_.decision_function(dense(X))

    def predict(self, X: Any) -> Array:
        f = self.decision_function(X)
        return self.solution_.problem.label(f)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solution_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags
