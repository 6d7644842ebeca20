"""Input that just works, input that is refused by name, and immutability."""

import math
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from refsvm import RBF, Linear, Polynomial, Precomputed, Problem, check_kkt, solve_dual

X, y = np.array([[0.0, 0], [1, 1], [1, 0], [0, 1]]), np.array([-1, -1, 1, -1])


def with_entry(value):
    rows = X.tolist()
    rows[2][1] = value
    return rows


BAD = {
    "NaN": ({"X": with_entry(math.nan)}, ValueError, "X .*NaN in row 2, column 1"),
    "infinity": ({"X": with_entry(-math.inf)}, ValueError, "X .*infinity in row 2, column 1"),
    "huge integer": ({"X": with_entry(10**400)}, ValueError, "X .*row 2"),
    "None": ({"X": with_entry(None)}, TypeError, "X .*row 2"),
    "missing in a frame": (
        {"X": pd.DataFrame(with_entry(None)).astype("Int64")},
        (TypeError, ValueError),
        "X .*row 2",
    ),
    "masked": ({"X": np.ma.masked_equal(X, 1)}, ValueError, "X has masked"),
    "complex": ({"X": X + 0j}, TypeError, "X .*complex"),
    "text": ({"X": X.astype(str)}, TypeError, "X .*text"),
    "text in a frame": ({"X": pd.DataFrame(with_entry("1"))}, TypeError, "X .*text.*row 2"),
    "ragged": ({"X": [[0, 0], [1, 1], [1], [0, 1]]}, ValueError, "X is ragged: row 2"),
    "no rows": ({"X": np.zeros((0, 2)), "y": []}, ValueError, "X is empty"),
    "no columns": ({"X": np.zeros((4, 0))}, ValueError, "X is empty"),
    "empty list": ({"X": [], "y": []}, ValueError, "X is empty"),
    "1-D": ({"X": X[:, 0]}, ValueError, "X must be 2-D.*reshape"),
    "3-D": ({"X": X[:, :, None]}, ValueError, "X must be 2-D"),
    "sparse": ({"X": scipy.sparse.csr_matrix(X)}, TypeError, r"X is a sparse.*X\.toarray\(\)"),
    "short y": ({"y": y[:3]}, ValueError, r"y .*4 rows.*\(3,\)"),
    "wide y": ({"y": X}, ValueError, r"y .*\(4, 2\)"),
    "one class": ({"y": [1] * 4}, ValueError, "y .*one class"),
    "three classes": ({"y": [0, 1, 2, 2]}, ValueError, "y .*3 classes"),
    "NaN label": ({"y": [0, math.nan, 0, 0]}, ValueError, "y .*NaN in row 1"),
    "None label": ({"y": ["a", "a", None, "b"]}, ValueError, "y .*missing.*row 2"),
    "complex labels": ({"y": y * 1j}, TypeError, "y .*complex"),
    "unordered labels": ({"y": np.array([1, "a", 1, 1], object)}, TypeError, "y .*ordered"),
    **{f"C = {C}": ({"C": C}, ValueError, "C must be > 0") for C in (0, -1, -math.inf, math.nan)},
    **{f"C = {C!r}": ({"C": C}, TypeError, "C must be a real") for C in ("1", None, True, 1j, [1])},
    "negative weight": ({"sample_weight": [1, -1, 1, 1]}, ValueError, "sample_weight .*negative.*row 1"),
    "NaN weight": ({"sample_weight": [1, 1, 1, math.nan]}, ValueError, "sample_weight .*NaN in row 3"),
    "infinite weight": ({"sample_weight": [math.inf, 1, 1, 1]}, ValueError, "sample_weight .*infinity"),
    "short weights": ({"sample_weight": [1, 1]}, ValueError, "sample_weight .*4 rows"),
    "one class left": ({"sample_weight": [1, 1, 0, 1]}, ValueError, "sample_weight .*one class"),
    "cost overflows": ({"C": 1e300, "sample_weight": [1, 1e300, 1, 1]}, ValueError, "sample_weight .*row 1"),
    "cost underflows": (
        {"C": 1e-300, "sample_weight": [1, 1e-300, 1, 1]},
        ValueError,
        "sample_weight .*row 1",
    ),
    "linear overflows": ({"X": with_entry(1e200)}, ValueError, "kernel .*overflows.*row 2"),
    "poly overflows": (
        {"X": with_entry(1e40), "kernel": Polynomial(5)},
        ValueError,
        "kernel .*overflows.*row 2",
    ),
    "intercept": ({"intercept": True}, ValueError, "intercept must be"),
    "loss": ({"loss": "log"}, ValueError, "loss must be"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_refused_by_name(name):
    change, error, message = BAD[name]
    with pytest.raises(error, match=message):
        Problem(**{"X": X, "y": y} | change)


@pytest.mark.parametrize("kernel", [Linear(), RBF(1), lambda A, B: A @ B.T, Precomputed()])
@pytest.mark.parametrize("method", ["predict", "decision_function"])
def test_bad_rows_at_predict_time_are_refused(kernel, method):
    problem = Problem(X @ X.T if kernel == Precomputed() else X, y, kernel=kernel)
    call, width = getattr(solve_dual(problem), method), problem.X.shape[1]
    with pytest.raises(ValueError, match=f"X has 3 columns.*{width}"):
        call(np.zeros((5, 3)))
    with pytest.raises(ValueError, match=r"X .*NaN in row 0"):
        call(np.full((1, width), math.nan))
    with pytest.raises(ValueError, match=r"X must be 2-D.*reshape"):
        call(np.zeros(width))


@pytest.mark.parametrize(
    ("shape", "kernel"),
    [
        ((10**6, 10**4), Linear()),
        ((10**6, 2), RBF(1)),
        ((10**5, 2), lambda A, B: A @ B.T),
        ((15_000, 15_000), Precomputed()),
    ],
)
def test_a_problem_past_the_memory_limit_is_refused_before_it_allocates(shape, kernel):
    X, y = np.broadcast_to(0.0, shape), np.resize([1, -1], shape[0])
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="memory limit"):
            Problem(X, y, kernel=kernel)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


FEATURES = {
    "lists": X.tolist(),
    "tuples": tuple(map(tuple, X.astype(int).tolist())),
    **{dtype: X.astype(dtype) for dtype in ("int64", "uint8", "bool", "float32", "object", ">f8")},
    "column-major": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "fractions and decimals": [[Fraction(a), Decimal(b)] for a, b in X.tolist()],
    "frame": pd.DataFrame(X, index=[9, 7, 5, 3]),
    "mixed frame": pd.DataFrame({"mask": X[:, 0] > 0, "count": pd.array(X[:, 1], dtype="Int64")}),
}


@pytest.mark.parametrize("name", FEATURES)
def test_features_that_just_work(name):
    problem = Problem(FEATURES[name], y, math.inf)
    assert problem.X.dtype == np.float64 and (problem.X == X).all()
    assert solve_dual(problem).predict(FEATURES[name]).tolist() == y.tolist()


WORDS = ["ham", "ham", "spam", "ham"]
LABELS = {
    "0 and 1": [0, 0, 1, 0],
    "2 and 4": np.array([2, 2, 4, 2], np.uint8),
    "floats": [0.25, 0.25, 0.5, 0.25],
    "beyond float64": [2**60, 2**60, 2**60 + 1, 2**60],
    "booleans": y > 0,
    "strings": WORDS,
    "column": y[:, None],
    "series": pd.Series(WORDS, index=[3, 2, 1, 0]),
    "categories": pd.Series(WORDS, dtype="category"),
    "frame": pd.DataFrame({"label": WORDS}),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_that_just_work(name):
    """The greater label is +1, and predictions come back in the user's labels."""
    problem = Problem(X, LABELS[name], math.inf)
    assert problem.y.dtype == np.float64 and problem.y.tolist() == y.tolist()
    assert solve_dual(problem.replace(C=100)).predict(X).tolist() == np.ravel(LABELS[name]).tolist()


def test_arguments_read_back():
    problem = Problem(
        X, y, 3, kernel=RBF(2), sample_weight=[1, 0, 2, 1], intercept="none", loss="squared_hinge"
    )
    assert (problem.C, problem.kernel, problem.intercept, problem.loss) == (
        3,
        RBF(2),
        "none",
        "squared_hinge",
    )
    assert problem.sample_weight.tolist() == [1, 0, 2, 1] and problem.costs.tolist() == [3, 0, 6, 3]
    assert repr(problem.replace(C=5)) == repr(problem).replace("C=3", "C=5")
    plain = Problem(X, y)
    assert (plain.C, plain.kernel, plain.sample_weight) == (1, Linear(), None)
    assert (plain.intercept, plain.loss) == ("free", "hinge")


@pytest.mark.parametrize("kernel", [Linear(), RBF(1), Precomputed()])
def test_inputs_are_neither_changed_nor_shared(kernel):
    given = [X @ X.T + 7, y.astype(float), np.array([1.0, 2, 1, 0])]
    before = [array.copy() for array in given]
    problem = Problem(*given[:2], kernel=kernel, sample_weight=given[2])
    first = solve_dual(problem)
    first.predict(given[0])
    for array, copy in zip(given, before, strict=True):
        assert (array == copy).all()
        array[:] = 0
    assert (before[0] == problem.X).all() and (problem.sample_weight == before[2]).all()
    assert (solve_dual(problem).predict(before[0]) == first.predict(before[0])).all()
    assert solve_dual(problem).objective == first.objective


def test_problems_solutions_and_reports_are_immutable():
    problem = Problem(X, y, sample_weight=[1, 2, 3, 4])
    solution = solve_dual(problem)
    for array in (problem.X, problem.y, problem.sample_weight, problem.costs, problem.classes):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5
    report = check_kkt(problem, solution.alpha, solution.b)
    for value, name in [(problem, "C"), (problem, "X"), (solution, "b"), (solution, "alpha"), (report, "ok")]:
        with pytest.raises(AttributeError):
            setattr(value, name, 1)
