"""The harness's files: cases and answers as JSON Lines, and the baseline of known failures."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..testing import Case, Results
from ..testing.catalogue import own_cases
from ..testing.queries import queries
from .files import FilePath, text_lines, write_whole
from .protocol import VERSION, problem_from_json, unboxed


def _objects(path: FilePath) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's place, for messages, and its object."""
    for number, line in text_lines(path):
        if line.strip():
            place = f"{path}:{number}"
            yield place, _parsed(line, place, "Each line must hold one whole object")


def _parsed(text: str, place: FilePath, hint: str) -> dict[str, Any]:
    if "\0" in text:
        raise ValueError(f"{place}: this is not UTF-8 text. Is the file compressed, binary or UTF-16?")
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{place}: this is not JSON ({error}). {hint}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{place}: this is not a JSON object. {hint}")
    return data


def read_cases(path: FilePath, *, as_asked: bool = False) -> list[Case]:
    """`as_asked` says that answers were computed from this very file, and so for its X_new."""
    found: list[Case] = []
    for place, data in _objects(path):
        try:
            name = unboxed(data.get("name", f"case-{len(found)}"))
            problem = problem_from_json({"version": VERSION} | data)
            if not (isinstance(name, str) and name.isprintable()):
                raise ValueError(f"name must be a line of text, not {name!a:.40}")
            if as_asked and "X_new" in data and not _is_close(data["X_new"], queries(problem)):
                raise ValueError("X_new is not what `refsvm cases` writes for this problem")
        except (TypeError, ValueError) as error:
            raise ValueError(f"{place}: {error}") from None
        found.append(Case(name, problem))
    try:
        return own_cases(found)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _is_close(given: Any, ours: Any) -> bool:
    """Another platform may round a mean otherwise."""
    return np.shape(given) == ours.shape and bool((abs(given - ours) <= 1e-12 * abs(ours).max(axis=0)).all())


def read_replies(path: FilePath, cases: list[Case]) -> dict[str, dict[str, Any]]:
    """The replies by their cases' names. Each has a `name`, or there is one for each case, in order."""
    lines, names = list(_objects(path)), [case.name for case in cases]
    if not any("name" in reply for _, reply in lines):
        if len(lines) != len(names):
            raise ValueError(
                f"{path}: there are {len(lines)} answers to {len(names)} cases. "
                "Give one for each, in order, or give each its case's name"
            )
        return {name: reply for name, (_, reply) in zip(names, lines, strict=True)}
    replies, known = {}, set(names)
    for place, reply in lines:
        name = unboxed(reply.get("name"))
        if not (isinstance(name, str) and name in known):
            raise ValueError(f"{place}: the answer's name is {name!a:.80}, which no case has")
        if name in replies:
            raise ValueError(f"{place}: this is a second answer to {name}")
        replies[name] = reply
    return replies


def read_baseline(path: FilePath) -> dict[str, str]:
    hint = "A baseline is written by --write-baseline"
    data = _parsed("".join(line for _, line in text_lines(path)), path, hint)
    failures = data.get("expected_failures")
    if not (data.get("version") == VERSION and isinstance(failures, dict)):
        raise ValueError(f"{path}: this is no baseline of version {VERSION}. {hint}")
    for name, reason in failures.items():
        if not (isinstance(reason, str) and reason.strip()):
            raise ValueError(f"{path}: {name!a:.80} needs a reason, not {reason!a:.40}")
    return failures


def write_baseline(path: FilePath, results: Results, old: dict[str, str]) -> None:
    """Old entries stay for cases that were not tried, and so do reasons that still name the right kind."""
    tried = {result.name for result in results.results if result.status != "skipped"}
    failures = {name: reason for name, reason in old.items() if name not in tried}
    for name, reason in results.baseline.items():
        is_same = old.get(name, "").partition(":")[0] == reason.partition(":")[0]
        failures[name] = old[name] if is_same else reason
    data = {"version": VERSION, "expected_failures": dict(sorted(failures.items()))}
    write_whole(path, json.dumps(data, indent=2) + "\n")
