"""LIBSVM's model format, for two-class C-SVC: f(x) = Σ coefficient·K(vector, x) − rho."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from .._numbers.arithmetic import FLOAT, Array
from ..kernels import RBF, Linear, Polynomial, Precomputed
from ..problem import Problem
from ..solution import Solution
from ..testing import Answer
from .data_file import Rows, finite_number, format_rows, parse_rows
from .files import FilePath, numbered_lines, write_whole
from .matching import matched_rows

# A kernel's fields have the names that LIBSVM gives its parameters.
KERNELS: dict[str, Any] = {"linear": Linear, "polynomial": Polynomial, "rbf": RBF, "precomputed": Precomputed}
WORDS = ("svm_type", "kernel_type")
NUMBERS = ("degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "nr_sv")
UNUSED = ("probA", "probB", "prob_density_marks")


class ForeignModel(ValueError):
    """The model is well formed, but was not trained on this problem."""


class Stored(NamedTuple):
    """The training rows as a model file holds them. With a precomputed kernel that is 0:serial number."""

    X: Array
    indices: Array  # for each column

    @classmethod
    def of(cls, problem: Problem, base: int) -> Stored:
        if isinstance(problem.kernel, Precomputed):
            return cls(np.arange(1, len(problem.y) + 1)[:, None], np.array([0]))
        return cls(problem.X, np.arange(problem.X.shape[1]) + base)


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """What a model file holds. It has no C, no weights and no row numbers."""

    kernel: Linear | Polynomial | RBF | Precomputed
    labels: tuple[float, ...]  # f is positive for the first
    rho: float
    vectors: Rows  # with the coefficients αᵢyᵢ in place of labels
    open_end: str = ""  # the file and line of a last line that has no line end, and so may have been cut

    def answer(self, problem: Problem, *, base: int = 1) -> Answer:
        """The model's α and b, and the decision values that `svm-predict` would compute from the file.

        α is found by matching the support vectors to the problem's rows. `base` is the index of X's first
        column in the training file. Raises `ForeignModel` if the labels differ, or a vector matches no row.
        """
        return self.answer_on(problem, Stored.of(problem, base))

    def answer_on(self, problem: Problem, stored: Stored) -> Answer:
        if sorted(self.labels) != problem.classes.tolist():
            raise ForeignModel(
                f"the model's labels are {sorted(self.labels)}, but the data's are {problem.classes.tolist()}"
            )
        if len(self.vectors.y) > len(problem.y):
            raise ForeignModel(f"the model has more support vectors than the data's {len(problem.y):,} rows")
        sign = 1 if self.labels[0] > self.labels[1] else -1
        signed, V = sign * self.vectors.y, self.vectors.on(stored.indices)
        rows = matched_rows(stored.X, problem.y, V, np.where(signed > 0, 1.0, -1.0))
        has_other_indices = np.count_nonzero(V, axis=1) < np.count_nonzero(self.vectors.X, axis=1)
        rows[has_other_indices] = -1
        is_strange = (rows < 0) | (signed * problem.y[rows] <= 0)
        if self.open_end and is_strange[-1] and not is_strange[:-1].any():
            raise ValueError(f"{self.open_end}: the model is truncated: its last line is no row of the data")
        if (rows < 0).any():
            raise ForeignModel(
                f"{np.count_nonzero(rows < 0)} of the {len(rows)} support vectors match no row of the data, "
                f"the first on line {self.vectors.lines[rows.argmin()]}. Was it trained on other data?"
            )
        alpha, b = np.zeros(len(problem.y)), -sign * self.rho
        alpha[rows] = signed * problem.y[rows]
        with np.errstate(all="ignore"):
            return Answer(alpha=alpha, b=b, decision=self._products(problem.X, V, rows, signed) + b)

    def _products(self, X: Array, V: Array, rows: Array, signed: Array) -> Array:
        """Σ signed·K(vector, x) for each row, from the file's own digits and in plain float64."""
        if isinstance(self.kernel, Precomputed):
            return np.asarray(X[:, rows] @ signed)
        if isinstance(self.kernel, Linear):
            return np.asarray(X @ (signed @ V))
        block, step = self.kernel.gram(X, V, FLOAT).block, 1 + FLOAT.block // (len(V) + 1)
        return np.concatenate(
            [block(slice(i, i + step), slice(None)) @ signed for i in range(0, len(X), step)]
        )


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
    vectors = parse_rows(rest, path, ascending=True)
    found = len(vectors.y)
    if found != total:
        raise ValueError(
            f"{path}:{vectors.lines.max(initial=end)}: {'the model is truncated: ' * (found < total)}"
            f"total_sv is {total}, but {found} support vectors follow"
        )
    if len(gaps := np.flatnonzero(np.diff(vectors.lines, prepend=end) > 1)):
        raise ValueError(
            f"{path}:{vectors.lines[gaps[0]] - 1}: svm-predict takes this blank line or comment for a "
            "support vector, and then leaves out the last one"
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
    write_whole(path, model_text(solution, Stored.of(solution.problem, base)))


def model_text(solution: Solution, stored: Stored) -> str:
    problem = solution.problem
    name = next((name for name, kind in KERNELS.items() if isinstance(problem.kernel, kind)), None)
    if name is None:
        raise ValueError(f"a LIBSVM model cannot hold the kernel {problem.kernel}")
    labels = problem.classes[::-1].tolist()
    if not all(isinstance(label, int | float) and label % 1 == 0 and abs(label) < 2**31 for label in labels):
        raise ValueError(f"a LIBSVM model's labels are 32-bit whole numbers, so it cannot hold {labels}")
    groups = [solution.support[problem.y[solution.support] == sign] for sign in (1, -1)]
    rows = np.concatenate(groups)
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
    vectors = format_rows(stored.X[rows], (solution.alpha * problem.y)[rows], stored.indices)
    return "".join(f"{key} {value}\n" for key, value in header.items()) + "SV\n" + vectors
