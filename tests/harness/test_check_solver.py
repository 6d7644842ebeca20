"""Cases, expected failures, deadlines, shrinking and the snippet."""

import itertools
import pickle
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from faulty_solvers import FAULTS, primal, right

from refsvm import Linear
from refsvm.interop import Command
from refsvm.testing import Answer, assert_optimal, cases, check_solver
from refsvm.testing.runner import MAX_REPEATED
from refsvm.testing.shrinking import MAX_CALLS

EVERYTHING = {"kernels": ("linear", "poly", "rbf"), "hard_margin": True, "weights": True}
FIRST = cases()[0]


def on_first_case(fault):
    """A solver that is right on the other cases of the basic tier, and faulty on all that shrinking makes."""
    others = {case.problem.X.tobytes() + case.problem.y.tobytes() for case in cases()[1:]}
    return lambda problem: (
        right(problem) if problem.X.tobytes() + problem.y.tobytes() in others else fault(problem)
    )


@pytest.mark.parametrize("case", cases()[:2])
def test_cases_fit_parametrize(case, request):
    assert request.node.name.endswith(f"[{case.name}]")
    assert_optimal(case.problem, right(case.problem))


@pytest.mark.parametrize("tier", ["basic", "stress"])
def test_cases_keep_to_the_declared_support(tier):
    plain, every = cases(tier, intercept="none", loss="squared_hinge"), cases(tier, **EVERYTHING)
    for problem in (case.problem for case in plain):
        assert (problem.kernel, problem.hard, problem.sample_weight) == (Linear(), False, None)
        assert (problem.intercept, problem.loss) == ("none", "squared_hinge")
    assert len({case.name for case in every}) == len(every)
    assert {case.name.split("-")[0] for case in every} == {"linear", "poly", "rbf"}
    assert any(case.problem.hard for case in every)
    assert any(case.problem.sample_weight is not None for case in every)


@pytest.mark.parametrize("declared", [EVERYTHING, {"intercept": "penalized", "loss": "squared_hinge"}])
def test_our_own_solver_passes_the_stress_tier(declared):
    assert check_solver(right, tier="stress", tol=1e-6, **declared)


def test_progress_sees_each_result_in_order():
    seen = []
    results = check_solver(right, progress=seen.append)
    assert seen == list(results.results)
    assert [result.name for result in seen] == [case.name for case in cases()]
    assert str(results) == f"PASS on the basic tier: {len(seen)} passed"


@pytest.mark.parametrize("error", [ZeroDivisionError("no free vector"), SystemExit(0)])
def test_an_exception_is_a_result(error):
    def fit(problem):
        raise error

    results = check_solver(fit)
    assert len(results.failures) == len(cases()) and not results
    assert results.failures[0].error is error and type(error).__name__ in str(results)
    assert results.failures[0].problem.X.shape == (2, 1)


def test_ctrl_c_ends_the_run():
    def fit(problem):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check_solver(fit)


def test_a_missing_answer_fails():
    assert "expected an Answer, not NoneType" in str(check_solver(lambda problem: None, shrink=False))


def test_expected_failures():
    fit = FAULTS["small_alphas_dropped"].fit
    results = check_solver(
        fit, expected_failures={"*-x1000": "drops small alpha", "linear-wide": "who knows"}
    )
    statuses = {result.name: result.status for result in results.results if result.status != "passed"}
    assert results and statuses == {"linear-features-x1000": "xfailed", "linear-wide": "xpassed"}
    assert "drops small alpha" in str(results)


def test_a_run_in_which_nothing_was_judged_is_not_a_pass():
    for fit in (lambda problem: 1 / 0, lambda problem: Answer()):
        results = check_solver(fit, expected_failures={"*": "not written yet"})
        assert not results and not results.failures and "no answer was judged" in str(results)


@pytest.mark.parametrize(
    "name", ["b_negated", "C_doubled", "hinge_squared", "coef0_ignored", "weights_ignored"]
)
def test_a_failure_is_shrunk_to_a_snippet_that_repeats_it(name):
    fault = FAULTS[name]
    expected = {"*-[!ow]*": "one case is enough here"}
    results = check_solver(fault.fit, expected_failures=expected, **fault.declared)
    failure, names = results.failures[0], {"fit": fault.fit}
    with pytest.raises(AssertionError, match="diagnosis"):
        exec(failure.snippet, names)
    assert len(names["problem"].y) <= 6
    assert (names["problem"].X == failure.problem.X).all()
    assert "assert_optimal(problem, fit(problem), tol=0.01)" in str(results)
    exec(failure.snippet, {"fit": right})


def test_shrinking_is_bounded_and_can_be_turned_off():
    calls = []

    def fit(problem):
        calls.append(problem)
        return replace(primal(problem), b=9.0) if len(problem.y) == 40 else primal(problem)

    check_solver(fit, shrink=False)
    unshrunk = len(calls)
    assert unshrunk == len(cases()) + 2 * MAX_REPEATED
    check_solver(fit)
    assert 2 * unshrunk < len(calls) <= 2 * unshrunk + MAX_CALLS


@pytest.mark.parametrize("at_once", [True, False])
def test_a_timeout_is_never_repeated(at_once):
    timeouts = []

    def fault(problem):
        if at_once or len(problem.y) < 40:
            timeouts.append(problem)
            raise TimeoutError("too slow")
        return Answer()

    assert [failure.name for failure in check_solver(on_first_case(fault)).failures] == [FIRST.name]
    assert len(timeouts) == 1


def test_a_python_loop_is_ended_at_the_deadline():
    ended = threading.Semaphore(0)

    def spin(problem):
        try:
            while True:
                pass
        finally:
            ended.release()

    results = check_solver(spin, timeout=0.2)
    assert [result.status for result in results.results[:4]] == ["failed", "failed", "failed", "skipped"]
    assert "no answer within timeout=0.2 seconds" in str(results) and not results
    assert all(ended.acquire(timeout=30) for _ in range(3))


def test_a_call_that_cannot_be_ended_does_not_hold_the_process():
    """It also shows that the harness imports neither pytest nor hypothesis."""
    code = """
import sys, time
from refsvm.testing import check_solver
print(len(check_solver(lambda problem: time.sleep(1e6), timeout=0.05).failures))
print({"pytest", "hypothesis", "scipy", "sklearn"} & set(sys.modules))
"""
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=60, check=True
    )
    assert output.stdout.split() == ["3", "set()"]


def test_without_a_timeout_fit_runs_in_the_callers_thread():
    threads = set()
    assert check_solver(
        lambda problem: threads.add(threading.current_thread()) or right(problem), timeout=None
    )
    assert threads == {threading.current_thread()}


def raising(error):
    def fit(problem):
        raise error

    return fit


def shell(line):
    return Command(["sh", "-c", line], max_output=10_000)


@pytest.mark.parametrize(
    "decline, is_deliberate",
    [
        (raising(ValueError("not separable")), True),
        (raising(RuntimeError("infeasible")), True),
        (raising(SystemExit(1)), True),
        (shell("echo 'not separable' >&2; exit 3"), True),
        (raising(TimeoutError()), False),
        (raising(SystemExit(0)), False),
        (lambda problem: problem.no_such_thing, False),
        (lambda problem: eval("no_such_name"), False),
        (lambda problem: problem.y[99], False),
        (lambda problem: Answer(w=[0, 0], predict=raising(ValueError())), False),
        (shell("ulimit -c 0; kill -SEGV $$"), False),
        (shell("no-such-program"), False),
        (shell("yes >&2"), False),
        (shell("echo 'not separable'"), False),
        (shell("echo 'NameError: name x is not defined' >&2; exit 1"), False),
    ],
)
def test_on_an_inseparable_case_only_a_deliberate_refusal_passes(decline, is_deliberate):
    def fit(problem):
        return decline(problem) if problem.hard and abs(problem.X).min() == 1 else right(problem)

    results = check_solver(fit, tier="stress", hard_margin=True, shrink=False)
    assert [r.name for r in results.failures] == ["linear-hard-xor-inseparable"] * (not is_deliberate)


def test_results_pickle_whatever_fit_raised():
    class Local(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} {second}")

    def fit(problem):
        if len(problem.y) == 3:
            raise Local("no", threading.Lock())
        answer = primal(problem, C=2 * problem.C)
        return replace(answer, decision_function=lambda X: X @ answer.w + answer.b)

    results = check_solver(fit, examples=0)
    for copy in pickle.loads(pickle.dumps(results)), pickle.loads(pickle.dumps(str(results) and results)):
        assert (str(copy), copy.cause) == (str(results), "C")
        assert ["Local: no" in str(r.error) for r in copy.failures if r.error] == [True]


def test_a_failure_that_does_not_repeat_is_put_down_to_earlier_calls_or_chance():
    calls = itertools.count()
    results = check_solver(lambda problem: primal(problem, C=problem.C * (1 + (next(calls) == 2))))
    assert (len(results.failures), results.cause) == (1, "state")
    assert "earlier calls or on chance" in results.failures[0].diagnosis


def test_two_faults_on_different_cases_have_no_common_cause():
    def fit(problem):
        return primal(problem, C=8 * problem.C) if len(problem.y) % 2 else primal(problem, intercept="none")

    results = check_solver(fit, examples=10, shrink=False)
    assert (results.cause, results.diagnosis) == ("", "")
    assert {failure.verdict.cause for failure in results.failures} - {""} == {"C", "intercept"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"fit": None},
        {"tier": "all"},
        {"tol": 2},
        {"kernels": ()},
        {"kernels": ("sigmoid",)},
        {"intercept": True},
        {"loss": "log"},
        {"weights": "row"},
        {"examples": -1},
        {"examples": 2.5},
        {"seed": None},
        {"timeout": 0},
        {"progress": True},
        {"expected_failures": ["linear-wide"]},
        {"expected_failures": {"linear-wdie": "a typo"}},
        {"expected_failures": {"linear-wide": ""}},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        check_solver(**{"fit": right} | arguments)
