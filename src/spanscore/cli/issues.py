"""Prints `spanscore issues`."""

from typing import Any

from spanscore.cli.tables import print_table
from spanscore.monitors.formats import plain
from spanscore.storage.query.result import QueryResult
from spanscore.util.plurals import counted

Json = dict[str, Any]


def print_issues(found: Json) -> None:
    table = QueryResult(["id", "issue", "traces", "users", "service", "since release", "state"])
    for it in found["issues"]:
        title = plain(it["title"], 140) + " (uncertain)" * (it["uncertain"] == it["traces"])
        where = (plain(it[key] or "-", 40) for key in ("service", "first_version"))
        table.rows.append([it["issue_id"], title, it["traces"], it["users"], *where, it["state"]])
    if table.rows:
        print_table(table)
        print()
    totals = ", ".join(f"{count:,} {state}" for state, count in found["totals"].items() if count)
    print(f"In all: {totals}." if totals else "There are no issues.")


def print_change(changed: Json) -> None:
    print(f"Issue {changed['issue_id']} is now {changed['state']}.")


def print_issue(found: Json) -> None:
    it = found["issue"]
    cause = (it["service"], it["score"] or "tool error", it["fault"], it["subject"])
    print(f"{plain(it['title'], 140)}\n{' · '.join(map(plain, filter(None, cause)))}\n")
    counts = [counted(it["traces"], "trace"), counted(it["users"], "user")]
    counts += [f"{it[key]:,} {key}" for key in ("uncertain", "dismissed") if it[key]]
    print(f"{it['state'].title()}: {', '.join(counts)}.")
    if it["first_seen"]:
        first, last = (it[key][:16].replace("T", " ") for key in ("first_seen", "last_seen"))
        release = f", in release {plain(it['first_version'])}" if it["first_version"] else ""
        print(f"First seen {first} UTC{release}. Last seen {last}.")
    common = [
        f"{each['dimension']} {plain(each['value'])}: {each['traces'] / it['traces']:.0%}, "
        f"against {each['healthy'] / found['healthy']:.0%} of healthy traces"
        for each in found["in_common"]
    ]
    common += [
        f"issue {each['issue_id']} ({plain(each['title'])}): {each['traces'] / it['traces']:.0%}"
        for each in found["together_with"]
    ]
    requests = [f"{each['traces']:,} × {plain(each['example'], 120)}" for each in found["requests"]]
    examples = [
        f"{each['trace_id']}  {plain(each['reason'] or '', 300)}" for each in found["examples"]
    ]
    for heading, lines in (("In common", common), ("Requests", requests), ("Examples", examples)):
        if lines:
            print("\n  ".join([f"\n{heading}", *lines]))
