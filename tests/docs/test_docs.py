"""The manual is true: its examples and blocks run, print what it shows, and its links lead somewhere."""

import ast
import re
import shutil
import sys

import hypothesis
import pytest
from bare import ROOT, bare_python, run

import refsvm

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), ROOT / "examples" / "README.md"]
SCRIPTS = [path for path in sorted(ROOT.glob("examples/*.py")) if not path.name.startswith("adapter")]

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\[([^\[\]]*)\]\(([^)\s]+)\)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))


def python_blocks(text):
    """Each block's code, padded to keep the page's line numbers, and the output shown under it or None."""
    for block in FENCE.finditer(text):
        if block[1] == "python":
            following = FENCE.match(text[block.end() :].lstrip())
            shown = following[2] if following and following[1] == "text" else None
            yield "\n" * text.count("\n", 0, block.start(2)) + block[2], shown


def matches(shown, printed):
    """`...` stands for the rest of a number or word, and on a line of its own for any lines."""
    pattern = ""
    for line in shown.rstrip().splitlines():
        if line.strip() == "...":
            pattern += r"(?:.*\n)*"
        elif "..." in line:  # columns move with the width of what is left out
            pattern += " *" + " +".join(map(re.escape, line.split())).replace(r"\.\.\.", r"\S*") + " *\n"
        else:
            pattern += re.escape(line.rstrip()) + " *\n"
    return bool(re.fullmatch(pattern, printed.rstrip() + "\n"))


def anchors(path):
    """The headings, as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def definitions(body):
    """The dotted names that some statements define."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        if isinstance(node, ast.ClassDef):
            yield from (prefix + name for name in definitions(node.body) for prefix in ("", f"{node.name}."))
        if isinstance(node, ast.Assign | ast.AnnAssign):
            yield from map(ast.unparse, getattr(node, "targets", None) or [node.target])


def broken_links(page):
    """Relative links with no target. A link to Python whose text is `name` must lead to that name."""
    for text, target in LINK.findall(FENCE.sub("", page.read_text("utf-8"))):
        if re.match(r"\w+:", target):
            continue
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        name = re.fullmatch(r"`([\w.]+)(\(.*\))?`", text)
        if not path.exists() or (anchor and path.suffix == ".md" and anchor not in anchors(path)):
            yield target
        elif name and path.suffix == ".py":
            own = [part for part in name[1].split(".") if part not in (*path.parts, path.stem, "py")]
            if own and ".".join(own) not in definitions(ast.parse(path.read_bytes()).body):
                yield name[1]


@each_page
def test_python_blocks_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "__main__"}
    for code, shown in python_blocks(page.read_text("utf-8")):
        exec(compile(code, page, "exec"), namespace)
        printed = capsys.readouterr().out
        assert shown is None or matches(shown, printed), f"{code.strip()}\n\nprints\n{printed}\nnot\n{shown}"


@pytest.mark.parametrize("number", range(5))
def test_the_pages_own_adapter_passes_its_hypothesis_recipe(number):
    blocks = [code for code, _ in python_blocks((ROOT / "docs" / "harness.md").read_text("utf-8"))]
    namespace = {}
    exec(blocks[0].partition("results =")[0], namespace)
    exec(next(code for code in blocks if "@given" in code), namespace)
    hypothesis.seed(number)(namespace["test_optimal_on_drawn_problems"])()


@each_page
def test_links_lead_to_what_they_name(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_example_runs(script, tmp_path):
    printed = run(sys.executable, "-W", "error::RuntimeWarning", script, cwd=tmp_path)
    assert printed
    assert re.findall(r"Wrote (\S+)", printed) == [path.name for path in tmp_path.iterdir()]


def test_the_demo_needs_only_numpy(tmp_path):
    printed = run(bare_python(tmp_path, "numpy", "refsvm"), ROOT / "examples" / "demo.py", cwd=tmp_path)
    assert printed.count("KKT check: PASS") == 2
    assert float(re.search(r"its w is within (\S+)", printed)[1]) < 1e-7


def test_the_demo_fails_on_a_wrong_answer(tmp_path):
    sabotage = (
        "import refsvm, runpy, sys;"
        "refsvm.solve_primal = lambda problem: refsvm.solve_dual(problem.replace(C=2));"
        "runpy.run_path(sys.argv[1])"
    )
    printed = run(sys.executable, "-c", sabotage, ROOT / "examples" / "demo.py", cwd=tmp_path, status=1)
    assert "KKT check: FAIL" in printed


def test_every_example_is_listed():
    listed = {target for _, target in LINK.findall((ROOT / "examples" / "README.md").read_text("utf-8"))}
    assert {path.name for path in ROOT.glob("examples/*.py")} <= listed


def test_every_public_name_is_in_the_reference():
    code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert set(refsvm.__all__) <= set(re.findall(r"\w+", code))


def test_the_reference_states_the_limits_that_the_code_has():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    limits = re.findall(r"\| ([\d,]+) \| \[`(\w+)`\]\(\.\./refsvm/(\w+)\.py\)", text)
    assert limits
    for value, name, module in limits:
        assert getattr(getattr(refsvm, module), name) == int(value.replace(",", "")), name


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("b = 1.5", "b = 1.5\n", True),
        ("b = 1.5", "b = 1.55\n", False),
        ("b = 1.5", "b = 125\n", False),
        ("b = 1.5", "b = 1.5\nmore\n", False),
        ("gap ...  ok", "gap 1.1e-16 ok\n", True),
        ("gap ...  ok", "gap 1.1e-16 not ok\n", False),
        ("b = 1.5...", "b = 1.6\n", False),
        ("first\n...\nlast", "first\na\nb\nlast\n", True),
        ("first\n...\nlast", "first\na\n", False),
    ],
)
def test_output_is_compared_strictly_apart_from_the_wildcard(shown, printed, same):
    assert matches(shown, printed) == same


def test_output_belongs_only_to_the_block_directly_above_it():
    text = "```python\na\n```\n\n```text\n1\n```\n```python\nb\n```\nProse.\n```text\n2\n```\n"
    assert [(code.strip(), shown) for code, shown in python_blocks(text)] == [("a", "1\n"), ("b", None)]


def test_broken_links_are_found(tmp_path):
    shutil.copy(ROOT / "refsvm" / "solution.py", tmp_path)
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[a](#a-title) [`Solution.margin`](solution.py) [`solution.py`](solution.py)\n"
        "[b](#other) [c](gone.md) [`Step.margin`](solution.py) [`gone(x)`](solution.py)"
    )
    assert list(broken_links(page)) == ["#other", "gone.md", "Step.margin", "gone"]
