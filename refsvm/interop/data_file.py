"""LIBSVM's data format: a line holds a label, then index:value pairs. Missing entries are 0."""

import math
import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._numbers.arithmetic import Array
from ..inputs import MAX_ENTRIES
from .files import FilePath, numbered_lines

MAX_INDEX = 1_000_000  # `read_libsvm`, and w in a report, have an entry for every index


class Rows(NamedTuple):
    """The rows of a data file, or the support vectors of a model file. Columns of zeros are left out."""

    X: Array
    indices: Array  # the file's index for each column of X, ascending
    y: Array  # the first number of each line
    lines: Array  # each row's line number
    span: range  # from 0 if any line uses that index, and else from 1, to the largest index

    def on(self, indices: Array) -> Array:
        """X with a column for each of these indices."""
        X = np.zeros((len(self.y), len(indices)))
        _, theirs, ours = np.intersect1d(indices, self.indices, assume_unique=True, return_indices=True)
        X[:, theirs] = self.X[:, ours]
        return X


def read_libsvm(path: FilePath) -> tuple[Array, Array]:
    """The dense features X and the labels y of a LIBSVM data file, as float64.

    Indices count from 1, unless the file has an index 0. A `ValueError` names the file and line.
    """
    rows = read_rows(path)
    if len(rows.span) == len(rows.indices):
        return rows.X, rows.y
    require_room(path, len(rows.y), len(rows.span))
    return rows.on(np.arange(rows.span.start, rows.span.stop)), rows.y


def require_room(path: FilePath, n: int, d: int) -> None:
    if n * d > MAX_ENTRIES:
        raise ValueError(
            f"{path}: {n:,} rows of {d:,} features are too large. Rows are held dense, "
            f"up to {MAX_ENTRIES:,} entries in all"
        )


def read_rows(path: FilePath) -> Rows:
    rows = parse_rows(numbered_lines(path), path)
    if not len(rows.y):
        raise ValueError(f"{path}: the file is empty: it has no data rows")
    return rows


def parse_rows(numbered: Iterable[tuple[int, str]], path: FilePath, *, ascending: bool = False) -> Rows:
    """With `ascending`, a line's indices must come in order."""
    lines, counts = list(numbered), []

    def refuse(row: int | np.integer, why: str = "") -> ValueError:
        number, line = lines[row]
        return ValueError(f"{path}:{number}: {why or _flaw(line)}")

    def pairs(line: str) -> list[str]:
        """The label is given an index too, so that NumPy can read the whole file as a list of pairs."""
        words = ("1:" + _tidied(line)).split()
        counts.append(len(words))
        return words

    try:
        words = chain.from_iterable(pairs(line) for _, line in lines)
        table = (
            np.loadtxt(words, "f8,f8", comments=None, delimiter=":", ndmin=1)
            if lines
            else np.zeros(0, "f8,f8")
        )
    except ValueError:
        raise refuse(len(counts) - 1) from None
    index, value, row = table["f0"], table["f1"], np.repeat(np.arange(len(lines)), counts)
    valid = np.isfinite(value) & (index >= 0) & (index == np.floor(index))
    if not valid.all():
        raise refuse(row[valid.argmin()])

    is_label = np.diff(row, prepend=-1) > 0
    y, index, value, row = value[is_label], index[~is_label], value[~is_label], row[~is_label]
    top = index.max(initial=0)
    if top > MAX_INDEX:
        raise refuse(row[index.argmax()], f"index {top:.0f} is too large: the limit is {MAX_INDEX:,}")
    index, span = index.astype(int), range(0 if (index == 0).any() else 1, int(top) + 1)
    cells = row * span.stop + index
    if len(steps_back := np.flatnonzero(cells[1:] <= cells[:-1]) + 1):
        order = np.argsort(cells)
        repeats = order[1:][np.diff(cells[order]) == 0]
        if len(repeats):
            raise refuse(row[repeats[0]], f"index {index[repeats[0]]} is repeated")
        if ascending:
            raise refuse(row[steps_back[0]], "the indices do not ascend, so svm-predict misreads this line")

    index, value, row = (part[value != 0] for part in (index, value, row))
    is_used = np.bincount(index) > 0
    indices = np.flatnonzero(is_used)
    require_room(path, len(y), len(indices))
    X = np.zeros((len(y), len(indices)))
    X[row, np.cumsum(is_used)[index] - 1] = value
    return Rows(X, indices, y, np.array([number for number, _ in lines], int), span)


def _tidied(line: str) -> str:
    """Without its query id, and without the padding of values that have a fixed width."""
    if "q" in line:
        line = re.sub(r"\sqid:\d+(?!\S)", "", line, count=1)
    return re.sub(r":[ \t]+", ":", line) if ": " in line or ":\t" in line else line


def finite_number(text: str, name: str) -> float:
    try:
        number = float(text if text.isascii() and "_" not in text else "")
    except ValueError:
        raise ValueError(f"{name} is {text[:40]!a}, which is not a number") from None
    if not math.isfinite(number):
        raise ValueError(f"{name} is {'NaN' if math.isnan(number) else 'infinite'}, but must be finite")
    return number


def _flaw(line: str) -> str:
    """What is wrong with a line that could not be read."""
    label, *pairs = _tidied(line).split()
    if "\0" in line or "\ufffd" in line:
        return "this is not UTF-8 text. Is the file compressed, binary or UTF-16?"
    if label == "svm_type":
        return "this is a model file, where a data file is needed"
    if ":" not in line and (re.search("[,;]", line) or len(pairs) > 1):
        return "this looks like CSV or a table. LIBSVM's format is: label index:value index:value ..."
    if ":" in label:
        return f"the line starts with {label[:40]!a}, where its label should be"
    try:
        finite_number(label, "the label")
        for pair in pairs:
            index, _, value = pair.partition(":")
            if not (value and index.isascii() and index.isdigit()):
                return f"{pair[:40]!a} is not index:value, with a whole index of 0 or more"
            finite_number(value, f"the value at index {index[:40]}")
    except ValueError as error:
        return str(error)
    return "the line is not of the form: label index:value index:value ..."


def format_rows(X: Array, y: Array, indices: Iterable[int]) -> str:
    """Lines that `parse_rows` reads back without loss."""
    names = [f" {j}:" for j in indices]
    return "".join(
        repr(first) + "".join(f"{j}{x!r}" for j, x in zip(names, row.tolist(), strict=True) if x) + "\n"
        for first, row in zip(y.tolist(), X, strict=True)
    )
