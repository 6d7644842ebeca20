"""A user's code that makes the documented calls passes `mypy --strict`, and a misspelt option does not."""

import inspect
import re
import sys
import typing

import pytest
from bare import ROOT, run

import refsvm
import refsvm.interop
import refsvm.testing

RIGHT = """
import numpy as np
from refsvm import RBF, Intercept, Problem, Report, check_kkt, qp_matrices, solve_dual, solve_primal
from refsvm.testing import Answer, cases, check_solver

def fit(problem: Problem) -> Answer:
    K = problem.kernel(problem.X, problem.X)
    gamma: float = problem.kernel.gamma
    weights = np.ones(len(K)) if problem.sample_weight is None else problem.sample_weight * gamma
    solution = solve_primal(problem.replace(sample_weight=weights, loss="squared_hinge"))
    return Answer(alpha=solution.alpha, b=solution.b)

intercept: Intercept = "none"
assert check_solver(fit, kernels=["rbf"], intercept=intercept) and cases(loss="hinge")
problem = Problem([[0], [1]], [0, 1], kernel=RBF(1), intercept="penalized")
solution = solve_dual(problem, exact=True, callback=print)
report: Report = check_kkt(problem, solution.exact.alpha, solution.exact.b, w=solution.w)
print(solution.w @ solution.w, qp_matrices(problem).Q.shape)
print(report.conditions[0].residual + solution.error_bound)
"""
WRONG = [
    'Problem([[0], [1]], [0, 1], intercept="fre")',
    'Problem([[0], [1]], [0, 1], loss="hing")',
    'problem.replace(intercept="fre")',
    'check_solver(fit, intercept="fre")',
    'cases(intercept="fre")',
]


def test_mypy_passes_the_documented_calls_and_no_misspelt_option(tmp_path):
    pytest.importorskip("mypy")
    script = tmp_path / "user.py"
    script.write_text(RIGHT + "\n".join(WRONG) + "\n")
    printed = run(
        sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path, script, cwd=ROOT, status=1
    )
    first = RIGHT.count("\n") + 1
    assert re.findall(r":(\d+): error", printed) == [str(first + k) for k in range(len(WRONG))], printed


def classes_in(hint):
    yield from [hint] if inspect.isclass(hint) else []
    for part in typing.get_args(hint):
        yield from classes_in(part)


def test_every_type_that_a_public_name_returns_is_exported():
    public = [
        getattr(module, name)
        for module in (refsvm, refsvm.testing, refsvm.interop)
        for name in module.__all__
    ]
    hints = [typing.get_type_hints(f).get("return") for f in public if inspect.isfunction(f)]
    for kind in filter(inspect.isclass, public):
        hints += [hint for name, hint in typing.get_type_hints(kind).items() if not name.startswith("_")]
    ours = {kind for hint in hints for kind in classes_in(hint) if kind.__module__.startswith("refsvm")}
    assert refsvm.Condition in ours and not [kind for kind in ours if kind not in public]
