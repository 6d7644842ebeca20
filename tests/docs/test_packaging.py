"""Both ways of installing give the command and the harness, away from the checkout.

pip builds as it does for a user, so it fetches the build backend from its package index.
"""

import shutil
import sys

import pytest
from bare import ROOT, bare_python, run

import refsvm

LITTER = shutil.ignore_patterns(".git", ".venv*", ".hypothesis", "*cache*", "*.egg-info", "build", "dist")

HARNESS = """
import sys
import refsvm
from refsvm.testing import Answer, check_solver

def fit(problem):
    solution = refsvm.solve_dual(problem)
    return Answer(w=solution.w, b=solution.b)

assert refsvm.__file__.startswith(sys.prefix), refsvm.__file__
assert check_solver(fit).ok
"""


def wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=source)
    (built,) = (source / "dist").iterdir()
    assert built.name == f"refsvm-{refsvm.__version__}-py3-none-any.whl"
    return built


def repository(source):
    settings = ["-c", "user.name=refsvm", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for arguments in ["init"], ["add", "."], ["commit", "-m", "Copy the checkout"]:
        run("git", *settings, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


def files(package):
    paths = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in paths}


@pytest.mark.parametrize("publish", [wheel, repository])
def test_an_installed_copy_runs_the_command_and_the_harness(publish, tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=LITTER)
    python = bare_python(tmp_path / "env", "numpy", "pip")
    run(python, "-m", "pip", "install", "--no-deps", "--no-compile", publish(source), cwd=tmp_path)
    (installed,) = (tmp_path / "env").glob("lib/*/site-packages/refsvm")
    assert files(installed) == files(source / "refsvm")
    shutil.rmtree(source)

    command = python.with_name("refsvm")
    (tmp_path / "data").write_text("+1 1:3 2:3\n+1 1:4 2:3\n-1 1:1 2:1\n")
    assert "0.25" in run(command, "solve", "-t", "0", "-o", "model", "data", cwd=tmp_path)
    run(python, "-m", "refsvm", "check", "-c", "1", "data", "model", cwd=tmp_path)
    run(command, "check", "-c", "0.125", "data", "model", cwd=tmp_path, status=1)
    run(python, "-c", HARNESS, cwd=tmp_path)
