"""The limit on work, which keeps every call finite.

Work is counted, in nanoseconds of a nominal machine, and not timed. So a problem gets the same
outcome on every run.
"""

from __future__ import annotations

import math
from contextvars import ContextVar

BUDGET = 20e9  # what one arithmetic may spend on one task, in a problem of a few rows


class OutOfBudget(Exception):
    """The next operation would go past the budget."""


class Budget:
    """`with Budget(nanoseconds):` cuts its block short once that is spent. An inner budget stands apart."""

    def __init__(self, nanoseconds: float) -> None:
        self.left, self.has_run_out = nanoseconds, False

    def __enter__(self) -> None:
        self.token = _CURRENT.set(self)

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        _CURRENT.reset(self.token)
        return isinstance(error, OutOfBudget)


_CURRENT: ContextVar[Budget] = ContextVar("budget", default=Budget(math.inf))  # noqa: B039 (∞ stays ∞)


def budget_for(entries: int) -> Budget:
    """The budget grows with the entries of the data, up to ten times `BUDGET`."""
    return Budget(BUDGET * min(1 + entries / 100_000, 10))


def spend(nanoseconds: float) -> None:
    """Account for work that is about to be done."""
    budget = _CURRENT.get()
    if nanoseconds > budget.left:
        foresee(nanoseconds)
    budget.left -= nanoseconds


def foresee(nanoseconds: float) -> None:
    """Give up at once on a long task that would use up the budget before its end."""
    budget = _CURRENT.get()
    if nanoseconds > budget.left:
        budget.has_run_out = True
        raise OutOfBudget
