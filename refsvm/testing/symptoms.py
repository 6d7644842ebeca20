"""What can be read straight off an α, with no other problem to solve. Each gives its words, or ""."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from .._numbers.arithmetic import FLOAT
from .answer import FUNCTIONS, without
from .finding import percent
from .trial import Trial, violation

GRAM_ROWS = 3_000  # the most rows for which the Gram matrix is formed


def single_precision(trial: Trial) -> str:
    """α meets the KKT conditions for the kernel as LIBSVM caches it, and breaks the true ones."""
    problem = trial.problem
    if "alpha" not in trial.parts or len(problem.y) > GRAM_ROWS or trial.found.fails("box", "balance"):
        return ""
    alpha, K = trial.parts["alpha"].astype(float), problem.matrix(np.arange(len(problem.y)), FLOAT)
    single, true = (violation(problem, alpha, M @ (alpha * problem.y)) for M in (K.astype(np.float32), K))
    shown = single <= 1e-2 and true > 10 * single and _alpha_fails(trial)
    return "alpha is optimal for the kernel rounded to float32, and not for the kernel" if shown else ""


def dropped(trial: Trial) -> str:
    """α is the optimal one, with its values below some small threshold set to 0."""
    if "alpha" not in trial.parts:
        return ""
    alpha, best = trial.parts["alpha"], trial.optimum.alpha
    lost, kept = best[(alpha == 0) & (best > 0)], alpha != 0
    small = len(lost) and lost.max() <= min(1e-3, best[kept].min(initial=math.inf))
    shown = small and (abs(alpha - best)[kept] <= 1e-2 * best.max()).all()
    return "support vectors were dropped: alpha is 0 wherever it should be small" if shown else ""


def outside_box(trial: Trial) -> str:
    return next((finding.text for finding in trial.found.failed if finding.check == "box"), "")


def unbalanced(trial: Trial) -> str:
    return next((finding.text for finding in trial.found.failed if finding.check == "balance"), "")


def usual_stop(trial: Trial) -> str:
    """Without α, the margins alone do not show a stop: at a tiny C they are all near to the optimum's."""
    if not (trial.meets_usual_stop and ("alpha" in trial.parts or trial.error <= 1e-2)):
        return ""
    needed = (
        f"It would pass at tol={1.1 * trial.found.error:.2g}" if trial.found.error < 0.9 else "Tighten it"
    )
    return f"stopped early: the margins are as near to the optimum's as a usual stop leaves them. {needed}"


SYMPTOMS = {
    "precision": single_precision,
    "threshold": dropped,
    "box": outside_box,
    "balance": unbalanced,
    "early": usual_stop,
}


def on_the_way(trial: Trial) -> str:
    """α is feasible and better than 0, as it is during an ascent. A wrong problem's α can be so too."""
    short = trial.found.measured("dual")
    if not (short < 1 and not trial.found.fails("box", "balance", "agreement") and _alpha_fails(trial)):
        return ""
    return (
        f"stopped early: alpha is feasible, but its dual objective is {percent(short)} short of the optimum"
    )


def is_capped(failures: Sequence[Trial], passes: Sequence[Trial]) -> bool:
    """Whether the cases together show a limit on the steps.

    Either the solver is right on most cases and fails the laborious ones, or α never has more than so many
    entries, however many the optimum needs.
    """
    if not all("alpha" in trial.parts for trial in failures):
        return False
    if len(passes) >= len(failures):
        usual = median(map(_labour, passes))
        return sum(_labour(trial) > usual for trial in failures) >= 0.9 * len(failures)
    most = max(
        np.count_nonzero(trial.parts["alpha"]) for trial in [*failures, *passes] if "alpha" in trial.parts
    )
    return bool(sum(np.count_nonzero(trial.optimum.alpha) > 1.5 * most for trial in failures) >= 3)


def _labour(trial: Trial) -> float:
    """Σα in units of 1/K, the length of one coordinate step."""
    return float(trial.optimum.alpha @ trial.problem.diagonal)


def _alpha_fails(trial: Trial) -> bool:
    """Whether α alone accounts for the failure."""
    alone = trial.error_of(without(trial.parts, "w", "decision", "b", *FUNCTIONS))
    return alone > max(trial.tol, trial.error / 1000)
