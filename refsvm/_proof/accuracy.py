"""Prove how near an answer's w, b and decision values are to the optimum's.

The duality gap bounds ‖w − w*‖ only by its square root, and rounding keeps it from 0 on the rows
that lie on the margin. But if those rows are independent, a short correction of w puts them on the
margin exactly, and then there is no gap left. docs/oracle.md has the proof, in the same letters.
"""

import math
from typing import NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Array, Number, to_float_towards, to_floats
from .._numbers.budget import spend
from .._numbers.given import shifted
from .._numbers.interval import root_above
from ..intercept import best_intercepts
from ..kkt import Conditions
from .measure import Measured

MAX_PINNED = 8_500  # rows. Factoring their Gram matrix holds three copies of it.
ESTIMATED = 100  # rows. Up to this many, the least eigenvalue costs little, and gives the best bound.
ROUND_UP = 1 + 1e-6  # covers the rounding of the plain floats here, which are only added and multiplied


class Accuracy(NamedTuple):
    radius: float  # ‖w − w*‖ is at most this
    error: float  # and so is the error of every decision value on the training rows, and of b's ends
    doubtful: Array  # marks the rows that are not surely on the side of the margin that their α says


def accuracy(conditions: Conditions, half_width: Number, wanted: float) -> Accuracy:
    """The accuracy of an answer whose α is in its box, and which claims that b ± half_width is optimal.

    All is about `problem.origin`. `wanted` is a radius that would do, so that no work goes into a better one.
    """
    a, problem, R = conditions.a, conditions.problem, conditions.problem.reach
    lower, upper = a.surplus.ends()
    outside, inside = a.is_zero & (lower > 0), a.is_C & (upper < 0)
    doubtful = ~(outside | inside)

    # Take αᵢ to be exactly Cᵢ on the rows inside the margin, which moves Σαy and ŵ a little.
    moved = 0.0
    if problem.bounded:
        moved = _above((abs(a.beta.mid) + a.beta.radius).dot(inside))
    if not a.in_box:
        moved += _above(abs(a.outside_box).sum().upper)
    imbalance = _above(abs(a.imbalance).upper) + moved
    mu = moved * R + (0 if a.drift is None else _length(abs(a.drift).upper))
    if problem.intercept == "penalized":
        mu += imbalance

    b_error, b_distance, E = 0.0, 0.0, 0.0
    if problem.intercept == "free":
        b_error, E = _intercept_error(a, half_width), imbalance * R
        b_distance = math.sqrt(imbalance) * math.sqrt(b_error)

    def radius(rho: float, root_T: float) -> float:
        A = 2 * rho + mu + root_T + b_distance
        return (A - rho + E + math.sqrt(A) * math.sqrt(E)) * ROUND_UP

    found = radius(0, root_above(_gap(conditions, doubtful)))
    room = wanted - radius(0, 0)
    if found > wanted and room > 0 and doubtful.any() and not problem.squared:
        rho = _correction(a, doubtful, doubtful, 0.9 * room)
        if rho == math.inf and (close := ~doubtful & (abs(a.surplus).lower < 1.5 * R * room)).any():
            rho = _correction(a, doubtful, doubtful | close, 0.9 * room)
        found = min(found, radius(rho, 0))
    error = (b_error + found * (problem.diameter if problem.intercept == "free" else R)) * ROUND_UP
    if not (found < math.inf and error < math.inf):
        found = error = math.inf
    return Accuracy(found, error, doubtful)


def _gap(conditions: Conditions, rows: Array) -> Number:
    """An upper bound on these rows' shares of the gap."""
    a = conditions.a
    if conditions.problem.squared:  # tᵢ ≤ Cᵢ(surplusᵢ + αᵢ/2Cᵢ)², and that sum was formed with all the digits
        return (a.C[rows] @ (a.excess[rows] * a.excess[rows])).upper
    if not conditions.problem.hard:
        return conditions.t.upper[rows].sum()
    # Σα* = 2P*, so the hard margin is the soft one with any C above that, and above this α.
    P = conditions.primal()
    return math.inf if P is None else (conditions.t + conditions.xi * (P * 2 + a.alpha_sum))[rows].sum().upper


def _intercept_error(a: Measured, half_width: Number) -> float:
    """How far b ± half_width can be from the lowest and the highest b that are best for this w."""
    if a.problem.squared:
        return _squared_hinge_intercept_error(a)
    lower, upper = a.surplus.signed(-a.y).ends()  # the change of b that puts each row on the margin
    if not (lower <= upper).all():  # an overflow
        return math.inf
    half = a.bounds.number(half_width)
    ends = [best_intercepts(a.problem, side) for side in (lower, upper)]
    # The hard margin's b is a mean of two values, whose rounding may be as large as they are.
    size = abs(a.surplus.min()).upper if a.problem.hard else half
    return _above(
        max(max(abs(low + half), abs(high - half)) for low, high in ends) + 8 * a.bounds.unit * size
    )


def _squared_hinge_intercept_error(a: Measured) -> float:
    """The loss has slope −2ΣCᵢyᵢξᵢ in b. Moving b pushes one class inside the margin, which undoes it."""
    slope = abs(a.C.signed(a.y) @ (-a.surplus).positive())
    surplus, errors = a.surplus.upper, []
    for members in a.y > 0, a.y < 0:
        step = max(surplus[members].min(), 0 * a.bounds.unit)  # this brings the nearest row to the margin
        within = members & ~(surplus > step)
        errors.append(_above((slope / a.C[within].sum() + step).upper))
    return max(errors)


def _correction(a: Measured, doubtful: Array, pinned: Array, wanted: float) -> float:
    """The length ρ of a change in (w, b) that puts the doubtful rows on the margin, and none across it.

    The other `pinned` rows keep their margins. The shortest such change is at most ‖surplus‖/√λ long, where
    λ is the least eigenvalue of the pinned rows' Gram matrix. Each row and its surplus are first scaled to
    a typical length, so that a long row does not swamp the rest.
    """
    problem, R = a.problem, a.problem.reach
    (near,) = pinned.nonzero()
    Z, y = problem.rows(problem.active[near]), problem.y[problem.active[near]].tolist()
    # Copies have the same margin, so one stands for all: a doubtful one, if there is any.
    key = tuple if Z.dtype == object else np.ndarray.tobytes
    distinct = sorted({(y[k], key(Z[k])): k for k in doubtful[near].argsort().tolist()}.values())
    m = len(distinct)
    if m > min(problem.dimension + 1, MAX_PINNED):
        return math.inf
    off = abs(a.surplus[near[distinct]]).upper * doubtful[near[distinct]]
    # A change of length ρ moves no margin by more than √2·R·ρ.
    clearance = math.inf if pinned.all() else to_float_towards(abs(a.surplus[~pinned]).lower.min(), -1)
    wanted = min(wanted, clearance / (1.5 * R))
    if not (wanted > 0 and _length(off) < wanted * R * 1.5):
        return math.inf

    G, error, scale = _gram(a, Z[distinct], problem.active[near[distinct]])
    residual = _length(off * a.bounds.array(scale) + a.bounds.tiny)
    error += 2 * (m + 4) * FLOAT.unit * G.trace()  # what Cholesky's method can round away (Demmel)
    least = (residual / wanted) ** 2 + FLOAT.tiny
    try:
        if m <= ESTIMATED:
            least = max(least, np.linalg.eigvalsh(G)[0] / 2 - error)
        spend(FLOAT.factor_cost(m))
        G.flat[:: m + 1] -= (least + error) * ROUND_UP
        proved = math.isfinite(np.linalg.cholesky(G)[-1, -1])  # a factor shows that λ ≥ least
    except np.linalg.LinAlgError:
        proved = False
    return residual / math.sqrt(least) if proved else math.inf


def _gram(a: Measured, Z: Array, rows: Array) -> tuple[Array, float, Array]:
    """The scaled rows' Gram matrix, a bound on its error's norm, and each row's scale.

    A free intercept is one more feature. It may be of any size up to R, and a typical row's rounds least.
    """
    problem = a.problem
    if problem.origin is None:
        gram = problem.gram(Z, rows, FLOAT)
    else:
        Z = shifted(Z, problem.origin)
        gram = problem.kernel.gram(Z, Z, FLOAT)
    G, (r, r_, s, s_) = gram.whole(), gram.rounding()
    typical = min(np.sort(abs(G.diagonal()))[len(G) // 2] or math.inf, problem.reach**2)
    constant = {"free": typical, "penalized": 1.0, "none": 0.0}[problem.intercept]
    ratios = (G.diagonal() + constant) / (typical + constant)
    scale = np.ldexp(1.0, -(np.frexp(ratios)[1] // 2))  # powers of 2, which do not round
    error = (scale * s).max() * (scale @ s_)
    if r.any():  # the norm of a symmetric error is at most its largest row sum, and such a K is positive
        error += (scale * (r * (G @ scale) + G @ (scale * r_))).max()
    G += constant
    if (scale != 1).any():
        G *= scale
        G *= scale[:, None]
    return G, 2 * FLOAT.unit * error + FLOAT.tiny * (1 + scale.max() ** 2), scale


def _length(vector: Array) -> float:
    """An upper bound on the norm of a vector of positive numbers, with no underflow in their squares."""
    largest = vector.max()
    if not 0 < largest < math.inf:
        return 0.0 if largest == 0 else math.inf
    scaled = to_floats(vector / largest)
    return _above(largest) * math.sqrt(scaled @ scaled) * ROUND_UP


def _above(value: Number) -> float:
    return to_float_towards(value, +1)
