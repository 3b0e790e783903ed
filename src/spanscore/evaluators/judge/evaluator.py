"""The `judge` evaluator: a rubric, applied to cases by a model."""

import asyncio
import hashlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spanscore.evaluators.explanations import as_text, shorten
from spanscore.evaluators.judge.client import Judge
from spanscore.evaluators.judge.fields import DERIVED, Lines, evidence, has_text, with_system_prompt
from spanscore.evaluators.judge.prompts import Question, Template
from spanscore.evaluators.judge.rubric import Rubric, choose_rubric
from spanscore.evaluators.judge.verdicts import Verdict
from spanscore.evaluators.relevance.rank_metrics import describe, ranking_score
from spanscore.evaluators.runner import Evaluator
from spanscore.traces.model import Document
from spanscore.traces.outcomes import DocumentVerdict, Failed, Outcome, Score, Skipped, Usage

_NO_EVIDENCE = "There are no documents or tool results to check the answer against."
_NO_SYSTEM_PROMPT = "The trace records no system prompt to check the agent against."
_NO_TEXT = "The documents have no text to judge. Record their content, not only their ids."


def judge(
    *,
    client: Judge,
    rubric: str | None = None,
    prompt: str | None = None,
    labels: dict[str, float] | None = None,
    examples: list[dict[str, Any]] | str | None = None,
    threshold: float | None = None,
) -> Evaluator:
    """Ask the judge a question about each case; the score is the value of the label it gives.

    `rubric` is a built-in name or the path of a TOML file. Or give `prompt`, with `{{field}}`
    placeholders, and `labels`. `examples`, or those in the file of that name, add to a rubric's.
    """
    chosen = choose_rubric(rubric, prompt, labels, examples, threshold)
    template = Template(chosen, client.settings.max_prompt_chars)
    signature = _signature(chosen)
    score = _score_documents if chosen.per_document else _score

    async def evaluate(**fields: Any) -> Outcome:
        values = dict(signature.bind(**fields).arguments)
        if "evidence" in chosen.placeholders:
            values["evidence"] = Lines(evidence(values)) or None
            if not values["evidence"] and "evidence" not in chosen.optional:
                return Skipped(_NO_EVIDENCE, source="llm")
        if "system_prompt" in chosen.placeholders:
            values = with_system_prompt(values)
            if not values.get("system_prompt") and "system_prompt" not in chosen.optional:
                return Skipped(_NO_SYSTEM_PROMPT, source="llm")
        for name, reason in chosen.skip_if_empty.items():
            if values.get(name) in ("", [], {}):
                return Skipped(reason, source="llm")
        outcome = await score(client, chosen, template, values)
        if isinstance(outcome, Score):
            return replace(outcome, with_reference=values.get("target") is not None)
        return outcome

    identity = f"{client.settings.model}\n{template.system}\n{chosen.model_dump_json()}"
    vars(evaluate).update(
        __signature__=signature,
        scope=chosen.on or ("retriever" if chosen.per_document else "response"),
        fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:12],
    )
    return evaluate


def _signature(rubric: Rubric) -> inspect.Signature:
    """The fields that the prompt uses, so that the runner passes them or says why it cannot."""
    required = {"documents"} if rubric.per_document else set()
    required |= {*rubric.placeholders} - {*rubric.optional, *DERIVED}
    names = [field for name in rubric.placeholders for field in DERIVED.get(name, (name,))]
    return inspect.Signature(
        [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if name in required else None,
            )
            for name in dict.fromkeys(names)
        ]
    )


async def _score(
    client: Judge, rubric: Rubric, template: Template, values: Mapping[str, Any]
) -> Score | Failed:
    return await ask(client, rubric, template.question(values))


async def ask(client: Judge, rubric: Rubric, question: Question) -> Score | Failed:
    verdict, usage = await client.ask(question)
    if not isinstance(verdict, Verdict):
        return Failed(str(verdict), source="llm", usage=usage, retry=verdict.retry)
    value = rubric.labels[verdict.label].score
    reason = verdict.explanation or f"The judge said '{verdict.label}', and gave no reason."
    explanation = f"{reason} {question.note}".rstrip()
    passed = rubric.passes(verdict.label)
    score = Score(value, passed, explanation, verdict.label, source="llm", usage=usage)
    # What was cut might have changed the verdict.
    return replace(score, uncertain=bool(question.note))


async def _score_documents(
    client: Judge, rubric: Rubric, template: Template, values: Mapping[str, Any]
) -> Outcome:
    """A call for each document, so that no verdict can land on the wrong one."""
    documents = [
        item if isinstance(item, Document) else Document(content=as_text(item))
        for item in values["documents"]
    ]
    ranks = [rank for rank, document in enumerate(documents, 1) if has_text(document)]
    if documents and not ranks:
        return Skipped(_NO_TEXT, source="llm")
    each = [template.question({**values, "document": documents[r - 1].content}) for r in ranks]
    outcomes = await asyncio.gather(*(ask(client, rubric, one) for one in each))
    usage = _total([outcome.usage for outcome in outcomes if outcome.usage])

    low, high = rubric.range
    verdicts: list[DocumentVerdict | None] = [None] * len(documents)
    against = []
    for rank, outcome in zip(ranks, outcomes, strict=True):
        if isinstance(outcome, Failed):
            given = sum(isinstance(other, Score) for other in outcomes)
            error = f"Verdicts came for {given} of {len(ranks)} documents. At rank {rank}: "
            return replace(outcome, error=error + outcome.error, usage=usage)
        verdicts[rank - 1] = DocumentVerdict((outcome.score - low) / (high - low), outcome.passed)
        if not outcome.passed:
            against.append(f"On {describe(documents, rank)}: {shorten(outcome.explanation, 300)}")

    query = as_text(values["input"]) if values.get("input") else None
    score = ranking_score(verdicts, documents, query=query, source="llm")
    if not score.passed and len(ranks) < len(documents):
        return Skipped(f"{score.explanation} One of those may be relevant.", source="llm")
    notes = against[:3]
    if cut := sum(bool(one.note) for one in each):
        notes.append(f"({cut} of {len(each)} prompts were cut to fit max_prompt_chars.)")
    return replace(
        score,
        explanation=" ".join([score.explanation, *notes]),
        usage=usage,
        uncertain=score.uncertain or bool(cut),
    )


def _total(usages: Sequence[Usage]) -> Usage:
    costs = [usage.cost for usage in usages]
    return Usage(
        sum(usage.input_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
        None if None in costs else sum((cost or 0.0 for cost in costs), 0.0),
    )
