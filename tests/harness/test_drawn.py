"""Drawn cases vary as they should, keep to the declarations, and can be had again by name."""

import numpy as np
import pytest
from faulty_solvers import right

from refsvm.testing import case_named, cases, check_solver
from refsvm.testing.queries import queries
from refsvm.testing.shrinking import source

KERNELS = ("linear", "poly", "rbf")


def drawn(tier="basic", **options):
    return cases(tier, **options)[len(cases(tier, **options | {"examples": 0})) :]


@pytest.mark.parametrize("tier", ["basic", "stress"])
def test_a_name_reproduces_its_case(tier):
    chosen = cases(
        tier, kernels=KERNELS, weights=True, hard_margin=True, examples=18, seed=7, intercept="none"
    )
    for case in chosen[::7] + chosen[-18:]:
        assert source(case_named(case.name, intercept="none").problem) == source(case.problem)
    with pytest.raises(ValueError, match="no case has the name 'linear-drawn'"):
        case_named("linear-drawn")


def test_examples_counts_them_and_the_seed_chooses_them():
    few, more, others = drawn(examples=3), drawn(examples=5), drawn(examples=5, seed=1)
    assert (len(few), len(more)) == (3, 5)
    assert [source(case.problem) for case in few] == [source(case.problem) for case in more[:3]]
    assert len({case.name for case in more + others}) == len({source(c.problem) for c in more + others}) == 10


def test_they_vary_in_size_sparsity_balance_C_and_kernel():
    problems = [case.problem for case in drawn(kernels=["poly"])]
    rows, zeros = [len(p.y) for p in problems], [(p.X == 0).mean() for p in problems]
    assert min(rows) < 20 and 80 < max(rows) <= 100
    assert min(zeros) < 0.02 and max(zeros) > 0.5
    assert min(p.y.mean() for p in problems) < -0.5 and max(p.y.mean() for p in problems) > 0.5
    assert len({p.C for p in problems}) >= 8
    assert all(len({getattr(p.kernel, name) for p in problems}) >= 4 for name in ("degree", "gamma", "coef0"))


def test_class_weights_fall_on_each_class_in_turn():
    weighted = [c.problem for c in cases(weights="class") if c.problem.sample_weight is not None]
    assert all(np.ptp(p.weights[p.y == sign]) == 0 for p in weighted for sign in (-1, 1))
    assert {p.y[p.weights != 1][0] for p in weighted} == {-1, 1}


def test_the_large_tier_has_up_to_20000_rows_and_over_4096_queries():
    problems = [case.problem for case in cases("large", examples=1)]
    assert min(len(p.y) for p in problems) >= 1_500 and max(len(p.y) for p in problems) == 20_000
    assert all(len(queries(p)) - len(p.y) > 4_096 for p in problems)


def test_a_large_failure_is_repeated_by_its_name():
    def fit(problem):
        return right(problem, C=problem.C / (1 + 7 * (len(problem.y) > 5_000)))

    failure = check_solver(fit, tier="large", examples=0).failures[0]
    assert f"case_named({failure.name!r}" in failure.snippet
    with pytest.raises(AssertionError, match="another C"):
        exec(failure.snippet, {"fit": fit})


def test_a_drawn_case_can_be_expected_to_fail():
    def fit(problem):
        return right(problem, C=problem.C * (1 if len(problem.y) != len(last.problem.y) else 1e-3))

    last = cases(examples=2, seed=5)[-1]
    assert check_solver(fit, examples=2, seed=5, expected_failures={last.name: "known"})
    assert not check_solver(fit, examples=2, seed=5)
