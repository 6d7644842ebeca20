"""LIBSVM's model format, for two-class C-SVC: f(x) = Σ coefficient·K(vector, x) − rho."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from .._numbers.arithmetic import Array
from ..kernels import RBF, Linear, Polynomial, Precomputed
from ..problem import Problem
from ..solution import Solution
from ..testing import Answer
from .data_file import Rows, finite_number, format_rows, parse_rows
from .files import FilePath, numbered_lines, write_whole

# A kernel's fields have the names that LIBSVM gives its parameters.
KERNELS: dict[str, Any] = {"linear": Linear, "polynomial": Polynomial, "rbf": RBF, "precomputed": Precomputed}
WORDS = ("svm_type", "kernel_type")
NUMBERS = ("degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "nr_sv")
UNUSED = ("probA", "probB", "prob_density_marks")


class ForeignModel(ValueError):
    """The model is well formed, but was not trained on this problem."""


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """What a model file holds. It has no C, no weights and no row numbers."""

    kernel: Linear | Polynomial | RBF | Precomputed
    labels: tuple[float, ...]  # f is positive for the first
    rho: float
    vectors: Rows  # with the coefficients αᵢyᵢ in place of labels
    open_end: str = ""  # the file and line of a last line that has no line end, and so may have been cut

    def answer(self, problem: Problem, *, base: int = 1) -> Answer:
        """The model's α and b, found by matching its support vectors to the problem's rows.

        `base` is the index of X's first column in the training file. Raises `ForeignModel` if the
        labels differ, or a support vector is none of the rows.
        """
        if sorted(self.labels) != problem.classes.tolist():
            raise ForeignModel(
                f"the model's labels are {sorted(self.labels)}, but the data's are {problem.classes.tolist()}"
            )
        sign = 1 if self.labels[0] > self.labels[1] else -1
        beta, (X, base) = sign * self.vectors.y, _stored_rows(problem, base)
        rows = _match(_entries(X, base), problem.y, _entries(self.vectors.X, self.vectors.base), beta)
        if self.open_end and np.flatnonzero((rows < 0) | (beta * problem.y[rows] <= 0)).tolist() == [
            len(rows) - 1
        ]:
            raise ValueError(f"{self.open_end}: the model is truncated: its last line is no row of the data")
        if (rows < 0).any():
            raise ForeignModel(
                f"{np.count_nonzero(rows < 0)} of the {len(rows)} support vectors match no row of the data, "
                f"the first on line {self.vectors.lines[rows.argmin()]}. Was it trained on other data?"
            )
        alpha = np.zeros(len(X))
        alpha[rows] = beta * problem.y[rows]
        return Answer(alpha=alpha, b=-sign * self.rho)


def read_model(path: FilePath) -> LibsvmModel:
    """Read a model file. A `ValueError` names the file and line."""
    lines = numbered_lines(path)
    header, end = _header(lines, path)

    def get(key: str, size: int = 1) -> Any:
        if key not in header:
            raise ValueError(f"{path}:{end}: the header has no {key} line")
        number, values = header[key]
        if len(values) != size:
            raise ValueError(
                f"{path}:{number}: {key} needs {size} value{'s' * (size > 1)}, not {len(values)}"
            )
        return values[0] if size == 1 else tuple(values)

    def require(key: str, holds: bool, why: str) -> None:
        if not holds:
            raise ValueError(f"{path}:{header[key][0]}: {why}")

    require("svm_type", get("svm_type") == "c_svc", f"only c_svc can be judged, not {get('svm_type')!a}")
    require("nr_class", get("nr_class") == 2, f"{get('nr_class')} classes: multi-class cannot be judged")
    name, total = get("kernel_type"), get("total_sv")
    require(
        "kernel_type", name in KERNELS, f"the {name!a} kernel cannot be judged, only {', '.join(KERNELS)}"
    )
    require("label", len(set(get("label", 2))) == 2, "the two labels are the same")
    counts = get("nr_sv", 2)
    require(
        "nr_sv", min(counts) >= 0 and sum(counts) == total, f"nr_sv must be counts that add up to {total}"
    )
    parameters = {field.name: get(field.name) for field in fields(KERNELS[name])}
    try:
        kernel = KERNELS[name](**parameters)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}:{header['kernel_type'][0]}: {error}") from None
    rest = list(lines)
    vectors = parse_rows(rest, path)
    found = len(vectors.y)
    if found != total:
        raise ValueError(
            f"{path}:{vectors.lines.max(initial=end)}: {'the model is truncated: ' * (found < total)}"
            f"total_sv is {total}, but {found} support vectors follow"
        )
    open_end = f"{path}:{rest[-1][0]}" if rest and not rest[-1][1].endswith("\n") else ""
    return LibsvmModel(kernel, tuple(map(float, get("label", 2))), float(get("rho")), vectors, open_end)


def _header(lines: Iterator[tuple[int, str]], path: FilePath) -> tuple[dict[str, tuple[int, list[Any]]], int]:
    """Each key's line number and values, and the number of the SV line that ends them."""
    header: dict[str, tuple[int, list[Any]]] = {}
    number = 1
    for number, line in lines:
        key, *words = line.split()
        if key == "SV" and not words:
            return header, number
        try:
            if key == "solver_type":
                raise ValueError("this is a LIBLINEAR model, where a LIBSVM model is needed")
            if key not in WORDS + NUMBERS + UNUSED:
                raise ValueError(
                    f"{key[:40]!a} starts no header line: the model is truncated, or is not LIBSVM's"
                )
            if key in header:
                raise ValueError(f"{key} is repeated")
            numbers = [finite_number(word, key) for word in words if key in NUMBERS]
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}") from None
        header[key] = number, [int(x) if x.is_integer() else x for x in numbers] or words
    raise ValueError(f"{path}:{number}: the model is truncated: it ends before its SV line")


def write_model(path: FilePath, solution: Solution, *, base: int = 1) -> None:
    """Write a model that `svm-predict` reads, with all of float64's digits. `base` is X's first index."""
    problem = solution.problem
    name = next((name for name, kind in KERNELS.items() if isinstance(problem.kernel, kind)), None)
    if name is None:
        raise ValueError(f"a LIBSVM model cannot hold the kernel {problem.kernel}")
    labels = problem.classes[::-1].tolist()
    if not all(isinstance(label, int | float) and label % 1 == 0 and abs(label) < 2**31 for label in labels):
        raise ValueError(f"a LIBSVM model's labels are 32-bit whole numbers, so it cannot hold {labels}")
    groups = [solution.support[problem.y[solution.support] == sign] for sign in (1, -1)]
    rows, (X, base) = np.concatenate(groups), _stored_rows(problem, base)
    header = {
        "svm_type": "c_svc",
        "kernel_type": name,
        **asdict(problem.kernel),
        "nr_class": 2,
        "total_sv": len(rows),
        "rho": 0.0 - solution.b,
        "label": f"{labels[0]:.0f} {labels[1]:.0f}",
        "nr_sv": f"{len(groups[0])} {len(groups[1])}",
    }
    vectors = format_rows(X[rows], (solution.alpha * problem.y)[rows], base)
    write_whole(path, "".join(f"{key} {value}\n" for key, value in header.items()) + "SV\n" + vectors)


def _stored_rows(problem: Problem, base: int) -> tuple[Array, int]:
    """The rows as a model holds them, and their base. With a precomputed kernel that is 0:row number."""
    if isinstance(problem.kernel, Precomputed):
        return np.arange(1, len(problem.y) + 1)[:, None], 0
    return problem.X, base


def _entries(X: Array, base: int) -> list[tuple[bytes, tuple[float, ...]]]:
    """Each row's indices and values, without the zeros, so that neither width nor base matters."""
    return [((j + base).tobytes(), tuple(x[j].tolist())) for x in X for j in x.nonzero()]


def _match(rows: list[Any], y: Array, vectors: list[Any], beta: Array) -> Array:
    """A row of its own for each vector, or −1.

    Equal rows of one class are interchangeable. LIBSVM writes features with 8 digits, so vectors
    that equal no row are matched at 8. Last, the class is ignored, which leaves a negative α to judge.
    """
    match = np.full(len(vectors), -1)
    for rounded, by_class in (False, True), (True, True), (True, False):

        def key(row: Any, sign: float, rounded: bool = rounded, by_class: bool = by_class) -> Any:
            indices, values = row
            return by_class and sign > 0, indices, ("%.8g " * len(values)) % values if rounded else values

        if (match >= 0).all():
            break
        unused: dict[Any, deque[int]] = defaultdict(deque)
        for i in np.setdiff1d(np.arange(len(rows)), match).tolist():
            unused[key(rows[i], y[i])].append(i)
        for k in np.flatnonzero(match < 0):
            if candidates := unused.get(key(vectors[k], beta[k])):
                match[k] = candidates.popleft()
    return match
