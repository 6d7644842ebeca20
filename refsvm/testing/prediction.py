"""Hold an answer's predictions to the optimum, to its other parts, and to each other."""

import math
from collections.abc import Iterator

import numpy as np

from .._numbers.arithmetic import Array
from .answer import FUNCTIONS
from .claim import Claim, Classifier
from .finding import Finding
from .queries import asked_alone

TIE = 1e-4  # of the decision values' size. Nearer to 0 than this, float32 may have chosen the label.


def same_values(claim: Claim, first: Classifier, second: Classifier, with_shift: bool) -> Finding:
    """Two parts give the same decision values, or the same but for a constant."""
    count = min(len(first.f), len(second.f))
    apart = first.shape[:count] - second.shape[:count]
    if with_shift:
        apart = apart + (first.shift - second.shift)
    off = abs(apart.least()) / _sizes(claim)[:count]
    i = off.argmax()
    text = (
        f"{first.source}[{i}] is {first.f[i]:.9g}, but {second.source} gives {first.f[i] - apart.mid[i]:.9g}"
    )
    return Finding("agreement", off[i], text + _row(claim, i))


def decided(claim: Claim) -> Array:
    """For each query, the √tol below which every near-optimal model gives it the optimum's label."""
    optimum, rows = claim.optimum, claim.rows
    clearance = np.maximum(abs(rows.f) - optimum.half_width, 0)
    give = optimum.scales(rows, claim.tol) + optimum.height(claim.tol) * (claim.problem.intercept != "none")
    return np.asarray(np.where(clearance > 0, clearance / give, 0))


def labels(claim: Claim, supplied: list[Classifier]) -> Iterator[Finding]:
    """Each label is the optimum's where that is clear, and is the sign of the answer's own decision value."""
    predicted, f = claim.parts["predict"].mid, claim.rows.f
    wrong = np.where(predicted * f < 0, decided(claim), 0)
    i, count = wrong.argmax(), np.count_nonzero(wrong > math.sqrt(claim.tol))
    text = f"predict[{i}] is {predicted[i]:+.0f}, but the optimal f is {f[i]:.6g}"
    text = f"{count} of {len(f)} labels are wrong: {text}"
    yield Finding("labels", 0.0 if claim.any_b else wrong[i] ** 2, text + _row(claim, i))

    complete = claim.model is not None and (claim.has_b or claim.problem.intercept == "none")
    for own in [*supplied, *([claim.model] if claim.model and complete else [])]:
        rows = len(own.f)
        clearance = (abs(own.f) - own.shape.radius - own.shift.radius) / _sizes(claim)[:rows]
        wrong = np.where((predicted[:rows] * own.f < 0) & (clearance > TIE), clearance, 0)
        i = wrong.argmax()
        text = f"predict[{i}] is {predicted[i]:+.0f}, but {own.source} gives {own.f[i]:.6g}"
        # A label has no small errors, so one against the sign of the answer's own function fails at any tol.
        error = 1.0 if wrong[i] and own.source == "decision_function" else wrong[i]
        yield Finding("agreement", error, text + _row(claim, i))


def alone(claim: Claim) -> Iterator[Finding]:
    """A row gets the same value alone as in a batch."""
    for name in FUNCTIONS:
        if (single := claim.parts.get(f"{name} alone")) is None:
            continue
        rows = asked_alone(claim.problem, len(claim.rows.f))
        batch, sizes = claim.parts[name][rows], _sizes(claim)[rows]
        if name == "predict":  # the optimum says which rows are too near to the boundary to count
            clearance = (abs(claim.rows.f[rows]) - claim.optimum.half_width).clip(0)
            off = np.where(single.mid != batch.mid, clearance / sizes, 0)
        else:
            off = abs((single - batch).widened(2 * claim.values(name).shape.radius[rows]).least()) / sizes
        k = off.argmax()
        text = f"{name}[{rows[k]}] is {batch.mid[k]:.9g} in a batch, but {single.mid[k]:.9g} alone"
        yield Finding("agreement", off[k], text + _row(claim, rows[k]))


def _sizes(claim: Claim) -> Array:
    """What a disagreement about each decision value is relative to."""
    optimum, rows = claim.optimum, claim.rows
    growth = optimum.scales(rows, claim.tol) / (optimum.spread(claim.tol) or 1)  # over 1 far from the data
    return np.asarray(np.maximum(abs(rows.f), optimum.height(claim.tol) * np.maximum(growth, 1)))


def _row(claim: Claim, i: int | np.integer) -> str:
    """A new row cannot be looked up in the problem, so show it."""
    if i < len(claim.problem.y):
        return ""
    row = np.array2string(claim.rows.Z[i].astype(float), 200, 4, separator=", ", threshold=12)
    return f", for the new row {row}"
