"""Prints what `spanscore learn` found."""

import json
from collections.abc import Iterator

from spanscore.cli.labels.agreement import Json, kappa_text, matrix_lines, row
from spanscore.cli.tables import print_table, printable
from spanscore.learning.evaluator import UNITS, rule_text
from spanscore.storage.query.result import QueryResult
from spanscore.util.plurals import counted

_LISTED = ["number", "created_at", "chosen", "passes", "failures", "auc", "kappa", "threshold"]


def print_fit(found: Json, format: str) -> None:
    if format == "table":
        print(printable("\n".join(_lines(found))))
    elif format == "json":
        print(json.dumps(found, ensure_ascii=False, indent=2))
    else:
        print_models(found, format)


def print_models(found: Json, format: str) -> None:
    print_table(
        QueryResult(_LISTED, [[m[key] for key in _LISTED] for m in found["models"]]), format
    )


def _lines(found: Json) -> Iterator[str]:
    fit, name = found["fit"], found["name"]
    unit, chosen = UNITS[fit["on"]], next((m for m in found["models"] if m["chosen"]), None)
    cases = counted(fit["passes"] + fit["failures"], f"labelled {unit}")
    yield f"{name}: {cases} in {counted(fit['sessions'], 'session')}"
    if "auc" in fit:
        yield from matrix_lines(fit["matrix"], "labels")
        yield row("AUC", f"{fit['auc']:.2f} (0.5 is chance)")
        yield row("Cohen's kappa", kappa_text(fit))
        yield row("Faults caught", f"{fit['faults_caught']:.1%}")
        yield row("False alarms", f"{fit['false_alarms']:.1%}")
        yield row("Threshold", f"{fit['threshold']:g}")
        yield row("Method", f"Each {unit} was scored by a model fitted without its session.")
    if unused := fit["unused_traces"]:
        why = "missing, unreadable, or failed as a whole without saying which step"
        yield row("Left out", f"{counted(unused, 'trace')}: {why}.")
    if fit["refusal"]:
        kept = f" Model {chosen['number']} stays." if chosen else ""
        yield f"\nNo model was stored. {fit['refusal']}{kept}"
    elif chosen and found["has_rule"]:
        yield f"\nModel {chosen['number']} is in use."
        yield f"To apply it to stored traces: spanscore score --name {name}"
    else:
        yield "\nThe model is stored. To use it, add this to spanscore.toml and restart:\n"
        yield rule_text(name, fit["on"])
