"""Decides whether a tool call failed, from its span's status or from its result."""

import re
from typing import Any

from spanscore.traces.jsontext import as_text, decode, first
from spanscore.traces.model import ToolCall

_MESSAGE_CHARACTERS = 2000
# Frameworks raise these to wait for a person, or to hand the run to another agent.
_PAUSE = re.compile(
    r"\b(GraphInterrupt|NodeInterrupt|GraphBubbleUp|ParentCommand|ApprovalRequired\w*"
    r"|CallDeferred|InterruptException|HumanInputRequired)\b"
)
_FAILED_STATUS = re.compile(
    r"(\w+[_ ])?(error|errored|fail|failed|failure)|declined|denied|rejected|refused|forbidden"
    r"|unauthori[sz]ed|timeout|timed.?out|conflict|unavailable|unreachable|invalid|aborted",
    re.IGNORECASE,
)
_FAILED_TEXT = re.compile(
    r"""\A\W{0,4}(?:
        (?i: (?:an?\ |tool\ |\w+\ )?(?:error|exception|failure)(?=\s*[:(\[]|\ \d{3}|\Z)
            | (?:an\ )?error\ (?:occurred|during|while|when|in|from|calling|executing|running)\b
            | fatal\b | failed\b(?!\ \w+:) | unable\ to\b | could\ ?n[o']t\ (?!find) | cannot\b
            | (?:permission|access)\ denied | (?:request|operation|connection)\ (?:timed|failed)
            | (?:HTTP\S*\ )[45]\d\d\b
            | [45]\d\d\ (?:bad\ |unauth|forbid|not\ f|conflict|too\ many|internal|service|gateway)
        )
        | (?i:!?doctype|html).{0,200}?<title>\s*(?:Error\ )?[45]\d\d\b
        | (?:/\w+/)?\w{0,2}sh:\ [^\n]{1,100}:\ command\ not\ found
        | Traceback\ \( | ERROR\b | [\w.]+(?:Error|Exception)\b(?=[:(]) | [\w\ -]{0,30}\ FAILED\b
    )""",
    re.VERBOSE | re.DOTALL,
)
_EXIT_CODE = re.compile(
    r"^\W{0,2}(?:(?:process|command) )?exit(?:ed with)?[ _](?:code|status)\W{0,3}(-?\d+)\W{0,2}$",
    re.IGNORECASE | re.MULTILINE,
)
# A log's first line may be an error that the tool has only read.
_LOG_LINE = re.compile(r"\W{0,2}ERROR\W+\d{4}-\d\d-\d\d|.*\n\W{0,2}(INFO|WARN|WARNING|DEBUG)\b")
_LOOK_UP = re.compile(
    r"(?:^|[_.-])(?:get|list|search|find|read|look|check|fetch|query|view|show|describe|track|poll)"
    r"(?!ing|out|in\b)"
    r"|status|info|detail|history",
    re.IGNORECASE,
)
_DECIDES = re.compile(r"review|decide|decision|respond|stage", re.IGNORECASE)
_DONE = ("ed", "sent", "paid", "done")
_REASON_KEYS = ("message", "errormessage", "reason", "detail", "stderr", "errorcode")
_NO_ERROR = {"", "none", "null", "false", "ok", "0", "no error"}


def settle_error(call: ToolCall) -> None:
    """Leaves in `call.error` what went wrong, if anything did."""
    error = call.error or error_in(call.result, call.name)
    call.error = None if error and is_pause(error) else error


def is_pause(error: str) -> bool:
    return bool(_PAUSE.search(error[:200]))


def error_in(result: Any, tool: str) -> str | None:
    """The failure that a tool's result reports. Finding nothing is not one."""
    if isinstance(result, str):
        return result[:_MESSAGE_CHARACTERS] if _is_error_text(result.strip()) else None
    if not isinstance(result, dict):
        return None
    fields = {str(key).lower().replace("_", ""): value for key, value in result.items()}
    content = _mcp_content(fields)
    if fields.get("iserror") is True or _reports_failure(fields) or _refused(fields, tool):
        reason = content or fields.get("error") or first(fields, *_REASON_KEYS) or result
        if isinstance(reason, dict) and isinstance(reason.get("message"), str):
            reason = reason["message"]
        return as_text(reason)[:_MESSAGE_CHARACTERS]
    return None if (inner := unwrapped(result)) is result else error_in(inner, tool)


def unwrapped(result: Any) -> Any:
    """A result without its envelope: MCP's, or the lone key that Google's SDKs put around text."""
    if not isinstance(result, dict):
        return result
    if result.keys() in ({"result"}, {"output"}):
        return decode(next(iter(result.values())))
    return _mcp_content(result) or result


def _mcp_content(result: dict[str, Any]) -> Any:
    if not isinstance(parts := result.get("content"), list):
        return None
    texts = [p["text"] for p in parts if isinstance(p, dict) and isinstance(p.get("text"), str)]
    return decode("\n\n".join(texts))


def _is_error_text(text: str) -> bool:
    if codes := _EXIT_CODE.findall(text[:100] + "\n" + text[-100:]):
        return codes[0].strip("0") != "" and bool(_EXIT_CODE.sub("", text).strip())
    return bool(_FAILED_TEXT.match(text)) and not _LOG_LINE.match(text)


def _reports_failure(fields: dict[str, Any]) -> bool:
    flags = [fields[key] for key in ("ok", "success", "succeeded") if key in fields]
    if flags and isinstance(flags[0], bool):
        return not flags[0]
    code = first(fields, "exitcode", "returncode", "exitstatus")
    if isinstance(code, int):
        # grep and diff exit with 1 to say "no match" or "they differ", and print no complaint.
        return code != 0 and (code != 1 or bool(first(fields, "stderr") or fields.get("stdout")))
    http_status = first(fields, "statuscode", "httpstatus", "status", "code")
    if isinstance(http_status, int) and 400 <= http_status < 600:
        return True
    error = fields.get("error") or fields.get("exception")
    # A number is a count, as in a log's summary.
    if error is True or (isinstance(error, str | dict) and as_text(error).lower() not in _NO_ERROR):
        return True
    if isinstance(fields.get("errors"), list) and fields["errors"] and not fields.get("data"):
        return len(fields) <= 3
    return str(fields.get("status")).lower() == "error"


def _refused(fields: dict[str, Any], tool: str) -> bool:
    """A look-up may return a record of something that failed, such as a declined payment."""
    if _LOOK_UP.search(tool):
        return False
    status = first(fields, "status", "result", "outcome")
    if isinstance(status, str) and _FAILED_STATUS.fullmatch(status):
        # To reject or decline may be the tool's own job.
        return status[:4].lower() not in tool.lower() and not _DECIDES.search(tool)
    is_undone = any(key.endswith(_DONE) and value is False for key, value in fields.items())
    return is_undone and first(fields, *_REASON_KEYS) is not None
