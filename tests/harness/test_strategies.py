"""The strategies reach the problems that they promise, and keep to their options."""

import numpy as np
import pytest
from hypothesis import Phase, find, given, seed, settings
from right_solvers import svc
from textbook import examples, fractions

import refsvm
from refsvm.testing import assert_optimal
from refsvm.testing.strategies import intersection_kernel, on_grid, ordinary_problems, problems

WANTED = {
    "duplicates": lambda p: len(np.unique(p.X, axis=0)) < len(p.X) - 3,
    "rank deficiency": lambda p: len(p.X) > 8 and np.linalg.matrix_rank(p.X) < min(p.X.shape),
    "d > n": lambda p: p.X.shape[1] > len(p.X) > 5,
    "imbalance": lambda p: abs(p.y.mean()) > 0.8,
    "zero weights": lambda p: len(p.active) < len(p.y),
    "hard margin": lambda p: p.hard,
    "tiny C": lambda p: p.C <= 1e-8,
    "huge C": lambda p: 1e8 <= p.C < np.inf,
    "tiny features": lambda p: 0 < abs(p.X).max() < 1e-7,
    "huge features": lambda p: np.ptp(p.X, axis=0).max() > 1e8,
    "offset": lambda p: p.X.min() > 9e8 and np.ptp(p.X) < 10,
}


@pytest.mark.parametrize("name", WANTED)
def test_problems_reach(name):
    search = settings(max_examples=1000, phases=[Phase.generate], derandomize=True)
    assert WANTED[name](find(problems(kernels=["linear"]), WANTED[name], settings=search))


@examples(0.25)
@given(
    problems(
        kernels=["linear"],
        hard_margin=False,
        weights=False,
        intercepts=["none"],
        losses=["hinge"],
        min_rows=5,
        max_rows=9,
        decades=0,
        max_offset=0,
    )
)
def test_problems_keep_to_their_options(problem):
    assert problem.linear and problem.C == 1 and problem.sample_weight is None
    assert (problem.intercept, problem.loss) == ("none", "hinge")
    assert 5 <= len(problem.y) <= 9 and abs(problem.X).max() < 1e4


@examples(1)
@given(ordinary_problems(kernels=["linear", "poly", "rbf"], hard_margin=True, weights=True))
def test_a_right_solver_passes_ordinary_problems(problem):
    assert_optimal(problem, svc(problem), tol=1e-2)


@pytest.mark.parametrize(
    "strategy", [ordinary_problems(kernels=["rbf"], hard_margin=True), problems(kernels=["poly"])]
)
def test_a_counterexample_prints_as_code(strategy):
    seen = []

    @seed(0)
    @settings(phases=[Phase.generate], database=None)
    @given(strategy)
    def fails(problem):
        seen.append(problem)
        assert not problem.hard

    with pytest.raises(AssertionError) as caught:
        fails()
    printed = next(note for note in caught.value.__notes__ if "fails(" in note)
    pasted = eval(printed[printed.index("fails(") :], vars(refsvm) | {"fails": lambda problem: problem})
    assert repr(pasted) == repr(seen[-1]) and (pasted.X == seen[-1].X).all()


def test_stored_kernels_are_computed_without_rounding():
    X = np.random.default_rng(0).normal(size=(6, 300)) * 1e-5
    G = on_grid(X, 20)
    assert abs(G - X).max() <= abs(X).max() / 2**20
    assert (fractions(G) @ fractions(G).T == G @ G.T).all()
    G = on_grid(X, 40)
    assert (intersection_kernel(fractions(G), fractions(G)) == intersection_kernel(G, G)).all()


@pytest.mark.parametrize(
    "options", [{"kernels": "linear"}, {"kernels": ["sigmoid"]}, {"losses": []}, {"min_rows": 1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        find(problems(**options), lambda problem: True)
