"""Score each solver on the hostile cases in tests/cases.jsonl, whose answers are known exactly.

An answer is right if its objective is within 1e-9 and its decision values, up to the choice of an
optimal b, are within 1e-6; or if it is a refusal and the case has no solution. A wrong answer is
flagged if the solver raised or reported a failure, and silent otherwise.
"""

import json
import math
import time
from collections import Counter
from functools import partial
from pathlib import Path

import cvxopt
import highspy
import numpy as np
import osqp
import peers
import scipy.sparse as sparse
from measure import header, row

from refsvm import RBF, Linear, Polynomial, Problem, qp_matrices, solve_dual

TIGHT = 1e-12  # the tolerance that the QP solvers are asked for, where they take one


def _inequalities(problem):
    """The dual as Q, p, the equality's row, and the box as G·α ≤ h."""
    Q, p, A, lower, upper = qp_matrices(problem)
    finite = np.isfinite(upper)
    return Q, p, A, np.r_[-np.eye(len(p)), np.eye(len(p))[finite]], np.r_[lower, upper[finite]]


def clarabel(problem):
    Q, p, A, G, h = _inequalities(problem)
    tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], TIGHT)
    result = peers.run_clarabel(Q, p, sparse.csc_matrix(np.r_[A, G]), np.r_[0, h], 1, **tolerances)
    return np.array(result.x), result.z[0], None, str(result.status) != "Solved"


def cvxopt_qp(problem):
    Q, p, A, G, h = map(cvxopt.matrix, _inequalities(problem))
    options = {"show_progress": False, "abstol": TIGHT, "reltol": TIGHT, "feastol": TIGHT}
    result = cvxopt.solvers.qp(Q, p, G, h, A, cvxopt.matrix(0.0), options=options)
    return np.ravel(result["x"]), result["y"][0], None, result["status"] != "optimal"


def osqp_qp(problem):
    Q, p, A, lower, upper = qp_matrices(problem)
    solver, rows = osqp.OSQP(), sparse.csc_matrix(np.r_[A, np.eye(len(p))])
    options = {"verbose": False, "eps_abs": TIGHT, "eps_rel": TIGHT, "polishing": True, "max_iter": 100_000}
    solver.setup(sparse.csc_matrix(Q), p, rows, np.r_[0, lower], np.r_[0, upper], **options)
    result = solver.solve(raise_error=False)
    return result.x, result.y[0], None, result.info.status != "solved"


def highs(problem):
    Q, p, A, lower, upper = qp_matrices(problem)
    solver, n, Q = highspy.Highs(), len(p), sparse.csc_matrix(np.tril(Q))
    options = {"output_flag": False, "time_limit": 1.0, "qp_regularization_value": 0.0}
    options |= dict.fromkeys(
        ["primal_feasibility_tolerance", "dual_feasibility_tolerance"], 1e-10
    )  # its least
    for option, value in options.items():
        solver.setOptionValue(option, value)
    solver.addVars(n, lower, upper)
    solver.changeColsCost(n, np.arange(n), p)
    solver.addRow(0, 0, n, np.arange(n), A[0])
    solver.passHessian(n, Q.nnz, highspy.HessianFormat.kTriangular, Q.indptr, Q.indices, Q.data)
    solver.run()
    result, failed = solver.getSolution(), solver.getModelStatus() != highspy.HighsModelStatus.kOptimal
    return np.array(result.col_value), -result.row_dual[0], None, failed


def from_peer(peer, problem):
    """The dual objective, the decision values less b, b, and whether the peer reported a failure."""
    alpha, b, _, failed = peer(problem)
    g = problem.kernel(problem.X, problem.X) @ (alpha * problem.y)
    return alpha.sum() - (alpha * problem.y) @ g / 2, g + b, b, failed


def from_refsvm(solve, problem):
    solution = solve(problem)
    return solution.objective, solution.decision_function(problem.X), solution.b, False


def outcome(solve, case):
    parameters = dict(case["kernel"])
    kernel = {"linear": Linear, "poly": Polynomial, "rbf": RBF}[parameters.pop("name")](**parameters)
    problem = Problem(
        case["X"], case["y"], case["C"] or math.inf, kernel=kernel, sample_weight=case["sample_weight"]
    )
    expected = case["expected"]
    try:
        objective, f, b, failed = solve(problem)
    except Exception:
        objective, failed = math.nan, True
    if "objective" not in expected:
        return "right" if failed else "silently wrong"
    if abs(objective / expected["objective"] - 1) <= 1e-9:
        lowest, highest = expected["b_interval"]
        wanted = np.array(expected["decision"]) + (np.clip(b, lowest, highest) - (lowest + highest) / 2)
        if (abs(f - wanted) <= 1e-6 * np.maximum(1, abs(wanted))).all():
            return "right"
    return "flagged" if failed else "silently wrong"


def main():
    lines = (Path(__file__).parents[1] / "tests" / "cases.jsonl").read_text().splitlines()
    others = {
        "DAQP": partial(peers.daqp_dense, primal_tol=TIGHT, dual_tol=TIGHT),
        "HiGHS": highs,
        "OSQP": osqp_qp,
        "Clarabel": clarabel,
        "CVXOPT": cvxopt_qp,
        "`SVC(tol=1e-12)`": partial(peers.svc, tol=TIGHT),
        "`SVC()`": peers.svc,
    }
    solvers = {"`solve_dual`": partial(from_refsvm, solve_dual)}
    solvers |= {name: partial(from_peer, peer) for name, peer in others.items()}
    header("solver", "right", "flagged", "silently wrong", "seconds")
    for name, solve in solvers.items():
        start = time.perf_counter()
        with np.errstate(all="ignore"):
            counts = Counter(outcome(solve, json.loads(line)) for line in lines)
        seconds = f"{time.perf_counter() - start:.1f}"
        row(name, counts["right"], counts["flagged"], counts["silently wrong"], seconds)
