"""Hypothesis profiles. The default is quick and repeatable; `--hypothesis-profile=deep` searches afresh."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("textbook")

from textbook import OUTCOMES  # noqa: E402 (its assertions must be registered first)

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **common)
settings.register_profile("deep", max_examples=3600, derandomize=False, print_blob=True, **common)
settings.load_profile("quick")


def pytest_sessionfinish(session):
    if hasattr(session.config, "workeroutput"):  # a worker of pytest-xdist
        session.config.workeroutput["outcomes"] = list(OUTCOMES.items())


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    OUTCOMES.update(dict(getattr(node, "workeroutput", {}).get("outcomes", [])))


def pytest_terminal_summary(terminalreporter, config):
    """After a deep run, say how often the dual solver refused."""
    if config.getoption("--hypothesis-profile") != "deep":
        return
    terminalreporter.section("solve_dual on the drawn problems")
    totals = Counter()
    for (group, _), count in OUTCOMES.items():
        totals[group] += count
    for group, total in sorted(totals.items()):
        refused, inseparable = OUTCOMES[group, "refused"], OUTCOMES[group, "not separable"]
        counts = f"{total:8,} calls{inseparable:7,} not separable{refused:6,} refused"
        terminalreporter.line(f"{group:22}{counts} ({refused / total:.2%})")
