"""Time and peak memory on large and awkward inputs, and of the other things that users call."""

import math
import os
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import suppress
from functools import partial
from pathlib import Path

import keel
import numpy as np
from measure import header, milliseconds, row, timed
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from refsvm import RBF, NotSeparable, Problem, check_kkt, solve_dual, solve_primal
from refsvm.interop import read_libsvm
from refsvm.testing import Answer, check_solver, judge

CACHED = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # compiled modules, as in any installed package


def blobs(n, d):
    random = np.random.default_rng(n)
    y = random.choice([-1, 1], n)
    return random.normal(size=(n, d)) + y[:, None] / math.sqrt(d), y


def measured(function):
    """Milliseconds, and the peak of NumPy's allocations in MB from a separate run."""
    seconds, _ = timed(function, patience=4)
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return milliseconds(seconds), f"{peak / 1e6:,.0f}"


def solvers():
    X, y = blobs(100_000, 20)
    copies = np.arange(len(y)) % 500
    shapes = {
        "100,000×20": (X, y),
        "1,000,000×20": blobs(1_000_000, 20),
        "200×20,000": blobs(200, 20_000),
        "100,000×20, 500 distinct rows": (X[copies], y[copies]),
        "100,000×20, w* = 0": (X, np.arange(len(y)) % 5 == 0),
    }
    header("linear, C = 1", "data, MB", "`solve_dual`, ms", "MB", "`solve_primal`, ms", "MB")
    for name, data in shapes.items():
        cells = [measured(lambda s=s, data=data: s(Problem(*data))) for s in (solve_dual, solve_primal)]
        row(name, f"{data[0].nbytes / 1e6:.0f}", *cells[0], *cells[1])


def refuse(problem):
    with suppress(NotSeparable):
        solve_dual(problem)


def other_calls():
    large = Problem(*blobs(20_000, 20), kernel=RBF(0.05))
    solution, small = solve_dual(large), Problem(*blobs(20, 2))
    right = solve_dual(small)
    raw = Problem(*keel.load("spambase", standardise=False), math.inf)
    calls = {
        "`solve_dual`, RBF, 20,000×20": lambda: solve_dual(large),
        "`check_kkt` on it": lambda: check_kkt(large, solution.alpha, solution.b),
        "`decision_function` on it": lambda: solution.decision_function(large.X),
        "`judge` on it": lambda: judge(large, Answer(solution.alpha, solution.b)),
        "`solve_dual` on it at C = 100, with many free rows": lambda: solve_dual(large.replace(C=100)),
        "`judge`, 20×2, a right answer": lambda: judge(small, Answer(w=right.w, b=right.b)),
        "`judge`, 20×2, with a diagnosis": lambda: str(judge(small, Answer(w=2 * right.w, b=right.b))),
        "`exact=True`, 500×10": lambda: solve_dual(Problem(*blobs(500, 10)), exact=True),
        "`NotSeparable`, raw spambase": lambda: refuse(raw),
        "`check_solver`, basic tier, with `solve_dual` as the subject": lambda: check_solver(
            lambda problem: Answer((s := solve_dual(problem)).alpha, s.b, s.w)
        ),
        "`check_solver`, basic tier, every case failing and shrunk": lambda: str(
            check_solver(lambda problem: Answer(w=np.ones(problem.X.shape[1]), b=0))
        ),
    }
    header("call", "ms", "MB")
    for name, call in calls.items():
        row(name, *measured(call))
    script = "import numpy, time; t = time.perf_counter(); import refsvm; print(time.perf_counter() - t)"
    seconds = min(
        float(subprocess.check_output([sys.executable, "-c", script], env=CACHED)) for _ in range(5)
    )
    row("`import refsvm`, after NumPy", milliseconds(seconds), "")


def files_and_commands(folder):
    header(
        "LIBSVM file", "`read_libsvm`, ms", "scikit-learn's reader", "`refsvm solve -t 0`", "`refsvm check`"
    )
    for n in (300, 100_000):
        data, model = f"{folder}/data", f"{folder}/model"
        dump_svmlight_file(*blobs(n, 20), data, zero_based=False)
        calls = [
            partial(read_libsvm, data),
            partial(load_svmlight_file, data),
            partial(command, "solve", "-t", "0", data, "-o", model),
            partial(command, "check", "-c", "1", data, model),
        ]
        row(f"{n:,}×20", *(milliseconds(timed(call, patience=3)[0]) for call in calls))
    adapter = Path(__file__).parents[1] / "examples" / "adapter.py"
    header("command", "ms")
    row("`refsvm cases`", milliseconds(timed(command, "cases")[0]))
    row(
        "`refsvm test` on the Python adapter",
        milliseconds(timed(command, "test", "--", sys.executable, adapter)[0]),
    )


def command(*arguments):
    subprocess.run([sys.executable, "-m", "refsvm", *arguments], check=True, capture_output=True, env=CACHED)


def main():
    solvers()
    other_calls()
    with tempfile.TemporaryDirectory() as folder:
        files_and_commands(folder)
