"""The pictures put each thing where it belongs."""

import math
from fractions import Fraction

import matplotlib.pyplot as plt
import numpy as np
import pytest
from bare import bare_python, run
from matplotlib.colors import to_rgb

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


def texts(ax):
    """The labels written at each point."""
    return sorted((tuple(text.xy), text.get_text()) for text in ax.texts)


def line(ax, label):
    (found,) = (line for line in ax.lines if line.get_label() == label)
    return found.get_xydata()


def segments(ax):
    """Each slack's start and end."""
    return line(ax, "slack").reshape(-1, 3, 2)[:, :2]


def pixels(ax):
    ax.figure.canvas.draw()
    return np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255


def proof_for(problem):
    with pytest.raises(NotSeparable) as caught:
        solve_dual(problem)
    return caught.value


def test_each_function_returns_the_axes_that_it_drew_on():
    overlap = Problem(*XOR, math.inf)
    for draw, *arguments in [
        (plot.boundary, solve_dual(Problem(X, y))),
        (plot.candidate, overlap, [1, 0], 0),
        (plot.witness, overlap, proof_for(overlap)),
        (plot.losses,),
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
def test_no_line_or_arrow_is_drawn_where_w_is_zero(data):
    ax = plot.boundary(solve_dual(Problem(*data)), normal=True)
    assert legend(ax) == ["class 0", "class 1", "f = 0\neverywhere", "α = C"] and not ax.texts


@pytest.mark.parametrize("data", [X * 1e-6, X * [1, 1e4] + 1e9, X * [1, 0] + X[:, ::-1] * [3, 0]])
def test_the_frame_fits_the_rows_at_any_scale(data):
    ax = plot.boundary(solve_dual(Problem(data, y, math.inf)))
    assert "f = 0" in legend(ax)
    for (low, high), column in zip([ax.get_xlim(), ax.get_ylim()], data.T, strict=True):
        assert low < column.min() <= column.max() < high
    assert np.ptp(ax.get_xlim()) < 2 * np.ptp(data[:, 0])
    assert np.ptp(ax.get_ylim()) < 2 * np.ptp(data, axis=0).max()


@pytest.mark.parametrize(
    "rows", [[[0, 0], [3, 0], [4, 1]], [[0, 0], [9, 0], [10, 1]], [[1, 0], [1, 2], [1, 5]]]
)
def test_three_rows_make_no_thin_strip_and_angles_are_true(rows):
    ax = plot.boundary(solve_dual(Problem(rows, [0, 1, 1], math.inf)))
    ax.figure.canvas.draw()
    assert 0.7 < ax.bbox.height / ax.bbox.width < 1 / 0.7
    across, up = np.diff(ax.transData.transform([[0, 0], [1, 1]]), axis=0)[0]
    assert across == pytest.approx(up)


@pytest.mark.parametrize("layout", [None, "constrained", "compressed", "tight", "tight afterwards"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 3), (2, 1), (2, 2)])
def test_a_legend_covers_no_picture_and_stays_on_the_figure(shape, layout):
    figure, axes = plt.subplots(
        *shape, layout=None if layout == "tight afterwards" else layout, squeeze=False
    )
    solution = solve_dual(Problem(X, y, C=2))
    for ax in axes.flat:
        plot.boundary(solution, ax)
    if layout == "tight afterwards":
        figure.tight_layout()
    figure.canvas.draw()
    for ax in axes.flat:
        box = ax.get_legend().get_window_extent()
        assert not any(box.overlaps(other.bbox) for other in axes.flat)
        assert figure.bbox.contains(box.x0, box.y0) and figure.bbox.contains(box.x1, box.y1)


def test_redrawing_does_not_shrink_the_axes():
    ax, widths = plt.subplots()[1], []
    for _ in range(3):
        ax.clear()
        widths.append(plot.candidate(Problem(X, y), [1, 2], -1, ax).bbox.width)
    assert widths == pytest.approx([widths[0]] * 3)


@pytest.mark.parametrize("style", ["default", "dark_background"])
def test_the_boundary_and_the_rings_stand_out_from_the_background(style):
    with plt.style.context(style):
        ax = plot.boundary(solve_dual(Problem(X, y, math.inf)))
        image = pixels(ax)
    background = np.mean(to_rgb(ax.get_facecolor()))
    column, row = ax.transData.transform([-1, 1]).astype(int)  # a point of f = 0
    assert abs(image[row - 2 : row + 3, column].mean(axis=1) - background).max() > 0.8
    assert abs(ax.collections[-1].get_edgecolor()[0, :3].mean() - background) > 0.8


def test_a_label_is_not_read_as_a_formula():
    ax = plot.boundary(solve_dual(Problem(X, np.where(y > 0, "$5_$", "_low"))))
    assert legend(ax)[:2] == [r"class \$5_\$", "class _low"]
    assert legend(plot.convergence([Step("pivot", 1.0)], label="$5_$")) == [r"\$5_\$"]


def test_a_long_label_leaves_room_for_the_picture():
    ax = plot.boundary(solve_dual(Problem(X, np.where(y > 0, "word " * 50, "x" * 200))))
    ax.figure.canvas.draw()
    assert ax.bbox.width > ax.figure.bbox.width / 2


def test_a_candidate_has_its_own_errors_and_slacks():
    problem = Problem([*X, [3, 0]], [*y, -1], sample_weight=[1, 1, 1, 1, 1, 0])
    ax = plot.candidate(problem, (Fraction(2), 0), Fraction(-1, 2), slacks=True)
    assert marked(ax)["misclassified"] == [[0, 1]]
    assert segments(ax).tolist() == [[[0, 0], [-0.25, 0]], [[0, 1], [0.75, 1]]]
    assert texts(ax) == [((0, 0), "ξ = 0.5"), ((0, 1), "ξ = 1.5")]


def test_on_the_boundary_only_the_greater_label_is_misclassified():
    assert marked(plot.candidate(Problem(X, y), [1, 0], 0))["misclassified"] == [[0, 1]]
    rounded = Problem([[0.1, 0.2], [1, 1]], [0, 1])  # 0.1 + 0.2 − 0.3 is just above 0 in floats
    assert "misclassified" not in legend(plot.candidate(rounded, [1, 1], -0.3))


def test_the_frame_grows_to_a_near_line_and_not_to_a_far_one():
    ax = plot.candidate(Problem(X, y), [1, 0], -5, normal=True)
    assert "f = 0" in legend(ax) and ax.texts[0].xyann[0] < ax.get_xlim()[1]
    assert plot.candidate(Problem(X, y), [1, 0], -500).get_xlim()[1] < 3


def test_the_arrow_leaves_the_boundary_along_w():
    solution = solve_dual(Problem(X, y, C=2))
    assert not plot.boundary(solution).texts
    (arrow,) = plot.boundary(solution, normal=True).texts
    step = np.subtract(arrow.xyann, arrow.xy)
    assert solution.decision_function([arrow.xy]) == pytest.approx([0])
    assert step / np.linalg.norm(step) == pytest.approx(solution.w * solution.margin)


def test_rows_at_one_point_share_their_numbers():
    problem = Problem([[0, 0], [1, 1], [0, 0]], [0, 1, 1], math.inf)
    numbers = [((0, 0), "0, 2"), ((1, 1), "1")]
    assert texts(plot.boundary(solve_dual(problem.replace(C=1)), numbers=True)) == numbers
    assert set(numbers) < set(texts(plot.witness(problem, [1, 0, 1], numbers=True)))


def test_with_a_kernel_slacks_are_written_and_not_drawn():
    solution = solve_dual(Problem(X, y, kernel=RBF(1)))
    ax = plot.boundary(solution, slacks=True)
    assert texts(ax) == sorted((tuple(X[i]), f"ξ = {solution.slack[i]:.3g}") for i in (0, 1, 3))
    assert "slack" not in legend(ax)


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2)])
def test_one_feature_is_drawn_with_the_graph_of_f(kernel):
    solution = solve_dual(Problem([[0], [1], [2], [3]], [0, 1, 0, 1], kernel=kernel))
    ax = plot.boundary(solution, slacks=True)
    assert marked(ax)["class 0"] == [[0, -1], [2, -1]] and marked(ax)["class 1"] == [[1, 1], [3, 1]]
    graph = line(ax, "f(x)")
    assert graph[:, 1] == pytest.approx(solution.decision_function(graph[:, :1]))
    lengths = np.linalg.norm(segments(ax)[:, 1] - segments(ax)[:, 0], axis=1)
    assert lengths == pytest.approx(solution.slack[solution.slack > 1e-6])


def test_a_witness_with_one_feature():
    problem = Problem([[0], [1], [2]], [0, 1, 0], math.inf)
    assert marked(plot.witness(problem, proof_for(problem)))["in both hulls"] == [[1, 0]]
    problem = Problem([[1], [2]], [0, 1], math.inf, intercept="none")
    assert marked(plot.witness(problem, proof_for(problem)))["witness rows"] == [[-1, 0], [2, 0]]


def test_the_losses_have_their_values():
    ax, margins = plot.losses(), [-1.5, -0.01, 0.01, 0.5, 1, 2]
    assert np.interp(margins, *line(ax, "hinge loss").T) == pytest.approx([2.5, 1.01, 0.99, 0.5, 0, 0])
    assert np.interp(margins, *line(ax, "0-1 loss").T).tolist() == [1, 1, 0, 0, 0, 0]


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
    assert points["origin, in the\nhull of y·x"] == [[0, 0]]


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
    ("problem", "cause"),
    [
        (Problem(np.eye(2, 3), [0, 1]), "X has 3 features"),
        (Problem(np.eye(2), [0, 1], kernel=Precomputed()), "no coordinates"),
    ],
)
def test_data_that_cannot_be_drawn_is_refused(problem, cause):
    with pytest.raises(ValueError, match=cause):
        plot.boundary(solve_dual(problem))
    with pytest.raises(ValueError, match=cause):
        plot.candidate(problem, [1, 1], 0)
    with pytest.raises(ValueError, match=cause):
        plot.witness(problem, [1, 1])
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("w", "b", "error", "cause"),
    [
        ([1, 2, 3], 0, ValueError, "w must hold 2 values"),
        ([1, math.nan], 0, ValueError, "w must be finite"),
        (None, 0, TypeError, "w must hold real numbers"),
        ([1, 2], [0, 1], ValueError, "b must hold 1 value"),
        ([1, 2], "0", TypeError, "b must hold real numbers"),
        ([1e308, 1e308], 0, ValueError, "overflowed"),
    ],
)
def test_a_bad_candidate_is_refused(w, b, error, cause):
    with pytest.raises(error, match=cause):
        plot.candidate(Problem(X, y), w, b)
    assert not plt.get_fignums()


def test_w_is_refused_with_a_kernel():
    problem = Problem(X, y, kernel=RBF(1))
    with pytest.raises(ValueError, match="needs the linear kernel, but the problem has RBF"):
        plot.candidate(problem, [1, 2], 0)
    with pytest.raises(ValueError, match="normal=True needs the linear kernel"):
        plot.boundary(solve_dual(problem), normal=True)


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="solution must be a Solution, not Problem"):
        plot.boundary(Problem(X, y))
    with pytest.raises(TypeError, match="problem must be a Problem, not Solution"):
        plot.candidate(solve_dual(Problem(X, y)), [1, 2], 0)
    with pytest.raises(TypeError, match="ax must be one matplotlib Axes, not ndarray"):
        plot.losses(plt.subplots(1, 2)[1])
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
