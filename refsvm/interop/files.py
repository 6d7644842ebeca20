"""Read a text file line by line, and write one all at once."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

MAX_LINE = 2**26  # characters: room for a dense row of the most features that are read

type FilePath = str | os.PathLike[str]


def text_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """The lines, with their numbers from 1."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise ValueError(f"{path}:{number}: the line is past the limit of {MAX_LINE:,} characters")
            yield number, line


def numbered_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """The lines that hold more than a # comment."""
    for number, line in text_lines(path):
        if text := line.partition("#")[0].lstrip():
            yield number, text


def require_apart(
    outputs: list[str | None],
    inputs: list[str | None],
    why: str = "this would overwrite another file of the run",
) -> None:
    """Refuse to write over an input. None is a file that was not named."""
    for output, other in itertools.product(filter(None, outputs), filter(None, inputs)):
        both_exist = os.path.isfile(output) and os.path.isfile(other)
        if output == other or (both_exist and os.path.samefile(output, other)):
            raise ValueError(f"{output}: {why}")


def write_whole(path: FilePath, text: str) -> None:
    """Write all of the text, or else leave the file as it was."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device is not to be replaced
        Path(path).write_bytes(text.encode())
        return
    target = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".refsvm-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                target.open("ab").close()  # renaming would succeed on a read-only file too
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
