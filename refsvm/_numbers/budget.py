"""The limit on work, which keeps every call finite.

Work is counted, in nanoseconds of a nominal machine, and not timed. So a problem gets the same
outcome on every run.
"""

import math
from contextvars import ContextVar

BUDGET = 20e9  # what one arithmetic may spend on one task, in a problem of a few rows


class OutOfBudget(Exception):
    """The next operation would go past the budget."""


class Budget:
    """`with Budget(nanoseconds):` cuts its block short once that is spent.

    An inner budget stands apart from an outer one. But if it is finite, it draws on the `Total` too.
    """

    def __init__(self, nanoseconds: float) -> None:
        self.left, self.has_run_out = nanoseconds, False
        self.total = _TOTAL.get() if nanoseconds < math.inf else _NO_TOTAL

    def __enter__(self) -> None:
        self.token = _CURRENT.set(self)

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        _CURRENT.reset(self.token)
        return isinstance(error, OutOfBudget)


class Total:
    """`with Total(nanoseconds):` limits the sum of the budgets that are made in its block."""

    def __init__(self, nanoseconds: float) -> None:
        self.left = nanoseconds

    def __enter__(self) -> None:
        self.token = _TOTAL.set(self)

    def __exit__(self, *exception: object) -> None:
        _TOTAL.reset(self.token)


_NO_TOTAL = Total(math.inf)  # ∞ stays ∞, so these two can be shared
_TOTAL: ContextVar[Total] = ContextVar("total", default=_NO_TOTAL)
_CURRENT: ContextVar[Budget] = ContextVar("budget", default=Budget(math.inf))  # noqa: B039


def budget_for(entries: int) -> Budget:
    """The budget grows with the entries of the data, up to ten times `BUDGET`."""
    return Budget(BUDGET * min(1 + entries / 100_000, 10))


def spend(nanoseconds: float) -> None:
    """Account for work that is about to be done."""
    budget = _CURRENT.get()
    if nanoseconds > budget.left or nanoseconds > budget.total.left:
        foresee(nanoseconds)
    budget.left -= nanoseconds
    budget.total.left -= nanoseconds


def foresee(nanoseconds: float) -> None:
    """Give up at once on a long task that would use up the budget before its end."""
    budget = _CURRENT.get()
    if nanoseconds > min(budget.left, budget.total.left):
        budget.has_run_out = True
        raise OutOfBudget
