"""Adapters for solvers that have no fault."""

import numpy as np
from sklearn.svm import SVC

from refsvm import RBF
from refsvm.testing import Answer


def svc(problem):
    name = "linear" if problem.linear else "rbf" if isinstance(problem.kernel, RBF) else "poly"
    model = SVC(C=problem.C, kernel=name, **vars(problem.kernel))
    model.fit(problem.X, problem.y, sample_weight=problem.sample_weight)
    alpha = np.zeros(len(problem.y))
    alpha[problem.active[model.support_]] = abs(model.dual_coef_[0])  # it counts the rows of positive weight
    w, functions = model.coef_ if problem.linear else None, (model.decision_function, model.predict)
    return Answer(alpha, model.intercept_, w, model.decision_function(problem.X), *functions)
