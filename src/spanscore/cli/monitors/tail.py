"""`spanscore tail`: follows a collector's scored traces, through its restarts."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from spanscore.api.monitors import tail
from spanscore.client.http import HttpClient
from spanscore.client.location import Location
from spanscore.monitors.formats import plain
from spanscore.util.errors import ServerError

_POLL_SECONDS = 0.5
_REMEMBERED_TRACES = 10_000
_MOST_TOOL_ERRORS = 5

Json = dict[str, Any]


def print_tail(location: Location, asked: Json, *, follow: bool, as_json: bool) -> None:
    # A trace comes again whenever it is scored again, as each turn is when the next one comes.
    shown: dict[str, int] = {}
    for page in _pages(location, asked):
        for trace in page["traces"]:
            text = json.dumps(trace) if as_json else _described(trace)
            wrong = _faults(trace) + trace["tool_errors"]
            gist = hash(text if as_json else (_verdict(trace), *map(str, wrong)))
            if shown.pop(trace["trace_id"], None) != gist:
                print(text)
            shown[trace["trace_id"]] = gist
            if len(shown) > _REMEMBERED_TRACES:
                del shown[next(iter(shown))]
        sys.stdout.flush()
        if not follow:
            return
        if not page["more"]:
            time.sleep(_POLL_SECONDS)


def _pages(location: Location, asked: Json) -> Iterator[Json]:
    # A file is closed at once, or no collector could open it.
    with location.reader() as client:
        page = client.call(tail, asked)
    yield page
    is_waiting = False
    while True:
        try:
            if not (address := location.server()):
                raise ServerError(f"No collector is running on {location.file}")
            client = HttpClient(address)
            page, is_waiting = client.call(tail, asked | {"after": page["through"]}), False
        except ServerError as error:
            if not is_waiting:
                print(f"{str(error).rstrip('.')}. Waiting; Ctrl-C stops.", file=sys.stderr)
            is_waiting = True
            time.sleep(_POLL_SECONDS)
        else:
            yield page


def _described(trace: Json) -> str:
    scores, faults = trace["scores"], _faults(trace)
    lines = [
        f"{trace['start_time'][11:19]}  {_verdict(trace):<8}  {trace['trace_id']}  "
        f"{plain(trace['service'] or '-', 40)}  {trace['duration_ms']:,.0f} ms  "
        f"{plain(trace['input'] or '', 100)}".rstrip()
    ]
    if trace["status"] == "error":
        lines.append(f"error: {plain(trace['error'] or 'no message', 300)}")
    lines += [f"{_figure(s)}: {plain(s['explanation'] or 'no explanation', 300)}" for s in faults]
    errors = Counter((call["tool"], call["error"]) for call in trace["tool_errors"])
    for (tool, error), times in errors.most_common(_MOST_TOOL_ERRORS):
        lines.append(
            f"tool error in {plain(tool)}{f' ×{times}' * (times > 1)}: {plain(error, 300)}"
        )
    if len(errors) > _MOST_TOOL_ERRORS:
        lines.append(f"{len(trace['tool_errors']):,} tool errors in all")
    rest = [_figure(s) for s in scores if s["status"] == "scored" and s not in faults]
    if skipped := sum(s["status"] == "skipped" for s in scores):
        rest.append(f"{skipped} skipped")
    return "\n    ".join([*lines, ", ".join(rest)] if rest else lines)


def _faults(trace: Json) -> list[Json]:
    return [s for s in trace["scores"] if _is_failure(s) or s["status"] == "failed"]


def _is_failure(score: Json) -> bool:
    return score["passed"] is False and not score["dismissed"]


def _verdict(trace: Json) -> str:
    scores = trace["scores"]
    if any(map(_is_failure, scores)):
        return "FAIL"
    if trace["status"] == "error" or any(score["status"] == "failed" for score in scores):
        return "ERROR"
    if trace["tool_errors"]:
        return "TOOL ERR"
    return "pass" if any(score["passed"] for score in scores) else "unjudged"


def _figure(score: Json) -> str:
    shown = score["status"] if score["score"] is None else f"{score['score']:.2f}"
    note = " (dismissed)" if score["dismissed"] else " (uncertain)" * score["uncertain"]
    return f"{plain(score['name'])} {shown}{note}"
