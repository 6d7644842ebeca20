"""What a run of `check_solver` found."""

import pickle
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import indent
from typing import Any

from ..problem import Problem
from .diagnoses import MOST, Cause, Diagnosis, common_cause, diagnose
from .trial import Trial
from .verdict import Verdict

SHOWN = 3  # failed answers that a run prints in full. The others are only named.
NAMED = 12  # cases in one list of names. The others are counted.
WRONG, CRASH, TIMEOUT = "wrong answer", "crash", "timeout"
UNREPEATED = (
    "the failure does not repeat when the case is run alone, so it depends on earlier calls or on chance"
)


@dataclass(frozen=True, eq=False)
class CaseResult:
    """What happened on one case."""

    name: str
    status: str  # "passed", "failed", "xfailed" (as expected), "xpassed" (against expectation) or "skipped"
    problem: Problem  # the one in the snippet, so smaller than the case's if it was shrunk
    verdict: Verdict | None = None  # on the whole case; None if there was no answer
    error: BaseException | None = None  # what `fit` raised
    snippet: str = ""  # code that repeats a failure
    remark: str = ""  # what there is to say in place of the verdict

    @property
    def message(self) -> str:
        return self.remark or str(self.verdict)

    @property
    def diagnosis(self) -> str:
        return "" if self.verdict is None else self.verdict.diagnosis

    @property
    def kind(self) -> str:
        """How it failed, if it did."""
        return WRONG if self.error is None else TIMEOUT if isinstance(self.error, TimeoutError) else CRASH

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"

    def __getstate__(self) -> dict[str, Any]:
        try:
            pickle.loads(pickle.dumps(self.error))
        except Exception:  # anyone's exception can fail to pickle, in any way
            return vars(self) | {"error": RuntimeError(f"{type(self.error).__name__}: {self.error}")}
        return vars(self)


def excuses(reason: str, failure: CaseResult) -> bool:
    """A reason that starts with a kind of failure excuses only that kind.

    A timeout excuses any, since a faster machine shows what lay behind it.
    """
    kind = reason.partition(":")[0]
    return kind == failure.kind or kind not in (WRONG, CRASH)


class Evidence:
    """The answers of a run. Their common cause is worked out when it is first asked for."""

    def __init__(self) -> None:
        self.failures: dict[str, Verdict] = {}  # by the case's name
        self.passes: list[Trial] = []
        self.repeats: dict[str, bool] = {}  # for the failures that were run again, whether they failed again
        self.is_complete = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cause"}  # it holds functions

    @cached_property
    def cause(self) -> Cause | None:
        trials = [verdict._trial for verdict in self.failures.values() if verdict._trial]
        return common_cause(trials, self.passes) if len(trials) > len(self.failures) / 2 else None

    def of_case(self, name: str) -> Diagnosis:
        """A case is explained by the run's cause or not at all. If the run has none, it stands alone."""
        verdict = self.failures[name]
        if not self.repeats.get(name, True):
            return Diagnosis("state", UNREPEATED)
        if verdict._trial is None:
            return verdict._diagnosis
        if self._is_unsteady():
            return Diagnosis()
        return self.cause.of(verdict._trial) if self.is_complete and self.cause else diagnose(verdict._trial)

    def _is_unsteady(self) -> bool:
        return sum(self.repeats.values()) < len(self.repeats) / 2 or (
            False in self.repeats.values() and not self.cause
        )

    @cached_property
    def of_run(self) -> Diagnosis:
        if self._is_unsteady():
            return Diagnosis(
                "state", f"{next(name for name, again in self.repeats.items() if not again)}: {UNREPEATED}"
            )
        if self.cause:
            trial = self.cause.explained[0]
            name = next(name for name, verdict in self.failures.items() if verdict._trial is trial)
            count = f"{len(self.cause.explained)} of the {self.cause.tested} failures that were tested"
            more = f". The same cause explains {count}" if self.cause.tested > 1 else ""
            return Diagnosis(self.cause.name, f"{self.cause.of(trial).text} (on {name}){more}")
        unmeasured = [verdict._diagnosis for verdict in self.failures.values() if verdict._trial is None]
        for cause, times in Counter(diagnosis.cause for diagnosis in unmeasured).most_common(1):
            if times >= MOST * len(self.failures):
                return next(diagnosis for diagnosis in unmeasured if diagnosis.cause == cause)
        return Diagnosis()


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A whole run. It is true if no case failed and at least one answer was judged right."""

    tier: str  # "" for a user's own cases
    results: tuple[CaseResult, ...]
    _evidence: Evidence = field(default_factory=Evidence)

    @property
    def failures(self) -> list[CaseResult]:
        return [result for result in self.results if result.status == "failed"]

    @property
    def has_right_answer(self) -> bool:
        return any(r.verdict and "predict" not in r.verdict.unchecked for r in self.results)

    @property
    def ok(self) -> bool:
        return not self.failures and self.has_right_answer

    @property
    def cause(self) -> str:
        """The one cause that the failures have in common, as a short name; or "" if none can be shown."""
        return self._evidence.of_run.cause

    @property
    def diagnosis(self) -> str:
        """That cause in words, or ""."""
        return self._evidence.of_run.text

    @property
    def baseline(self) -> dict[str, str]:
        """The failures, expected or not, in the form of `expected_failures`."""
        failed = (result for result in self.results if result.status in ("failed", "xfailed"))
        return {result.name: f"{result.kind}: in the baseline" for result in failed}

    def __bool__(self) -> bool:
        return self.ok

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in Counter(r.status for r in self.results).items())
        empty = "" if self.ok or self.failures else "; no answer was judged right"
        where = f"the {self.tier} tier" if self.tier else "the given cases"
        return f"{'PASS' if self.ok else 'FAIL'} on {where}: {counts}{empty}"

    @property
    def smallest_failure(self) -> CaseResult:
        return min(self.failures, key=lambda failure: (failure.verdict is None, failure.problem.X.size))

    @property
    def findings(self) -> str:
        """The summary, the cause, and what each case that did not pass had to say."""
        blocks = [self.summary + (f"\ndiagnosis: {self.diagnosis}" if self.diagnosis else "")]
        wrong = [result for result in self.failures if result.verdict is not None]
        blocks += map(str, wrong[:SHOWN])
        if wrong[SHOWN:]:
            blocks.append(f"Also wrong: {_names(wrong[SHOWN:])}")
        alike: dict[tuple[str, str], list[CaseResult]] = {}
        for result in self.results:
            if result.status != "passed" and not (result.status == "failed" and result.verdict is not None):
                alike.setdefault((result.status, _gist(result)), []).append(result)
        return "\n\n".join(blocks + [f"{_names(group)}: {group[0].remark}" for group in alike.values()])

    def __str__(self) -> str:
        if not self.failures:
            return self.findings
        smallest = self.smallest_failure
        return f"{self.findings}\n\nTo reproduce {smallest.name}:\n\n{indent(smallest.snippet, '    ')}"

    __repr__ = __str__  # which is what pytest shows of `assert check_solver(fit)`


def _gist(result: CaseResult) -> str:
    """What stays the same when one error meets another problem."""
    return re.sub(r"[-+]?\d[-+\d.,e ]*", "0", result.remark)


def _names(results: list[CaseResult]) -> str:
    names = ", ".join(result.name for result in results[:NAMED])
    return f"{names} and {len(results) - NAMED} more" if results[NAMED:] else names
