"""Run another program as a solver: a problem on its standard input, an answer on its standard output."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import IO

from .. import inputs
from ..problem import Problem
from ..testing import Answer
from ..testing.deadline import Overdue
from ..testing.refusal import is_refusing_exit
from .protocol import answer_from_json, problem_to_json

TIMEOUT = 10.0  # seconds for each problem
LARGE_TIMEOUT = 120.0  # for the large tier
MAX_OUTPUT = 2**24  # bytes of standard output and standard error together, for each problem
POLL = 0.005  # seconds between looks at the clock and at the output's size
SHOWN = 2000  # bytes of standard error that a failure shows


class CommandError(RuntimeError):
    """The program crashed, wrote too much, or did not write an answer."""

    is_refusal = False  # true if it chose to exit with a status that is not 0


class Command:
    """A `fit` function for `check_solver` that starts the program anew for each problem, with no shell.

    It raises `TimeoutError` at the deadline, `CommandError` for every other failure, and what
    `answer_from_json` raises for a reply that declines or refuses.
    """

    def __init__(
        self, argv: Sequence[str], *, timeout: float = TIMEOUT, max_output: int = MAX_OUTPUT
    ) -> None:
        if isinstance(argv, str) or not argv:
            raise TypeError(f"argv must be a list of the program and its arguments, not {argv!r}")
        self.argv = [os.fspath(word) for word in argv]
        if shutil.which(self.argv[0]) is None:
            hint = ". No shell is used: give each argument as a word of its own" * (" " in self.argv[0])
            raise ValueError(f"the command {self.argv[0]!r} was not found, or is not executable{hint}")
        self.timeout = inputs.positive_number(timeout, "timeout")
        self.max_output = int(inputs.positive_number(max_output, "max_output"))

    def __repr__(self) -> str:
        return f"Command({self.argv!r}, timeout={self.timeout:g})"

    def __call__(self, problem: Problem) -> Answer:
        # Files, unlike pipes, never fill up, and no child that keeps one open can make us wait.
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            stdin.write(json.dumps(problem_to_json(problem)).encode() + b"\n")
            stdin.seek(0)
            status = _sheltered(partial(self._run, stdin, out, err))
            if _size(out, err) > self.max_output:
                raise CommandError(f"the output passed its cap of {self.max_output:,} bytes{_tail(err)}")
            if status is None:
                raise Overdue(f"timed out: no answer within {self.timeout:g} s{_tail(err)}")
            if status:
                how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
                failure = CommandError(f"the command exited with {how}{_tail(err)}")
                failure.is_refusal = is_refusing_exit(status, _tail(err).replace("stderr: ", ""))
                raise failure
            out.seek(0)
            output = out.read(self.max_output).decode("utf-8-sig", "replace")
            try:
                reply = json.loads(output)
            except (ValueError, RecursionError) as error:
                raise CommandError(
                    f"the output is not JSON ({error}): {output[:200]!a}{_tail(err)}"
                ) from None
            try:
                return answer_from_json(reply)
            except TypeError as error:
                raise CommandError(f"{error}{_tail(err)}") from None

    def _run(self, stdin: IO[bytes], out: IO[bytes], err: IO[bytes], stop: threading.Event) -> int | None:
        """The exit status, or None at the deadline, at the output cap, or when told to stop."""
        deadline = time.monotonic() + self.timeout
        try:
            process = subprocess.Popen(self.argv, stdin=stdin, stdout=out, stderr=err, start_new_session=True)
        except OSError as error:
            raise CommandError(
                f"{self.argv[0]!r} could not be started: {error.strerror}. A script must begin with a #! "
                "line that names an installed program, and that line must end in LF, not CRLF"
            ) from None
        try:
            while time.monotonic() < deadline and _size(out, err) <= self.max_output and not stop.is_set():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return process.wait(POLL)
            return None
        finally:
            _end(process)


def _sheltered(run: Callable[[threading.Event], int | None]) -> int | None:
    """Call `run` in a thread of its own, and tell it to stop if this thread is interrupted.

    Ctrl-C raises its exception in the main thread, at any point. Raised inside `Popen`, it would
    leave a running program that nobody knows of.
    """
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            outcome = pool.submit(run, stop)
            while not wait([outcome], POLL).done:  # a wait with no end could miss the interruption
                pass
            return outcome.result()
        finally:
            stop.set()


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the process and whatever it started."""
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _size(*files: IO[bytes]) -> int:
    return sum(os.fstat(file.fileno()).st_size for file in files)


def _tail(stderr: IO[bytes]) -> str:
    """The end of standard error, with nothing in it that a terminal would act on."""
    stderr.seek(max(0, _size(stderr) - SHOWN))
    lines = stderr.read(SHOWN).decode(errors="replace").expandtabs().strip().splitlines()
    return "".join("\nstderr: " + "".join(c if c.isprintable() else "?" for c in line) for line in lines)
