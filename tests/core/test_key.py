"""Exam keys: the worked examples of four textbooks, what is not unique, the steps, and the tables."""

import math
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest

from refsvm import RBF, Polynomial, Problem, check_kkt, solve_dual, solve_primal
from refsvm.testing import Answer, judge

# Zaki and Meira, Data Mining and Analysis, chapter 21.
ZAKI = Problem.from_decimals(
    np.column_stack(
        [
            [3.5, 4, 4, 4.5, 4.9, 5, 5.5, 5.5, 0.5, 1, 1.25, 1.5, 2, 2.5],
            [4.25, 3, 4, 1.75, 4.5, 4, 2.5, 3.5, 1.5, 2.5, 0.5, 1.5, 2, 0.75],
        ]
    ),
    [1] * 8 + [-1] * 6,
    math.inf,
)


def test_manning_raghavan_and_schutze():
    """Introduction to Information Retrieval, chapter 15."""
    solution = solve_dual(Problem([[1, 1], [2, 0], [2, 3]], [-1, -1, 1], math.inf), exact=True)
    assert (solution.exact.w, solution.exact.b) == ((Fraction(2, 5), Fraction(4, 5)), Fraction(-11, 5))
    assert 2 * solution.margin == pytest.approx(math.sqrt(5))
    assert solution.alpha_is_unique and solution.on_margin.tolist() == [0, 2]


def test_tan_steinbach_and_kumar():
    """Introduction to Data Mining. Its multiplier has more digits than the four of the printed rows fix."""
    first = [0.3858, 0.4871, 0.9218, 0.7382, 0.1763, 0.4057, 0.9355, 0.2146]
    second = [0.4687, 0.611, 0.4103, 0.8936, 0.0579, 0.3529, 0.8132, 0.0099]
    problem = Problem.from_decimals(np.column_stack([first, second]), [1, -1, -1, -1, 1, 1, -1, 1], math.inf)
    solution = solve_dual(problem, exact=True)
    assert solution.exact.alpha == (2 / (Fraction("0.1013") ** 2 + Fraction("0.1423") ** 2),) * 2 + (0,) * 6
    assert solution.alpha[0] == pytest.approx(65.5261, rel=1e-3)
    assert [*solution.w, solution.b] == pytest.approx([-6.64, -9.32, 7.93], abs=0.01)


def test_zaki_and_meira():
    solution, published = solve_dual(ZAKI, exact=True), np.zeros(14)
    published[[0, 1, 3, 12, 13]] = 0.0437, 0.2162, 0.1427, 0.3589, 0.0437
    assert (solution.exact.w, solution.exact.b) == ((Fraction(5, 6), Fraction(1, 3)), Fraction(-10, 3))
    assert judge(ZAKI, Answer(alpha=published, w=[0.833, 0.334], b=-3.332), tol=1e-2)
    for answer in solution, solve_dual(ZAKI), solve_primal(ZAKI):
        assert answer.on_margin.tolist() == published.nonzero()[0].tolist()
        assert not answer.alpha_is_unique and "may not be unique" in str(answer)
    assert sum(line.endswith("on the margin") for line in solution.table().splitlines()) == 2


def test_haykins_xor():
    """Neural Networks and Learning Machines, chapter 6."""
    X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    solution = solve_dual(Problem(X, [-1, 1, 1, -1], math.inf, kernel=Polynomial(2)), exact=True)
    assert solution.exact.alpha == (Fraction(1, 8),) * 4 and solution.exact.objective == Fraction(1, 4)
    assert solution.decision_function([[2, 3], [-5, 0.5]]).tolist() == [-6, 2.5]  # f = −x₁x₂
    assert solution.alpha_is_unique


@pytest.mark.parametrize(
    ("X", "options", "is_unique"),
    [
        ([[1], [2], [5], [6]], {}, True),  # linearly dependent, but not affinely
        ([[1], [1], [5], [6]], {}, False),
        ([[1], [1], [5], [6]], {"kernel": RBF(1)}, False),
        ([[1], [2], [5], [6]], {"kernel": RBF(1)}, True),
        ([[1], [1], [5], [5]], {"loss": "squared_hinge"}, True),
        ([[-1], [-2], [1], [3]], {"intercept": "none"}, False),
        ([[1e9, 0], [1e9, 1e-9], [1e9 + 1, 0], [1e9 + 1, 1e-9]], {}, False),
    ],
)
def test_alpha_is_unique_only_if_the_margins_rows_are_independent(X, options, is_unique):
    assert solve_dual(Problem(X, [-1, -1, 1, 1], 10, **options)).alpha_is_unique == is_unique


def test_the_exact_answer_and_its_table_have_margins_slacks_and_the_interval():
    problem = Problem.from_decimals([[0], [1], [5]], [-1, 1, 1], 0.1, sample_weight=[1, 1, 0])
    solution = solve_dual(problem, exact=True)
    key = solution.exact
    assert key.b_interval == (-1, Fraction(9, 10)) and "any b from -1 to 9/10" in str(key)
    assert key.margins == (Fraction(1, 20), Fraction(1, 20), Fraction(9, 20))
    assert key.slack == tuple(1 - margin for margin in key.margins)
    assert solution.table().splitlines()[1].split() == ["0", "-1", "1/10", "1/20", "19/20", "bound"]


@pytest.mark.parametrize("n", [12, 200, 40_000])
@pytest.mark.parametrize("intercept", ["free", "penalized", "none"])
def test_each_step_has_its_alpha_w_and_b(n, intercept):
    random = np.random.default_rng(0)
    y = np.resize([1, -1], n)
    X = random.normal(size=(n, 2)) + y[:, None] + [100 * (intercept == "free"), 0]
    problem = Problem(X, y, sample_weight=np.arange(n) > 0, intercept=intercept)
    for solve in solve_dual, solve_primal:
        steps = []
        solution = solve(problem, callback=steps.append)
        assert [*steps[-1].w, steps[-1].b] == pytest.approx([*solution.w, solution.b], rel=1e-2, abs=1e-2)
        assert all(step.alpha.shape == (n,) and step.alpha[0] == 0 for step in steps)
        for step in (step for step in steps if step.kind == "pivot"):
            assert step.w == pytest.approx((step.alpha * y) @ X, abs=1e-6)
            assert (y * (X @ step.w + step.b))[list(step.entered)] == pytest.approx(1)


def test_a_kernels_steps_have_no_w():
    X, steps = np.random.default_rng(0).normal(size=(200, 2)), []
    solution = solve_dual(Problem(X, X[:, 0] > X[:, 1] ** 2, kernel=RBF(1)), callback=steps.append)
    assert {step.w for step in steps} == {None}
    assert [*steps[-1].alpha, steps[-1].b] == pytest.approx([*solution.alpha, solution.b], abs=0.05)


def test_a_notebook_gets_tables_in_which_labels_stay_text():
    problem = Problem([[0], [1]], ["<script>", "a & b"], 2)
    solution = solve_dual(problem, exact=True)
    shown = (
        solution,
        solution.exact,
        solution.table(),
        check_kkt(problem, [1, 1], 0),
        judge(problem, Answer(w=9)),
    )
    trees = [ElementTree.fromstring(each._repr_html_()) for each in shown]
    assert all(tree.findall(".//td") and not tree.findall(".//script") for tree in trees)
    assert "-1 is <script>, and +1 is a & b" in "".join(trees[0].itertext())
    assert repr(solution.table()) == str(solution.table()) and repr(solution.exact).startswith(
        "alpha = (2, 2)"
    )
