"""`refsvm test`, `refsvm cases` and `refsvm judge`. Each takes its arguments and gives its exit status."""

import json
import math
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase

from ..problem import Problem
from ..testing import Answer, Case, CaseResult, Results, case_named, catalogue, runner
from .case_files import read_baseline, read_cases, read_replies, write_baseline
from .command import LARGE_TIMEOUT, TIMEOUT, Command
from .files import require_apart, write_whole
from .protocol import answer_from_json, case_to_json
from .reports import FAIL, PASS, print_json, print_text, results_to_json, results_to_junit, results_to_text


def test(args: Namespace) -> int:
    usual = LARGE_TIMEOUT if args.tier == "large" else TIMEOUT
    timeout = usual if args.timeout is None else args.timeout
    fit = Command(args.command, timeout=timeout, max_output=args.max_output)
    require_apart([args.junit, args.write_baseline], [args.cases, *args.command])
    with _interrupt_on_termination():
        return _run(args, fit, "" if args.cases else args.tier, _offered(args))


def cases(args: Namespace) -> int:
    require_apart([args.output], [args.cases])
    chosen = _selected(_offered(args), args)
    text = "".join(json.dumps(case_to_json(case.name, case.problem)) + "\n" for case in chosen)
    if args.output is None:
        print(text, end="")
    else:
        write_whole(args.output, text)
    return PASS


def judge(args: Namespace) -> int:
    require_apart([args.junit, args.write_baseline], [args.cases, args.answers])
    offered = read_cases(args.cases, as_asked=True)
    replies, names = read_replies(args.answers, offered), {case.problem: case.name for case in offered}
    missing = [case.name for case in _selected(offered, args) if case.name not in replies]
    if missing and args.write_baseline:
        raise ValueError(
            f"{args.answers}: {len(missing)} cases have no answer, the first {missing[0]}. A baseline needs "
            'a line for each: write {"error": "..."} where the solver fails'
        )

    def fit(problem: Problem) -> Answer:
        if names[problem] not in replies:
            raise LookupError(f"{args.answers} has no answer to this case")
        return answer_from_json(replies[names[problem]])

    return _run(args, fit, "", offered)


def _offered(args: Namespace) -> list[Case]:
    if args.cases:
        return read_cases(args.cases)
    names = ("hard_margin", "weights", "intercept", "loss", "examples", "seed")
    kernels = ",".join(args.kernels or ["linear"]).split(",")
    return catalogue.cases(args.tier, kernels=kernels, **{name: getattr(args, name) for name in names})


def _selected(offered: list[Case], args: Namespace) -> list[Case]:
    """The cases that -k asks for. A whole name may be that of any tier or seed."""
    chosen: dict[str, Case] = {}
    for glob in args.k:
        found = [case for case in offered if case.name == glob or fnmatchcase(case.name, glob)]
        if not found and (args.cases or "*" in glob):
            raise ValueError(
                f"-k {glob!a} matches none of the {len(offered)} cases, such as {offered[0].name}"
            )
        for case in found or [case_named(glob, intercept=args.intercept, loss=args.loss)]:
            chosen[case.name] = case
    return list(chosen.values()) or offered


def _run(args: Namespace, fit: Callable[[Problem], Answer], tier: str, offered: list[Case]) -> int:
    require_apart([args.junit], [args.baseline, args.write_baseline])
    chosen, path = _selected(offered, args), args.write_baseline
    expected = dict(runner.valid_expectations(dict(args.expect_failure), offered))
    expected |= read_baseline(args.baseline) if args.baseline else {}
    old = read_baseline(path) if path and os.path.exists(path) and os.path.getsize(path) else {}
    results = runner.run(
        fit,
        tier,
        chosen,
        args.tol,
        expected,
        shrink=isinstance(fit, Command) and args.shrink and not path,
        progress=_progress(len(chosen)) if sys.stderr.isatty() else None,
        max_overdue=math.inf if path else runner.MAX_OVERDUE,  # a baseline needs every case's outcome
    )
    if path and results.has_right_answer:
        write_baseline(path, results, old)
        results = runner.excused(results)
    _report(args, results, fit)
    return PASS if results.ok else FAIL


def _report(args: Namespace, results: Results, fit: object) -> None:
    if args.json:
        define = f"from {__package__} import Command\nfit = {fit!a}\n\n" if isinstance(fit, Command) else ""
        whole = tuple(replace(r, snippet=r.snippet and define + r.snippet) for r in results.results)
        print_json(**results_to_json(replace(results, results=whole), args.tol))
    else:
        print_text(results_to_text(results))
        if args.write_baseline:
            print_text(f"{args.write_baseline} was {'written' if results.ok else 'not written'}")
    if args.junit:
        write_whole(args.junit, results_to_junit(results))


def _progress(total: int) -> Callable[[CaseResult], None]:
    counts = iter(range(1, total + 1))
    return lambda result: print(f"[{next(counts)}/{total}] {result.name} {result.status}", file=sys.stderr)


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
