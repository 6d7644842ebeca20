"""LIBSVM's data format: a line holds a label, then index:value pairs. Missing entries are 0."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._numbers.arithmetic import Array
from ..inputs import MAX_ENTRIES
from .files import FilePath, numbered_lines

MAX_INDEX = 1_000_000  # rows are held dense


class Rows(NamedTuple):
    """The rows of a data file, or the support vectors of a model file."""

    X: Array
    y: Array  # the first number of each line
    base: int  # the index that X's first column has in the file: 0 if any line uses it, and else 1
    lines: Array  # each row's line number


def read_libsvm(path: FilePath) -> tuple[Array, Array]:
    """The dense features X and the labels y of a LIBSVM data file, as float64.

    Indices count from 1, unless the file has an index 0. A `ValueError` names the file and line.
    """
    rows = read_rows(path)
    return rows.X, rows.y


def read_rows(path: FilePath) -> Rows:
    rows = parse_rows(numbered_lines(path), path)
    if not len(rows.y):
        raise ValueError(f"{path}: the file is empty: it has no data rows")
    return rows


def parse_rows(numbered: Iterable[tuple[int, str]], path: FilePath) -> Rows:
    lines, counts = list(numbered), []

    def refuse(row: int, why: str = "") -> ValueError:
        number, line = lines[row]
        return ValueError(f"{path}:{number}: {why or _flaw(line)}")

    def pairs(line: str) -> list[str]:
        """The label is given an index too, so that NumPy can read the whole file as a list of pairs."""
        words = ("1:" + _without_query(line)).split()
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
    top, base = index.max(initial=0), 0 if (index == 0).any() else 1
    if top > MAX_INDEX or len(y) * top > MAX_ENTRIES:
        raise refuse(
            row[index.argmax()],
            f"index {top:.0f} is too large. Rows are held dense, so the limits are "
            f"{MAX_INDEX:,} features and {MAX_ENTRIES:,} entries in all",
        )
    X = np.zeros((len(y), int(top) + 1 - base))
    cells = row * X.shape[1] + index.astype(int) - base
    if not (cells[1:] > cells[:-1]).all():
        order = np.argsort(cells)
        repeats = order[1:][np.diff(cells[order]) == 0]
        if len(repeats):
            raise refuse(row[repeats[0]], f"index {index[repeats[0]]:.0f} is repeated")
    X.ravel()[cells] = value
    return Rows(X, y, base, np.array([number for number, _ in lines], int))


def _without_query(line: str) -> str:
    return re.sub(r"\sqid:\d+(?!\S)", "", line, count=1) if "q" in line else line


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
    label, *pairs = _without_query(line).split()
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


def format_rows(X: Array, y: Array, base: int = 1) -> str:
    """Lines that `parse_rows` reads back without loss."""
    return "".join(
        " ".join([repr(first), *(f"{j}:{x!r}" for j, x in enumerate(row.tolist(), base) if x)]) + "\n"
        for first, row in zip(y.tolist(), X, strict=True)
    )
