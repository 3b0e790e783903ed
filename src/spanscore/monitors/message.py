"""An alert as the log and a webhook show it, and a webhook's notice of issues."""

import html
import re
from collections.abc import Callable
from typing import Any

from spanscore.monitors.formats import plain
from spanscore.storage.issues.notices import STATE
from spanscore.traces.jsontext import dumps
from spanscore.util.plurals import counted

_MOST_LINES, _MOST_ISSUES = 5, 50
# Other chat services that take Slack's format obey these as they stand.
_BROADCAST = re.compile(r"(?i)@(?=(?:all|channel|everyone|here)\b)")


def log_text(alert: dict[str, Any], state: str, base_url: str) -> str:
    return "\n  ".join(_lines(alert, state, base_url, str, lambda url, _: url))


def webhook_body(alert: dict[str, Any], state: str, base_url: str) -> bytes:
    """Slack shows `text`, and ignores the keys that are there for other receivers."""
    lines = _lines(
        alert, state, base_url, _escaped, lambda url, label: f"<{html.escape(url)}|{label}>"
    )
    # It may have been resolved while its first announcement waited.
    later = () if state == "resolved" else ("resolved_at", "resolution")
    known = {key: value for key, value in alert.items() if key not in later}
    urls = [_link(base_url, trace_id) for trace_id in alert["example_trace_ids"]]
    fields = _escaped(known) | {"state": state, "example_urls": urls}
    return dumps({"text": "\n".join(lines), "unfurl_links": False, **fields}).encode()


def notice_body(notice_id: str, issues: list[dict[str, Any]], base_url: str) -> bytes:
    """It has an alert's main keys too, for a receiver that expects them. The gravest come first."""
    base, lines = base_url.rstrip("/"), []
    listed: list[dict[str, Any]] = [
        it | {"url": f"{base}/issues/{it['issue_id']}"} for it in issues[:_MOST_ISSUES]
    ]
    for it in listed[:_MOST_LINES]:
        facts = [it["service"], counted(it["traces"], "trace")]
        facts += [counted(it["users"], "user")] if it["users"] else []
        is_new = it["state"] != "regressed"
        facts += [f"since release {it['first_version']}"] if is_new and it["first_version"] else []
        said = plain(f"{it['title']} ({', '.join(filter(None, facts))}).", 400)
        link = f"<{html.escape(it['url'])}|Open>"
        lines.append(f"{'New issue' if is_new else 'Regressed'}: {_escaped(said)} {link}")
    if more := len(issues[_MOST_LINES:]):
        lines.append(f"And <{html.escape(base)}/issues|{counted(more, 'more issue')}>.")
    summary = f"{counted(len(issues), 'issue')} began or came back."
    fields = {"alert_id": notice_id, "monitor": "issues", "metric": "issues", "state": STATE}
    fields |= {"summary": summary}
    rest = {"details": {}, "example_trace_ids": [], "example_urls": [], "issues": _escaped(listed)}
    return dumps({"text": "\n".join(lines), "unfurl_links": False, **fields, **rest}).encode()


def _lines(
    alert: dict[str, Any],
    state: str,
    base_url: str,
    text: Callable[[str], str],
    link: Callable[[str, str], str],
) -> list[str]:
    if state == "resolved":
        return [text(f"Resolved [{alert['monitor']}]: {alert['resolution']}")]
    details = alert["details"]
    lines = [f"Alert [{alert['monitor']}]: {alert['summary']}"]
    lines += [f"{each['text']}." for each in details["slices"][1:]]
    lines += [f"{each['traces']:,} × {each['reason']}" for each in details["reasons"]]
    lines += [f"Also: {statement}." for statement in details.get("also", ())]
    links = [link(_link(base_url, each), each[:8]) for each in alert["example_trace_ids"]]
    return [*map(text, lines), *([f"Examples: {' '.join(links)}"] if links else [])]


def _link(base_url: str, trace_id: str) -> str:
    return f"{base_url.rstrip('/')}/traces/{trace_id}"


def _escaped(value: Any) -> Any:
    """Slack reads a mention or a link only between angle brackets."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    if isinstance(value, str):
        return _BROADCAST.sub("@\u200b", html.escape(value, quote=False))
    return value
