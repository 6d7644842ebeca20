"""The command in a project's CI: own cases, files of answers, baselines and reports."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from refsvm import Problem, solve_dual
from refsvm.cli import main
from refsvm.interop import Command, CommandError, answer_from_json, problem_from_json

ADAPTER = [sys.executable, "-I", "-S", Path(__file__).parents[2] / "examples" / "adapter.py"]
OWN = '{"X": [[0], [2], [3]], "y": [0, 1, 1]}\n{"name": "#2", "X": [[0], [1]], "y": [-1, 1], "C": [4]}\n'


@pytest.fixture
def refsvm(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, *words):
        status = main([*line.split(), *map(str, words)])
        out, err = capsys.readouterr()
        return status, out + err

    return run


@pytest.fixture
def replies(refsvm):
    """Right replies to the file "cases", by name."""
    refsvm("cases --examples 0 -o cases")
    cases = map(json.loads, Path("cases").read_text().splitlines())
    return {
        case["name"]: {key: case["expected"][key] for key in ("w", "b", "decision_new")} for case in cases
    }


def save(replies, named=True):
    lines = [json.dumps(({"name": name} if named else {}) | reply) for name, reply in replies.items()]
    Path("answers").write_text("\n".join(lines))


def statuses(text):
    return {result["name"]: result["status"] for result in json.loads(text)["results"]}


@pytest.mark.parametrize("text", [OWN, "\ufeff" + OWN.replace("\n", "\r\n\r\n"), OWN.strip()])
def test_own_cases_are_run_and_written_out(refsvm, text):
    Path("own").write_bytes(text.encode())
    assert statuses(refsvm("test --json --cases own --", *ADAPTER)[1]) == {"case-0": "passed", "#2": "passed"}
    (line,) = refsvm("cases --cases own -k #2")[1].splitlines()
    assert json.loads(line)["expected"]["objective"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "own: cases is empty"),
        (OWN + "{\n", "own:3: this is not JSON"),
        ("[1]", "own:1: this is not a JSON object"),
        ("[" * 100_000, "own:1: this is not JSON"),
        ('{"X": [[0], [1]]}', "own:1: a problem needs the keys X and y"),
        ('{"X": [[0], ["a"]], "y": [0, 1]}', "own:1: X must hold real numbers"),
        (OWN.replace('"C": [4]', '"kernel": "rbf"'), "own:2: kernel must be an object"),
        (OWN.replace('"C": [4]', '"kernel": {"name": "rbf"}'), "gamma"),
        (OWN.replace('"#2"', '"case-0"'), "2 cases have the name"),
        (OWN.replace('"#2"', "7"), "own:2: name must be"),
    ],
    ids=lambda text: text[-20:],
)
def test_bad_cases_exit_with_2(refsvm, text, message):
    Path("own").write_text(text)
    status, printed = refsvm("test --cases own -- true")
    assert status == 2 and message in printed


def test_k_selects_by_glob_or_by_any_whole_name(refsvm):
    text = refsvm("test --json -k *-small-C -k rbf-drawn-7-3 --", *ADAPTER)[1]
    assert statuses(text) == {"linear-small-C": "passed", "rbf-drawn-7-3": "passed"}
    assert [refsvm(f"test -k {glob} -- true")[0] for glob in ("poly-*", "overlap")] == [2, 2]


@pytest.mark.parametrize("named", [True, False])
def test_a_file_of_answers_is_judged(refsvm, replies, named):
    save(dict(reversed(replies.items())) if named else replies, named)
    assert refsvm("judge cases answers") == (0, "PASS on the given cases: 14 passed\nunchecked: alpha\n")
    replies["linear-overlap"]["b"] += 1
    replies |= {"linear-wide": {"skip": "d > n"}, "linear-small-C": {"error": "out of memory"}}
    save(replies, named)
    status, text = refsvm("judge --json cases answers")
    odd = {name: status for name, status in statuses(text).items() if status != "passed"}
    assert odd == {"linear-overlap": "failed", "linear-wide": "skipped", "linear-small-C": "failed"}
    assert status == 1 and "out of memory" in text


def test_a_missing_answer_never_passes_or_enters_a_baseline(refsvm, replies):
    replies.popitem()
    save(replies)
    assert refsvm("judge cases answers")[0] == 1
    assert refsvm("judge cases answers --write-baseline known")[0] == 2
    save(replies, named=False)
    assert "13 answers to 14 cases" in refsvm("judge cases answers")[1]
    save({"stranger": {"w": [1]}})
    assert refsvm("judge cases answers")[0] == 2
    assert refsvm("judge cases cases")[0] == 1


@pytest.mark.parametrize(
    ("reply", "status"), [("refuse", "passed"), ("error", "failed"), ("skip", "skipped")]
)
def test_only_a_refusal_passes_an_inseparable_case(refsvm, reply, status):
    refsvm("cases -k linear-hard-xor-inseparable -o cases")
    save({"linear-hard-xor-inseparable": {reply: "no"}})
    assert list(statuses(refsvm("judge --json cases answers")[1]).values()) == [status]


def test_a_program_that_declines_everything_fails(refsvm):
    status, text = refsvm("test --examples 0 --junit report -- echo", '{"skip": "not yet"}')
    assert (status, text.count("not yet"), "14 skipped" in text) == (1, 1, True)
    assert ElementTree.parse("report").find("testsuite").get("failures") == "1"


def test_a_baseline_makes_todays_failures_expected_and_no_others(refsvm, replies):
    replies["linear-overlap"]["b"] += 1
    save(replies)
    assert refsvm("judge cases answers --write-baseline known")[0] == 0
    assert refsvm("judge cases answers --baseline known")[0] == 0
    assert refsvm("judge cases answers --baseline known -k linear-wide")[0] == 0
    for name in "linear-overlap", "linear-wide":
        save(replies | {name: {"error": "segfault"}})
        status, text = refsvm("judge --json cases answers --baseline known")
        assert (status, statuses(text)[name]) == (1, "failed")


def test_writing_a_baseline_loses_nothing(refsvm, replies):
    known = {
        "linear-overlap": "wrong answer: see the manual",
        "linear-wide": "crash: mended",
        "rbf-xor": "slow",
    }
    Path("known").write_text(json.dumps({"version": 1, "expected_failures": known}))
    replies["linear-overlap"]["b"] += 1
    save(replies)
    refsvm("judge cases answers --write-baseline known")
    del known["linear-wide"]
    assert json.loads(Path("known").read_text())["expected_failures"] == known
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert refsvm("test --examples 0 --write-baseline known -- false")[0] == 1
    for line in "--write-baseline cases", "--junit answers", "--baseline known --junit known":
        assert refsvm(f"judge cases answers {line}")[0] == 2
    assert refsvm("test --write-baseline answers -- true")[0] == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_baseline_is_written_past_three_timeouts(refsvm):
    Path("own").write_text("".join(f'{{"X": [[0], [2]], "y": [0, 1], "C": {C}}}\n' for C in (2, 2, 2, 2, 1)))
    program = ["sh", "-c", """grep -q '"C": 1' && echo '{"w": [1], "b": -1}' || sleep 60"""]
    assert refsvm("test --cases own --timeout 1 --write-baseline known --", *program)[0] == 0
    assert len(json.loads(Path("known").read_text())["expected_failures"]) == 4


def test_the_junit_report_counts_each_outcome_and_keeps_text_as_text(refsvm, replies):
    replies["linear-overlap"]["b"] += 1
    save(replies | {"linear-wide": {"skip": "no"}, "linear-small-C": {"error": "</error> & \x1b\x00\ud800"}})
    assert "\x1b" not in refsvm("judge cases answers --junit report")[1]
    suite = ElementTree.parse("report").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["14", "1", "1", "1"]
    assert "</error> &" in suite.find("*/error").text


def test_a_failure_shows_the_line_that_repeats_it(refsvm):
    status, text = refsvm("test --examples 0 -- sh -c", "echo broken >&2; exit 1")
    assert (status, text.count("broken")) == (1, 1)
    assert solve_dual(problem_from_json(json.loads(text.splitlines()[-1]))).report.ok


@pytest.mark.parametrize(
    "text",
    ['{"w": [[1], [2]], "b": [-1]}', '{"w": [[1, 2]], "b": [[-1]], "alpha": {}}', '{"w": [1, 2], "b": -1}'],
)
def test_an_answer_as_r_writes_it(text):
    answer = answer_from_json(json.loads(text))
    assert (answer.w, answer.b, answer.alpha) == ([1, 2], -1, None)


@pytest.mark.parametrize("text", ['{"w": [[1, 2], [3, 4]]}', '{"w": [1], "b": [1, 2]}', '{"w": ["NA"]}'])
def test_what_is_no_vector_is_refused(text):
    with pytest.raises(TypeError, match="must hold numbers"):
        answer_from_json(json.loads(text))


@pytest.mark.parametrize("start", [b"#!/bin/sh\r\n", b"#!/no/such/shell\n", b""])
def test_a_script_that_cannot_start_says_so(tmp_path, start):
    path = tmp_path / "solver"
    path.write_bytes(start + b"echo {}\n")
    path.chmod(0o755)
    with pytest.raises(CommandError, match=r"could not be started.*#!"):
        Command([path])(Problem([[0], [2]], [-1, 1]))
