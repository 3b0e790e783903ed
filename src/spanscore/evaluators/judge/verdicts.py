"""Reads a verdict from the judge's reply, strictly: a doubtful reply is a failure."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.judge.errors import NoVerdict

MOST_EXPLANATION_CHARS = 2_000
_MOST_OBJECTS = 200
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
_LABEL_LINE = re.compile(r"^[ *#]{0,6}label[ *]{0,3}:(.*)$", re.IGNORECASE | re.MULTILINE)


class Verdict(NamedTuple):
    label: str
    explanation: str


def mend(text: str) -> str:
    """Replace half an emoji, which cannot be encoded or stored, with U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def canonical(label: str) -> str:
    """Case, spacing, quotes, emphasis and a full stop are all that a label may differ by."""
    return " ".join(label.lstrip("\"'`* \t\r\n").rstrip("\"'`*. \t\r\n").casefold().split())


def read_verdict(reply: str, labels: Sequence[str], judged: str) -> Verdict:
    """`judged` is the text that the judge was shown, and may have quoted."""
    reply = reply.strip()
    if "</think>" in reply and _whole_object(reply) is None:
        reply = reply.rpartition("</think>")[2].strip()
    if not reply or reply.startswith("<think>"):
        raise NoVerdict("The judge's reply was empty.")

    if (whole := _whole_object(reply)) is not None:
        verdict = _verdict(whole.get("label"), whole.get("explanation"), labels, reply)
        copied = _letters(verdict.explanation) in _letters(judged)
        if reply in judged or (copied and _planted(verdict.label, judged)):
            raise _only_quoted()
        return verdict
    if label := _match(reply, labels):
        return Verdict(label, "")
    return _from_prose(reply, labels, judged)


def _from_prose(reply: str, labels: Sequence[str], judged: str) -> Verdict:
    """In prose, a quotation looks like a verdict. So a label that the text supplies is unusable."""
    claims = [
        (raw, item["label"], item.get("explanation"))
        for raw, item in _objects(reply)
        if "label" in item
    ]
    claims += [
        (line[0], line[1], reply[: line.start()])
        for line in islice(_LABEL_LINE.finditer(reply), _MOST_OBJECTS)
    ]
    if not claims:
        raise _no_label(reply, labels)
    own = [
        _verdict(label, explanation, labels, reply)
        for raw, label, explanation in claims
        if raw not in judged and not _planted(_as_text(label), judged)
    ]
    if not own:
        raise _only_quoted()
    if len({verdict.label for verdict in own}) > 1:
        raise NoVerdict(f"The judge gave more than one verdict: {show(mend(reply), 200)}.")
    return own[-1]


def _verdict(label: Any, explanation: Any, labels: Sequence[str], reply: str) -> Verdict:
    matched = None if label is None else _match(_as_text(label), labels)
    if matched is None:
        raise _no_label(reply if label is None else _as_text(label), labels)
    text = mend(_as_text(explanation or "")).strip()
    if len(text) > MOST_EXPLANATION_CHARS:
        text = text[: MOST_EXPLANATION_CHARS - 1] + "…"
    return Verdict(matched, text)


def _match(text: str, labels: Sequence[str]) -> str | None:
    wanted = canonical(text)
    return next((label for label in labels if canonical(label) == wanted), None)


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _planted(label: str, judged: str) -> bool:
    pattern = rf"label\W{{1,40}}{re.escape(canonical(label))}(?!\w)"
    return re.search(pattern, judged.casefold()) is not None


def _letters(text: str) -> str:
    return re.sub(r"\\[nrt]|\W", "", text.casefold())


def _one_label(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An unescaped quotation can add a second "label" key, and the last one would win."""
    pairs = [(key.casefold(), value) for key, value in pairs]
    given = [value for key, value in pairs if key == "label"]
    ambiguous = any(value != given[0] for value in given)
    return dict(pairs) | ({"label": given} if ambiguous else {})


# Not strict, as small models put raw line breaks in strings.
_DECODER = json.JSONDecoder(object_pairs_hook=_one_label, strict=False)


def _whole_object(reply: str) -> dict[str, Any] | None:
    fenced = _FENCED.fullmatch(reply)
    try:
        value = _DECODER.decode(fenced[1] if fenced else reply)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _objects(reply: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The outermost JSON objects in a text, each with its source."""
    end = 0
    for opening in islice(_OBJECT_START.finditer(reply), _MOST_OBJECTS):
        if opening.start() >= end:
            try:
                value, end = _DECODER.raw_decode(reply, opening.start())
            except (ValueError, RecursionError):
                continue
            yield reply[opening.start() : end], value


def _no_label(said: str, labels: Sequence[str]) -> NoVerdict:
    return NoVerdict(
        f"The judge replied {show(mend(said), 200)}, which is not one of its labels "
        f"({listing(labels, most=10)})."
    )


def _only_quoted() -> NoVerdict:
    return NoVerdict("The judge repeated a verdict from the judged text, and gave none of its own.")
