"""Runs as JSON, Markdown and JUnit XML."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from spanscore.cli.experiments.lines import brief, number, summaries, title, worst
from spanscore.comparisons import Run
from spanscore.comparisons.gates import reasons
from spanscore.comparisons.records import run_record
from spanscore.experiments.values import plain, plain_row

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#@]|(?<=\w):(?=//)|(?<=www)\.")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_JUNIT_TAGS = {"wrong": "failure", "failed": "error", "skipped": "skipped"}


class RunReport(NamedTuple):
    run: Run
    by: Sequence[str]
    # Why the gate failed; None where there is no gate.
    shortfalls: list[str] | None


def as_json(records: Iterable[Any]) -> str:
    return json.dumps(list(records), ensure_ascii=False, indent=2)


def escaped(text: str) -> str:
    """Users' text makes no tag, link, mention or new cell."""
    # A mention is found after escapes are read, so it is broken by a space of no width.
    return _MARKUP.sub(r"\\\g<0>", text).replace("@", "@\u200b")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _json(finding: RunReport) -> dict[str, Any]:
    run, by, shortfalls = finding
    record = run_record(run)
    rows = [plain_row(row) for row in record.pop("rows")]
    record["by"] = {
        column: {
            plain(value): {name: asdict(summary) for name, summary in each.items()}
            for value, each in run.by(column).items()
        }
        for column in by
    }
    gate = {"passed": not shortfalls, "reasons": plain(shortfalls)}
    return record | {"gate": None if shortfalls is None else gate, "rows": rows}


def _markdown(finding: RunReport) -> str:
    run, by, shortfalls = finding
    scores = [(f"{name}, {split}" if split else name, s) for name, split, s in summaries(run, by)]
    parts = [f"### {escaped(title(run))}", markdown_table(("Score", "Result"), scores)]
    if issues := [(brief(i.issue_id), brief(i.title, 200), i.sentence()) for i in run.issues]:
        parts.append(markdown_table(("Issue", "Title", "Result"), issues))
    if shortfalls is not None:
        firsts = " ".join(escaped(brief(s.partition("\n")[0], 300)) for s in shortfalls)
        parts.append(f"**Gate failed.** {firsts}" if shortfalls else "**Gate passed.**")
    if red := [row for row in run.rows if row.status in ("wrong", "failed")]:
        shown = worst(red)
        cells = (
            (
                *(number(run, row), row.status, brief(row.data, 100)),
                *("" if row.error else brief(row.output, 100), brief(" ".join(reasons(row)), 400)),
            )
            for row in shown
        )
        parts.append(markdown_table(("Row", "Status", "Input", "Output", "Why"), cells))
        parts += [f"And {len(red) - len(shown):,} more."] * (len(shown) < len(red))
    return "\n\n".join(parts)


def _junit(findings: Sequence[RunReport]) -> str:
    root = Element("testsuites", name="spanscore")
    root.extend([_suite(finding) for finding in findings])
    root.attrib |= _totals(root)
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}'


def _suite(finding: RunReport) -> Element:
    """A case for each row, and one for the gate."""
    run, _, shortfalls = finding
    suite = Element("testsuite", name=run.name, timestamp=run.started_at)
    for row in run.rows:
        name, seconds = f"{number(run, row)} {brief(row.data, 100)}", row.duration_ms / 1000
        case = SubElement(suite, "testcase", classname=run.name, name=name, time=f"{seconds:.3f}")
        if tag := _JUNIT_TAGS.get(row.status):
            why = [brief(reason, 4000) for reason in reasons(row)]
            values = {"Input": row.data, "Output": row.output, "Target": row.target}
            shown = [f"{label}: {brief(v, 2000)}" for label, v in values.items() if v is not None]
            SubElement(case, tag, message=brief(" ".join(why), 400)).text = "\n".join(why + shown)
    if shortfalls is not None:
        case = SubElement(suite, "testcase", classname=run.name, name="gate", time="0")
        if shortfalls:
            message = shortfalls[0].partition("\n")[0]
            SubElement(case, "failure", message=message).text = "\n".join(shortfalls)
    suite.attrib |= _totals(suite)
    return suite


def _totals(element: Element) -> dict[str, str]:
    tags = Counter(inner.tag for inner in element.iter())
    names = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    seconds = sum(float(case.attrib["time"]) for case in element.iter("testcase"))
    return {name: str(tags[tag]) for name, tag in names.items()} | {"time": f"{seconds:.3f}"}


WRITERS: dict[str, Callable[[Sequence[RunReport]], str]] = {
    "json": lambda findings: as_json(map(_json, findings)),
    "markdown": lambda findings: "\n\n".join(map(_markdown, findings)),
    "junit": _junit,
}
