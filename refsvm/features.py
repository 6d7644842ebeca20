"""Every kernel and formulation as one linear problem for the primal solver, and the way back."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from ._numbers.arithmetic import FLOAT, Array, to_float, to_fraction
from .intercept import best_intercepts, moved_intercept, rebalanced
from .kkt import certify
from .model import Model
from .problem import Problem
from .solution import Solution

MAX_COLUMNS = 3_000  # the solver keeps square matrices of this order, and takes time in its cube
SLIGHT = 1e-8  # how far padding K may move a margin. Past that its rank matters, which eigenvalues show.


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
        self.problem, self.y, self.C = problem, problem.y[rows], problem.costs[rows]
        self.cap = np.full(n, math.inf) if problem.squared else self.C  # the most that αᵢ can be
        self.ridge = 1 / (2 * self.C) if problem.squared else 0.0

        self.rest: Array | None
        X, self.rest = (FLOAT.array(problem.rows(rows)), None) if problem.linear else _factor(problem)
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
        if self.rest is None:
            return np.zeros(())
        return np.asarray(
            self.rest * alpha if self.rest.ndim == 1 else self.y * (self.rest @ (self.y * alpha))
        )

    def point(self, v: Array, alpha: Array) -> dict[str, Any]:
        """α, b and w in the problem's own terms, for a callback."""
        w = self._w(v)
        b = float(v[-1] - w @ self.origin)
        return {"alpha": self._on_all_rows(alpha), "b": b, "w": w.copy() if self.problem.linear else None}

    def _w(self, v: Array) -> Array:
        return v[:-1] if self.basis is None else self.basis @ v[:-1]

    def _on_all_rows(self, alpha: Array) -> Array:
        every_alpha = np.zeros(len(self.problem.y))
        every_alpha[self.problem.active] = alpha
        return every_alpha

    def solution(self, v: Array, alpha: Array, tol: float) -> Solution:
        """The answer in the problem's own terms, with the checker's report."""
        problem, y, free = self.problem, self.y, self.problem.intercept == "free"
        if free:  # the last trace of Σαy would count in Σαyx, times the distance from 0 to the data
            imbalance = math.fsum((alpha * y)[alpha > 0].tolist())
            room = np.minimum(alpha, self.cap - alpha) * (y * imbalance > 0)
            if abs(imbalance) < room.max():
                alpha = rebalanced(alpha, y, np.arange(len(y)) == room.argmax(), imbalance, FLOAT)
        lowest = highest = v[-1]
        if not problem.linear:  # the answer then has no w but Σαyφ(x)
            v = alpha @ self.Z
        g = y * (self.Z[:, :-1] @ v[:-1] + self.missed(alpha))  # w·φ(x)
        if free and not problem.squared:
            lowest, highest = best_intercepts(problem, y - g)
        least = (y * (g + lowest)).min()
        scale = 1 / least if problem.hard and least > 0 else 1.0
        w = self._w(scale * v)
        shift = moved_intercept(0.0, w, -self.origin)
        lowest, highest = (to_fraction(scale * end) + shift for end in (lowest, highest))
        model = Model(
            problem, self._on_all_rows(scale * alpha), (lowest + highest) / 2, w if problem.linear else None
        )
        return Solution(model, (to_float(lowest), to_float(highest)), certify(model, tol, strict=True))


def _factor(problem: Problem) -> tuple[Array, Array]:
    """Rows φ(xᵢ) whose inner products are the Gram matrix up to its rounding, and what they leave of it.

    That is a matrix, or only its diagonal.
    """
    rows = problem.active
    K = problem.matrix(rows, FLOAT)
    size = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1))
    unit = K / size / size[:, None]
    extra = 2.0**-50 * len(K)  # on the diagonal, this makes up for rounding
    if extra * (problem.costs[rows] * size * size).max() < SLIGHT:
        with suppress(np.linalg.LinAlgError):
            return size[:, None] * np.linalg.cholesky(unit + extra * np.eye(len(K))), -extra * size * size
    values, vectors = np.linalg.eigh(unit)
    keep = values > 2.0**-52 * values[-1]
    X = size[:, None] * vectors[:, keep] * np.sqrt(values[keep])
    return X, K - X @ X.T
