"""The pictures put each thing where it belongs."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from bare import bare_python, run

from refsvm import (
    RBF,
    Linear,
    NotSeparable,
    Polynomial,
    Precomputed,
    Problem,
    Step,
    plot,
    solve_dual,
    solve_primal,
)

X = np.array([[0, 0], [-1, 0], [2, 0], [0, 1], [2, 1]])
y = np.array([-1, -1, 1, 1, 1])
XOR = [[0, 0], [2, 2], [0, 2], [2, 0]], [0, 0, 1, 1]


@pytest.fixture(autouse=True)
def render_every_figure():
    plt.switch_backend("Agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def marked(ax):
    """The points under each legend entry."""
    return {c.get_label(): c.get_offsets().tolist() for c in ax.collections if c.get_label()[0] != "_"}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def proof_for(problem):
    with pytest.raises(NotSeparable) as caught:
        solve_dual(problem)
    return caught.value


def test_each_function_returns_the_axes_that_it_drew_on():
    overlap = Problem(*XOR, math.inf)
    for draw, *arguments in [
        (plot.boundary, solve_dual(Problem(X, y))),
        (plot.witness, overlap, proof_for(overlap)),
        (plot.convergence, [Step("pivot", 1.0)]),
    ]:
        given, other = plt.subplots(1, 2)[1]
        assert draw(*arguments, ax=given) is given
        assert draw(*arguments).figure is not given.figure
        assert given.has_data() and not other.has_data()


def test_rows_are_marked_by_class_and_role():
    problem = Problem([*X, [1, 1]], [*"nnppp", "n"], C=2, sample_weight=[1, 1, 1, 1, 1, 0])
    assert marked(plot.boundary(solve_dual(problem))) == {
        "class n": [[0, 0], [-1, 0]],
        "class p": [[2, 0], [0, 1], [2, 1]],
        "weight 0": [[1, 1]],
        "0 < α < C": [[2, 0], [0, 1]],
        "α = C": [[0, 0]],
    }


@pytest.mark.parametrize("solve", [solve_dual, solve_primal])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2), RBF(0.5), lambda A, B: (A @ B.T + 2) ** 2])
def test_the_lines_are_where_f_is_minus_one_zero_and_one(solve, kernel, monkeypatch):
    solution = solve(Problem(X, y, math.inf, kernel=kernel))
    ax, drawn = plt.subplots()[1], []
    contour = ax.contour
    monkeypatch.setattr(ax, "contour", lambda *args, **options: drawn.append(contour(*args, **options)))
    plot.boundary(solution, ax)
    lines = {level: line for c in drawn for level, line in zip(c.levels, c.allsegs, strict=True)}
    assert sorted(lines) == [-1, 0, 1]
    for level, line in lines.items():
        assert solution.decision_function(np.vstack(line)) == pytest.approx(level, abs=1e-3)


@pytest.mark.parametrize("data", [XOR, ([[5, 5], [5, 5]], [0, 1])])
def test_no_line_is_drawn_where_w_is_zero(data):
    assert legend(plot.boundary(solve_dual(Problem(*data)))) == ["class 0", "class 1", "α = C"]


@pytest.mark.parametrize("data", [X * 1e-6, X * [1, 1e4] + 1e9, X * [1, 0] + X[:, ::-1] * [3, 0]])
def test_the_frame_fits_the_rows_at_any_scale(data):
    ax = plot.boundary(solve_dual(Problem(data, y, math.inf)))
    assert "f = 0" in legend(ax)
    for (low, high), column in zip([ax.get_xlim(), ax.get_ylim()], data.T, strict=True):
        assert low < column.min() <= column.max() < high
        assert high - low < 2 * (np.ptp(column) or np.ptp(data))


def test_a_label_is_not_read_as_a_formula():
    ax = plot.boundary(solve_dual(Problem(X, np.where(y > 0, "$5_$", "_low"))))
    assert legend(ax)[:2] == [r"class \$5_\$", "class _low"]


def test_the_witness_is_drawn_in_both_hulls():
    square, inside = [[0, 0], [4, 0], [4, 4], [0, 4]], [[2, 0], [1, 1]]
    problem = Problem([*square, *inside, [3, 2], [6, 2]], [0] * 6 + [1] * 2, math.inf)
    proof = proof_for(problem)
    ax = plot.witness(problem, proof)
    weights = np.array(proof.witness, float)
    assert marked(ax)["witness rows"] == problem.X[weights > 0].tolist()
    assert marked(ax)["in both hulls"][0] == pytest.approx(weights @ problem.X / 2)
    assert ax.patches[0].get_xy()[:-1].tolist() == square
    assert ax.patches[2].get_xy()[:2].tolist() == [[3, 2], [6, 2]]


def test_the_witness_may_be_given_as_weights():
    problem = Problem(*XOR, math.inf)
    ax = plot.witness(problem, proof_for(problem).witness)
    assert marked(ax)["in both hulls"] == [[1, 1]]
    assert [text.get_text() for text in ax.texts] == ["1/2"] * 4


def test_with_no_intercept_the_witness_is_the_origin():
    problem = Problem([[1, 1], [2, 2]], [0, 1], math.inf, intercept="none")
    points = marked(plot.witness(problem, proof_for(problem)))
    assert points["witness rows"] == [[-1, -1], [2, 2]]
    assert points["origin, in the hull of y·x"] == [[0, 0]]


def test_hulls_that_meet_only_in_feature_space_are_not_drawn():
    problem = Problem([[1, 1], [-1, -1]], [0, 1], math.inf, kernel=Polynomial(2, coef0=0))
    ax = plot.witness(problem, proof_for(problem))
    assert legend(ax) == ["class 0", "class 1", "witness rows"] and not ax.patches


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, 0, 1, 0], "means differ"), ([1] * 4, "sum to 1"), ([2, -1, 1, 0], ">= 0"), ([1, 1], "4 rows")],
)
def test_a_false_witness_is_refused(weights, cause):
    with pytest.raises(ValueError, match=f"proof.*{cause}"):
        plot.witness(Problem(*XOR, math.inf), weights)


def test_convergence_shows_the_gap_or_the_objective_or_the_distance_from_the_optimum():
    problem, dual, primal = Problem(X, y, C=2), [], []
    solve_dual(problem, callback=dual.append)
    solve_primal(problem, callback=primal.append)

    ax = plot.convergence(dual)
    assert (ax.get_yscale(), list(ax.lines[0].get_ydata())) == ("linear", [step.objective for step in dual])
    ax = plot.convergence(primal)
    assert ax.get_yscale() == "log"
    assert ax.lines[0].get_ydata() == pytest.approx([step.gap for step in primal])
    ax = plot.convergence([Step("pivot", 1.0), Step("pivot", 5.0), Step("pivot", 4.0)], optimum=4, label="a")
    assert list(ax.lines[0].get_ydata()) == [0.75, 0.25, np.finfo(float).eps]
    assert legend(ax) == ["a"]


@pytest.mark.parametrize(
    "problem",
    [
        Problem([[0], [1]], [0, 1]),
        Problem(np.eye(2, 3), [0, 1]),
        Problem(np.eye(2), [0, 1], kernel=Precomputed()),
    ],
)
def test_data_that_is_not_two_dimensional_is_refused(problem):
    with pytest.raises(ValueError, match="only 2-D data"):
        plot.boundary(solve_dual(problem))
    with pytest.raises(ValueError, match="only 2-D data"):
        plot.witness(problem, [1, 1])
    assert not plt.get_fignums()


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="solution must be a Solution, not Problem"):
        plot.boundary(Problem(X, y))
    with pytest.raises(TypeError, match="steps must be a Step, not float"):
        plot.convergence([1.0])
    with pytest.raises(ValueError, match="steps is empty"):
        plot.convergence([])
    with pytest.raises(ValueError, match="optimum"):
        plot.convergence([Step("pivot", 1.0)], optimum=0)


def test_a_missing_matplotlib_is_named_with_its_remedy(tmp_path):
    python = bare_python(tmp_path, "numpy", "refsvm")
    printed = run(python, "-c", "from refsvm import plot", cwd=tmp_path, status=1)
    assert printed.splitlines()[-1] == "ImportError: refsvm.plot needs matplotlib: pip install matplotlib"
