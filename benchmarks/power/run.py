"""How many silently wrong mutants of LIBSVM the harness catches, and whether it accuses right solvers."""

import os
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import keel
import numpy as np
from libsvm import Libsvm
from measure import header, row
from sklearn.svm import SVC, LinearSVC

from refsvm import RBF, Linear, Polynomial, Problem, hinge_loss
from refsvm.testing import Answer, cases, check_solver, judge

DECLARED = {"kernels": ("linear", "poly", "rbf"), "weights": "class"}
SEEDS = 20
SLOWER = 5  # times LIBSVM's own time on a problem, past which a mutant is taken to hang
MEMORY = 2**32  # bytes for a mutant's process, as some allocate without end
# What a mutant's process exits with. Any other end is a crash or a hang.
SAME, WRONG, LESS_ACCURATE, CAUGHT = 0, 10, 11, 12


def real_problems():
    """Six data sets, each with rows held out. Features are divided by their largest values, so zeros stay."""
    for k, name in enumerate(["heart", "wdbc", "pima", "german", "chess", "spambase"]):
        X, y = keel.load(name, standardise=False)
        order = np.random.RandomState(0).permutation(len(y))
        X, y, n = X[order] / abs(X).max(axis=0), y[order], min(2 * len(y) // 3, 2_000)
        gamma = 4 / X.shape[1]
        for j, kernel in enumerate([Linear(), Polynomial(3, gamma, 1), RBF(gamma)]):
            C, weights = [1, 16][(k + j) % 2], [(1, 1), (3, 1), (1, 3)][(k + j) % 3]
            weights = np.where(y[:n] < 0, *weights)
            yield Problem(X[:n], y[:n], C, kernel=kernel, sample_weight=weights), X[n:][:300], y[n:][:300]


def outcome(fit, problem, X):
    """The primal objective of α and b, by the textbook formula; and the predictions on X."""
    answer = fit(problem)
    (support,) = answer.alpha.nonzero()
    signed = (answer.alpha * problem.y)[support]
    g = problem.kernel(problem.X, problem.X[support]) @ signed if len(support) else 0 * problem.y
    objective = signed @ g[support] / 2 + problem.costs @ hinge_loss(problem.y * (g + answer.b))
    return objective, answer.decision_function(X), answer.predict(X)


def effect(fit, item):
    """A mutant is wrong if it moves the objective by 1%, a decision value by 0.1, or a clear label."""
    (problem, X, y), (objective, f, labels) = item
    its_objective, its_f, its_labels = outcome(fit, problem, X)
    if (its_labels == y).mean() < (labels == y).mean() - 0.02:
        return LESS_ACCURATE
    near = abs(its_objective / objective - 1) <= 0.01 and (abs(its_f - f) <= 0.1).all()
    return SAME if near and (its_labels == labels)[abs(f) > 0.1].all() else WRONG


def verdict(fit, case):
    """What `check_solver` does with each case."""
    return SAME if judge(case.problem, fit(case.problem), tol=1e-2) else CAUGHT


def run_mutants(libsvm, numbers, check, items):
    """For each mutant, the worst status that `check(fit, item)` gives, from a process of its own."""
    deadlines = []
    for item in items:
        start = time.perf_counter()
        if check(libsvm.fit, item) != SAME:
            raise RuntimeError(f"LIBSVM itself does not pass {item}")
        deadlines.append(0.5 + SLOWER * (time.perf_counter() - start))
    waiting, running, statuses = list(numbers), {}, {}
    while waiting or running:
        if waiting and len(running) < os.cpu_count():
            number = waiting.pop()
            if (pid := os.fork()) == 0:
                libsvm.choose(number)
                run_and_exit(partial(check, libsvm.fit), items, deadlines)
            running[pid] = number
        else:
            pid, status = os.wait()
            statuses[running.pop(pid)] = os.waitstatus_to_exitcode(status)
    return dict(sorted(statuses.items()))


def run_and_exit(check, items, deadlines):
    status = SAME
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        for item, deadline in zip(items, deadlines, strict=True):
            signal.setitimer(signal.ITIMER_REAL, deadline)
            if (status := max(status, check(item))) == CAUGHT:
                break
    except BaseException:
        status = 1
    os._exit(status)


def power(libsvm):
    real = [(data, outcome(libsvm.fit, *data[:2])) for data in real_problems()]
    effects = run_mutants(libsvm, range(1, len(libsvm.mutants)), effect, real)
    wrong = [number for number, status in effects.items() if status in (WRONG, LESS_ACCURATE)]
    counts = Counter(effects.values())
    loud = len(effects) - len(wrong) - counts[SAME]
    print(f"{len(effects)} mutants: {counts[SAME]} have no effect, {loud} crash or hang.")

    header(f"check, on {len(wrong)} silently wrong mutants", "caught", "share", "of them by a crash or hang")
    row("accuracy falls by 2 points", counts[LESS_ACCURATE], f"{counts[LESS_ACCURATE] / len(wrong):.1%}", "")
    missed, listed = wrong, []
    for tier in "basic", "large":
        found = run_mutants(libsvm, missed, verdict, cases(tier, **DECLARED))
        missed = [number for number, status in found.items() if status == SAME]
        caught, crashed = len(wrong) - len(missed), sum(s not in (SAME, CAUGHT) for s in found.values())
        row(f"{'then ' * (tier == 'large')}the {tier} tier", caught, f"{caught / len(wrong):.1%}", crashed)
        listed += [f"missed by the {tier} tier: {libsvm.mutants[number]}" for number in missed]
    print("", *listed, sep="\n")


def svc(problem):
    name = "linear" if problem.linear else "rbf" if isinstance(problem.kernel, RBF) else "poly"
    model = SVC(C=problem.C, kernel=name, **vars(problem.kernel))
    model.fit(problem.X, problem.y, problem.sample_weight)
    alpha = np.zeros(len(problem.y))
    alpha[problem.active[model.support_]] = abs(model.dual_coef_[0])
    return Answer(alpha, model.intercept_, decision_function=model.decision_function, predict=model.predict)


def linear_svc(problem):
    model = LinearSVC(C=problem.C, loss=problem.loss, max_iter=10**7, random_state=0)
    model.fit(problem.X, problem.y, problem.sample_weight)
    functions = {"decision_function": model.decision_function, "predict": model.predict}
    return Answer(w=model.coef_, b=model.intercept_, **functions)


def false_alarms(libsvm):
    penalized = {"weights": True, "intercept": "penalized"}
    solvers = {
        "LIBSVM": (libsvm.fit, DECLARED),
        "`SVC`": (svc, DECLARED | {"weights": True, "hard_margin": True}),
        "`LinearSVC`, hinge": (linear_svc, penalized),
        "`LinearSVC`, squared hinge": (linear_svc, penalized | {"loss": "squared_hinge"}),
    }
    header("right solver", f"basic tier, {SEEDS} seeds: cases", "failures", "large tier: cases", "failures")
    for name, (fit, declared) in solvers.items():
        check = partial(check_solver, fit, shrink=False, timeout=None, **declared)
        cells = []
        for runs in [check(seed=seed) for seed in range(SEEDS)], [check(tier="large")]:
            cells += [sum(len(run.results) for run in runs), sum(len(run.failures) for run in runs)]
        row(name, *cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        libsvm = Libsvm(Path(folder))
        false_alarms(libsvm)
        power(libsvm)
