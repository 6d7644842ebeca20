"""The problem, as an immutable value that is validated once."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np

from . import inputs
from ._numbers.arithmetic import EXACT, FLOAT, Arithmetic, Array, Numbers, to_floats
from ._numbers.budget import Budget
from ._numbers.digits import valid_gram
from ._numbers.given import as_typed, exact_array, exactly, remembered, shifted
from ._numbers.gram import Gram, StoredGram, squared_norms
from ._numbers.interval import Interval
from ._numbers.monomials import FACTOR_COST, Monomials
from .kernels import RBF, Formula, Linear, Polynomial, Precomputed

MAX_KERNEL_ROWS = 100_000  # polynomial and RBF kernels take time in n²
MAX_GRAM_ROWS = 10_000  # precomputed and callable kernels take memory in n²: 800 MB here

Kernel = Formula | Precomputed | Callable[[Any, Any], Any]
Intercept = Literal["free", "none", "penalized"]
Loss = Literal["hinge", "squared_hinge"]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Problem:
    """Minimise ½‖w‖² + Σ Cᵢ·max(0, 1 − yᵢ(w·φ(xᵢ) + b)), where Cᵢ = C·sample_weightᵢ.

    `C=math.inf` is the hard margin. A row of weight 0 takes no part. `y` has any two labels, and
    the greater is +1. `intercept` is "free", "none" (b = 0) or "penalized" (½b² joins the
    objective). `loss` is "hinge" or "squared_hinge".

    Every number is taken exactly, be it a float, a fraction, a decimal or a large integer. `X`, `C`
    and `sample_weight` read back as the nearest floats.
    """

    X: Array
    y: Array  # −1 or +1
    C: float
    kernel: Any  # a `Kernel`. The caller knows which, and may use its parameters without a cast.
    sample_weight: Array | Any  # or None
    intercept: Intercept
    loss: Loss
    exact_X: Array  # X itself, or an array of objects if float64 would round it
    exact_weights: Array | Any  # likewise
    classes: Array  # the labels that −1 and +1 stand for
    costs: Array  # Cᵢ
    active: Array  # the rows of positive weight
    diagonal: Array  # K(xᵢ, xᵢ)
    hard: bool  # C is infinite
    squared: bool  # slacks are squared. The hard margin has none, whatever the loss.
    bounded: bool  # α has the upper bound C
    linear: bool
    K: Array | None  # the Gram matrix, for precomputed and callable kernels only
    rounding: Array | Any  # entry (i, j) of that K may have been rounded by √(roundingᵢ·roundingⱼ)

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float | Fraction | Decimal = 1.0,
        *,
        kernel: Kernel = Linear(),  # noqa: B008 (it is immutable)
        sample_weight: Any = None,
        intercept: Intercept = "free",
        loss: Loss = "hinge",
    ) -> None:
        rows = inputs.real_array(X, "X")
        _check_size(rows, kernel)
        X = inputs.finite_matrix(rows, "X")
        vars(self).update(X=X, linear=isinstance(kernel, Linear))
        self._pose(y, C, sample_weight, intercept, loss)
        K, rounding, diagonal = _evaluate(kernel, X)
        stored = {"K": K, "rounding": rounding, "diagonal": diagonal, "exact_X": exact_array(rows, X, "X")}
        self.__setstate__(stored | {"X": X, "kernel": kernel})

    def _pose(self, y: Any, C: Any, sample_weight: Any, intercept: Intercept, loss: Loss) -> None:
        """Check and set all that does not depend on the features or the kernel."""
        if intercept not in ("free", "none", "penalized"):
            raise ValueError(f"intercept must be 'free', 'none' or 'penalized', not {intercept!r}")
        if loss not in ("hinge", "squared_hinge"):
            raise ValueError(f"loss must be 'hinge' or 'squared_hinge', not {loss!r}")
        C = remembered(C, inputs.real_number(C, "C"), "C")
        if not C > 0:
            raise ValueError(f"C must be > 0 (math.inf is the hard margin), not {C}")
        (classes, y), exact_weights = inputs.labels(y, len(self.X)), None
        if sample_weight is not None:
            sample_weight, exact_weights = inputs.weights(sample_weight, len(y))
        costs, hard, hinge = _costs(C, exact_weights, y, classes), math.isinf(C), loss == "hinge"
        arrays = {"y": y, "classes": classes, "costs": costs, "active": costs.nonzero()[0]}
        self.__setstate__(arrays | {"sample_weight": sample_weight, "exact_weights": exact_weights})
        vars(self).update(C=C, intercept=intercept, loss=loss)
        vars(self).update(hard=hard, squared=not (hard or hinge), bounded=hinge and not hard)

    @classmethod
    def from_decimals(
        cls,
        X: Any,
        y: Any,
        C: float | Fraction | Decimal = 1.0,
        *,
        kernel: Kernel = Linear(),  # noqa: B008 (it is immutable)
        sample_weight: Any = None,
        intercept: Intercept = "free",
        loss: Loss = "hinge",
    ) -> Problem:
        """The problem in which each float is the decimal that was typed, so that 0.1 is 1/10."""
        if isinstance(kernel, Polynomial | RBF):
            kernel = replace(kernel, **{name: as_typed(value) for name, value in vars(kernel).items()})
        weights = None if sample_weight is None else inputs.typed_decimals(sample_weight, "sample_weight")
        X, C = inputs.typed_decimals(X, "X"), as_typed(C)
        return cls(X, y, C, kernel=kernel, sample_weight=weights, intercept=intercept, loss=loss)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            vars(self)[name] = inputs.frozen(value) if isinstance(value, np.ndarray) else value

    def __repr__(self) -> str:
        n, d = self.X.shape
        options = f"kernel={self.kernel}, intercept={self.intercept!r}, loss={self.loss!r}"
        return f"Problem({n} x {d}, C={self.C:g}, {options})"

    def replace(
        self, *, intercept: Intercept | None = None, loss: Loss | None = None, **changes: Any
    ) -> Problem:
        """The same problem with some arguments changed."""
        given: dict[str, Any] = {"y": self.label(self.y), "C": self.C, "sample_weight": self.exact_weights}
        given["intercept"] = self.intercept if intercept is None else intercept
        given["loss"] = self.loss if loss is None else loss
        if not changes.keys() <= given.keys():
            return Problem(**{"X": self.exact_X, "kernel": self.kernel} | given | changes)
        problem = object.__new__(Problem)  # it shares the features and the kernel, which are already checked
        shared = ("X", "exact_X", "kernel", "linear", "K", "rounding", "diagonal")
        vars(problem).update({name: getattr(self, name) for name in shared})
        problem._pose(**given | changes)
        return problem

    def label(self, f: Array) -> Array:
        """The user's label for each decision value: the lesser one at f = 0."""
        return np.asarray(self.classes[(f > 0).astype(int)])

    @property
    def rational(self) -> bool:
        """Whether the kernel's values can be held exactly."""
        return not isinstance(self.kernel, RBF)

    @cached_property
    def weights(self) -> Array:
        """Each row's weight, which is 1 where none was given."""
        return inputs.frozen(np.ones(len(self.y))) if self.sample_weight is None else self.sample_weight

    def exact_costs(self, rows: Array, arithmetic: Arithmetic) -> Interval:
        """Cᵢ = C·weightᵢ on some rows, with more digits than `costs` may have."""
        C = Interval.of(exactly(self.C), arithmetic)
        if self.sample_weight is None:
            return C.repeated(len(rows))
        return C * Interval.of(self.exact_weights[rows], arithmetic)

    @cached_property
    def origin(self) -> Array | None:
        """A point near the data that can be subtracted from every row without rounding, if that helps.

        A free intercept absorbs the shift, and w·x then no longer cancels against b. The subtraction
        is exact in a column that stays within a factor 2 of its first value (Sterbenz's lemma).
        """
        if not self.linear or self.intercept != "free":
            return None
        is_far = far_columns(self.X, 2)
        return inputs.frozen(self.X[0] * is_far) if is_far.any() else None

    @cached_property
    def reach(self) -> float:
        """A bound on every row's ‖φ(x)‖, about `origin`. A penalised intercept adds a feature of 1."""
        squares = self.diagonal
        if self.origin is not None:
            squares = squared_norms(FLOAT.array(shifted(self.exact_X, self.origin)))
        return math.sqrt(squares.max() + (self.intercept == "penalized") + 1e-300) * (1 + 1e-6)

    @property
    def diameter(self) -> float:
        """A bound on the distance between two rows' φ(x). RBF's are never more than a right angle apart."""
        return self.reach * (2 if self.rational else math.sqrt(2))

    def gram(self, Z: Array, columns: Array, arithmetic: Arithmetic) -> Gram:
        """K between Z and some training rows. Z comes from `rows` or from `new_rows`."""
        if isinstance(self.kernel, Formula):
            return self.kernel.gram(Z, self.exact_X[columns], arithmetic)
        return StoredGram(Z, columns, arithmetic)

    def matrix(self, rows: Array, arithmetic: Arithmetic) -> Numbers:
        """K on some training rows."""
        return self.gram(self.rows(rows), rows, arithmetic).whole()

    @property
    def dimension(self) -> float:
        """How many coordinates φ(x) has, if that is known to be finite."""
        d: int = self.X.shape[1]
        if isinstance(self.kernel, Polynomial):
            return self.kernel.dimension(d)
        return d if self.linear else math.inf

    def monomials(self, m: int, n: int, arithmetic: Arithmetic) -> Monomials | None:
        """The kernel's monomials, if they multiply by an m × n block of K quicker than its entries do."""
        if not isinstance(self.kernel, Polynomial) or arithmetic is EXACT:  # sums of fractions are slow
            return None
        work = FACTOR_COST * self.kernel.degree * self.dimension * (m + n)
        return Monomials(self.kernel, self.X.shape[1], arithmetic) if work < m * n else None

    def entry_cost(self, arithmetic: Arithmetic) -> float:
        """The least work that one entry of K takes, for the budget."""
        if self.K is not None:
            return arithmetic.cost
        return arithmetic.cost * int(self.X.shape[1]) + (0 if self.rational else arithmetic.exp_cost)

    def rows(self, index: Array) -> Array:
        """Some training rows, in ascending order and in the form that `gram` takes."""
        return self.points if len(index) == len(self.y) else self.points[index]

    @cached_property
    def points(self) -> Array:
        """All the training rows, in that form."""
        if isinstance(self.kernel, Precomputed) and self.exact_X.dtype == object:
            with Budget(math.inf):
                K = EXACT.array(self.exact_X)
            return np.asarray((K + K.T) / 2)
        return self.exact_X if self.K is None else self.K

    def new_rows(self, X: Array) -> Array:
        """Rows to predict, in the form that `gram` takes."""
        if isinstance(self.kernel, Formula | Precomputed):
            return X
        return _call(self.kernel, FLOAT.array(X), self.X)


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be a Problem, not {type(problem).__name__}")


def far_columns(X: Array, ratio: float) -> Array:
    """Marks the columns whose first value is over `ratio` times as far from 0 as from any other."""
    is_far: Array = abs(X[:64] - X[0]).max(axis=0) < abs(X[0]) / ratio  # the first few rule out most
    if is_far.any():
        is_far[is_far] = abs(X[:, is_far] - X[0, is_far]).max(axis=0) < abs(X[0, is_far]) / ratio
    return is_far


def first_copies(X: Array, y: Array) -> Array:
    """For each row, the index of the first row with the same y and the same features."""
    if X.dtype == object:
        seen: dict[Any, int] = {}
        return np.array([seen.setdefault((y[i], *row), i) for i, row in enumerate(X.tolist())])
    multipliers = np.tan(np.arange(1.0, 2 * X.shape[1] + 1)).view(np.uint64) | np.uint64(1)
    step, multipliers = 1 + 2**16 // X.shape[1], multipliers * multipliers
    bits = ((X[i : i + step] + 0.0).view(np.uint32) for i in range(0, len(X), step))  # + 0.0 turns −0 into 0
    hashes = np.concatenate([np.einsum("ij,j->i", part, multipliers) for part in bits]) + (y > 0)
    order = np.argsort(hashes)
    (starts,) = np.nonzero(np.append(True, np.diff(hashes[order]) != 0))
    first = np.empty_like(order)
    first[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(X)))
    (copies,) = np.nonzero(first != np.arange(len(X)))
    clashes = copies[(X[copies] != X[first[copies]]).any(axis=1) | (y[copies] != y[first[copies]])]
    first[clashes] = clashes
    return first


def _check_size(X: Array, kernel: Kernel) -> None:
    if isinstance(kernel, type) or not (callable(kernel) or isinstance(kernel, Precomputed)):
        raise TypeError(
            f"kernel must be Linear(), Polynomial(...), RBF(...), Precomputed() or a callable, not {kernel!r}"
        )
    if X.size == 0:
        raise ValueError(f"X is empty: its shape is {X.shape}")
    limit = MAX_KERNEL_ROWS if isinstance(kernel, Formula) else MAX_GRAM_ROWS
    if X.ndim == 2 and len(X) > limit and not isinstance(kernel, Linear):
        raise ValueError(
            f"X has {len(X):,} rows, past the size and memory limit of {limit:,} for this kernel"
        )


def _costs(C: float, weights: Array | None, y: Array, classes: Array) -> Array:
    if weights is None:
        return np.full(len(y), C)
    for sign, label in zip((-1, 1), classes.tolist(), strict=True):
        if not weights[y == sign].any():
            raise ValueError(f"sample_weight is 0 on all of class {label!r}, which leaves only one class")
    if math.isfinite(C) and (weights.dtype == object or exactly(C) is not C):  # round only once
        costs = to_floats(EXACT.number(exactly(C)) * EXACT.array(weights))
    else:
        with np.errstate(all="ignore"):
            costs = np.where(weights > 0, C * FLOAT.array(weights), 0.0)
    lost = (weights > 0) & ((costs < np.finfo(float).tiny) | np.isinf(costs))
    if math.isfinite(C) and lost.any():
        raise ValueError(f"C * sample_weight is outside float64's range in row {lost.argmax()}")
    return costs


def _evaluate(kernel: Kernel, X: Array) -> tuple[Array | None, Array | None, Array]:
    """The Gram matrix and its rounding, if it has to be stored; and its diagonal."""
    if isinstance(kernel, Formula):
        with np.errstate(all="ignore"):
            diagonal = kernel.diagonal(X)
        if not np.isfinite(diagonal).all():
            row = np.isfinite(diagonal).argmin()
            raise ValueError(f"the kernel {kernel} overflows float64 in row {row} of X; scale the features")
        return None, None, diagonal
    if not isinstance(kernel, Precomputed):
        K, name = _call(kernel, X, X), "the kernel's Gram matrix"
    elif X.shape[0] == X.shape[1]:
        K, name = X, "X, the precomputed kernel,"
    else:
        raise ValueError(f"X must be a square Gram matrix for a precomputed kernel, not of shape {X.shape}")
    with np.errstate(all="ignore"):
        K, rounding = valid_gram(K, name)
    return K, rounding, abs(K.diagonal())


def _call(kernel: Callable[[Any, Any], Any], A: Array, B: Array) -> Array:
    # Compiled kernels want arrays that they could write to, and some look at whether A is B.
    rows = A.copy()
    K = inputs.real_array(kernel(rows, rows if A is B else B.copy()), "kernel(A, B)")
    if K.shape != (len(A), len(B)):
        raise ValueError(f"kernel(A, B) must return a matrix of shape {len(A), len(B)}, not {K.shape}")
    return inputs.finite_floats(K, "kernel(A, B), which may have overflowed,")
