"""A kernel matrix whose rows are computed on demand."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._numbers.arithmetic import FLOAT, Arithmetic, Array, Numbers
from .._numbers.budget import foresee

CACHE_BYTES = 2**29
BATCH = 32  # rows that are computed at once
ENTRY_BYTES = {"float64": 8, "float64 pairs": 64}  # with the temporaries of a product; an object takes 512


class KernelRows:
    """The n × n matrix that `compute(rows, columns)` gives blocks of, at `cost` an entry."""

    def __init__(
        self, compute: Callable[[Any, Any], Numbers], n: int, arithmetic: Arithmetic, cost: float
    ) -> None:
        self.compute, self.arithmetic, self.n, self.cost = compute, arithmetic, n, cost

    @cached_property
    def cache(self) -> Numbers:
        """It is set up on first use, since a small problem has none."""
        entry = ENTRY_BYTES.get(self.arithmetic.name, 512)
        lines = min(self.n, max(1, CACHE_BYTES // (entry * self.n)))
        self.owner = np.full(lines, -1)  # the row that each line of the cache holds
        self.line = np.zeros(self.n, int)  # where each row was last put
        return (
            np.empty((lines, self.n)) if self.arithmetic is FLOAT else self.arithmetic.zeros((lines, self.n))
        )

    def block(self, rows: Array, columns: Array) -> Numbers:
        foresee(len(rows) * len(columns) * self.cost)
        # In float64, to compute a block is as quick as to look it up.
        if self.arithmetic is FLOAT or len(rows) > len(self.cache):
            return self.compute(rows, columns)
        return self.cache[np.ix_(self._load(rows), columns)]

    def weighted_sum(self, rows: Array, weights: Numbers) -> Numbers:
        """Σ weightᵢ·Kᵢ over some rows."""
        dot, size = self.arithmetic.dot, len(self.cache)
        if len(rows) > size:
            return self.weighted_sum(rows[:size], weights[:size]) + self.weighted_sum(
                rows[size:], weights[size:]
            )
        lines = self._load(rows)
        if self.arithmetic is not FLOAT:
            return dot(weights, self.cache.take(lines, 0))
        spread = np.zeros(lines.max(initial=-1) + 1)  # zero weights cost less than a copy of the lines
        spread[lines] = weights
        return dot(spread, self.cache[: len(spread)])

    def _load(self, rows: Array) -> Array:
        """The cache's lines for these rows. Missing rows overwrite the first lines that hold others."""
        held = self.owner[self.line[rows]] == rows
        new = rows[~held]
        foresee(len(new) * self.n * self.cost)
        (spare,) = np.nonzero(np.bincount(self.line[rows[held]], minlength=len(rows)) == 0)
        for i in range(0, len(new), BATCH):
            batch, lines = new[i : i + BATCH], spare[: len(new)][i : i + BATCH]
            self.cache[lines] = self.compute(batch, slice(None))
            self.line[batch], self.owner[lines] = lines, batch
        return np.asarray(self.line[rows])
