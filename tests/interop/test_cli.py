"""The `refsvm` command, with real LIBSVM tools and real child processes."""

import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from refsvm import RBF, Polynomial, Problem, solve_dual
from refsvm.cli import main
from refsvm.interop import (
    Command,
    CommandError,
    libsvm_commands,
    problem_from_json,
    problem_to_json,
    read_model,
)
from refsvm.interop.data_file import format_rows
from refsvm.interop.protocol import answer_from_json
from refsvm.testing import Answer, cases, check_solver, judge

EXAMPLES = Path(__file__).parents[2] / "examples"
PYTHON = [sys.executable, "-I", "-S"]  # which starts quickly
TINY = Problem([[0.0], [2.0]], [-1, 1])

needs_libsvm = pytest.mark.skipif(
    not (shutil.which("svm-train") and shutil.which("svm-predict")),
    reason="svm-train and svm-predict are not installed (Debian: libsvm-tools)",
)

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (50, 3))  # with 17 digits, of which LIBSVM's model keeps 8
Y = np.where(X @ [1, -2, 0.5] + 0.7 * rng.normal(size=50) > 0.4, 1, -1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(X, Y)


@pytest.fixture
def refsvm(capsys):
    def run(line, *words):
        status = main([*line.split(), *map(str, words)])
        out, err = capsys.readouterr()
        return status, out + err

    return run


def save(X, y, base=1):
    Path("data").write_text(format_rows(X, y, range(base, base + X.shape[1])))


def train(flags):
    subprocess.run(["svm-train", "-q", *flags.split(), "data", "model"], check=True, timeout=60)


def edit(pattern, replacement):
    text, count = re.subn(pattern, replacement, Path("model").read_text(), count=1)
    assert count
    Path("model").write_text(text)


def script(code):
    return [*PYTHON, "-c", f"import json, os, subprocess, sys, time\n{code}"]


# LIBSVM's own tools


@needs_libsvm
def test_svm_train_passes_the_basic_tier():
    def fit(problem):
        save(problem.X, problem.y)
        kernel = problem_to_json(problem)["kernel"]
        flags = f"-c {problem.C} -t {['linear', 'poly', 'rbf'].index(kernel['name'])}"
        train(f"{flags} -g {kernel.get('gamma', 1)} -d {kernel.get('degree', 1)} -r {kernel.get('coef0', 0)}")
        return read_model("model").answer(problem)

    assert check_solver(fit, kernels=["linear", "poly", "rbf"])


@needs_libsvm
@pytest.mark.parametrize("kernel", ["", "-t 0", "-t 1", "-t 1 -d 2 -g 0.3 -r 1.1", "-g 0.7"])
@pytest.mark.parametrize("costs", ["-c 1", "-c 0.1", "-c 0.001", "-c 100", "-c 0.3 -w1 3.3 -w-1 0.7"])
def test_svm_trains_models_pass(refsvm, kernel, costs):
    train(f"{kernel} {costs}")
    assert refsvm(f"check -q {costs} data model") == (0, "")
    assert refsvm(f"check -q {kernel} {costs} data model") == (0, "")


@needs_libsvm
@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (1, 0), (2, 4), (4, 2)])
@pytest.mark.parametrize("base", [0, 1])
def test_label_order_index_base_and_duplicate_rows_do_not_matter(refsvm, labels, base):
    y = np.where(Y[0] == Y, *labels)
    save(np.vstack([X, X[:20], X[:9] + 1e-12, X[:5]]), np.r_[y, y[:20], y[:9], sum(labels) - y[:5]], base)
    train(f"-w{labels[0]} 2")
    assert refsvm(f"check -q -c 1 -w{labels[0]} 2 data model") == (0, "")
    assert refsvm(f"check -c 1 -w{labels[1]} 2 data model")[0] == 1


@needs_libsvm
def test_the_stopping_rule_passes_what_no_fixed_tolerance_would(refsvm):
    save(X, np.where(X[:, 0] > 0.1, 1, -1))
    train("-c 1e6")
    status, text = refsvm("check -c 1e6 data model")
    assert (status, "stopping rule" in text) == (0, True)
    assert refsvm("check -c 1e6 --tol 0.1 data model")[0] == 1
    edit(r"rho (\S+)", lambda match: f"rho {float(match[1]) + 0.005}")
    assert refsvm("check -c 1e6 data model")[0] == 1


@needs_libsvm
@pytest.mark.parametrize(
    ("trained", "checked", "cause"),
    [
        ("-c 2", "-c 1", "another C"),
        ("-c 0.98", "-c 1", "another C"),
        ("-w1 3", "-c 1", "box"),
        ("-e 1.9", "-c 1", "optimum"),
        ("-g 0.5", "-c 1 -g 0.25", "kernel"),
        ("-t 0", "-c 1 -t 2", "kernel"),
    ],
)
def test_a_model_of_another_problem_fails(refsvm, trained, checked, cause):
    train(trained)
    status, text = refsvm(f"check {checked} data model")
    assert (status, text[:4]) == (1, "FAIL")
    assert cause in text


@needs_libsvm
def test_features_too_far_out_for_a_float32_kernel_fail(refsvm):
    save(X + 1e4, Y)
    train("-t 0")
    assert refsvm("check -c 1 data model")[0] == 1


@needs_libsvm
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-g 0.3", {"kernel": RBF(0.3)}),
        ("-t 0 -c 0.1 -w4 3", {"C": 0.1, "sample_weight": np.where(Y > 0, 3, 1)}),
        ("-t 1 -r 1 -g 0.3", {"kernel": Polynomial(3, 0.3, 1)}),
        ("-t 4", {}),
    ],
)
@pytest.mark.parametrize("base", [0, 1])
def test_svm_predict_reads_our_models(refsvm, flags, options, base):
    save(X, Y + 3, base)
    if flags == "-t 4":
        save(np.column_stack([np.arange(1, 51), X @ X.T]), Y + 3, 0)
    assert refsvm(f"solve -q {flags} data -o model") == (0, "")
    subprocess.run(["svm-predict", "-q", "data", "model", "out"], check=True, timeout=60)
    assert np.array_equal(np.loadtxt("out"), solve_dual(Problem(X, Y + 3, **options)).predict(X))
    assert refsvm(f"check -q -c 1 {flags} --tol 1e-9 data model") == (0, "")
    train(flags)
    assert refsvm(f"check -q -c 1 {flags} data model") == (0, "")


@needs_libsvm
@pytest.mark.parametrize("flags", ["-b 1", "-h 0", "-h 1 -n 0.5 -p 0.1 -m 10", "-w1 2 -w+1 3 -w-1 0.5"])
def test_svm_trains_command_line_is_taken_whole(refsvm, flags):
    train(flags)
    assert [refsvm(f"check {flags} -c {C} data model")[1][:4] for C in (1, 2)] == ["PASS", "FAIL"]
    assert refsvm(f"solve {flags} data ours")[0] == (2 if flags == "-b 1" else 0)
    assert flags == "-b 1" or read_model("ours").rho == pytest.approx(read_model("model").rho, abs=0.01)


@needs_libsvm
def test_the_default_gamma_of_a_zero_based_file_is_svm_trains(refsvm):
    save(X, Y, 0)
    train("")
    refsvm("solve data ours")
    assert read_model("ours").kernel == read_model("model").kernel == RBF(0.5)


@needs_libsvm
@pytest.mark.parametrize("kind", [np.float32, float])
@pytest.mark.parametrize("form", ["g", ".7g", ".8g", ".17g", "f"])
def test_support_vectors_may_have_been_rounded(refsvm, kind, form):
    save(np.vstack([X, X[:9], X[:9] * (1 + 1e-7)]), np.r_[Y, Y[:9], Y[:9]])
    train("")
    text = Path("model").read_text()
    Path("model").write_text(re.sub(r":(\S+)", lambda match: f":{float(kind(match[1])):{form}}", text))
    assert [refsvm(f"check -c {C} data model")[0] for C in (1, 2)] == [0, 1]


def test_a_model_that_its_digits_have_spoiled_fails(refsvm):
    save(10 * X + [1.7e9, 0, 0], Y)
    refsvm("solve -g 0.01 data model")
    Path("model").write_text(re.sub(r":(\S+)", lambda m: f":{float(m[1]):.8g}", Path("model").read_text()))
    status, text = refsvm("check --json -c 1 data model")
    assert (status, json.loads(text)["cause"]) == (1, "digits")


@needs_libsvm
@pytest.mark.parametrize("form", ["g", "f", ".8g", ".17g"])
@pytest.mark.parametrize(
    "rows", [range(50), range(49, -1, -1), [*range(5, 40), 7]], ids=["all", "reversed", "some"]
)
def test_precomputed_files_in_any_order_and_with_few_digits(refsvm, form, rows):
    pairs = [" ".join(f"{j}:{value:{form}}" for j, value in enumerate(row, 1)) for row in X @ X.T]
    Path("data").write_text("".join(f"{Y[i]} 0:{i + 1} {pairs[i]}\n" for i in rows))
    train("-t 4")
    assert [refsvm(f"check -c {C} data model")[0] for C in (1, 2)] == [0, 1]
    assert refsvm("solve -q -t 4 data model") == (0, "")
    subprocess.run(["svm-predict", "-q", "data", "model", "out"], check=True, timeout=60)
    assert np.array_equal(np.loadtxt("out"), solve_dual(Problem(X[rows], Y[rows])).predict(X[rows]))


# solve and check on their own


def write_rows(n):
    rows = np.random.default_rng(0).normal(size=(n, 3))
    Path("rows").write_text("".join(f"{k % 2} 1:{a} 2:{b} 3:{c}\n" for k, (a, b, c) in enumerate(rows)))


def test_a_long_solve_shows_progress_on_a_terminal_only(refsvm, monkeypatch):
    write_rows(100)
    shown = threading.Event()

    def slow_solve(problem, callback):
        solution = solve_dual(problem, callback=callback)
        assert callback is None or shown.wait(20)
        return solution

    def watched(text, **options):
        print(text, **options)
        if "dual objective" in text:
            shown.set()

    monkeypatch.setattr(libsvm_commands, "solve_dual", slow_solve)
    monkeypatch.setattr(libsvm_commands, "PATIENCE", 0.01)
    monkeypatch.setattr(libsvm_commands, "print", watched, raising=False)
    assert "solving" not in refsvm("solve rows")[1]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.search(r"solving: \d+ s, dual objective", refsvm("solve rows")[1])


@pytest.mark.parametrize("n", [60, 70])
def test_a_terminal_gets_the_same_digits_as_a_pipe(refsvm, n, monkeypatch):
    write_rows(n)
    piped = refsvm("solve --json -t 0 rows")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert piped[0] == 0 and refsvm("solve --json -t 0 rows") == piped


def test_a_bare_h_gives_help(refsvm):
    assert [refsvm(f"{line} -h")[1][:6] for line in ("solve", "check -c 1", "test")] == ["usage:"] * 3


def test_columns_of_zeros_cost_nothing_and_keep_their_places(refsvm):
    many, indices = np.tile(X, (10, 1)), [2, 70, 1_000_000]
    Path("data").write_text(format_rows(many, np.tile(Y, 10), indices))
    tracemalloc.start()
    assert "[      2      70 1000000]" in refsvm("solve -t 0 data model")[1]
    assert refsvm("check -q -c 1 data model") == (0, "")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
    w = np.array(json.loads(refsvm("solve -t 0 --json data")[1])["w"])
    assert (w.nonzero()[0] + 1).tolist() == indices
    assert w[w != 0] == pytest.approx(solve_dual(Problem(many, np.tile(Y, 10))).w)


def test_solve_has_svm_trains_defaults(refsvm):
    expected = solve_dual(Problem(X, Y, 1, kernel=RBF(1 / 3)))
    assert refsvm("solve data") == (0, f"{expected}\n")
    assert json.loads(refsvm("solve data --json")[1])["objective"] == expected.objective


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"rho \S+", "rho 3", "b"),
        ("label 1 -1", "label -1 1", "sign"),
        ("label 1 -1", "label 1 0", "labels"),
        (r"SV\n\S+", "SV\n2.5", "box"),
        (r"SV\n\S+", "SV\n1e308", "box"),
        (r" 1:\S+", " 1:7", "line 9"),
        (r"( 3:\S+)", r"\1 9:1", "line 9"),
    ],
)
def test_an_altered_model_fails(refsvm, pattern, replacement, cause):
    refsvm("solve -t 0 data -o model")
    edit(pattern, replacement)
    status, text = refsvm("check -c 1 data model --json")
    assert (status, json.loads(text)["ok"]) == (1, False)
    assert re.search(rf"\b{cause}", json.loads(text)["message"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("solve missing", "missing: No such file"),
        ("solve .", "directory"),
        ("solve bad", "bad:2: the value at index 1 is NaN"),
        ("solve three", "three:4: 5 is a third label"),
        ("solve one", "one: .*only one class"),
        ("solve -t 3 data", "sigmoid"),
        ("solve -t 4 data", "data:1: .*0:1"),
        ("solve -s 1 data", "-s"),
        ("solve -v 5 data", "cross-validation"),
        ("solve data model -o other", "twice"),
        ("solve data data", "overwrite"),
        ("solve -c 0 data", "-c must be > 0"),
        ("solve -c nan data", "-c must be > 0"),
        ("solve -g -1 data", "gamma"),
        ("solve -w7 2 data", "no row has the label 7"),
        ("solve -w1 -2 data", "-w1 must be"),
        ("solve -wN 2 data", "label"),
        ("solve data -o missing/model", "missing/model: No such file"),
        ("check data model", "required: -c"),
        ("check -c 1 data data", "data:1: "),
        ("check -c 1 model model", "model:1: this is a model file"),
        ("check -c 1 --tol 2 data model", "tol"),
        ("check -c 1 -e 2 data model", "-e must be"),
        ("test", "COMMAND"),
        ("test -- no-such-program", "not found"),
        ("test --timeout 0 -- true", "timeout"),
        ("test --expect-failure nothing why -- true", "matches no case"),
        ("cases --kernels sigmoid", "kernels"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(refsvm, line, message):
    refsvm("solve data -o model")
    for name, text in {"bad": "1 1:1\n2 1:nan\n", "three": "7 1:1\n2\n7\n5\n", "one": "1 1:1\n"}.items():
        Path(name).write_text(text)
    status, text = refsvm(line)
    assert status == 2
    assert re.search(message, text)


def test_solve_never_overwrites_its_input(refsvm):
    before = Path("data").read_text()
    os.symlink("data", "soft")
    os.link("data", "hard")
    for name in "data", "./data", "soft", "hard":
        assert refsvm("solve data -o", name) == (
            2,
            f"refsvm: {name}: the model would overwrite the data file\n",
        )
    assert Path("data").read_text() == before


@pytest.mark.parametrize(("flags", "offset", "cause"), [("-c inf", 0, "not separable"), ("", 1e9, "digits")])
def test_with_no_model_to_write_the_old_one_stays(refsvm, flags, offset, cause):
    save(X + offset, Y)
    Path("model").write_text("old")
    status, text = refsvm(f"solve -t 0 {flags} data -o model")
    assert (status, cause in text, Path("model").read_text()) == (1, True, "old")


# cases


@pytest.mark.parametrize("tier", ["basic", "stress"])
def test_cases_are_written_whole_with_right_answers(refsvm, tier):
    line = f"cases --tier {tier} --kernels linear,rbf --hard-margin --weights"
    assert refsvm(f"{line} -o cases") == (0, "")
    wanted = cases(tier, kernels=["linear", "rbf"], hard_margin=True, weights=True)
    for text, case in zip(Path("cases").read_text().splitlines(), wanted, strict=True):
        data = json.loads(text, parse_constant=pytest.fail)
        problem, expected = problem_from_json(data), data["expected"]
        assert (data["version"], data["name"], repr(problem)) == (1, case.name, repr(case.problem))
        assert all(np.array_equal(getattr(problem, k), getattr(case.problem, k)) for k in ("X", "y", "costs"))
        assert expected.get("separable", True) == case.solvable
        if case.solvable:
            assert judge(problem, Answer(**{k: expected.get(k) for k in ("alpha", "b", "w", "decision")}))
            assert judge(problem, answer_from_json({"decision_new": expected["decision_new"]}))


def test_the_protocol_is_version_1():
    sent = problem_to_json(Problem([[0], [2]], ["b", "a"], float("inf"), kernel=Polynomial(2)))
    assert sent.pop("X_new")[:2] == sent["X"]
    assert json.dumps(sent) == (
        '{"version": 1, "X": [[0.0], [2.0]], "y": [1, -1], "C": null, "sample_weight": null, "kernel": '
        '{"name": "poly", "degree": 2, "gamma": 1.0, "coef0": 1.0}, "intercept": "free", "loss": "hinge"}'
    )
    assert problem_from_json(sent).hard  # it was stored without X_new
    with pytest.raises(ValueError, match="version"):
        problem_from_json(sent | {"version": 2})


# test


def test_the_python_adapter_passes(refsvm):
    line = "test --kernels linear,poly,rbf --weights --hard-margin --examples 18 --"
    status, text = refsvm(line, *PYTHON, EXAMPLES / "adapter.py")
    assert (status, text[:4]) == (0, "PASS")


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_javascript_adapter_passes(refsvm):
    line = "test --intercept penalized --weights --hard-margin --examples 12 --"
    status, text = refsvm(line, "node", EXAMPLES / "adapter.js")
    assert (status, text[:4]) == (0, "PASS")


def test_a_wrong_solver_fails_with_a_diagnosis_and_a_snippet_that_repeats_it(refsvm):
    path = Path("it's $wrong; really.py")
    path.write_text(
        (EXAMPLES / "adapter.py").read_text().replace("    decisions =", "    b += 1\n    decisions =")
    )
    status, text = refsvm("test --json --examples 0 --", *PYTHON, path)
    report = json.loads(text, parse_constant=pytest.fail)
    first = report["results"][0]
    assert (status, report["ok"], first["status"], first["cause"]) == (1, False, "failed", "b")
    assert report["cause"] == "b" and "b is wrong" in report["diagnosis"]
    assert len(first["problem"]["y"]) < 10
    with pytest.raises(AssertionError, match="FAIL"):
        exec(first["snippet"], {})


@pytest.mark.parametrize(("key", "cause"), [("labels_new", "predict"), ("decision_new", "decision_function")])
def test_a_programs_predictions_are_judged(refsvm, key, cause):
    code = (EXAMPLES / "adapter.py").read_text()
    Path("wrong.py").write_text(re.sub(rf'("{key}": \w+)', r"\1[::-1]", code))
    status, text = refsvm("test --json --no-shrink --examples 0 --weights class --", *PYTHON, "wrong.py")
    assert (status, json.loads(text)["cause"]) == (1, cause)


def test_a_run_of_expected_failures_alone_is_no_pass(refsvm):
    status, text = refsvm("test --expect-failure * unfinished -- false")
    assert (status, "failed as expected: unfinished" in text) == (1, True)


def test_arguments_reach_the_program_as_they_are():
    words = ["a b", "$HOME", "*", "; exit 1", "--json", "--"]
    code = f"assert sys.argv[1:] == {words!r}; print(json.dumps(dict(w=json.load(sys.stdin)['X'][1])))"
    assert Command([*script(code), *words])(TINY).w == [2]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("sys.exit('out of luck')", "status 1\nstderr: out of luck"),
        ("print('{\"w\": [1]}'); sys.exit(3)", "status 3"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("print('hello'); print('why', file=sys.stderr)", "not JSON.*hello.*\nstderr: why"),
        ("pass", "not JSON"),
        ("os.write(1, bytes([255])); os.write(2, bytes([255, 27]))", "not JSON.*\nstderr: \ufffd\\?"),
        ("print('[' * 50000)", "not JSON"),
        ("print([1])", "JSON object"),
        ("print('{\"weights\": [1]}')", "some of alpha"),
        ('print(\'{"w": [1], "b": null}\')', "b must hold numbers, not null"),
        ("print('{\"w\": [true]}')", "w must hold numbers"),
        ("while True: print('x' * 999)", "cap of 100,000 bytes"),
        ("while True: print('x' * 999, file=sys.stderr)", "cap of 100,000 bytes"),
    ],
)
def test_a_crash_a_flood_or_bad_output_is_an_error_with_stderr(code, message):
    with pytest.raises(CommandError, match=message) as caught:
        Command(script(code), max_output=100_000)(TINY)
    assert len(str(caught.value)) < 3000


def test_a_program_need_not_read_a_problem_that_no_pipe_would_hold():
    assert Command(script("print('{\"b\": 2}')"))(Problem(np.tile(X, (200, 1)), np.tile(Y, 200))).b == 2


# A program that starts a child, which holds the named pipe "alive" open until it is ended.
PARENT = ["sh", "-c", 'exec 3>alive; sleep 60 & echo started >&2; echo up >&3; eval "$0"']


@pytest.fixture
def alive():
    os.mkfifo("alive")
    descriptor = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    with open(descriptor) as pipe:
        yield pipe


def assert_ended(pipe):
    assert select.select([pipe], [], [], 20)[0] and pipe.read(1) == ""


def test_a_hang_is_ended_with_its_children(alive):
    with pytest.raises(TimeoutError, match=r"0\.5 s\nstderr: started"):
        Command([*PARENT, "trap '' TERM; wait"], timeout=0.5)(TINY)
    assert alive.readline() == "up\n"
    assert_ended(alive)


def test_a_child_left_behind_is_ended_and_not_waited_for(alive):
    assert Command([*PARENT, "echo '{\"b\": 2}'"])(TINY).b == 2
    assert alive.readline() == "up\n"
    assert_ended(alive)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ending_refsvm_ends_the_program(alive, number):
    code = "import signal as s, refsvm.cli as c; s.signal(s.SIGINT, s.default_int_handler); exit(c.main())"
    with subprocess.Popen([sys.executable, "-c", code, "test", "--", *PARENT, "wait"]) as process:
        assert select.select([alive], [], [], 20)[0] and alive.readline() == "up\n"
        process.send_signal(number)
        assert process.wait(20) == 130
    assert_ended(alive)


def test_a_signal_while_the_program_starts_ends_it_too(alive, monkeypatch):
    start = subprocess.Popen

    def interrupted_start(*args, **options):
        process = start(*args, **options)
        assert select.select([alive], [], [], 20)[0] and alive.readline() == "up\n"
        os.kill(os.getpid(), signal.SIGTERM)
        return process

    monkeypatch.setattr(subprocess, "Popen", interrupted_start)
    assert main(["test", "--", *PARENT, "wait"]) == 130
    assert_ended(alive)


def test_a_solver_that_always_hangs_is_given_up_on(refsvm):
    status, text = refsvm("test --timeout 0.05 -- sleep 60")
    assert (status, "timed out" in text, "skipped" in text) == (1, True, True)


def test_progress_is_shown_on_a_terminal_only(refsvm, monkeypatch):
    assert "[1/" not in refsvm("test --no-shrink -- false")[1]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "[1/" in refsvm("test --no-shrink -- false")[1]


def test_the_command_and_interop_need_numpy_only():
    block = "import sys, runpy; sys.modules.update(sklearn=None, scipy=None, pytest=None, hypothesis=None)"
    code = f"{block}; runpy.run_module('refsvm', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", code, "solve", "none"], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (2, b"refsvm: none: No such file or directory\n")
