"""Name the cause of a failure, or of a run's failures, if there is evidence for one and for no other.

A suspicion explains an answer if the answer is right once the suspicion is granted. On three rows that is
often a coincidence, so a run's cause has to explain most of its failures, and agree with its passes.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from .answer import FUNCTIONS, Parts, judgeable, without
from .fitting import fitted
from .optimum import Optimum
from .suspicions import (
    Suspicion,
    decimals_of,
    double_mistakes,
    left_out,
    printed_with,
    single_mistakes,
    wrong_b,
)
from .symptoms import SYMPTOMS, is_capped, on_the_way
from .trial import Trial

LOOSEST = 1e-2  # a suspicion must bring the error down to this, which a solver's default stop reaches,
CLEARLY = 10  # and to this many times less than it was
SURELY = 1000  # times less, where the evidence is thin: one small problem, or an answer that is nearly right
RICH = 12  # rows, from which one problem is more than thin evidence
MOST = 0.75  # the share of the cases that a cause must account for
TESTED = 12  # failures, and half as many passes, on which a suspicion is tried
EXACT = 1e-12  # errors below this are all the same


class Diagnosis(NamedTuple):
    cause: str = ""
    text: str = ""


class Cause(NamedTuple):
    name: str
    words: Callable[[Trial], str]  # for one failure, or "" if this cause does not explain it
    explained: Sequence[Trial]
    tested: int

    def of(self, trial: Trial) -> Diagnosis:
        with np.errstate(all="ignore"):
            text = self.words(trial)
        return Diagnosis(self.name, text) if text else Diagnosis()


def diagnose(trial: Trial) -> Diagnosis:
    """The cause of one failure."""
    cause = common_cause([trial], [])
    return cause.of(trial) if cause else Diagnosis()


def common_cause(failures: Sequence[Trial], passes: Sequence[Trial]) -> Cause | None:
    """The simplest explanation that survives. Where two are as good, there is none."""
    with np.errstate(all="ignore"):
        if precision := _symptom("precision", SYMPTOMS["precision"], failures):
            return precision
        tested = _sample([trial for trial in failures if not trial.meets_usual_stop] or failures, TESTED)
        for group in _groups(tested):
            if survivors := [found for one in group if (found := _survives(one, tested, passes))]:
                return _best(survivors)
        for name, words in SYMPTOMS.items():
            if symptom := _symptom(name, words, failures):
                return symptom
        if (passes or len(failures) > 1) and is_capped(failures, passes):
            return _symptom("early", on_the_way, failures) or _alpha_alone(tested)
        return _alpha_alone(tested)


def _alpha_alone(failures: Sequence[Trial]) -> Cause | None:
    """This is tried last, since another C often changes nothing but α."""
    found = _survives(left_out("alpha"), failures, [])
    return found[1] if found else None


def _groups(tested: Sequence[Trial]) -> Iterator[Iterable[Suspicion]]:
    """The suspicions, in groups of equal standing. A later group is tried only if no earlier one survives."""
    first = tested[0]
    decimals = max(decimals_of(trial.parts) for trial in tested)
    if 2 <= decimals < math.inf:
        yield [printed_with(int(decimals))]
    simple = [*_intercepts(), *single_mistakes(first.problem)]
    if len(tested) < 3:  # a fitted number is then a rival to be told apart
        yield [*simple, *fitted(first)]
    else:
        yield simple
        yield [*fitted(first), *fitted(tested[1])]
    yield [left_out("predict")]
    yield [left_out("decision_function")]
    if len(tested) >= 3 or len(first.problem.y) >= RICH:
        yield double_mistakes(first.problem)


def _intercepts() -> Iterator[Suspicion]:
    def with_any_b(problem: Any, optimum: Optimum, parts: Parts) -> Parts | None:
        lowest, highest = optimum.b_interval
        slack = 5e-3 * optimum.height(LOOSEST)
        is_right = "b" in parts and lowest - slack <= parts["b"][0] <= highest + slack
        # Where b is right, it is only the decision values that are shifted.
        if is_right and parts.keys() & {"decision", *FUNCTIONS}:
            return None
        return parts if judgeable(without(parts, "predict")) else None  # labels alone do not show w

    def with_minus_b(problem: Any, optimum: Optimum, parts: Parts) -> Parts | None:
        flipped = "b" in parts and with_any_b(problem, optimum, parts)
        return without(parts, "decision", *FUNCTIONS) | {"b": -parts["b"]} if flipped else None

    yield Suspicion("b", lambda *case: f"{wrong_b(*case)}. The sign of b is flipped", repair=with_minus_b)
    yield Suspicion("b", wrong_b, repair=with_any_b, options={"any_b": True})


def _sample(trials: Sequence[Trial], count: int) -> list[Trial]:
    """Some from all over the run. Those that say most for the least work come first."""
    spread = trials[:: math.ceil(len(trials) / count) or 1]
    return sorted(
        spread, key=lambda t: (len(t.problem.y) > 500, len(t.problem.y) < RICH, t.error < 3 * LOOSEST)
    )


def _explains(left: float, trial: Trial, thin: bool = False) -> bool:
    if thin and trial.meets_usual_stop:  # a few exact steps of a right solver are the optimum of something
        return False
    return left <= min(LOOSEST, trial.error / (SURELY if thin or trial.meets_usual_stop else CLEARLY))


def _survives(
    suspicion: Suspicion, failures: Sequence[Trial], passes: Sequence[Trial]
) -> tuple[float, Cause] | None:
    """The mean logarithm of the error that it leaves, and the cause. None if the cases speak against it."""
    explained: dict[Trial, float] = {}
    for count, trial in enumerate(failures, 1):
        left = trial.left(suspicion)
        if _explains(left, trial, thin=len(failures) < 3 and len(trial.problem.y) < RICH):
            explained[trial] = left
        if count - len(explained) > min(1 + len(explained) / 3, (1 - MOST) * len(failures)):
            return None
    # A solver with a changed problem must have solved that one where it passed, too.
    passes = _sample([trial for trial in passes if trial.is_changed_by(suspicion)], TESTED // 2)
    against = sum(trial.left(suspicion) > LOOSEST for trial in passes)
    if against > (1 - MOST) * len(passes):
        return None

    def words(trial: Trial) -> str:
        shown = trial in explained or _explains(trial.left(suspicion), trial)
        return suspicion.text(trial.optimum, trial.parts) if shown else ""

    score = fmean(math.log10(max(left, EXACT)) for left in explained.values())
    return score, Cause(suspicion.cause, words, list(explained), len(failures))


def _best(survivors: list[tuple[float, Cause]]) -> Cause | None:
    """The one that explains most, unless another cause does as well. One that only adds to it is no rival."""
    most = max(len(cause.explained) for _, cause in survivors)
    ranked = [(score, cause) for score, cause in survivors if len(cause.explained) == most]
    least = min(score for score, _ in ranked)
    close = [(score, cause) for score, cause in ranked if score <= least + math.log10(CLEARLY)]
    simplest = min((cause.name for _, cause in close), key=len)
    if not all(set(simplest.split(" and ")) <= set(cause.name.split(" and ")) for _, cause in close):
        return None
    return min(
        ((round(score, 1), cause) for score, cause in close if cause.name == simplest), key=lambda x: x[0]
    )[1]


def _symptom(name: str, words: Callable[[Trial], str], failures: Sequence[Trial]) -> Cause | None:
    tested = _sample(failures, TESTED)
    shown = [trial for trial in tested if words(trial)]
    return Cause(name, words, shown, len(tested)) if len(shown) >= MOST * len(tested) else None
