"""Every kernel and formulation as one linear problem, for the primal solver."""

from __future__ import annotations

import math

import numpy as np

from .arithmetic import Arithmetic, Array
from .problem import Problem

MAX_COLUMNS = 3_000  # the solver keeps square matrices of this order, and takes time in its cube


class Features:
    """Minimise ½Σ penaltyⱼ·vⱼ² plus the loss of the margins Zv, over the rows of positive weight.

    Row i of Z is yᵢ(φ(xᵢ) − origin, 1), and v is (w, b). Without an intercept the 1 is a 0.
    """

    def __init__(self, problem: Problem) -> None:
        rows, free = problem.active, problem.intercept == "free"
        n, d = len(rows), problem.X.shape[1]
        if (min(n, d) if problem.linear else n) > MAX_COLUMNS:
            what = "rows or features, whichever are fewer," if problem.linear else "rows with this kernel"
            raise ValueError(
                f"solve_primal has a size limit of {MAX_COLUMNS:,} {what} but X is {n} x {d}; use solve_dual"
            )
        self.y, self.C = problem.y[rows], problem.costs[rows]
        self.cap = np.full(n, math.inf) if problem.squared else self.C  # the most that αᵢ can be
        self.ridge = 1 / (2 * self.C) if problem.squared else 0.0

        self.rest: Array | None
        X, self.rest = (problem.rows(rows), None) if problem.linear else _factor(problem)
        # A free b makes up for any origin, and one inside the data keeps w·x from cancelling.
        self.origin = np.median(X[:: 1 + n // 64], axis=0) * free
        self.basis, centre = None, self.origin
        if X.shape[1] > n:  # w lies in the span of the rows, so n coordinates are enough
            self.basis, R = np.linalg.qr((X - centre).T)
            X, centre = R.T, np.zeros(n)
        self.Z = np.full((n, X.shape[1] + 1), float(problem.intercept != "none"), order="F")
        np.subtract(X, centre, out=self.Z[:, :-1])
        self.Z *= self.y[:, None]
        self.penalty = np.append(np.ones(X.shape[1]), float(not free))
        self.spread = np.einsum("ij,ij->j", self.Z, self.Z) @ self.penalty / n  # the mean of ‖x‖²

    def missed(self, alpha: Array) -> Array:
        """The part of each margin that the factor misses. It matters for a Gram matrix held in float32."""
        return np.asarray(0.0 if self.rest is None else self.y * (self.rest @ (self.y * alpha)))

    def normal(self, v: Array) -> Array:
        """w, in the coordinates of φ."""
        return v[:-1].copy() if self.basis is None else np.asarray(self.basis @ v[:-1])


def _factor(problem: Problem) -> tuple[Array, Array]:
    """Rows φ(xᵢ) whose inner products are the Gram matrix up to its rounding, and what they leave of it."""
    rows = problem.active
    K = problem.gram(problem.rows(rows), rows, Arithmetic(math.inf)).block(slice(None), slice(None))
    size = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1))
    values, vectors = np.linalg.eigh(K / size / size[:, None])
    keep = values > 2.0**-52 * values[-1]
    X = size[:, None] * vectors[:, keep] * np.sqrt(values[keep])
    return X, K - X @ X.T
