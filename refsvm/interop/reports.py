"""What the command prints or writes about verdicts: text, JSON and JUnit's XML."""

import json
import math
import sys
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from ..testing import CaseResult, Results, Verdict
from ..testing.shrinking import MAX_ROWS
from .protocol import VERSION, problem_to_json

PASS, FAIL, BAD_INPUT = 0, 1, 2  # exit statuses


def print_text(text: object) -> None:
    """Print, with escapes for what the console's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(_printable(str(text)).encode(encoding, "backslashreplace").decode(encoding))


def _printable(text: str) -> str:
    """With nothing in it that a terminal would act on, or that XML cannot hold."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def print_json(**data: Any) -> None:
    print(json.dumps({"version": VERSION, **data}))


def complain(message: object, status: int) -> int:
    print(f"refsvm: {message}", file=sys.stderr)
    return status


def verdict_to_json(verdict: Verdict) -> dict[str, Any]:
    data = {name: getattr(verdict, name) for name in ("tol", "cause", "diagnosis", "unchecked")}
    return data | {"excess": verdict.excess if math.isfinite(verdict.excess) else None}


def results_to_json(results: Results, tol: float) -> dict[str, Any]:
    data = {"ok": results.ok, "tier": results.tier, "tol": tol}
    found = {"cause": results.cause, "diagnosis": results.diagnosis}
    return data | found | {"results": list(map(_result_to_json, results.results))}


def _result_to_json(result: CaseResult) -> dict[str, Any]:
    data = {"name": result.name, "status": result.status, "message": result.message}
    repeat = {"problem": problem_to_json(result.problem), "snippet": result.snippet} if result.snippet else {}
    return data | ({} if result.verdict is None else verdict_to_json(result.verdict)) | repeat


def results_to_text(results: Results) -> str:
    if results.failures:
        return f"{results.findings}\n\n{_how_to_repeat(results.smallest_failure)}"
    unchecked = sorted({part for r in results.results if r.verdict for part in r.verdict.unchecked})
    return f"{results.findings}\nunchecked: {', '.join(unchecked)}" if unchecked else results.findings


def _how_to_repeat(failure: CaseResult) -> str:
    if len(failure.problem.y) > MAX_ROWS:
        return f"To reproduce {failure.name}, give its name after -k. `refsvm cases` then writes its input."
    line = json.dumps(problem_to_json(failure.problem))
    return f"To reproduce {failure.name}, give your program this line:\n\n{line}"


def results_to_junit(results: Results) -> str:
    """Expected failures count as skipped, as they do in pytest's reports."""
    suite = Element("testsuite", name=f"refsvm {results.tier}".strip())

    def add(name: str, tag: str, text: str) -> None:
        case = SubElement(suite, "testcase", classname=f"refsvm.{results.tier or 'cases'}", name=name)
        if tag:
            SubElement(case, tag, message=_printable(text).partition("\n")[0]).text = _printable(text)

    for result in results.results:
        if result.status == "failed":
            tag = "error" if result.verdict is None else "failure"
            add(result.name, tag, f"{result.message}\n\n{_how_to_repeat(result)}")
        elif result.status in ("skipped", "xfailed"):
            add(result.name, "skipped", result.message)
        else:
            add(result.name, "", "")
    if not (results.ok or results.failures):
        add("the whole run", "failure", results.summary)
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counted.items()}
    root = Element("testsuites")
    root.append(suite)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'
