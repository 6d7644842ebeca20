"""Evaluate an answer (α, b, w) in blocks, in any arithmetic, with a bound on the rounding error."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .arithmetic import Arithmetic, Array, Number, ladder, to_floats
from .kernels import RBF, Gram
from .problem import Problem

LEAF = 128  # terms that are summed in one go: a sum of n terms then rounds like one of LEAF + log₂n
BLOCK = 2**16  # entries that are held at once, so that they stay in the processor's cache
DECISION_TOL = 1e-8  # the proved error of a decision value, relative to max(1, |f|)


class Estimate(NamedTuple):
    """A computed quantity, and two bounds on it."""

    value: Any
    error: Any  # how far our rounding can have moved it
    allowance: Any  # how far one ulp of each supplied number can move it


def ulp(values: Any, arithmetic: Arithmetic) -> Any:
    """The spacing of floats at each value. Zeros, integers, fractions and decimals are exact."""
    values = np.asarray(values)
    if values.dtype.kind != "f":
        return arithmetic.array(np.zeros(values.shape))[()]
    top = np.finfo(values.dtype).max
    size = np.minimum(abs(values), top / 1.5, dtype=values.dtype)  # the top itself has no float above it
    spacing = (np.nextafter(size, top) - size) * (values != 0)  # np.spacing is NaN for some long doubles
    return arithmetic.array(spacing)[()]


def tree_sum(leaf: Callable[[slice], Array], start: int, stop: int) -> Array:
    """The sum of `leaf` over short slices that cover the range, added in pairs."""
    if stop - start <= LEAF:
        return leaf(slice(start, stop))
    middle = start + LEAF * math.ceil((stop - start) / (2 * LEAF))
    return np.asarray(tree_sum(leaf, start, middle) + tree_sum(leaf, middle, stop))


def roundings(terms: int) -> int:
    """The most roundings that one term meets in `tree_sum`, with room for those of its factors."""
    return min(terms, LEAF) + terms.bit_length() + 8


def combine(
    X: Array, rows: Array, beta: Estimate, arithmetic: Arithmetic, origin: Any = 0
) -> tuple[Estimate, Array]:
    """Σ βᵢ(xᵢ − origin) over some rows of X, and Σ |βᵢ(xᵢ − origin)|. `beta.error` is relative."""
    sizes = np.array([abs(beta.value), beta.allowance])

    def leaf(part: slice) -> Array:
        Z = arithmetic.array(X[rows[part]]) - origin
        return np.concatenate(
            [arithmetic.dot(beta.value[None, part], Z), arithmetic.dot(sizes[:, part], abs(Z))]
        )

    total, size, allowance = tree_sum(leaf, 0, len(rows))
    return Estimate(total, (beta.error + roundings(len(rows)) * arithmetic.unit) * size, allowance), size


@dataclass(frozen=True, eq=False)
class Model:
    """An answer with all the digits that it was given: floats of any width, decimals or fractions."""

    problem: Problem
    alpha: Array
    b: Number
    w: Array | None = None

    @cached_property
    def support(self) -> Array:
        return np.flatnonzero((self.alpha != 0) & (self.problem.costs > 0))

    def beta(self, arithmetic: Arithmetic) -> Estimate:
        """βᵢ = αᵢyᵢ on the support."""
        alpha = self.alpha[self.support]
        beta = arithmetic.array(alpha) * arithmetic.array(self.problem.y[self.support])
        return Estimate(beta, 0, ulp(alpha, arithmetic))

    def normal(self, arithmetic: Arithmetic) -> Estimate:
        """The linear kernel's w: as it was given, or else Σβᵢxᵢ."""
        if self.w is None:
            return combine(self.problem.X, self.support, self.beta(arithmetic), arithmetic)[0]
        return Estimate(arithmetic.array(self.w), 0, ulp(self.w, arithmetic))

    def values(self, Z: Array, arithmetic: Arithmetic) -> Estimate:
        """w·φ(z) + b for rows Z from `Problem.rows` or `Problem.new_rows`."""
        if self.problem.linear:
            step = max(1, BLOCK // Z.shape[1])
            evaluate = partial(_affine, Z, self.normal(arithmetic), arithmetic)
        else:
            step = BLOCK // LEAF
            gram = self.problem.gram(Z, self.support, arithmetic)
            signed = not isinstance(self.problem.kernel, RBF)
            evaluate = partial(_expansion, gram, signed, self.beta(arithmetic), arithmetic)
        g, error, allowance = np.concatenate(
            [evaluate(slice(i, i + step)) for i in range(0, len(Z) or 1, step)], 1
        )
        b = arithmetic.number(self.b)
        return Estimate(g + b, error + 4 * arithmetic.unit * abs(b), allowance + ulp(self.b, arithmetic))

    def decisions(self, Z: Array, tol: float = DECISION_TOL) -> Array:
        """Decision values as floats. Each row rises in precision until its value, and its sign, are sure."""
        f, todo = np.empty(len(Z)), np.arange(len(Z))
        for arithmetic in ladder(self.problem.rational):
            arithmetic.budget = math.inf
            with arithmetic.active():
                value, error, _ = map(
                    to_floats, self.values(Z if len(todo) == len(Z) else Z[todo], arithmetic)
                )
                f[todo] = value
                sure = np.isfinite(value) & (error <= tol * np.maximum(1, abs(value)))
            todo = todo[~sure | (self.problem.rational & (error > abs(value)))]
            if not len(todo):
                break
        return f


def _affine(Z: Array, w: Estimate, arithmetic: Arithmetic, rows: slice) -> Array:
    block, dot = arithmetic.array(Z[rows]), arithmetic.dot
    error = w.error + (len(w.value) + 6) * arithmetic.unit * abs(w.value)
    size = abs(block)
    return np.array([dot(block, w.value), dot(size, error), dot(size, w.allowance)])


def _expansion(gram: Gram, signed: bool, beta: Estimate, arithmetic: Arithmetic, rows: slice) -> Array:
    (r, r_), (a, a_), alpha = gram.relative, gram.absolute, abs(beta.value)
    columns = np.column_stack([beta.value, alpha, r_ * alpha, beta.allowance])

    def leaf(part: slice) -> Array:
        K = gram.block(rows, part)
        sums = arithmetic.dot(abs(K) if signed else K, columns[part])
        if signed:
            sums[:, 0] = arithmetic.dot(K, beta.value[part])
        return np.asarray(sums)

    g, size, weighted, allowance = tree_sum(leaf, 0, len(alpha)).T
    error = (roundings(len(alpha)) + r[rows]) * size + weighted + a[rows] * (a_ * alpha).sum()
    return np.array([g, arithmetic.unit * error, allowance])
