"""The dependency rules, read from the source. Imports inside functions count too."""

import ast
import functools
import re
import sys
from pathlib import Path

import pytest

import refsvm

ROOT = Path(refsvm.__file__).parent
OPTIONAL = {"testing", "interop", "estimator", "svc_parameters", "plot", "_canvas", "cli", "__main__"}
DUAL = {
    "dual",
    "search",
    "qp",
    "_fast.start",
    "_fast.guess",
    "_fast.blocks",
    "_fast.interior",
    "_fast.system",
    "_fast.newton",
    "_fast.bases",
}
THIRD_PARTY = {
    "interop.scikit": {"sklearn"},
    "testing.strategies": {"hypothesis"},
    "estimator": {"sklearn"},
    "svc_parameters": {"sklearn"},
    "plot": {"matplotlib"},
    "_canvas": {"matplotlib"},
}
FILES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in sorted(ROOT.rglob("*.py"))}
CORE = [name for name in FILES if name.split(".")[0] not in OPTIONAL]


@functools.cache
def imports(name):
    """The modules of the package that a module names, and the outside packages."""
    inside, outside = set(), set()
    for node in ast.walk(ast.parse(FILES[name].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            outside |= {alias.name.split(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            outside.add(node.module.split(".")[0])
        elif isinstance(node, ast.ImportFrom):
            base = name.split(".")[: -node.level] + (node.module.split(".") if node.module else [])
            for alias in node.names:
                paths = [*base, alias.name], [*base, alias.name, "__init__"], base, [*base, "__init__"]
                inside.add(next(module for module in map(".".join, paths) if module in FILES))
    return inside, outside


def reach(name):
    """A module and all that it imports from the package, directly or not."""
    found, todo = set(), {name}
    while todo:
        found |= todo
        todo = {module for name in todo for module in imports(name)[0]} - found
    return found


@pytest.mark.parametrize("name", FILES)
def test_numpy_is_the_only_required_package_and_imports_are_relative(name):
    assert imports(name)[1] - sys.stdlib_module_names - {"numpy"} <= THIRD_PARTY.get(name, set())


def test_the_core_imports_nothing_optional():
    assert {"dual", "primal", "kkt"} <= reach("__init__")
    assert set().union(*map(reach, CORE)) <= set(CORE)


def test_the_checker_imports_no_solver():
    proof = reach("_proof.promise")
    assert {"kkt", "_proof.measure", "model", "kernels"} <= proof
    assert not proof & (DUAL | {"primal", "solution"}) and not any("_fast" in name for name in proof)


def test_the_solvers_share_no_solving_code():
    assert reach("dual") >= DUAL
    assert not reach("primal") & DUAL and "primal" not in reach("dual")


def test_both_solvers_use_the_checker():
    assert "kkt" in reach("dual") & reach("primal")


def test_the_harness_does_not_need_hypothesis():
    assert "testing.strategies" not in reach("testing.__init__") | reach("cli")


def test_the_estimator_and_interop_form_no_circle():
    assert not any(name.startswith("interop") for name in reach("estimator"))


def test_nothing_uses_the_platforms_long_double():
    assert not [
        name for name, path in FILES.items() if re.search("longdouble|float(96|128)", path.read_text("utf-8"))
    ]
