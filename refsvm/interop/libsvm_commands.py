"""`refsvm solve` and `refsvm check`. Each takes its arguments and gives its exit status."""

import re
import sys
import threading
import time
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from .._fast.guess import FEW_ROWS
from ..dual import solve_dual
from ..kkt import check_kkt
from ..solution import Solution, Step
from .files import require_apart, write_whole
from .model_file import model_text, read_model
from .protocol import solution_to_json
from .reports import FAIL, PASS, complain, print_json, print_text, verdict_to_json
from .svm_train import STOP, Flags, Training, judge_model, read_training

PATIENCE = 1.0  # seconds, after which a solve shows its progress


def solve(args: Namespace) -> int:
    if args.output is not None and args.model is not None:
        raise ValueError(f"the model file is named twice: {args.output} after -o, and {args.model}")
    if args.b:
        raise ValueError("-b 1 asks for probabilities, which refsvm does not estimate")
    path = args.model if args.output is None else args.output
    require_apart([path], [args.data], "the model would overwrite the data file")
    training = read_training(args.data, _flags(args))
    problem = training.problem
    with _progress(sys.stderr.isatty() and not args.quiet) as callback:
        # With few rows a callback changes the route, and a terminal must get the same digits as a pipe.
        solution = solve_dual(problem, callback=callback if len(problem.active) > FEW_ROWS else None)
    if path is not None:
        # A model file has no w, and no more digits than float64.
        if not check_kkt(problem, solution.alpha, solution.b, tol=STOP):
            hint = "a model file has too few digits to hold this solution. Centre and scale the features."
            return complain(f"{path} was not written: {hint}", FAIL)
        write_whole(path, model_text(solution, training.stored))
    if args.json:
        w = {} if solution.w is None else {"w": _whole_w(solution, training)}
        print_json(labels=problem.classes.tolist(), **solution_to_json(solution) | w)
    elif not args.quiet:
        print_text(f"{solution}{_left_out(training)}")
    return PASS


@contextmanager
def _progress(is_wanted: bool) -> Iterator[Callable[[Step], None] | None]:
    """A callback, and a line on standard error that a clock renews, since one step can take seconds."""
    if not is_wanted:
        yield None
        return
    start, done, latest = time.monotonic(), threading.Event(), deque[Step](maxlen=1)

    def show() -> None:
        line = ""
        while not done.wait(PATIENCE if not line else PATIENCE / 4):
            reached = f", dual objective {latest[0].objective:.9g}" if latest else ""
            line = f"solving: {time.monotonic() - start:.0f} s{reached}".ljust(len(line))
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        print(f"\r{' ' * len(line)}\r" if line else "", end="", file=sys.stderr, flush=True)

    clock = threading.Thread(target=show)
    clock.start()
    try:
        yield latest.append
    finally:
        done.set()
        clock.join()


def _whole_w(solution: Solution, training: Training) -> list[float]:
    w = np.zeros(len(training.span))
    w[training.stored.indices - training.span.start] = solution.w
    return list(w.tolist())


def _left_out(training: Training) -> str:
    """Which of the file's columns the problem has, if not all."""
    indices = training.stored.indices
    if training.problem.K is not None or len(indices) == len(training.span):
        return ""
    shown = np.array2string(indices, 200, threshold=6)
    return f"\n  {'indices':17}{shown}; the other {len(training.span) - len(indices):,} hold only zeros"


def check(args: Namespace) -> int:
    training, verdict = judge_model(read_model(args.model), args.data, _flags(args), args.tol)
    if args.json:
        print_json(ok=verdict.ok, **verdict_to_json(verdict), message=str(verdict))
    elif not (args.quiet and verdict.ok):
        print_text(f"{verdict}\n{training.problem}{_left_out(training)}")
    return PASS if verdict.ok else FAIL


def _flags(args: Namespace) -> Flags:
    if "wN" in args:
        raise ValueError("-wN takes a label in place of N, as in -w1 or -w-1")
    if args.v is not None:
        raise ValueError("-v asks for cross-validation, which gives no model and which refsvm does not do")
    weights = {int(name[1:]): value for name, value in vars(args).items() if re.fullmatch(r"w-?\d+", name)}
    return Flags(args.c, args.t, args.g, args.d, args.r, weights, args.e)
