"""The named problems of each tier.

Data come from NumPy's frozen legacy generator and have two decimals, so they are the same everywhere.
In the basic tier C and gamma are powers of two, which survive a solver that reads them as float32.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._numbers.arithmetic import Array
from ..kernels import RBF, Linear, Polynomial

KERNELS = {"linear": Linear(), "poly": Polynomial(2, 0.25, 2.0), "rbf": RBF(0.25)}
HARD = math.inf

type Recipe = tuple[str, Any, Any, float, dict[str, Any]]  # a name, X, y, C and other arguments of Problem


def _clouds(
    seed: int, n: int = 40, positives: int = 14, d: int = 6, apart: float = 0.6
) -> tuple[Array, Array]:
    """Two overlapping clouds: unbalanced, off-centre and with no two features alike. Row 0 is positive."""
    random = np.random.RandomState(seed)
    y = np.append(1, random.permutation(np.where(np.arange(1, n) < positives, 1, -1)))
    towards, widths, centre = (
        np.resize(v, d)
        for v in ([0.7, -0.5, 0.3, 0.0, -0.2], [0.8, 1.5, 0.5, 0.3], [1.5, -1.0, 0.75, 0.0, 0.5, -0.25])
    )
    return ((random.standard_normal((n, d)) + apart * np.outer(y, towards)) * widths + centre).round(2), y


def _separable(seed: int, gap: float, n: int = 30) -> tuple[Array, Array]:
    """Classes on either side of a plane through the origin, so that every formulation separates them."""
    X, _ = _clouds(seed, n, d=5)
    normal = np.array([0.6, 0.8, 0.0, 0.0, 0.0])
    y = np.where(X @ normal > 0, 1, -1)
    return (X + gap * np.outer(y, normal)).round(2), y


def _basic(kernel: str) -> Iterator[Recipe]:
    X, y = _clouds(0)
    yield "overlap", X, y, 1.0, {}
    yield "negative-first", X, -y, 0.5, {}
    yield "small-C", *_clouds(1, positives=17), 2.0**-4, {}
    yield "large-C", *_clouds(2, apart=0.5), 16.0, {}
    yield "unbalanced", *_clouds(3, positives=7, apart=0.8), 2.0, {}
    yield "no-free-vector", *_clouds(4, n=20, positives=10), 2.0**-7, {}
    X, y = _clouds(5, n=16, positives=6)
    yield "duplicates", np.vstack([X, X, X[:3]]), np.concatenate([y, y, -y[:3]]), 0.5, {}
    yield "separable", *_separable(6, 0.2), 0.5, {}
    yield "hard-margin", *_separable(7, 0.4), HARD, {}
    X, y = _clouds(8)
    weights = np.resize([0.25, 4.0, 1.0, 0.5, 2.0], len(y))
    yield "weights", X, y, 0.5, {"sample_weight": weights}
    yield "class-weights", X, y, 0.25, {"sample_weight": np.where(y > 0, 4.0, 1.0)}
    yield "class-weights-negative", X, y, 0.25, {"sample_weight": np.where(y < 0, 4.0, 1.0)}
    yield "zero-weights", X, y, 1.0, {"sample_weight": np.where(np.arange(len(y)) < 7, 0.0, weights)}
    if kernel == "linear":
        yield "three-points", [[-2.0], [1.0], [1.0]], [1, -1, 1], 1.0, {}
        yield "wide", *_clouds(9, n=12, positives=5, d=20, apart=0.3), 2.0**-4, {}
        X, y = _clouds(10)
        yield "off-centre", X + np.array([2, -3, 1, 0, -1, 2]), y, 0.5, {}
        yield "features-x1000", (1000 * X).round(), y, 2.0**-17, {}
        yield "C-1024", *_clouds(11, n=24, positives=10, d=2, apart=1.0), 1024.0, {}
        yield "narrow-margin", *_separable(41, 0.01, n=60), 32.0, {}
    elif kernel == "poly":
        yield "cubic", *_clouds(9), 0.25, {"kernel": Polynomial(3, 0.125, 0.5)}
        yield "homogeneous", *_clouds(10), 0.5, {"kernel": Polynomial(2, 0.5, 0.0)}
    else:
        yield "narrow", *_clouds(9), 2.0, {"kernel": RBF(2.0)}
        yield "broad", *_clouds(10), 8.0, {"kernel": RBF(2.0**-5)}


def _stress(kernel: str) -> Iterator[Recipe]:
    X, y = _clouds(20, n=24, positives=10, d=3)
    S, t = _separable(21, 0.3, n=20)
    for power in (2, 3, 4, 6, 9)[: 3 if kernel == "poly" else 5]:
        yield f"offset-1e{power}", X + 10.0**power, y, 1.0, {}
    for power in (-6, -3, 3, 6)[: 3 if kernel == "poly" else 4]:
        yield f"scale-1e{power}", X * 10.0**power, y, 1.0, {}
    if kernel == "poly":
        yield "overflows-float32", 100 * X, y, 1.0, {"kernel": Polynomial(9, 1.0, 1.0)}
    yield "mixed-scales", X * [1e-3, 1, 1e3], y, 1.0, {}
    for power in (-8, -4, 4, 8):
        yield f"C-1e{power}", X, y, 10.0**power, {}
    yield "separable-C-1e6", S, t, 1e6, {}
    yield "separable-x1000", 1000 * S, t, 1.0, {}
    yield "every-alpha-at-C", *_clouds(22, n=16, positives=8), 1e-3, {}
    yield "two-points", [[0.0], [1.0]], [-1, 1], 1.0, {}
    yield "two-points-huge-feature", [[1.0, 1e8], [2.0, -3.0]], [1, -1], 1.0, {}
    yield "one-positive", *_clouds(23, positives=1), 10.0, {}
    yield "outlier", np.vstack([X, [1e4, -1e4, 1e4]]), np.append(y, -1), 1.0, {}
    yield "singular-repeated-rows", np.tile(X[:6], (5, 1)), np.tile(y[:6], 5), 10.0, {}
    yield "singular-collinear", np.outer(X[:, 0], [1, 2, -1]), y, 10.0, {}
    yield "constant-feature", np.column_stack([X, np.full(len(y), 5.0), 0 * y]), y, 1.0, {}
    yield "identical-rows", np.ones((7, 2)), [1, -1, -1, 1, -1, -1, -1], 1.0, {}
    yield "contradictions", np.vstack([X[:8], X[:8]]), np.append(y[:8], -y[:8]), 1.0, {}
    yield "near-duplicates", np.vstack([X, X + 1e-9]), np.append(y, y), 10.0, {}
    grid = np.array([(i, j) for i in range(-2, 3) for j in range(-2, 3)], float)
    yield "ties-on-a-grid", grid, np.where(grid.sum(axis=1) > 0, 1, -1), 10.0, {}
    yield "wide-200", *_clouds(24, n=10, positives=4, d=200, apart=0.1), 1.0, {}
    xor = [[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]], [1, 1, -1, -1]
    yield "xor", *xor, 100.0, {}
    yield "hard-xor" + "-inseparable" * (kernel == "linear"), *xor, HARD, {}
    yield "hard-contradiction-inseparable", np.vstack([S, S[:1]]), np.append(t, -t[0]), HARD, {}
    yield "hard-thin-margin", [[1, 1e-4], [2, 1e-4], [1, -1e-4], [3, -1e-4]], [1, 1, -1, -1], HARD, {}
    yield "hard-x1000", 1000 * S, t, HARD, {}
    yield "weights-1e-6-to-1e6", X, y, 1.0, {"sample_weight": np.resize([1e-6, 1.0, 1e6, 1e-3, 1e3], len(y))}
    mislabelled = np.vstack([S[:2], S]), np.append(-t[:2], t)
    yield "hard-zero-weights", *mislabelled, HARD, {"sample_weight": np.append([0, 0], np.ones(len(t)))}


def _large(kernel: str) -> Iterator[Recipe]:
    """Enough support vectors to fill a kernel cache, and enough steps for shrinking to set rows aside."""
    yield "2000-rows", *_clouds(30, n=2_000, positives=800), 4.0 if kernel == "rbf" else 1.0, {}
    X, y = _clouds(31, n=6_000, positives=2_000, d=12)
    yield "6000-sparse-rows", X * (np.random.RandomState(31).uniform(size=X.shape) < 0.4) + 0.0, y, 0.5, {}
    X, y = _clouds(32, n=5_000, positives=1_000, apart=1.0)
    yield "5000-rows-class-weights", X, y, 0.5, {"sample_weight": np.where(y > 0, 4.0, 1.0)}
    yield "3000-rows-hard-margin", *_separable(33, 0.3, n=3_000), HARD, {}
    yield "20000-rows", *_clouds(34, n=20_000, positives=9_000, apart=1.5), 2.0**-3, {}


TIERS = {"basic": _basic, "stress": _stress, "large": _large}
