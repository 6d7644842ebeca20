"""A user's own cases, cases that are declined, and baselines."""

import math
import unittest

import numpy as np
import pytest

from refsvm import Precomputed, Problem, solve_dual
from refsvm.testing import Answer, Case, check_solver

X = np.random.default_rng(0).normal(size=(600, 2))
Y = np.where(X[:, 0] + np.resize([0.7, -0.7], 600) > 0, "yes", "no")
SMALL = Problem(X[:30], Y[:30])


def right(problem):
    solution = solve_dual(problem)
    return Answer(alpha=solution.alpha, b=solution.b)


def wrong(problem):
    return right(problem.replace(C=problem.C / 20))


def crashing(problem):
    return problem.no_such_thing


def hanging(problem):
    raise TimeoutError("it never ended")


def test_own_cases_take_the_place_of_the_tier():
    results = check_solver(right, cases=[SMALL, Case("xor [hard]", SMALL.replace(C=math.inf))])
    assert [(r.name, r.status) for r in results.results] == [("case-0", "passed"), ("xor [hard]", "passed")]
    assert results.summary == "PASS on the given cases: 2 passed"
    assert "rightly refused" in results.results[1].message


@pytest.mark.parametrize(
    "problem",
    [
        SMALL,
        Problem(X, Y),
        SMALL.replace(X=SMALL.X @ SMALL.X.T, kernel=Precomputed()),
        SMALL.replace(kernel=lambda A, B: A @ B.T),
    ],
    ids=["small", "large", "precomputed", "callable"],
)
@pytest.mark.parametrize("name", ["mine", "linear-2000-rows"])
def test_the_snippet_of_an_own_case_repeats_its_failure(problem, name):
    results = check_solver(wrong, cases=[Case(name, problem)])
    scope = {"fit": wrong, "results": results}
    with pytest.raises(AssertionError, match="FAIL"):
        exec(results.failures[0].snippet, scope)
    assert np.array_equal(scope["problem"].X, results.failures[0].problem.X)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ([], ValueError, "empty"),
        (SMALL, TypeError, "list"),
        ([SMALL, (X, Y)], TypeError, "index 1"),
        ([Case("a", SMALL), Case("a", SMALL)], ValueError, "2 cases have the name 'a'"),
    ],
)
def test_bad_cases_are_refused(given, error, message):
    with pytest.raises(error, match=message):
        check_solver(right, cases=given)


@pytest.mark.parametrize("kind", [NotImplementedError, unittest.SkipTest, pytest.skip.Exception])
@pytest.mark.parametrize("timeout", [None, 30])
def test_a_declined_case_is_skipped_and_a_run_of_them_fails(kind, timeout):
    def fit(problem):
        if problem.C != 1:
            raise kind("only C = 1")
        return right(problem)

    results = check_solver(fit, cases=[SMALL, SMALL.replace(C=2), SMALL.replace(C=math.inf)], timeout=timeout)
    assert results.ok and [r.status for r in results.results] == ["passed", "skipped", "skipped"]
    assert str(results).count("declined: only C = 1") == 1
    assert not check_solver(fit, cases=[SMALL.replace(C=2)], timeout=timeout)


@pytest.mark.parametrize("before", [wrong, crashing, hanging])
@pytest.mark.parametrize("after", [wrong, crashing, hanging])
def test_a_baseline_excuses_only_the_kind_of_failure_that_it_saw(before, after):
    def run(fault, **options):
        given = [SMALL, Case("odd [1]", SMALL.replace(C=2))]
        return check_solver(lambda p: (right if p.C == 1 else fault)(p), cases=given, shrink=False, **options)

    baseline = run(before).baseline
    assert list(baseline) == ["odd [1]"]
    assert run(after, expected_failures=baseline).ok == (before in (after, hanging))
    assert run(after, expected_failures={"odd*": "any other reason excuses every kind"})


def test_one_error_is_printed_once_though_its_numbers_differ():
    results = check_solver(lambda problem: np.ones(1000) @ problem.X, shrink=False)
    assert (len(results.failures), str(results).count("mismatch")) == (74, 1)
