"""The core works when its files are copied into another package, under another name."""

import json
import re
import shutil

import pytest
from bare import ROOT, bare_python, run

import refsvm

MANUAL = (ROOT / "docs" / "oracle.md").read_text("utf-8")

SCRIPT = """
import importlib.util, json, math, pickle
from importlib.resources import files

import numpy as np
from host.vendor import svm

small = svm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], math.inf)
X = np.random.default_rng(0).normal(size=(150, 3))
large = [svm.Problem(X, X[:, 0] > X[:, 1] ** 2, kernel=k) for k in (svm.Linear(), svm.RBF(0.5))]
answers = {}
for solve in svm.solve_dual, svm.solve_primal:
    solutions = [pickle.loads(pickle.dumps(solve(problem))) for problem in [small, *large]]
    assert all(svm.check_kkt(s.problem, s.alpha, s.b, w=s.w) for s in solutions)
    answers[solve.__name__] = [s.objective for s in solutions]
print(json.dumps(answers | {
    "exact": [str(value) for value in svm.solve_dual(small, exact=True).exact.w],
    "version": svm.__version__,
    "licence": (files(svm) / "LICENSE").read_text(),
    "importable": [name for name in ("refsvm", "scipy", "matplotlib") if importlib.util.find_spec(name)],
}))
"""


CHECKER_SCRIPT = """
from host.checker.kernels import RBF
from host.checker.kkt import check_kkt
from host.checker.problem import Problem

problem = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], 1e15)
print(check_kkt(problem, [0.25, 0, 0.25], -2).ok, check_kkt(problem, [0.25, 0, 0.25], -1.9).ok)
print(check_kkt(Problem([[0], [1]], [1, -1], 0.5, kernel=RBF(1)), [0.5, 0.5], 0.0).ok)
"""


def listed(what):
    """The files that the manual's table names in one of its rows."""
    (row,) = (line for line in MANUAL.splitlines() if line.startswith(f"| {what}"))
    return re.findall(r"`([\w./]+)`", row)


def test_the_checker_works_from_the_files_that_the_manual_names(tmp_path):
    package = tmp_path / "host" / "checker"
    for name in listed("The checker alone"):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if name.endswith("/") else shutil.copy)(ROOT / "refsvm" / name, package / name)
    assert not (package / "dual.py").exists() and not (package / "_fast").exists()
    printed = run(bare_python(tmp_path / "env", "numpy"), "-c", CHECKER_SCRIPT, cwd=tmp_path)
    assert printed.split() == ["True", "False", "True"]


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """What the copy says of itself, in a Python that has only NumPy."""
    home = tmp_path_factory.mktemp("vendoring")
    package = home / "host" / "vendor" / "svm"
    optional = (name.rstrip("/") for name in listed("The core"))
    shutil.copytree(ROOT / "refsvm", package, ignore=shutil.ignore_patterns(*optional))
    assert not (package / "testing").exists()
    return json.loads(run(bare_python(home / "env", "numpy"), "-c", SCRIPT, cwd=home))


def test_the_copy_solves_with_numpy_alone(copy):
    assert copy["importable"] == []
    assert copy["exact"] == ["1/2", "1/2"]
    assert copy["solve_dual"][0] == pytest.approx(1 / 4, rel=1e-9)
    assert copy["solve_primal"] == pytest.approx(copy["solve_dual"], rel=1.1e-8)  # the sum of their gaps


def test_the_copy_carries_its_version_and_licence(copy):
    assert copy["version"] == refsvm.__version__
    assert copy["licence"] == (ROOT / "LICENSE").read_text()
