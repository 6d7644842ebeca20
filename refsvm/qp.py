"""The dual as a quadratic program, in the form that the dual solver works on.

With β = y·α it reads

    minimise ½βᵀHβ − yᵀβ   subject to   lo ≤ β ≤ hi   and   Σβ = 0,

where H = K. The other formulations are reductions. A penalised intercept adds 1 to K, and it and
no intercept both drop Σβ = 0. The squared hinge adds 1/(2Cᵢ) to the diagonal and drops the bound C.
Rows of weight 0 are left out, and copies of a row can be merged into one that has their summed C.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .arithmetic import Arithmetic, Array
from .problem import MAX_GRAM_ROWS, Problem, first_copies

SMALL = 64  # rows. Up to this many, there is no block phase, and a kernel matrix is kept whole.
CACHE_BYTES = 2**29  # of kernel rows
BATCH = 32  # kernel rows that are computed at once


class QP:
    """The program in one arithmetic.

    K·β is held as an *image* of β: w for the linear kernel, and K·β itself otherwise. `lift` gives
    the image of a few rows' β, and `values` reads K·β from an image.
    """

    roots: Array  # √Kᵢᵢ

    def __init__(self, problem: Problem, arithmetic: Arithmetic, merge: bool = False) -> None:
        self.problem, self.arithmetic = problem, arithmetic
        self.balanced = problem.intercept == "free"
        self.bounded = not (problem.hard or problem.squared)
        self.zero, self.one = arithmetic.array([0, 1])
        # Variable i belongs to the problem's row rows[i], and the k-th active row to variable group[k].
        self.rows, self.group = problem.active, np.arange(len(problem.active))
        self.weights = merged = problem.weights(arithmetic)[self.rows]
        if merge and not problem.squared:
            first = first_copies(problem.rows(self.rows), problem.y[self.rows])
            kept = first == self.group
            self.rows, self.group = self.rows[kept], (np.cumsum(kept) - 1)[first]
            merged = np.full(len(self.rows), self.zero)
            np.add.at(merged, self.group, self.weights)
        self.n = len(self.rows)
        self.y = arithmetic.array(problem.y[self.rows])
        self.C = arithmetic.number(1 if problem.hard else problem.C)
        C = self.C * merged
        self.ridge = 1 / (2 * C) if problem.squared else self.zero * C
        cap: Any = C if self.bounded else math.inf
        self.lo, self.hi = np.where(self.y > 0, self.zero, -cap), np.where(self.y > 0, cap, self.zero)

    def alpha(self, beta: Array) -> Array:
        """α for each of the problem's rows. Under a soft margin, copies share theirs by weight."""
        problem = self.problem
        alpha = np.full(len(problem.y), self.zero)
        alpha[self.rows] = abs(beta)
        if self.bounded and self.n < len(problem.active):
            alpha[problem.active] = (abs(beta) / (self.hi - self.lo))[self.group] * (self.C * self.weights)
        return alpha

    def kernel(self, rows: Array, columns: Array) -> Array:
        raise NotImplementedError

    def lift(self, rows: Array, beta: Array) -> Array:
        raise NotImplementedError

    def values(self, image: Array) -> Array:
        raise NotImplementedError

    def magnitudes(self, image: Array, beta: Array) -> Any:
        """The size of the terms behind `values`, for each row or for all. It sets their rounding noise."""
        raise NotImplementedError

    def hessian(self, rows: Array) -> Array:
        H = self.kernel(rows, rows)
        if self.problem.squared:
            H[np.diag_indices(len(rows))] += self.ridge[rows]
        return H

    def solve(self, rows: Array, right: Array) -> Array:
        """Solve H·δ + b = r on some rows, with Σδ = s. `right` is (r, s), and the result is (δ, b).

        Where there is no balance to keep, b = 0.
        """
        return self.eliminate(self.hessian(rows), right)

    def eliminate(self, H: Array, right: Array) -> Array:
        m = len(H)
        M = np.empty((m + 1, m + 1), H.dtype)
        M[m] = M[:, m] = self.one if self.balanced else self.zero
        M[:m, :m], M[m, m] = H, self.zero if self.balanced else self.one
        solution = self.arithmetic.solve(M, right)
        if not self.balanced:
            solution[m] = self.zero
        return solution


class LinearQP(QP):
    """w is kept on its own, since Σβx rounded can be far from the w that the margins need."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, merge: bool = False) -> None:
        super().__init__(problem, arithmetic, merge)
        X = problem.rows(self.rows)
        # A free intercept absorbs any shift. A column within a factor 2 of its first value can be
        # shifted by that value without rounding (Sterbenz's lemma), which removes large offsets.
        self.origin = X[0] * (self.balanced & (abs(X[:64] - X[0]).max(axis=0) < abs(X[0]) / 2))
        if self.origin.any():
            self.origin *= abs(X - X[0]).max(axis=0) < abs(X[0]) / 2
            X = X - self.origin
        if problem.intercept == "penalized":
            X = np.column_stack([X, np.ones(self.n)])
        self.X = arithmetic.array(X)
        self.roots = arithmetic.array(np.sqrt(np.einsum("ij,ij->i", X, X)).clip(max=1e300))
        self.widths = arithmetic.array(np.maximum(X.max(axis=0), -X.min(axis=0)))

    def kernel(self, rows: Array, columns: Array) -> Array:
        return self.arithmetic.dot(self.X.take(rows, 0), self.X.take(columns, 0).T)

    def lift(self, rows: Array, beta: Array) -> Array:
        return self.arithmetic.dot(beta, self.X.take(rows, 0))

    def values(self, image: Array) -> Array:
        return self.arithmetic.dot(self.X, image)

    def magnitudes(self, image: Array, beta: Array) -> Any:
        return self.widths.dot(abs(image))

    def solve(self, rows: Array, right: Array) -> Array:
        d = self.X.shape[1]
        if not self.problem.squared or len(rows) <= d + 1:
            return super().solve(rows, right)
        # Under the squared hinge any number of rows can be free, so solve for w and b instead.
        dot, one = self.arithmetic.dot, self.one
        Z = np.column_stack([self.X[rows], np.full(len(rows), one * self.balanced)])
        scaled = Z.T / self.ridge[rows]
        M, reduced = dot(scaled, Z), dot(scaled, right[:-1])
        M[np.diag_indices(d + (not self.balanced))] += one
        reduced[d] -= right[-1] * self.balanced
        wb = self.arithmetic.solve(M, reduced)
        return np.append((right[:-1] - dot(Z, wb)) / self.ridge[rows], wb[d])


class KernelQP(QP):
    """Kernel rows are computed when they are needed, and kept while they stay in use."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, merge: bool = False) -> None:
        super().__init__(problem, arithmetic, merge)
        self.block = problem.gram(problem.rows(self.rows), self.rows, arithmetic).block
        self.offset = self.zero + (problem.intercept == "penalized")
        self.roots = arithmetic.array(np.sqrt(problem.diagonal[self.rows] + float(self.offset)))
        self.whole = self.block(slice(None), slice(None)) + self.offset if self.n <= SMALL else None
        entry = 512 if arithmetic.dtype is object else self.y.itemsize
        self.cache = np.empty((min(self.n, max(1, CACHE_BYTES // (entry * self.n))), self.n), self.y.dtype)
        self.owner = np.full(len(self.cache), -1)  # the row that each line of the cache holds
        self.line = np.zeros(self.n, int)  # where each row was last put
        self.pace = 0.0  # the steps that conjugate gradients last took to shrink ‖residual‖² e-fold

    def kernel(self, rows: Array, columns: Array) -> Array:
        if self.whole is not None:
            return np.asarray(self.whole.take(rows, 0).take(columns, 1))
        K = self.block(rows, columns)
        return K + self.offset if self.offset else K

    def lift(self, rows: Array, beta: Array) -> Array:
        if self.whole is not None:
            return self.arithmetic.dot(beta, self.whole.take(rows, 0))
        size = len(self.cache)
        if len(rows) > size:
            return np.asarray(self.lift(rows[:size], beta[:size]) + self.lift(rows[size:], beta[size:]))
        lines = self._load(rows)
        weights = np.full(lines.max(initial=-1) + 1, self.zero)
        weights[lines] = beta
        return np.asarray(self.arithmetic.dot(weights, self.cache[: len(weights)]) + self.offset * beta.sum())

    def _load(self, rows: Array) -> Array:
        """The cache's lines for these rows. Missing rows overwrite the first lines that hold others."""
        held = self.owner[self.line[rows]] == rows
        (spare,) = np.nonzero(np.bincount(self.line[rows[held]], minlength=len(rows)) == 0)
        new = rows[~held]
        self.line[new], self.owner[spare[: len(new)]] = spare[: len(new)], new
        for i in range(0, len(new), BATCH):
            self.cache[self.line[new[i : i + BATCH]]] = self.block(new[i : i + BATCH], slice(None))
        return np.asarray(self.line[rows])

    def values(self, image: Array) -> Array:
        return image

    def magnitudes(self, image: Array, beta: Array) -> Any:
        return self.roots * self.roots.dot(abs(beta))


class Matrices(NamedTuple):
    """Minimise ½αᵀQα + pᵀα subject to A·α = 0 and lower ≤ α ≤ upper."""

    Q: Array
    p: Array
    A: Array  # one row, yᵀ, if the intercept is free, and else none
    lower: Array
    upper: Array


def qp_matrices(problem: Problem) -> Matrices:
    """The dual as dense matrices, for a general QP solver. Its minimum is minus the SVM's objective."""
    n, rows = len(problem.y), problem.active
    if n > MAX_GRAM_ROWS:
        raise ValueError(
            f"problem has {n:,} rows, past the memory limit of {MAX_GRAM_ROWS:,} for dense matrices"
        )
    Q, upper = np.zeros((n, n)), np.zeros(n)
    with np.errstate(all="ignore"):
        qp = KernelQP(problem, Arithmetic(math.inf))
        Q[np.ix_(rows, rows)] = qp.y[:, None] * qp.hessian(np.arange(qp.n)) * qp.y
    upper[rows] = qp.hi - qp.lo
    return Matrices(Q, -np.ones(n), np.tile(problem.y, (int(qp.balanced), 1)), np.zeros(n), upper)
