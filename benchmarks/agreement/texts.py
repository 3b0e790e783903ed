"""Similarity, relevance and groundedness against people's labels."""

import asyncio
import json
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from benchmarks.agreement.figures import (
    Result,
    Row,
    by_source,
    figures,
    read_rows,
    score_all,
    verdicts,
)
from benchmarks.agreement.help_centre_replies import help_centre_replies
from benchmarks.agreement.help_centre_searches import help_centre_searches
from spanscore.evaluators.answer_similarity import answer_similarity
from spanscore.evaluators.case import Case
from spanscore.evaluators.groundedness import groundedness as groundedness_evaluator
from spanscore.evaluators.models import Models
from spanscore.evaluators.retrieval_relevance import retrieval_relevance
from spanscore.evaluators.text.words import words
from spanscore.traces.model import Document, Message, ToolCall
from spanscore.traces.outcomes import Score

BASELINE_COSINE = 0.5
BASELINE_OVERLAP = 0.7


@cache
def models() -> Models:
    return Models()


def similarity(data: Path) -> list[Result]:
    """The baseline is the share of words that the two sentences have in common."""
    rows = read_rows(data, "similarity")
    cases = [Case(output=row["a"], target=row["b"]) for row in rows]
    ours = verdicts(score_all(answer_similarity(models=models()), cases))
    pairs = [(set(words(row["a"])), set(words(row["b"]))) for row in rows]
    baseline = [(len(a & b) / len(a | b), True) for a, b in pairs]
    return by_source("similarity", rows, "similarity", ours, baseline)


def relevance(data: Path) -> list[Result]:
    """The baseline is the cosine of query and document."""
    rows = read_rows(data, "relevance") + help_centre_searches()
    cases = [Case(input=r["query"], documents=[Document("1", r["document"])]) for r in rows]
    outcomes = score_all(retrieval_relevance(models=models()), cases)
    ours = [(isinstance(o, Score) and o.documents[0]) or (1.0, True) for o in outcomes]
    queries, documents = (
        asyncio.run(models().embed([row[key] for row in rows])) for key in ("query", "document")
    )
    baseline = [(c, c >= BASELINE_COSINE) for c in (queries * documents).sum(axis=1)]
    return by_source("relevance", rows, "relevant", ours, baseline)


def groundedness(data: Path) -> list[Result]:
    """The baseline is the share of the answer's words that the evidence holds."""
    evaluator = groundedness_evaluator(models=models())
    rows = read_rows(data, "groundedness") + help_centre_replies()
    ours = verdicts(score_all(evaluator, [grounded_case(row) for row in rows]))
    baseline = [_overlap(row["answer"], [row["context"]]) for row in rows]
    results = by_source("groundedness", rows, "grounded", ours, baseline)

    replies = list(healthy_replies(read_rows(data, "trajectories")))
    ours = verdicts(score_all(evaluator, replies))
    baseline = [_overlap(case.output, [m.text for m in case.messages or []]) for case in replies]
    measured = (figures([True] * len(replies), given) for given in (ours, baseline))
    results.append(Result("groundedness/healthy", len(replies), *measured))

    rows = list(everyday_replies())
    ours = verdicts(score_all(evaluator, [row["case"] for row in rows]))
    baseline = [_overlap(row["case"].output, row["evidence"]) for row in rows]
    return results + by_source("groundedness", rows, "grounded", ours, baseline)


def everyday_replies() -> Iterator[Row]:
    """The model-labelled replies of replies.toml."""
    text = Path(__file__).with_name("replies.toml").read_text(encoding="utf-8")
    for each in tomllib.loads(text)["exchange"]:
        documents = [Document(content=text) for text in each.get("documents", [])]
        calls = [ToolCall(each["tool"], result=each["result"])] if "tool" in each else []
        for answer in each["grounded"] + each.get("ungrounded", []):
            yield {
                "source": "everyday",
                "case": Case(each["question"], answer, tool_calls=calls, documents=documents),
                "evidence": each.get("documents") or [each["result"]],
                "grounded": answer in each["grounded"],
            }


def grounded_case(row: Row) -> Case:
    """A context in JSON is a tool's result, and any other a retrieved document."""
    case = Case(input=row["question"], output=row["answer"])
    if row["context"].startswith("{"):
        case.tool_calls = [ToolCall("look_up", result=json.loads(row["context"]))]
    else:
        case.documents = [Document("1", row["context"])]
    return case


def healthy_replies(runs: Sequence[Row]) -> Iterator[Case]:
    """Each reply of a successful conversation that follows a tool's result."""
    for run in runs:
        messages = [_message(message) for message in run["messages"]] if run["success"] else []
        for at, message in enumerate(messages):
            replies = message.role == "assistant" and message.text and not message.tool_calls
            if replies and any(earlier.role == "tool" for earlier in messages[:at]):
                yield Case(output=message.text, messages=messages[:at])


def _message(message: Row) -> Message:
    calls = [
        ToolCall(call["function"]["name"], json.loads(call["function"]["arguments"]), call["id"])
        for call in message.get("tool_calls") or []
    ]
    return Message(message["role"], message["content"] or "", calls, message.get("tool_call_id"))


def _overlap(answer: str, evidence: list[str]) -> tuple[float, bool]:
    known, said = set(words(" ".join(evidence))), words(answer)
    share = sum(word in known for word in said) / (len(said) or 1)
    return share, share >= BASELINE_OVERLAP
