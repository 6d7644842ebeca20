"""The problem that `svm-train` is set by a data file and its flags, and the verdict on its model."""

from __future__ import annotations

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
from .data_file import Rows, read_rows
from .files import FilePath
from .model_file import ForeignModel, LibsvmModel

KERNEL_TYPES: dict[int, Any] = {0: Linear, 1: Polynomial, 2: RBF, 4: Precomputed}  # by the number after -t
STOP = 1e-3  # svm-train's default -e: how far from its condition it may leave each margin
MAX_STOP = 0.1
FLOAT32 = 2.0**-22  # a few roundings to float32: Debian's svm-train reads -c and -wN as float32
SAME = 1e-5  # parameters this close are taken as equal: before version 3.23, LIBSVM wrote 6 digits


class Flags(NamedTuple):
    """`svm-train`'s flags. None is a flag that was not given."""

    C: float
    kernel_type: int | None
    gamma: float | None
    degree: int | None
    coef0: float | None
    weights: dict[int, float]  # -wN, by label
    stop: float  # -e

    def kernel(self, kind: Any, **defaults: float) -> Any:
        """The kernel that the flags describe. Those that were not given come from `kind` and `defaults`."""
        if self.kernel_type not in (None, *KERNEL_TYPES):
            why = " (sigmoid), which is not convex" * (self.kernel_type == 3)
            raise ValueError(f"-t must be 0, 1, 2 or 4, not {self.kernel_type}{why}")
        kind = kind if self.kernel_type is None else KERNEL_TYPES[self.kernel_type]
        given = {
            "gamma": self.gamma or None,
            "degree": self.degree,
            "coef0": self.coef0,
        }  # -g 0 is the default
        values = {"degree": 3, "coef0": 0.0} | defaults | {k: v for k, v in given.items() if v is not None}
        return kind(**{field.name: values[field.name] for field in fields(kind)})


def read_problem(path: FilePath, flags: Flags) -> tuple[Problem, int]:
    """The problem, and the index that X's first column has in the file."""
    rows = read_rows(path)
    return _problem(rows, path, flags, flags.kernel(RBF, gamma=1 / max(rows.X.shape[1], 1))), rows.base


def judge_model(
    model: LibsvmModel, path: FilePath, flags: Flags, tol: float | None
) -> tuple[Problem, Verdict]:
    """Judge a model against its training file. With no `tol`, a model that meets the stopping rule passes."""
    stop = inputs.positive_number(flags.stop, "-e")
    if stop > MAX_STOP:
        raise ValueError(
            f"-e must be at most {MAX_STOP}, not {stop:g}: a looser stop leaves nothing to check"
        )
    strict, tol = tol is not None, inputs.tolerance(STOP if tol is None else tol)
    rows, stored = read_rows(path), asdict(model.kernel)
    kernel = flags.kernel(type(model.kernel), **{"gamma": 1 / max(rows.X.shape[1], 1)} | stored)
    problem = _problem(rows, path, flags, kernel)
    try:
        if type(kernel) is not type(model.kernel) or not all(
            math.isclose(value, stored[name], rel_tol=SAME) for name, value in asdict(kernel).items()
        ):
            raise ForeignModel(f"the model's kernel is {model.kernel}, but the flags ask for {kernel}")
        answer = model.answer(problem, base=rows.base)
    except ForeignModel as error:
        return problem, failure(tol, "foreign", str(error))
    verdict = judge(problem, answer, tol=tol)
    if verdict:
        return problem, verdict
    if not strict and _has_stopped(problem, answer, stop):
        note = (
            f"it is further than tol from the optimum, but meets svm-train's stopping rule for -e {stop:g}. "
            "Give --tol to demand more."
        )
        return problem, Verdict(True, tol, verdict.excess, notes=(note,))
    if _has_stopped(problem, Answer(-answer.alpha, -answer.b), stop):
        return problem, failure(tol, "sign", "sign flipped: the model is right with its two labels swapped")
    return problem, verdict


def _has_stopped(problem: Problem, answer: Answer, stop: float) -> bool:
    """Whether α is feasible, and each margin is within `stop` of what the KKT conditions ask of it.

    No relative tolerance can stand in for this. The error that it leaves in the objective grows with C
    on separable data, and the relative error that it leaves in w grows as C falls.
    """
    alpha, costs, roots = answer.alpha, problem.costs, np.sqrt(problem.diagonal)
    with np.errstate(all="ignore"):  # an overflow fails the comparisons
        in_box = ((alpha >= 0) & (alpha <= costs * (1 + FLOAT32))).all()
        if not (in_box and abs(alpha @ problem.y) <= FLOAT32 * alpha.sum() < math.inf):
            return False
        margins = problem.y * Model(problem, alpha, answer.b).decisions(problem.rows(problem.active))
        # LIBSVM holds K as float32. That is allowed for only while it is small, as it is on scaled data.
        give = stop + np.minimum(FLOAT32 * roots * (alpha @ roots), 10 * STOP)
    can_rise, can_fall = alpha < costs * (1 - FLOAT32), alpha > 0
    return bool((margins >= 1 - give)[can_rise].all() and (margins <= 1 + give)[can_fall].all())


def _problem(rows: Rows, path: FilePath, flags: Flags, kernel: Any) -> Problem:
    if not flags.C > 0:
        raise ValueError(f"-c must be > 0, not {flags.C:g}")
    weights = np.ones(len(rows.y))
    for label, weight in flags.weights.items():
        if label not in rows.y:
            raise ValueError(f"{path}: no row has the label {label}, which -w{label} names")
        weights[rows.y == label] = inputs.positive_number(weight, f"-w{label}")
    labels, first = np.unique(rows.y, return_index=True)
    if len(labels) > 2:
        third = np.sort(first)[2]
        raise ValueError(
            f"{path}:{rows.lines[third]}: {rows.y[third]:g} is a third label, of {len(labels)} in all. "
            "Only two classes are supported, not multi-class or regression."
        )
    X = _gram(rows, path) if isinstance(kernel, Precomputed) else rows.X
    try:
        return Problem(X, rows.y, flags.C, kernel=kernel, sample_weight=weights if flags.weights else None)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _gram(rows: Rows, path: FilePath) -> Array:
    """Line i of a precomputed kernel's file holds 0:i, and then K(xᵢ, xⱼ) at index j."""
    n = len(rows.y)
    wrong = np.ones(n, bool) if rows.base else rows.X[:, 0] != np.arange(1, n + 1)
    if wrong.any():
        i = wrong.argmax()
        raise ValueError(
            f"{path}:{rows.lines[i]}: with a precomputed kernel this row must begin with 0:{i + 1}"
        )
    return rows.X[:, 1:]
