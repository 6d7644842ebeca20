"""The `refsvm` command. Its exit status is 0 for a pass, 1 for a failed check and 2 for bad input."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import NotConverged, NotSeparable, __version__
from .interop import harness_commands, libsvm_commands
from .interop.command import LARGE_TIMEOUT, MAX_OUTPUT, TIMEOUT
from .interop.reports import BAD_INPUT, FAIL, complain
from .interop.svm_train import STOP
from .testing.catalogue import EXAMPLES

type Add = Callable[..., Any]  # a parser's `add_argument`


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on these arguments, or on `sys.argv`, and return its exit status."""
    words = _with_shrinking_flag(list(sys.argv[1:] if argv is None else argv))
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
        return complain(error, FAIL)
    except OSError as error:
        return complain(f"{error.filename}: {error.strerror}" if error.filename else error, BAD_INPUT)
    except (ValueError, MemoryError) as error:
        return complain(str(error) or "out of memory", BAD_INPUT)


def _with_shrinking_flag(words: list[str]) -> list[str]:
    """Before a number, -h is svm-train's flag for shrinking, and not a request for help."""
    if words[:1] not in (["solve"], ["check"]):
        return words
    pairs = zip(words, [*words[1:], ""], strict=True)
    return [
        "--shrinking" if word == "-h" and re.fullmatch(r"[-+\d.]+", after) else word for word, after in pairs
    ]


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="refsvm", description=__doc__)
    parser.add_argument("--version", action="version", version=f"refsvm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="{test,cases,judge,solve,check}")

    def command(run: Callable[[argparse.Namespace], int], summary: str, **options: Any) -> Add:
        parser = commands.add_parser(run.__name__, help=summary, description=summary, **options)
        parser.set_defaults(run=run)
        return parser.add_argument

    summary = "judge a program that reads a problem as JSON on stdin and writes its answer to stdout"
    add = command(harness_commands.test, summary, usage="refsvm test [options] -- COMMAND ...")
    add("command", nargs="+", metavar="COMMAND", help="the program and its arguments; no shell is used")
    _add_choice_of_cases(add)
    _add_judging(add)
    seconds = f"seconds for each case (default {TIMEOUT:g}, or {LARGE_TIMEOUT:g} if large)"
    add("--timeout", type=float, help=seconds)
    add("--max-output", type=int, default=MAX_OUTPUT, help="bytes for each case (default %(default)d)")
    add("--no-shrink", dest="shrink", action="store_false", help="do not look for smaller failing problems")

    add = command(harness_commands.cases, "write the cases and their certified answers as JSON Lines")
    _add_choice_of_cases(add)
    add("-o", "--output", metavar="FILE", help="write here, and not to stdout")

    add = command(harness_commands.judge, "judge a file of answers to the output of `refsvm cases`")
    add("cases", metavar="CASES")
    add("answers", metavar="ANSWERS", help="JSON Lines: in the cases' order, or each with its case's name")
    _add_selection(add)
    _add_judging(add)

    add = command(libsvm_commands.solve, "solve the problem in a LIBSVM data file")
    add("data", metavar="DATA")
    add("model", nargs="?", metavar="MODEL", help="write a model that svm-predict reads")
    add("-o", "--output", metavar="MODEL", help="the same")
    add("-c", type=float, default=1.0, metavar="C", help="the cost; inf is the hard margin (default 1)")
    _add_svm_train(add, words, "rbf", "1 / the largest index", "3", "0")

    add = command(libsvm_commands.check, "judge a LIBSVM model against the data that it was trained on")
    add("data", metavar="DATA")
    add("model", metavar="MODEL")
    add("-c", type=float, required=True, metavar="C", help="the cost, which no model file holds")
    add("--tol", type=float, help="relative tolerance (default: 0.001, or else svm-train's stopping rule)")
    _add_svm_train(add, words, *["the model's"] * 4)
    return parser


def _add_choice_of_cases(add: Add) -> None:
    add("--tier", choices=list(EXAMPLES), default="basic", help="which cases (default basic)")
    add("--kernels", action="append", metavar="A,B", help="some of linear, poly and rbf (default linear)")
    add("--hard-margin", action="store_true", help="include cases with no C")
    weights = "include cases with a weight for each row, or with `class` only for each class"
    add("--weights", nargs="?", choices=["class"], const=True, default=False, help=weights)
    add("--examples", type=int, metavar="N", help="how many problems to draw, besides the named ones")
    add("--seed", type=int, default=0, help="for the drawn problems (default 0)")
    add("--intercept", choices=["free", "none", "penalized"], default="free", help="default free")
    add("--loss", choices=["hinge", "squared_hinge"], default="hinge", help="default hinge")
    add("--cases", metavar="FILE", help="your own problems as JSON Lines, in place of a tier's")
    _add_selection(add)


def _add_selection(add: Add) -> None:
    add(
        "-k", action="append", default=[], metavar="GLOB", help="only the cases of this name; may be repeated"
    )


def _add_judging(add: Add) -> None:
    add("--tol", type=float, default=1e-2, help="relative tolerance (default %(default)g)")
    expect = {"nargs": 2, "action": "append", "default": [], "metavar": ("NAME", "REASON")}
    add("--expect-failure", **expect, help="a case, or a glob, that is known to fail")
    add("--baseline", metavar="FILE", help="expect the failures in this file")
    add("--write-baseline", metavar="FILE", help="accept this run's failures, and record them here")
    add("--junit", metavar="FILE", help="write the results here as JUnit's XML")
    add("--json", action="store_true", help="print the results as JSON")


def _add_svm_train(add: Add, words: list[str], *defaults: str) -> None:
    kernels = "0 linear, 1 polynomial, 2 rbf, 4 precomputed"
    flags = [("-t", int, kernels), ("-g", float, "gamma"), ("-d", int, "degree"), ("-r", float, "coef0")]
    for (flag, kind, meaning), default in zip(flags, defaults, strict=True):
        add(flag, type=kind, help=f"{meaning} (default: {default})")
    # The label is part of the flag's name, so the flags that are given are the ones declared.
    weight = {"type": float, "action": "append", "default": argparse.SUPPRESS, "metavar": "WEIGHT"}
    add("-wN", **weight, help="multiply C for the class with label N, as in -w1 5 or -w-1 2")
    for flag in {word for word in words if re.fullmatch(r"-w[-+]?\d+", word)}:
        add(flag, **weight, dest=f"w{int(flag[2:])}", help=argparse.SUPPRESS)
    add("-s", type=int, choices=[0], help="the type of SVM: only 0, C-SVC")
    add("-e", type=float, default=STOP, help="svm-train's stop, which only check uses (default %(default)g)")
    add("-b", type=int, choices=[0, 1], help="svm-train's probabilities: ignored by check, refused by solve")
    add("-m", "-n", "-p", type=float, metavar="X", help="these, and -h 0 or -h 1, change no optimum: ignored")
    add("--shrinking", type=int, choices=[0, 1], help=argparse.SUPPRESS)
    add("-v", help=argparse.SUPPRESS)
    add("-q", "--quiet", action="store_true", help="print nothing on success")
    add("--json", action="store_true", help="print the result as JSON")
