"""Solve the free rows' system, which puts them on the margin.

For a kernel with many such rows it is taken as H·δ + b = r with Σδ = s, where δ is the change in y·α
and H is K with the ridge. Factoring takes m³ operations and several copies of H. A step of conjugate
gradients takes m² and no copy, but an ill-conditioned H needs many steps. So each run of steps
measures how fast they converge, and the next system goes to the method that is likely to be quicker.
"""

import math

import numpy as np

from .._numbers.arithmetic import FLOAT, Arithmetic, Array, Number, Numbers, Singular
from .._numbers.budget import foresee, spend
from ..qp import QP, KernelQP

CLEARANCE = 1e-10  # how far outside the margin free rows may aim: a tenth of the gap that is allowed
FEW = 60  # rows. Up to this many, elimination is quicker than a handful of steps,
SOME = 200  # and up to this many, it is quicker each time than to keep a factor.
MAX_ELIMINATED = 6_000  # rows. Elimination holds three such matrices, which take 0.9 GB.
MAX_FACTORED = 8_500  # rows. Factoring holds two, which take 1.2 GB.
MAX_WIDE = 3_000  # rows, with more digits than float64. Pairs of floats then take 1.2 GB.
STRIP = 1024  # rows of H that are held in one piece, up to the diagonal
MAX_STORED = 13 * STRIP  # rows, which take 760 MB. Later strips are computed at each use.


def solve(qp: QP, rows: Array, right: Numbers, enough: Number, probe: bool = False) -> Numbers:
    """`QP.solve`, but free to leave a residual as long as `enough`.

    Steps pass over dependent rows on which r agrees. To `probe` for those, r is disturbed by `enough`,
    and the steps must resolve that too.
    """
    if len(rows) > SOME and isinstance(qp, KernelQP):
        if qp.arithmetic is FLOAT:
            y, enough = qp.y[rows], min(enough, CLEARANCE / 100)
            r, s = y * right[:-1], right[-1]
            if probe:
                r, enough = r + enough * np.cos(np.arange(len(r)) ** 2.0), enough / 500
            method = System.iterate if len(r) <= MAX_ELIMINATED else System.solve
            if found := method(System(qp, rows, 0), np.ones(len(r), bool), r, s, enough):
                return np.append(y * found[0], found[1])
        require_room(len(rows), qp.arithmetic)
    return qp.solve(rows, right)


def require_room(m: int, arithmetic: Arithmetic) -> None:
    """End the budget if a kernel's system on m rows would take too much memory."""
    if arithmetic is not FLOAT and m > MAX_WIDE:
        foresee(math.inf)


class System:
    """H + μI on some rows. Each method gives (δ, b) for the *loose* ones, with δ = 0 on the others."""

    def __init__(self, qp: KernelQP, rows: Array, mu: float) -> None:
        self.qp, self.rows, self.mu, self.ridge = qp, rows, mu, qp.ridge[rows] + mu
        self.weights = 1 / (qp.roots[rows] ** 2 + self.ridge)
        self.strips = [self._part(i, i + STRIP) for i in range(0, min(len(rows), MAX_STORED), STRIP)]
        self.U: Array | None = None

    def _part(self, start: int, stop: int) -> Array:
        part: Array = self.qp.kernel(self.rows[start:stop], self.rows[:stop])
        part.flat[start :: part.shape[1] + 1] += self.ridge[start:stop]
        return part

    def times(self, v: Array) -> Array:
        spend(10_000 + len(v) ** 2 / 10)
        product: Array = self.strips[0].dot(v[:STRIP])
        for i in range(STRIP, len(v), STRIP):
            strip = self.strips[i // STRIP] if i < MAX_STORED else self._part(i, i + STRIP)
            product = np.append(product + v[i : i + STRIP] @ strip[:, :i], strip @ v[: i + STRIP])
        return product

    def solve(self, loose: Array, r: Array, s: float, enough: float) -> tuple[Array, float]:
        (k,), large = loose.nonzero(), len(r) > STRIP
        if not len(k) and self.qp.balanced:
            raise Singular
        if self.U is None and (len(k) > FEW or large) and (found := self.iterate(loose, r, s, enough)):
            return found
        if len(k) > SOME or large:
            return self._pin(loose, r, s)
        solution = self.qp.eliminate(
            self.strips[0].take(k, 0).take(k, 1), 1.0, np.append(r[k], s if self.qp.balanced else 0)
        )
        delta = np.zeros(len(r))
        delta[k] = solution[:-1]
        return delta, solution[-1]

    def iterate(self, loose: Array, r: Array, s: float, enough: float) -> tuple[Array, float] | None:
        """Conjugate gradients, with H scaled by its diagonal. None if a factor would be quicker."""
        qp, weights = self.qp, self.weights * loose
        steps = 8 + int(np.count_nonzero(loose)) // 24  # a factor costs thrice that, but serves again
        share = weights * (qp.balanced / weights.sum())  # with b = r·share, every direction sums to 0
        delta = s * share
        r = r - self.times(delta)
        b = r.dot(share)
        r -= b
        direction = weights * r
        first = size = r.dot(direction)
        goal, only_way = enough**2 * self.weights.min(), len(r) > MAX_FACTORED
        if size <= goal:
            return delta, b
        if not (qp.slowness * np.log(size / goal) <= steps or only_way):
            return None
        step = 0
        while size > goal and step < (len(r) if only_way else 3 * steps):
            change = self.times(direction)
            length = size / direction.dot(change)
            delta += length * direction
            r -= length * change
            shift = r.dot(share)
            r, b = r - shift, b + shift
            scaled = weights * r
            previous, size = size, r.dot(scaled)
            direction, step = scaled + size / previous * direction, step + 1
        qp.slowness = max(step / max(1, np.log(first / size)), qp.slowness / 2)  # one quick run proves little
        if only_way and not size <= goal:
            raise Singular
        return (delta, b) if size <= goal else None

    def _pin(self, loose: Array, r: Array, s: float) -> tuple[Array, float]:
        """Solve on all rows by H⁻¹ = UUᵀ. Each pinned row's δ = 0 has a multiplier, and Σδ = s has −b."""
        qp, m = self.qp, len(r)
        if self.U is None:
            spend(FLOAT.factor_cost(m))
            self.U = np.zeros((m + 1, m))
            for i, strip in enumerate(self.strips):
                self.U[i * STRIP :][: len(strip), : strip.shape[1]] = strip
            self.U[m] = _invert_factor(self.U[:m]).sum(axis=0)
        U, V = self.U[:m], self.U[np.append(~loose, qp.balanced)]
        half = r @ U
        missing = -(V @ half)
        missing[-1:] += s * qp.balanced
        multipliers = qp.arithmetic.solve(V @ V.T, missing)
        return U @ (half + multipliers @ V) * loose, -multipliers[-1] if qp.balanced else 0.0


def _invert_factor(H: Array) -> Array:
    """Turn H's lower triangle into the upper triangular U with UUᵀ = H⁻¹. By halves it is matrix products."""
    half = len(H) // 2
    if half <= 20:
        try:
            H[:] = np.linalg.inv(np.linalg.cholesky(H)).T
        except np.linalg.LinAlgError:
            raise Singular from None
        return H
    top, side, bottom = _invert_factor(H[:half, :half]), H[half:, :half], H[half:, half:]
    side[:] = side @ top
    bottom -= side @ side.T
    H[:half, half:] = top @ (side.T @ -_invert_factor(bottom))
    side[:] = 0
    return H
