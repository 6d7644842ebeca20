"""The problem that `svm-train` is set by a data file and its flags, and the verdict on its model."""

import math
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import numpy as np

from .. import inputs
from .._numbers.arithmetic import Array
from ..kernels import RBF, Linear, Polynomial, Precomputed
from ..model import Model
from ..problem import Problem
from ..testing import Answer, Verdict, judge
from ..testing.verdict import failure
from .data_file import Rows, read_rows, require_room
from .files import FilePath
from .model_file import ForeignModel, LibsvmModel, Stored

KERNEL_TYPES: dict[int, Any] = {0: Linear, 1: Polynomial, 2: RBF, 4: Precomputed}  # by the number after -t
STOP = 1e-3  # svm-train's default -e: how far from its condition it may leave each margin
MAX_STOP = 0.1
FLOAT32 = 2.0**-22  # a few roundings to float32: Debian's svm-train reads -c and -wN as float32
DRIFT = 10 * STOP  # of a decision value: what float32, or a model file's few digits, may add to that
SAME = 1e-5  # parameters this close are taken as equal: before version 3.23, LIBSVM wrote 6 digits


class Flags(NamedTuple):
    """`svm-train`'s flags. None is a flag that was not given."""

    C: float
    kernel_type: int | None
    gamma: float | None
    degree: int | None
    coef0: float | None
    weights: dict[int, list[float]]  # -wN, by label. Those for one label multiply.
    stop: float  # -e

    def kernel(self, kind: Any, **defaults: float) -> Any:
        """The kernel that the flags describe. Those that were not given come from `kind` and `defaults`."""
        if self.kernel_type not in (None, *KERNEL_TYPES):
            why = " (sigmoid), which is not convex" * (self.kernel_type == 3)
            raise ValueError(f"-t must be 0, 1, 2 or 4, not {self.kernel_type}{why}")
        kind = kind if self.kernel_type is None else KERNEL_TYPES[self.kernel_type]
        gamma = self.gamma or None  # -g 0 is the default
        given = {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        values = {"degree": 3, "coef0": 0.0} | defaults | {k: v for k, v in given.items() if v is not None}
        return kind(**{field.name: values[field.name] for field in fields(kind)})


class Training(NamedTuple):
    """A data file as a problem. It has only the columns that are not all zero."""

    problem: Problem
    stored: Stored
    span: range  # the file's indices


def read_training(path: FilePath, flags: Flags) -> Training:
    rows = read_rows(path)
    return _training(rows, path, flags, flags.kernel(RBF, gamma=_default_gamma(rows)))


def _default_gamma(rows: Rows) -> float:
    """svm-train takes the largest index for the number of features, even in a file that counts from 0."""
    return 1 / max(rows.span.stop - 1, 1)


def judge_model(
    model: LibsvmModel, path: FilePath, flags: Flags, tol: float | None
) -> tuple[Training, Verdict]:
    """Judge a model against its training file. With no `tol`, a model that meets the stopping rule passes."""
    stop = inputs.positive_number(flags.stop, "-e")
    if stop > MAX_STOP:
        raise ValueError(
            f"-e must be at most {MAX_STOP}, not {stop:g}: a looser stop leaves nothing to check"
        )
    strict, tol = tol is not None, inputs.tolerance(STOP if tol is None else tol)
    rows, written = read_rows(path), asdict(model.kernel)
    kernel = flags.kernel(type(model.kernel), **{"gamma": _default_gamma(rows)} | written)
    training = _training(rows, path, flags, kernel)
    problem = training.problem
    try:
        if type(kernel) is not type(model.kernel) or not all(
            math.isclose(value, written[name], rel_tol=SAME) for name, value in asdict(kernel).items()
        ):
            raise ForeignModel(f"the model's kernel is {model.kernel}, but the flags ask for {kernel}")
        answer = model.answer_on(problem, training.stored)
    except ForeignModel as error:
        return training, failure(tol, "foreign", str(error))
    verdict = judge(problem, answer, tol=tol)
    return training, verdict or _second_look(problem, answer, verdict, stop, strict)


def _second_look(problem: Problem, answer: Answer, verdict: Verdict, stop: float, strict: bool) -> Verdict:
    """α and b may be what svm-train aims for, and then the file's digits may still spoil them."""
    tol, alpha, b = verdict.tol, answer.alpha, answer.b
    with np.errstate(all="ignore"):  # an overflow fails the comparisons
        f = Model(problem, alpha, b).decisions(problem.rows(problem.active))
        has_stopped = not strict and _has_stopped(problem, alpha, f, stop)
        if not (has_stopped or (trained := judge(problem, Answer(alpha, b), tol=tol))):
            if _has_stopped(problem, -alpha, -f, stop):
                return failure(tol, "sign", "sign flipped: the model is right with its two labels swapped")
            return trained
        drift = _drift(answer.decision, f)
    if strict or not drift <= DRIFT:
        text = (
            f"alpha and rho are right, but the file's digits are too few to hold them: svm-predict's "
            f"decision values are off by {drift:.2g} of their size. Centre and scale the features"
        )
        return failure(tol, "digits", text)
    why = f"meets svm-train's stopping rule for -e {stop:g}" if has_stopped else "only by the file's rounding"
    note = f"it is further than tol from the optimum, but {why}. Give --tol to demand more."
    return Verdict(True, tol, verdict.excess, notes=(note,))


def _drift(computed: Array, f: Array) -> float:
    """The largest error in a decision value, relative to it or to 1; or to the largest if all are below 1."""
    sizes = np.maximum(abs(f), min(1, abs(f).max()) or 1)
    return float((abs(computed - f) / sizes).max())


def _has_stopped(problem: Problem, alpha: Array, f: Array, stop: float) -> bool:
    """Whether α is feasible, and each margin is within `stop` of what the KKT conditions ask of it.

    No relative tolerance can stand in for this. The error that it leaves in the objective grows with C
    on separable data, and the relative error that it leaves in w grows as C falls.
    """
    costs, roots, margins = problem.costs, np.sqrt(problem.diagonal), problem.y * f
    in_box = ((alpha >= 0) & (alpha <= costs * (1 + FLOAT32))).all()
    if not (in_box and abs(alpha @ problem.y) <= FLOAT32 * alpha.sum() < math.inf):
        return False
    # LIBSVM holds K as float32. That is allowed for only while it is small, as it is on scaled data.
    give = stop + np.minimum(FLOAT32 * roots * (alpha @ roots), DRIFT)
    can_rise, can_fall = alpha < costs * (1 - FLOAT32), alpha > 0
    return bool((margins >= 1 - give)[can_rise].all() and (margins <= 1 + give)[can_fall].all())


def _training(rows: Rows, path: FilePath, flags: Flags, kernel: Any) -> Training:
    if not flags.C > 0:
        raise ValueError(f"-c must be > 0, not {flags.C:g}")
    weights = np.ones(len(rows.y))
    for label, factors in flags.weights.items():
        if label not in rows.y:
            raise ValueError(f"{path}: no row has the label {label}, which -w{label} names")
        weights[rows.y == label] = math.prod(inputs.positive_number(w, f"-w{label}") for w in factors)
    labels, first = np.unique(rows.y, return_index=True)
    if len(labels) > 2:
        third = np.sort(first)[2]
        raise ValueError(
            f"{path}:{rows.lines[third]}: {rows.y[third]:g} is a third label, of {len(labels)} in all. "
            "Only two classes are supported, not multi-class or regression."
        )
    if isinstance(kernel, Precomputed):
        require_room(path, len(rows.y), len(rows.y))
        serials = _serials(rows, path)
        distinct, columns = np.unique(serials, return_inverse=True)
        X, stored = rows.on(distinct)[:, columns], Stored(serials[:, None], np.array([0]))
    elif len(rows.indices):
        X, stored = rows.X, Stored(rows.X, rows.indices)
    else:  # a problem needs a column, even if there are only zeros
        X = np.zeros((len(rows.y), min(len(rows.span), 1)))
        stored = Stored(X, np.array([rows.span.start]))
    try:
        problem = Problem(X, rows.y, flags.C, kernel=kernel, sample_weight=weights if flags.weights else None)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Training(problem, stored if problem.K is not None else stored._replace(X=problem.X), rows.span)


def _serials(rows: Rows, path: FilePath) -> Array:
    """A line of a precomputed kernel's file holds its row's 0:i, and then K(xᵢ, xⱼ) at each index j."""
    serials = rows.on(np.array([0]))[:, 0]
    is_wrong = (serials < 1) | (serials >= rows.span.stop) | (serials % 1 != 0)
    if is_wrong.any():
        raise ValueError(
            f"{path}:{rows.lines[is_wrong.argmax()]}: with a precomputed kernel a row must begin with its "
            f"serial number, from 0:1 to 0:{rows.span.stop - 1}"
        )
    return serials.astype(int)
