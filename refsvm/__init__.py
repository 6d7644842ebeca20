"""refsvm: the SVM that other SVMs are checked against. MIT licence: see LICENSE beside this file."""

from .display import Table
from .dual import solve_dual
from .errors import NotConverged, NotSeparable
from .formulas import distance_to_hyperplane, dual_objective, hinge_loss, lagrangian, primal_objective
from .kernels import RBF, Linear, Polynomial, Precomputed
from .key import ExactAnswer
from .kkt import check_kkt
from .model import Model
from .primal import solve_primal
from .problem import Intercept, Kernel, Loss, Problem
from .qp import QPMatrices, qp_matrices
from .report import Condition, Report
from .solution import Solution, Step

__version__ = "0.1.0"

__all__ = [
    "RBF",
    "Condition",
    "ExactAnswer",
    "Intercept",
    "Kernel",
    "Linear",
    "Loss",
    "Model",
    "NotConverged",
    "NotSeparable",
    "Polynomial",
    "Precomputed",
    "Problem",
    "QPMatrices",
    "Report",
    "Solution",
    "Step",
    "Table",
    "check_kkt",
    "distance_to_hyperplane",
    "dual_objective",
    "hinge_loss",
    "lagrangian",
    "primal_objective",
    "qp_matrices",
    "solve_dual",
    "solve_primal",
]
