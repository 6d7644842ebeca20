"""The true error of a kernel answer whose proof is too dear: float64 alone, against a far sharper answer."""

import math
from unittest import mock

import keel
import numpy as np
from measure import header, row

from refsvm import RBF, NotConverged, Problem, solve_dual
from refsvm._numbers.arithmetic import FLOAT
from refsvm._numbers.budget import Budget


def twins(n, d, apart, C):
    """Each row has a nearly equal one, and a fifth of all labels are +1, at random."""
    random = np.random.default_rng(n + d)
    X = np.repeat(random.normal(size=(n // 2, d)), 2, axis=0) + apart * random.normal(size=(n, d))
    return Problem(X, random.random(n) < 0.2, C, kernel=RBF(2 / d))


def problems():
    for name in "banana", "phoneme", "spambase":
        X, y = keel.load(name)
        for C in 100, 1e4:
            yield f"{name}, C = {C:g}", Problem(X, y, C, kernel=RBF(1 / X.shape[1]))
    for d in 2, 5:
        for apart in 1e-7, 1e-9, 1e-11, 1e-13:
            for C in 100, 1e4:
                yield f"1,200×{d}, twins {apart:g} apart, C = {C:g}", twins(1200, d, apart, C)


def main():
    header("RBF", "bound with float64 alone", "true error", "bound on the reference")
    for name, problem in problems():
        with mock.patch("refsvm._proof.promise.F_TOL", 1e-9):
            best = solve_dual(problem)
        try:
            with mock.patch("refsvm.search.Search.arithmetics", lambda _: [(FLOAT, Budget(math.inf))]):
                solution = solve_dual(problem)
        except NotConverged:
            row(name, "refused", "", f"{best.error_bound:.0e}")
            continue
        error = abs(solution.margins - best.margins) / np.maximum(1, abs(best.margins))
        row(name, f"{solution.error_bound:.0e}", f"{error.max():.0e}", f"{best.error_bound:.0e}")
