"""Prints how evaluators agree with people."""

import json
from collections.abc import Iterator
from pathlib import Path
from textwrap import wrap
from typing import Any

from spanscore.cli.tables import print_table, printable
from spanscore.evaluators.explanations import shorten
from spanscore.storage.query.result import QueryResult
from spanscore.util.errors import InputError

Json = dict[str, Any]

_BRIEFLY = 3
_WIDTH = 100
_NO_LABELS = (
    "No reviewer's label matches. Start with: "
    "spanscore queue create first --score function_choice --sample 50"
)


def print_report(report: Json, format: str, *, in_full: bool) -> None:
    entries = report["scores"]
    if format == "json":
        print(json.dumps(entries, ensure_ascii=False, indent=2))
    elif format == "csv":
        rows = [_flat(entry) for entry in entries]
        print_table(
            QueryResult(list(rows[0]) if rows else [], [[*row.values()] for row in rows]), "csv"
        )
    else:
        parts = ["\n".join(_lines(entry, in_full)) for entry in entries] or [_NO_LABELS]
        if entries and not in_full and report["unlabelled"]:
            parts.append(f"No labels yet: {', '.join(report['unlabelled'])}.")
        parts += [
            f"End users, counted apart: {it['name']} has {it['up']:,} up and {it['down']:,} down."
            for it in report.get("feedback", ())
        ]
        print(printable("\n\n".join(parts)))


def write_examples(file: Json, path: Path) -> None:
    count, wrong = file["examples"], file["disagreements"]
    if not wrong:
        compared = f"{file['compared']:,} labels that could be compared"
        print(f"{file['name']} has no disagreement among the {compared}. Nothing was written.")
        return
    try:
        # An earlier export may be in a live judge's prompt, or have been edited.
        with path.open("x", encoding="utf-8") as written:
            written.write(file["toml"])
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    print(f"Wrote {count} of {wrong:,} disagreements to {path}.")
    if count < wrong:
        print("The rest are past --limit, would overfill a prompt, or name no single span.")
    print(f"Use them in a judge's [[score]] table: examples = {json.dumps(str(path))}")


def _lines(entry: Json, in_full: bool) -> Iterator[str]:
    version = f" (version {entry['version']})" if entry["version"] else ""
    against = f" against {entry['label']}" if entry["label"] != entry["name"] else ""
    yield f"{entry['name']}{version}{against}: {entry['reading']}"
    if entry["compared"]:
        yield from matrix_lines(entry["matrix"], "people")
    for heading, text in _facts(entry):
        yield row(heading, text)
    yield from (row("Note", note) for note in entry["notes"])
    if listed := entry["disagreements"][: None if in_full else _BRIEFLY]:
        wrong = entry["matrix"]["false_pass"] + entry["matrix"]["false_fail"]
        yield f"\n  Disagreements ({len(listed)} of {wrong:,})"
        for found in listed:
            yield from _disagreement(found)


def matrix_lines(cells: Json, who: str) -> Iterator[str]:
    yield f"\n{'':20}{who} pass   {who} fail"
    yield f"  evaluator passes  {cells['both_pass']:>11,}{cells['false_pass']:>14,}"
    yield f"  evaluator fails   {cells['false_fail']:>11,}{cells['both_fail']:>14,}\n"


def row(heading: str, text: str) -> str:
    start = f"  {heading:<16}"
    lines = wrap(text, _WIDTH - len(start), break_long_words=False, break_on_hyphens=False)
    return start + f"\n{' ' * len(start)}".join(lines)


def _facts(entry: Json) -> Iterator[tuple[str, str]]:
    if entry["counts"] and not entry["compared"]:
        yield "Labels", ", ".join(f"{shorten(w, 30)} {n:,}" for w, n in entry["counts"].items())
    if entry["compared"]:
        yield "Cohen's kappa", kappa_text(entry)
        yield "Agreement", f"{_percent(entry['accuracy'])} of {entry['compared']:,}"
        yield "Faults caught", _percent(entry["faults_caught"])
        yield "False alarms", _percent(entry["false_alarms"])
    if live := entry.get("live"):
        yield (
            "Live rule",
            f"kappa {kappa_text(live)}, on the {live['compared']:,} that both decided",
        )
        change = f"{live['fixed']:,} fixed, {live['broken']:,} broken"
        yield "Change", f"{change} (McNemar's p = {live['p_value']:.2g})"
    yield "Reviewers", _reviewers(entry["reviewers"])
    for pair in entry["reviewers"]["pairs"]:
        kappa = f"kappa {_number(pair['kappa'])} on {pair['shared']:,}"
        yield "", f"{shorten(' and '.join(pair['names']))}: {kappa}"
    if tuned := entry["threshold"]:
        yield (
            "Best threshold",
            f"{tuned['best']:g}, cross-validated kappa {_number(tuned['kappa'])}",
        )
    if tuned or entry["compared"]:
        yield "" if tuned else "Best threshold", entry["threshold_note"]
    if rate := entry.get("pass_rate"):
        low, high = map(_percent, rate["interval"])
        own = f"the evaluator says {_percent(rate['evaluator'])} of {rate['traces']:,} traces"
        yield "True pass rate", f"{_percent(rate['corrected'])} (95%: {low} to {high}); {own}"
    if entry["compared"] and "pass_rate_note" in entry:
        yield "" if rate else "True pass rate", entry["pass_rate_note"]


def kappa_text(figures: Json) -> str:
    if figures["kappa"] is None:
        return "undefined"
    low, high = figures["kappa_interval"]
    return f"{figures['kappa']:.2f} (95%: {low:.2f} to {high:.2f})"


def _reviewers(reviewers: Json) -> str:
    if not reviewers["shared"]:
        return f"{len(reviewers['names'])}; no case has the labels of two"
    return (
        f"{len(reviewers['names'])}; they agree {_percent(reviewers['agreement'])} of the time on "
        f"{reviewers['shared']:,} shared cases, Krippendorff's alpha {_number(reviewers['alpha'])}"
    )


def _disagreement(found: Json) -> Iterator[str]:
    machine, people = (
        ("passed", "failed") if found["kind"] == "false_pass" else ("failed", "passed")
    )
    yield f"  {found['trace_id']}  the evaluator {machine} it, and people {people} it"
    texts = [("asked", found["input"]), ("answered", found["output"])]
    texts.append(("evaluator", found["explanation"]))
    texts += [(shorten(label["author"] or "note", 20), label["note"]) for label in found["labels"]]
    yield from (f"      {who}: {shorten(text, 160)}" for who, text in texts if text)


def _flat(entry: Json) -> Json:
    tuned, rate = entry["threshold"] or {}, entry.get("pass_rate") or {}
    row = {key: entry[key] for key in ("name", "version", "labelled", "compared", "accuracy")}
    row |= entry["matrix"] | {"kappa": entry["kappa"]}
    row["kappa_low"], row["kappa_high"] = entry["kappa_interval"] or (None, None)
    row |= {"reviewers_alpha": entry["reviewers"]["alpha"], "threshold": tuned.get("best")}
    row["true_pass_rate"] = rate.get("corrected")
    row["true_pass_rate_low"], row["true_pass_rate_high"] = rate.get("interval", (None, None))
    return row


def _percent(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.1%}"


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"
