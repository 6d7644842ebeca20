"""The `refsvm` command. Its exit status is 0 for a pass, 1 for a failed check and 2 for bad input."""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from . import NotConverged, NotSeparable, __version__, check_kkt, solve_dual
from .interop import Command, case_to_json, problem_to_json, read_model, write_model
from .interop.command import LARGE_TIMEOUT, MAX_OUTPUT, TIMEOUT
from .interop.files import write_whole
from .interop.protocol import VERSION, solution_to_json
from .interop.svm_train import STOP, Flags, judge_model, read_problem
from .testing import CaseResult, Verdict, cases, check_solver
from .testing.named import TIERS

PASS, FAIL, BAD_INPUT = 0, 1, 2


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on these arguments, or on `sys.argv`, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(words).parse_args(words)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`. Python flushes again at exit, so give that somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (NotSeparable, NotConverged) as error:
        return _complain(error, FAIL)
    except OSError as error:
        return _complain(f"{error.filename}: {error.strerror}" if error.filename else error, BAD_INPUT)
    except (ValueError, MemoryError) as error:
        return _complain(str(error) or "out of memory", BAD_INPUT)


def _complain(message: object, status: int) -> int:
    print(f"refsvm: {message}", file=sys.stderr)
    return status


def _test(args: argparse.Namespace) -> int:
    usual = LARGE_TIMEOUT if args.tier == "large" else TIMEOUT
    fit = Command(
        args.command, timeout=usual if args.timeout is None else args.timeout, max_output=args.max_output
    )
    total, done = len(cases(**_support(args))) if sys.stderr.isatty() else 0, []

    def progress(result: CaseResult) -> None:
        done.append(result)
        print(f"[{len(done)}/{total}] {result.name} {result.status}", file=sys.stderr, flush=True)

    with _interrupt_on_termination():
        run = check_solver(
            fit,
            **_support(args),
            tol=args.tol,
            expected_failures=dict(args.expect_failure),
            shrink=args.shrink,
            timeout=None,  # the command has its own
            progress=progress if sys.stderr.isatty() else None,
        )
    define = f"from {__package__}.interop import Command\nfit = {fit!a}\n\n"
    run = replace(
        run, results=tuple(replace(r, snippet=r.snippet and define + r.snippet) for r in run.results)
    )
    if args.json:
        found = {
            "cause": run.cause,
            "diagnosis": run.diagnosis,
            "results": list(map(_result_to_json, run.results)),
        }
        _print_json(ok=run.ok, tier=run.tier, tol=args.tol, **found)
    else:
        unchecked = sorted({part for r in run.results if r.verdict for part in r.verdict.unchecked})
        _print(f"{run}\nunchecked: {', '.join(unchecked)}" if run.ok and unchecked else run)
    return PASS if run.ok else FAIL


@contextmanager
def _interrupt_on_termination() -> Iterator[None]:
    """Turn a CI's SIGTERM, or a closed terminal, into Ctrl-C, which ends the running command too."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _cases(args: argparse.Namespace) -> int:
    lines = [json.dumps(case_to_json(case.name, case.problem)) for case in cases(**_support(args))]
    if args.output is None:
        print(*lines, sep="\n")
    else:
        write_whole(args.output, "\n".join(lines) + "\n")
    return PASS


def _solve(args: argparse.Namespace) -> int:
    if args.output is not None and os.path.exists(args.output) and os.path.samefile(args.output, args.data):
        raise ValueError(f"{args.output}: the model would overwrite the data file")
    problem, base = read_problem(args.data, _flags(args))
    solution = solve_dual(problem)
    if args.output is not None:
        # A model file has no w, and no more digits than float64.
        if not check_kkt(problem, solution.alpha, solution.b, tol=STOP):
            hint = "a model file has too few digits to hold this solution. Centre and scale the features."
            return _complain(f"{args.output} was not written: {hint}", FAIL)
        write_model(args.output, solution, base=base)
    if args.json:
        _print_json(labels=problem.classes.tolist(), **solution_to_json(solution))
    elif not args.quiet:
        _print(solution)
    return PASS


def _check(args: argparse.Namespace) -> int:
    problem, verdict = judge_model(read_model(args.model), args.data, _flags(args), args.tol)
    if args.json:
        _print_json(ok=verdict.ok, **_verdict_to_json(verdict), message=str(verdict))
    elif not (args.quiet and verdict.ok):
        _print(f"{verdict}\n{problem}")
    return PASS if verdict.ok else FAIL


def _support(args: argparse.Namespace) -> dict[str, Any]:
    names = ("tier", "hard_margin", "weights", "intercept", "loss", "examples", "seed")
    kernels = ",".join(args.kernels or ["linear"]).split(",")
    return {name: getattr(args, name) for name in names} | {"kernels": kernels}


def _flags(args: argparse.Namespace) -> Flags:
    if "wN" in args:
        raise ValueError("-wN takes a label in place of N, as in -w1 or -w-1")
    weights = {int(name[1:]): value for name, value in vars(args).items() if re.fullmatch(r"w-?\d+", name)}
    return Flags(args.c, args.t, args.g, args.d, args.r, weights, args.e)


def _result_to_json(result: CaseResult) -> dict[str, Any]:
    data = {"name": result.name, "status": result.status, "message": result.message}
    repeat = {"problem": problem_to_json(result.problem), "snippet": result.snippet} if result.snippet else {}
    return data | ({} if result.verdict is None else _verdict_to_json(result.verdict)) | repeat


def _verdict_to_json(verdict: Verdict) -> dict[str, Any]:
    data = {name: getattr(verdict, name) for name in ("tol", "cause", "diagnosis", "unchecked")}
    return data | {"excess": verdict.excess if math.isfinite(verdict.excess) else None}


def _print_json(**data: Any) -> None:
    print(json.dumps({"version": VERSION, **data}))


def _print(text: object) -> None:
    """Print, with escapes for what the console's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(str(text).encode(encoding, "backslashreplace").decode(encoding))


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="refsvm", description=__doc__)
    parser.add_argument("--version", action="version", version=f"refsvm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="{test,cases,solve,check}")

    def command(run: Callable[[argparse.Namespace], int], summary: str, **options: Any) -> Callable[..., Any]:
        parser = commands.add_parser(run.__name__[1:], help=summary, description=summary, **options)
        parser.set_defaults(run=run)
        return parser.add_argument

    summary = "judge a program that reads a problem as JSON on stdin and writes its answer to stdout"
    add = command(_test, summary, usage="refsvm test [options] -- COMMAND ...")
    add("command", nargs="+", metavar="COMMAND", help="the program and its arguments; no shell is used")
    _add_support(add)
    add("--tol", type=float, default=1e-2, help="relative tolerance (default %(default)g)")
    add(
        "--timeout",
        type=float,
        help=f"seconds for each case (default {TIMEOUT:g}, or {LARGE_TIMEOUT:g} if large)",
    )
    add("--max-output", type=int, default=MAX_OUTPUT, help="bytes for each case (default %(default)d)")
    expect = {"nargs": 2, "action": "append", "default": [], "metavar": ("NAME", "REASON")}
    add("--expect-failure", **expect, help="a case, or a glob, that is known to fail")
    add("--no-shrink", dest="shrink", action="store_false", help="do not look for smaller failing problems")
    add("--json", action="store_true", help="print the results as JSON")

    add = command(_cases, "write the cases and their certified answers as JSON Lines")
    _add_support(add)
    add("-o", "--output", metavar="FILE", help="write here, and not to stdout")

    add = command(_solve, "solve the problem in a LIBSVM data file")
    add("data", metavar="DATA")
    add("-o", "--output", metavar="MODEL", help="write a model that svm-predict reads")
    add("-c", type=float, default=1.0, metavar="C", help="the cost; inf is the hard margin (default 1)")
    _add_svm_train(add, words, "rbf", "1 / features", "3", "0")

    add = command(_check, "judge a LIBSVM model against the data that it was trained on")
    add("data", metavar="DATA")
    add("model", metavar="MODEL")
    add("-c", type=float, required=True, metavar="C", help="the cost, which no model file holds")
    add("--tol", type=float, help="relative tolerance (default: 0.001, or else svm-train's stopping rule)")
    _add_svm_train(add, words, *["the model's"] * 4)
    return parser


def _add_support(add: Callable[..., Any]) -> None:
    add("--tier", choices=list(TIERS), default="basic", help="which cases (default basic)")
    add("--kernels", action="append", metavar="A,B", help="some of linear, poly and rbf (default linear)")
    add("--hard-margin", action="store_true", help="include cases with no C")
    weights = "include cases with a weight for each row, or with `class` only for each class"
    add("--weights", nargs="?", choices=["class"], const=True, default=False, help=weights)
    add("--examples", type=int, metavar="N", help="how many problems to draw, besides the named ones")
    add("--seed", type=int, default=0, help="for the drawn problems (default 0)")
    add("--intercept", choices=["free", "none", "penalized"], default="free", help="default free")
    add("--loss", choices=["hinge", "squared_hinge"], default="hinge", help="default hinge")


def _add_svm_train(add: Callable[..., Any], words: list[str], *defaults: str) -> None:
    kernels = "0 linear, 1 polynomial, 2 rbf, 4 precomputed"
    flags = [("-t", int, kernels), ("-g", float, "gamma"), ("-d", int, "degree"), ("-r", float, "coef0")]
    for (flag, kind, meaning), default in zip(flags, defaults, strict=True):
        add(flag, type=kind, help=f"{meaning} (default: {default})")
    # The label is part of the flag's name, so the flags that are given are the ones declared.
    weight = {"type": float, "default": argparse.SUPPRESS, "metavar": "WEIGHT"}
    add("-wN", **weight, help="multiply C for the class with label N, as in -w1 5 or -w-1 2")
    for flag in {word for word in words if re.fullmatch(r"-w[-+]?\d+", word)}:
        add(flag, **weight, dest=f"w{int(flag[2:])}", help=argparse.SUPPRESS)
    add("-s", type=int, choices=[0], help="the type of SVM: only 0, C-SVC")
    add("-e", type=float, default=STOP, help="svm-train's stop, which only check uses (default %(default)g)")
    add("-m", type=float, help="svm-train's cache size: ignored")
    add("-q", "--quiet", action="store_true", help="print nothing on success")
    add("--json", action="store_true", help="print the result as JSON")
