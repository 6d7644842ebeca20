"""The dual as a quadratic program, in the form that the active-set method works on.

    minimise ½αᵀQα − Σαᵢ   subject to   0 ≤ α ≤ C   and   Σαᵢyᵢ = 0,   where   Qᵢⱼ = yᵢyⱼKᵢⱼ.

The other formulations are reductions. A penalised intercept adds 1 to K, and it and no intercept
both drop Σαy = 0. The squared hinge adds the ridge 1/(2Cᵢ) to the diagonal and drops the bound C.
Copies of a row can be merged into one that has their summed C, and rows can be held at a bound.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ._fast.kernel_rows import KernelRows
from ._numbers.arithmetic import EXACT, FLOAT, PAIRS, Arithmetic, Array, Number, Numbers
from ._numbers.budget import spend
from ._numbers.given import exactly, shifted
from ._numbers.gram import squared_norms
from .model import Model, combine
from .problem import MAX_GRAM_ROWS, Problem, first_copies

NOISE = 16  # roundings that a computed value is taken to carry. It only guides; the checker has the bounds.
WHOLE = 200  # rows, up to which the whole of Q is kept
PIVOT_COST = 30_000  # nanoseconds of overhead in a pivot, for the work budget


class QP:
    """The program on some of the problem's rows, in one arithmetic.

    Every other row keeps its α in `held`. Variable i belongs to the problem's row `rows[i]`, and the
    row `members[k]` to variable `group[k]`.
    """

    roots: Array  # √Kᵢᵢ
    held_w: Numbers  # the held rows' part of w

    def __init__(
        self,
        problem: Problem,
        arithmetic: Arithmetic,
        members: Array,
        held: Numbers = None,
        merge: bool = False,
    ) -> None:
        self.problem, self.arithmetic, self.members, self.held = problem, arithmetic, members, held
        self.balanced = problem.intercept == "free"
        self.zero, self.one, self.unit = arithmetic.number(0), arithmetic.number(1), NOISE * arithmetic.unit
        self.target = self.one  # the margin to aim at
        self.rows, self.group = members, np.arange(len(members))
        if merge and not problem.squared:
            first = first_copies(problem.rows(members), problem.y[members])
            kept = first == self.group
            self.rows, self.group = members[kept], (np.cumsum(kept) - 1)[first]
        self.n = len(self.rows)
        self.y = arithmetic.bounds.array(problem.y[self.rows])
        self.units = np.full(self.n, self.unit)
        self.zeros = self.ridge = self.C = arithmetic.zeros(self.n)
        if not problem.hard:
            self.costs = self.C = problem.exact_costs(members, arithmetic).mid
        if problem.squared:
            self.ridge = 1 / (2 * self.costs)
        if not problem.bounded:
            self.C = np.where(self.y == 0, self.zeros, math.inf)
        elif self.n < len(members):
            self.C = arithmetic.number(exactly(problem.C)) * self._summed_weights()
        self.held_sum = self.zero  # Σαy over the held rows
        if held is not None:
            self.held_sum = self._signed_sum(held, arithmetic.bounds.array(problem.y))

    def _summed_weights(self) -> Numbers:
        if self.problem.sample_weight is None:
            return self.arithmetic.array(np.bincount(self.group))
        adder = EXACT if self.arithmetic is PAIRS else self.arithmetic  # np.add.at needs NumPy's own arrays
        sums = adder.zeros(self.n)
        np.add.at(sums, self.group, adder.array(self.problem.exact_weights[self.members]))
        return self.arithmetic.array(sums)

    def _signed_sum(self, alpha: Numbers, y: Array) -> Number:
        return self.arithmetic.sum((alpha * y)[alpha != 0])[0]

    def imbalance(self, alpha: Numbers) -> Number:
        """How far α is from Σαᵢyᵢ = 0, if it has to meet that."""
        return self.signed_sum(alpha) if self.balanced else self.zero

    def signed_sum(self, alpha: Numbers) -> Number:
        return self._signed_sum(alpha, self.y) + self.held_sum

    def gather(self, alpha: Numbers) -> Numbers:
        """The variables, from an α for each of the problem's rows in which copies share theirs by weight."""
        if not self.problem.bounded or self.n == len(self.members):
            return alpha[self.rows]
        return alpha[self.rows] / self.problem.exact_costs(self.rows, self.arithmetic).mid * self.C

    def scatter(self, variables: Numbers) -> Numbers:
        """The reverse of `gather`."""
        alpha = self.arithmetic.zeros(len(self.problem.y)) if self.held is None else self.held.copy()
        alpha[self.rows] = variables
        if self.problem.bounded and self.n < len(self.members):
            alpha[self.members] = (variables / self.C)[self.group] * self.costs
        return alpha

    def kernel(self, rows: Array, columns: Array) -> Numbers:
        raise NotImplementedError

    def combination(self, rows: Array, alpha: Numbers) -> Numbers:
        """Σαᵢyᵢφ(xᵢ) over some rows. With a kernel, such a w has no coordinates, and Q·α stands for it."""
        raise NotImplementedError

    def margins(self, w: Numbers, alpha: Numbers) -> Numbers:
        """Q·α, which is yᵢw·φ(xᵢ) and the ridge's part."""
        raise NotImplementedError

    def term_sizes(self, w: Numbers, alpha: Numbers) -> Any:
        """The size of the terms behind `margins`, for each row or for all."""
        raise NotImplementedError

    def normal(self, alpha: Numbers) -> Numbers:
        """w = Σαᵢyᵢφ(xᵢ) over all rows, the held ones included."""
        (support,) = alpha.nonzero()
        w = self.combination(support, alpha[support])
        return w if self.held is None else w + self.held_w

    def gradient(self, w: Numbers, alpha: Numbers) -> Numbers:
        """Qα − 1."""
        spend(PIVOT_COST + 20 * self.n * self.arithmetic.cost)
        return self.margins(w, alpha) - self.target

    def noise(self, w: Numbers, alpha: Numbers, b: Number) -> Array:
        """About how far rounding can have moved each row's margin."""
        noise: Array = self.units * (self.term_sizes(w, alpha) + (1 + abs(self.arithmetic.rough(b))))
        return noise

    def is_flat(self, rows: Array, direction: Numbers, curvature: Number) -> bool:
        """Whether the curvature along a direction is 0, apart from rounding."""
        rough = self.arithmetic.rough
        return bool(rough(curvature) <= self.unit * self.roots[rows].dot(abs(rough(direction))) ** 2)

    def only_rises(self, direction: Numbers) -> bool:
        """Whether no α falls along a direction, apart from rounding."""
        direction = self.arithmetic.rough(direction)
        return bool(min(direction.min(), 0) ** 2 <= self.unit * abs(direction).max() ** 2)

    def hessian(self, rows: Array) -> Numbers:
        """Q on some rows."""
        y = self.y[rows]
        Q = self.kernel(rows, rows) * (y[:, None] * y)
        if self.problem.squared:
            Q[np.diag_indices(len(rows))] += self.ridge[rows]
        return Q

    @cached_property
    def _whole(self) -> Array | None:
        """The bordered matrix of all rows, where that is small. Taking from it is quicker than building."""
        if self.n > WHOLE or self.arithmetic is not FLOAT:
            return None
        return np.asarray(self._bordered(self.hessian(np.arange(self.n)), self.y))

    def _bordered(self, Q: Numbers, y: Any) -> Numbers:
        """[[Q, y], [yᵀ, 0]]. Where there is no balance to keep, the last row says b = 0 instead."""
        m = len(Q)
        M = self.arithmetic.zeros((m + 1, m + 1))
        M[:m, :m] = Q
        if self.balanced:
            M[m, :m] = M[:m, m] = y
        else:
            M[m, m] = self.one
        return M

    def column(self, rows: Array, j: int) -> tuple[Numbers, Number]:
        """Qᵢⱼ for some rows i, followed by yⱼ if there is a balance to keep and else by 0; and Qⱼⱼ."""
        if self._whole is not None:
            return self._whole[j].take([*rows.tolist(), self.n]), self._whole[j, j]
        both = np.append(rows, j)
        column = self.kernel(both, both[-1:])[:, 0] * (self.y[both] * self.y[j])
        own, column[-1] = column[-1] + self.ridge[j], self.y[j] if self.balanced else self.zero
        return column, own

    def solve(self, rows: Array, right: Numbers) -> Numbers:
        """Solve Q·d + y·b = r on some rows, with y·d = s. `right` is (r, s), and the result is (d, b)."""
        if self._whole is None:
            return self.eliminate(self.hessian(rows), self.y[rows], right)
        if self.balanced and len(rows) == 1:  # the balance fixes d, as in SMO, and b does the rest
            (r, s), y, own = right.tolist(), self.y[rows[0]], self._whole[rows[0], rows[0]]
            return np.array([y * s, y * r - own * s])
        index = np.array([*rows.tolist(), self.n])
        return FLOAT.solve(self._whole.take(index, 0).take(index, 1), right)

    def eliminate(self, Q: Numbers, y: Any, right: Numbers) -> Numbers:
        return self.arithmetic.solve(self._bordered(Q, y), right)


class LinearQP(QP):
    """w is kept on its own, since Σαyx rounded can be far from the w that the margins need."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, *arguments: Any) -> None:
        super().__init__(problem, arithmetic, *arguments)
        X, penalized = shifted(problem.rows(self.rows), problem.origin), problem.intercept == "penalized"
        if penalized:
            X = np.column_stack([X, np.ones(self.n)])
        self.X, self.float_X = arithmetic.array(X), FLOAT.array(X)
        X = self.float_X
        self.roots = arithmetic.bounds.array(np.sqrt(squared_norms(X)).clip(max=1e300))
        self.widths = arithmetic.bounds.array(np.maximum(X.max(axis=0), -X.min(axis=0)))
        if self.held is not None:
            model = Model(problem, self.held, 0)
            signed = model.signed_alpha(arithmetic)
            w = combine(problem.exact_X, model.support, signed, arithmetic, problem.origin)[0].mid
            self.held_w = np.hstack([w, self.held_sum]) if penalized else w

    def kernel(self, rows: Array, columns: Array) -> Numbers:
        return self.arithmetic.dot(self.X.take(rows, 0), self.X.take(columns, 0).T)

    def combination(self, rows: Array, alpha: Numbers) -> Numbers:
        return self.arithmetic.dot(alpha * self.y[rows], self.X.take(rows, 0))

    def margins(self, w: Numbers, alpha: Numbers) -> Numbers:
        margins = self.y * self.arithmetic.dot(self.X, w)
        return margins + self.ridge * alpha if self.problem.squared else margins

    def term_sizes(self, w: Numbers, alpha: Numbers) -> Any:
        return self.widths.dot(abs(self.arithmetic.rough(w)))

    def solve(self, rows: Array, right: Numbers) -> Numbers:
        d = self.X.shape[1]
        if not self.problem.squared or len(rows) <= d + 1:
            return super().solve(rows, right)
        # Under the squared hinge any number of rows can be free, so solve for w and b instead.
        dot, y = self.arithmetic.dot, self.y[rows]
        Z = np.column_stack([self.X[rows] * y[:, None], y if self.balanced else 0 * y])
        scaled = Z.T / self.ridge[rows]
        M, reduced = dot(scaled, Z), dot(scaled, right[:-1])
        M[np.diag_indices(d if self.balanced else d + 1)] += self.one
        if self.balanced:
            reduced[d] -= right[-1]
        wb = self.arithmetic.solve(M, reduced)
        return np.hstack([(right[:-1] - dot(Z, wb)) / self.ridge[rows], wb[d]])


class KernelQP(QP):
    """Kernel rows are computed when they are needed, and kept while they stay in use."""

    def __init__(self, problem: Problem, arithmetic: Arithmetic, *arguments: Any) -> None:
        super().__init__(problem, arithmetic, *arguments)
        Z, bounds = problem.rows(self.rows), arithmetic.bounds
        self.offset = int(problem.intercept == "penalized")
        self.K = KernelRows(
            problem.gram(Z, self.rows, arithmetic).block, self.n, arithmetic, problem.entry_cost(arithmetic)
        )
        roots = np.sqrt(problem.diagonal + self.offset)
        self.roots, self.held_size = bounds.array(roots[self.rows]), 0
        self.slowness = 0.0  # the steps that conjugate gradients last took to shrink ‖residual‖² e-fold
        if self.held is not None:
            products = Model(problem, self.held, 0).products(Z, arithmetic).value
            self.held_w = self.y * (products + self.offset * self.held_sum)
            self.held_size = bounds.array(roots) @ arithmetic.rough(self.held)

    def kernel(self, rows: Array, columns: Array) -> Numbers:
        K = self.K.block(rows, columns)
        return K + self.offset if self.offset else K

    def expand(self, rows: Array, signed: Numbers) -> Numbers:
        """Σ signedᵢ·Kᵢ over some rows."""
        if monomials := self.problem.monomials(len(rows), self.n, self.arithmetic):
            Z = self.problem.rows(self.rows)
            products = monomials.expand(Z[rows], signed, Z).mid
        else:
            products = self.K.weighted_sum(rows, signed)
        return products + signed.sum() if self.offset else products

    def combination(self, rows: Array, alpha: Numbers) -> Numbers:
        if self._whole is not None:
            return alpha.dot(self._whole.take(rows, 0))[:-1]
        margins = self.y * self.expand(rows, alpha * self.y[rows])
        if self.problem.squared:
            margins[rows] += self.ridge[rows] * alpha
        return margins

    def margins(self, w: Numbers, alpha: Numbers) -> Numbers:
        return w

    def term_sizes(self, w: Numbers, alpha: Numbers) -> Any:
        return self.roots * (self.roots.dot(self.arithmetic.rough(alpha)) + self.held_size)


class QPMatrices(NamedTuple):
    """Minimise ½αᵀQα + pᵀα subject to A·α = 0 and lower ≤ α ≤ upper."""

    Q: Array
    p: Array
    A: Array  # one row, yᵀ, if the intercept is free, and else none
    lower: Array
    upper: Array


def qp_matrices(problem: Problem) -> QPMatrices:
    """The dual as dense matrices, for a general QP solver. Its minimum is minus the SVM's objective."""
    n, rows = len(problem.y), problem.active
    if n > MAX_GRAM_ROWS:
        raise ValueError(
            f"problem has {n:,} rows, past the memory limit of {MAX_GRAM_ROWS:,} for dense matrices"
        )
    Q, upper = np.zeros((n, n)), np.zeros(n)
    with np.errstate(all="ignore"):
        qp = KernelQP(problem, FLOAT, rows)
        Q[np.ix_(rows, rows)] = qp.hessian(np.arange(qp.n))
    upper[rows] = qp.C
    return QPMatrices(Q, -np.ones(n), np.tile(problem.y, (int(qp.balanced), 1)), np.zeros(n), upper)
