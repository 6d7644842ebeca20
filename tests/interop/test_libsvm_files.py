"""LIBSVM's data and model files, as people have them and as they go wrong."""

import errno
import gzip
import os
import stat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from refsvm import RBF, Linear, Polynomial, Precomputed, Problem, solve_dual
from refsvm.interop import read_libsvm, read_model, write_model
from refsvm.interop.data_file import format_rows, parse_rows

CLEAN = "1 1:0.5 3:-2\n-1 2:1.25\n1\n-1 1:3 2:4 3:5\n"
X, Y = [[0.5, 0, -2], [0, 1.25, 0], [0, 0, 0], [3, 4, 5]], [1, -1, 1, -1]
MODEL = """svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
0.75 1:0.5 3:-2
-0.75 2:1.25
"""


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "file"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace(" ", "\t"),
    "padded": CLEAN.replace(" ", "  ").replace("\n", " \n "),
    "fixed-width": CLEAN.replace(":", ":   "),
    "no-last-newline": CLEAN.strip(),
    "blank-lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "comments": "# a, b\n" + CLEAN.replace("\n", " # id:3\n"),
    "latin-1-comment": ("# café\n" + CLEAN).encode("latin-1"),
    "qid": "1 qid:7 1:0.5 3:-2\n-1 qid:7 2:1.25\n1 qid:8\n-1 qid:8 1:3 2:4 3:5\n",
    "zero-based": "1 0:0.5 2:-2\n-1 1:1.25\n1\n-1 0:3 1:4 2:5\n",
    "spellings": "+1 1:.5 2:0 3:-2E0\n-1.0 2:+125e-2\n1.0\n-1 1:3. 02:4 3:5\n",
    "unsorted": "1 3:-2 1:0.5\n-1 2:1.25\n1\n-1 2:4 3:5 1:3\n",
}


@pytest.mark.parametrize("name", SAME)
def test_untidy_data_reads_as_clean_data(save, name):
    found = read_libsvm(save(SAME[name]))
    assert [part.tolist() for part in found] == [X, Y]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:nan", "index 1 is NaN"),
        ("1 2:-inf", "index 2 is infinite"),
        ("1 2:1e999", "index 2 is infinite"),
        ("NaN 1:1", "label is NaN"),
        ("1 2:1 2:1", "index 2 is repeated"),
        ("1 2:1 1:0 2:3", "index 2 is repeated"),
        ("1 2000000000:1", "index 2000000000 is too large"),
        ("1 " + "9" * 5000 + ":1", "too large"),
        ("1,0.5,2", "CSV"),
        ("1;0.5", "CSV"),
        ("1\t0.5\t2", "CSV"),
        ("1 1:2 3", "'3' is not index:value"),
        ("1 1:2 3:", "'3:' is not index:value"),
        ("1 1: 2:3", "'2:3', which is not a number"),
        ("1 -1:2", "'-1:2' is not index:value"),
        ("1 1.5:2", "'1.5:2' is not index:value"),
        ("1 1:2:3", "'2:3', which is not a number"),
        ("1 1:1_0", "'1_0', which is not a number"),
        ("1 1:0,5", "'0,5', which is not a number"),
        ("1,2 1:1", "label is '1,2'"),
        ("yes 1:1", "label is 'yes'"),
        ("1:1 2:1", "where its label should be"),
        ("svm_type c_svc", "model file"),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.parametrize("before", ["", "# comment\n\n" + CLEAN], ids=["first", "later"])
def test_bad_data_is_refused_with_file_line_and_cause(save, before, line, cause):
    path = save(f"{before}{line}\n{CLEAN}")
    with pytest.raises(ValueError) as caught:
        read_libsvm(path)
    assert str(caught.value).startswith(f"{path}:{len(before.splitlines()) + 1}: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("# nothing\n", "empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0), "compressed"),
        ("1 1000000:1\n" * 300, "too large"),
    ],
    ids=["empty", "comment", "utf-16", "gzip", "entries"],
)
def test_files_that_cannot_be_held_are_refused(save, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_libsvm(save(content))


@settings(max_examples=50, deadline=None, derandomize=True)
@given(arrays(float, (4, 4), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_rows_survive_writing_to_the_last_digit(table):
    rows = parse_rows(enumerate(format_rows(table[:, 1:], table[:, 0], [1, 2, 3]).splitlines()), "text")
    assert np.array_equal(np.column_stack([rows.y, rows.on(np.array([1, 2, 3]))]), table)


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        MODEL.strip(),
        "\ufeff" + MODEL.replace("\n", " \r\n"),
        MODEL.replace("nr_sv", "probA -1\nprobB 0\nnr_sv"),
    ],
)
def test_a_model_gives_alpha_by_row_and_b(save, text):
    model = read_model(save(text))
    answer = model.answer(Problem(X, Y))
    assert (model.kernel, answer.b, list(answer.alpha)) == (RBF(0.5), -0.25, [0.75, 0.75, 0, 0])


def test_the_first_label_is_the_positive_one(save):
    answer = read_model(save(MODEL.replace("label 1 -1", "label 2 4"))).answer(Problem(X, [2, 4, 2, 4]))
    assert (answer.b, list(answer.alpha)) == (0.25, [0.75, 0.75, 0, 0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.75 2:1.25\n", "", ":10: the model is truncated"),
        (MODEL[MODEL.index("label") :], "", ":6: the model is truncated"),
        ("1.25\n", "1.25\n1 1:1\n", ":12: total_sv is 2, but 3"),
        ("c_svc", "nu_svc", ":1: .*nu_svc"),
        ("rbf", "sigmoid", ":2: .*sigmoid"),
        ("nr_class 2", "nr_class 3", ":4: .*multi-class"),
        ("rho 0.25", "rho -nan", ":6: rho is NaN"),
        ("rho 0.25", "rho 1 2", ":6: rho needs 1 value"),
        ("rho 0.25", "rho 1\nrho 2", ":7: rho is repeated"),
        ("gamma 0.5\n", "", ":8: .*no gamma"),
        ("gamma 0.5", "gamma -1", "gamma must be"),
        ("label 1 -1", "label 1 1", ":7: .*same"),
        ("nr_sv 1 1", "nr_sv 1 2", ":8: nr_sv"),
        ("nr_sv 1 1", "nr_sv 3 -1", ":8: nr_sv"),
        ("1:0.5 3:-2", "3:-2 1:0.5", ":10: the indices do not ascend"),
        ("-2\n", "-2\n\n", ":11: .*blank line"),
        ("2:1.25", "2:nan", ":11: .*NaN"),
        ("svm_type c_svc", "solver_type L2R_LR", ":1: .*LIBLINEAR"),
        (MODEL, CLEAN, ":1: .*not LIBSVM's"),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_model_is_refused_with_line_and_cause(save, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_model(save(MODEL.replace(old, new)))


def test_a_model_cut_anywhere_is_refused(save):
    for size in range(len(MODEL) - 1):
        with pytest.raises(ValueError, match=r"file:\d+: "):
            read_model(save(MODEL[:size])).answer(Problem(X, Y))


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, 0.1, 1 / 3), RBF(0.1), Precomputed()], ids=repr)
@pytest.mark.parametrize("base", [0, 1])
def test_a_model_survives_writing_to_the_last_digit(tmp_path, kernel, base):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 3))
    problem = Problem(X @ X.T if kernel == Precomputed() else X, rng.choice([2, 4], 20), 0.3, kernel=kernel)
    solution = solve_dual(problem)
    write_model(tmp_path / "model", solution, base=base)
    model = read_model(tmp_path / "model")
    answer = model.answer(problem, base=base)
    assert (model.kernel, answer.b, list(answer.alpha)) == (kernel, solution.b, list(solution.alpha))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y": [0.5, 1, 0.5, 1]}, "whole numbers"),
        ({"y": list("abab")}, "whole numbers"),
        ({"y": [0, 2**31] * 2}, "32-bit"),
        ({"kernel": lambda A, B: A @ B.T}, "kernel"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(save, changes, cause):
    path = save("old")
    with pytest.raises(ValueError, match=cause):
        write_model(path, solve_dual(Problem(X, Y).replace(**changes)))
    assert path.read_text() == "old"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(save, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = save("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_model(path, solve_dual(Problem(X, Y)))
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_writing_keeps_links_and_permissions(save):
    path = save("old")
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    write_model(link, solve_dual(Problem(X, Y)))
    assert link.is_symlink()
    assert (path.read_text()[:8], stat.S_IMODE(path.stat().st_mode)) == ("svm_type", 0o640)
