"""Timing, and tables in Markdown."""

import time


def timed(function, *arguments, runs=7, patience=1):
    """The least time of several runs, which stop after `patience` seconds in all, and the result."""
    times = []
    while len(times) < runs and sum(times) < patience:
        start = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def milliseconds(seconds):
    return f"{1000 * seconds:,.{1 if seconds < 0.1 else 0}f}"
