"""Hypothesis strategies that seek out the problems on which SVM solvers go wrong.

    @given(ordinary_problems())
    def test_my_solver(problem): ...

A right solver passes `ordinary_problems`. refsvm's own suite runs on the hostile `problems`.
This is the only module that needs hypothesis.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from hypothesis import strategies as st

from .._numbers.arithmetic import Array
from ..kernels import RBF, Linear, Polynomial, Precomputed
from ..problem import Intercept, Kernel, Loss, Problem
from .catalogue import TRAITS, drawn_names
from .drawn import ROWS, suitable

KERNELS = ("linear", "poly", "rbf", "precomputed", "callable")
SHAPES = ("lattice", "cloud", "duplicates", "near_duplicates", "low_rank", "wide", "outlier", "constant")
WEIGHTS = (0.0, 1.0, 1.0, 2.0, 3.0, 0.1, 1e-3, 1e3)


@st.composite
def points(draw: st.DrawFn, min_rows: int = 2, max_rows: int = 40, max_features: int = 5) -> Array:
    """Rows of about unit size, in one of `SHAPES`. Only "wide" (d > n) goes past `max_features`."""
    if not 2 <= min_rows <= max_rows:
        raise ValueError(f"2 <= min_rows <= max_rows is needed, not {min_rows} and {max_rows}")
    shape = draw(st.sampled_from(SHAPES))
    # Most faults show on a few rows, and those are quick to solve and to read.
    n = draw(st.integers(min_rows, min_rows + (max_rows - min_rows) // draw(st.sampled_from((8, 4, 4, 1)))))
    d = draw(st.integers(1, max_features)) + n * (shape == "wide")
    rng = draw(_generators())
    X: Array = rng.integers(-2, 3, (n, d)).astype(float) if shape == "lattice" else rng.normal(size=(n, d))
    if shape in ("duplicates", "near_duplicates"):
        X = X[rng.integers(n // 2 + 1, size=n)]
    if shape == "near_duplicates":
        X += 10.0 ** -draw(st.integers(3, 16)) * rng.normal(size=(n, d))
    if shape == "low_rank":
        X = X[:, : (d + 1) // 2] @ rng.integers(-2, 3, ((d + 1) // 2, d))
    if shape == "outlier":
        X[0] *= 1000
    if shape == "constant":
        X[:, 0] = draw(st.sampled_from((0.0, 1.0)))
    return X


@st.composite
def labels(draw: st.DrawFn, X: Array, flipped: Sequence[float] = (0.0, 0.1, 0.5)) -> Array:
    """−1 and +1 in any proportion: split by a hyperplane, with one of the `flipped` shares then flipped."""
    n, rng = len(X), draw(_generators())
    order = np.argsort(X @ rng.normal(size=X.shape[1]), kind="stable")
    y = np.ones(n)
    y[order[: draw(st.just(n // 2) | st.integers(1, n - 1))]] = -1
    y[rng.random(n) < draw(st.sampled_from(flipped))] *= -1
    y[order[0]] = y[order[0]] if y.min() < y.max() else -y[0]
    return y


@st.composite
def sample_weights(draw: st.DrawFn, y: Array) -> Array:
    """Weights over six decades, zero included, that leave both classes."""
    weights: Array = draw(_generators()).choice(WEIGHTS[: draw(st.integers(2, len(WEIGHTS)))], len(y))
    for members in (y < 0, y > 0):
        if not weights[members].any():
            weights[members.argmax()] = 1
    return weights


def magnitudes(decades: int) -> st.SearchStrategy[float]:
    """Powers of ten from 10^−decades to 10^decades, and of eight. 1 and the two ends come most often."""
    powers = [base**k for k in sorted(range(-decades, decades + 1), key=abs) for base in (10.0, 8.0)]
    return st.sampled_from([1.0] * decades + powers + [10.0**-decades, 10.0**decades] * (decades // 3))


@st.composite
def problems(
    draw: st.DrawFn,
    *,
    kernels: Sequence[str] = KERNELS,
    hard_margin: bool | None = None,
    weights: bool = True,
    intercepts: Sequence[Intercept] = ("free", "free", "none", "penalized"),
    losses: Sequence[Loss] = ("hinge", "hinge", "squared_hinge"),
    min_rows: int = 2,
    max_rows: int = 40,
    max_features: int = 5,
    decades: int = 8,
    max_offset: float = 1e9,
) -> Problem:
    """Problems with duplicates, ties, rank deficiency, d > n, imbalance and awkward units.

    C and the features' scales run from 10^−decades to 10^decades, and the data lies up to
    `max_offset` from the origin. `hard_margin=None` draws both margins. A hard-margin problem
    need not be separable. Precomputed and callable kernels are positive semidefinite exactly.
    """
    for name, value in {"kernels": kernels, "intercepts": intercepts, "losses": losses}.items():
        if isinstance(value, str) or not value:
            raise ValueError(f"{name} must be a list of one or more names, not {value!r}")
    if unknown := set(kernels) - set(KERNELS):
        raise ValueError(f"kernels must be among {KERNELS}, but has {sorted(unknown)}")
    name = draw(st.sampled_from(kernels))
    hard = draw(st.sampled_from((False, False, True))) if hard_margin is None else hard_margin
    X = draw(points(min_rows, max_rows, max_features))
    y = draw(labels(X, (0.0, 0.0, 0.0, 0.1)) if hard else labels(X))

    scale = draw(magnitudes(decades))
    if draw(st.sampled_from((False, False, False, True))):  # each feature in its own unit
        X = X * 10.0 ** draw(_generators()).integers(-decades, decades + 1, X.shape[1])
    else:
        X = X * scale
    if name != "precomputed" and draw(st.sampled_from((False, False, True))):
        X = X + max_offset / draw(st.sampled_from((1e9, 1e7, 1e5, 1e3, 10, 1, 1)))
    if name in ("precomputed", "callable"):
        X = on_grid(X, 20 if name == "precomputed" else 40)
    problem = Problem(
        X @ X.T if name == "precomputed" else X,
        y,
        math.inf if hard else draw(magnitudes(decades)),
        kernel=draw(_kernel(name, scale)),
        sample_weight=draw(st.none() | sample_weights(y)) if weights else None,
        intercept=draw(st.sampled_from(intercepts)),
        loss=draw(st.sampled_from(losses)),
    )
    return draw(_printed_as_code(problem))


@st.composite
def ordinary_problems(
    draw: st.DrawFn,
    *,
    kernels: Sequence[str] = ("linear",),
    hard_margin: bool = False,
    weights: bool | Literal["class"] = False,
    intercept: Intercept = "free",
    loss: Loss = "hinge",
) -> Problem:
    """Problems like the basic tier's drawn ones, on which a solver's usual stop lands within a tol of 1e-2.

    The arguments are the declarations of `check_solver`. A counterexample shrinks towards few rows.
    """
    names = drawn_names("basic", kernels, hard_margin, weights, len(TRAITS) * len(kernels), 0)
    name, rows = draw(st.sampled_from(names)), draw(st.integers(*ROWS["basic"]))
    random = np.random.RandomState(draw(st.integers(0, 2**32 - 1)))
    return draw(_printed_as_code(suitable(random, name, (rows, rows), intercept, loss)))


class _Infinity(float):
    def __repr__(self) -> str:
        return 'float("inf")'


def _printed_as_code(problem: Problem) -> st.SearchStrategy[Problem]:
    """Hypothesis prints a counterexample as the call that built it, so build it from plain values."""
    return st.builds(
        Problem,
        X=st.just(problem.X.tolist()),
        y=st.just(problem.y.astype(int).tolist()),
        C=st.just(_Infinity("inf") if problem.hard else problem.C),
        kernel=st.just(problem.kernel),
        sample_weight=st.just(None if problem.sample_weight is None else problem.sample_weight.tolist()),
        intercept=st.just(problem.intercept),
        loss=st.just(problem.loss),
    )


def on_grid(X: Array, bits: int) -> Array:
    """X rounded to whole multiples of one power of two, below 2^bits, so that short sums are exact."""
    step = 2.0 ** (math.frexp(abs(X).max())[1] - bits)
    return np.asarray(np.round(X / step) * step)


def intersection_kernel(A: Array, B: Array) -> Any:
    """K(a, b) = Σ min(|aₖ|, |bₖ|), the callable kernel that `problems` draws."""
    return sum(np.minimum.outer(a, b) for a, b in zip(abs(A).T, abs(B).T, strict=True))


@st.composite
def _kernel(draw: st.DrawFn, name: str, scale: float) -> Kernel:
    if name not in ("poly", "rbf"):
        return (
            Linear() if name == "linear" else Precomputed() if name == "precomputed" else intersection_kernel
        )
    # Mostly a gamma that suits the data's scale, and sometimes one that takes no notice of it.
    gamma = draw(magnitudes(2)) / draw(st.sampled_from((scale, scale, 1.0))) ** 2
    if name == "rbf":
        return RBF(gamma)
    return Polynomial(draw(st.sampled_from((2, 3, 1, 4))), gamma, draw(st.sampled_from((1.0, 0.0, 0.5))))


def _generators() -> st.SearchStrategy[np.random.Generator]:
    """Bulk numbers come from one drawn seed, which costs a hundredth of drawing each."""
    return st.integers(0, 2**32 - 1).map(np.random.default_rng)
