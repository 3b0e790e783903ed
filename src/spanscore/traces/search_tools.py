"""Most agents retrieve through a tool. Such a call is read as a retrieval too."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spanscore.traces.model import Document, Span, ToolCall, Trace
from spanscore.traces.shapes.documents import read_documents
from spanscore.traces.tool_errors import unwrapped
from spanscore.traces.tree import Tree

# Whether a tool is a search, by its name, where the configuration overrides the guess.
SearchTools = Mapping[str, bool]

_QUERY_KEYS = ("query", "q", "question", "search_query", "search", "keywords", "topic", "text")
_SEARCHES = re.compile(r"search|retriev|look.?up|find|query|ask|rag\b", re.IGNORECASE)
_CORPUS = re.compile(
    r"doc(s|ument)|\bkb|kb\b|knowledge|wiki|faq|article|polic(y|ies)|hand.?book|run.?book|manual"
    r"|passage|guid(e|ance)|terms|rules|procedure|conditions"
    r"|help|web|leaflet|library|corpus|semantic|mail|inbox|notes",
    re.IGNORECASE,
)
_RECORDS = re.compile(
    r"product|catalog|item|customer|contact|order|log|ticket|issue|code|file|flight|hotel|course|event",
    re.IGNORECASE,
)
_SQL = re.compile(r"\s*(select|with)\s.*\sfrom\s", re.IGNORECASE | re.DOTALL)
_NOTHING_FOUND = re.compile(r"\W*(no |0 |nothing|none\b|not found|$)", re.IGNORECASE)
_HEADING = re.compile(r"(found|top)? ?\d+ \w+[^\n]{0,80}:\n+", re.IGNORECASE)
_BETWEEN_PASSAGES = re.compile(r"\n\s*(?:-{3,}\s*)?\n|\n-{3,}\n|\n(?=\[\d+\] |\d+\. )")
_PROSE_WORDS = 8


def searches(trace: Trace, tree: Tree, overrides: SearchTools) -> list[Span]:
    """A retriever span for each search: a copy of its tool's span, or else of its router's."""
    runs = {id(run.call): run for run in trace.tool_runs}
    routers = {span.span_id: span for span in trace.routers}
    described = {tool.name: tool.description for span in trace.routers for tool in span.tools}
    traced = {above.span_id for span in trace.retrievers for above in tree.ancestors(span)}
    found: dict[str, Span] = {}
    for call in trace.tool_calls:
        run, is_search = runs.get(id(call)), overrides.get(call.name)
        if call.error or call.result is None or is_search is False:
            continue
        # Some providers record only the titles of what their own search found.
        if call.hosted and routers[call.span_id or ""].saw_more:
            continue
        # The retriever's own span says more than the tool around it.
        if run.span_id in traced if run else trace.retrievers:
            continue
        query, about = _query(call), f"{call.name} {described.get(call.name, '')[:200]}"
        if not (is_search or (query and _SEARCHES.search(about))):
            continue
        documents = _passages(unwrapped(call.result))
        if is_search or _is_corpus(documents, call.name, about):
            host = run or routers[call.span_id or ""]
            if earlier := found.get(host.span_id):
                query, documents = (
                    f"{earlier.input} {query}",
                    [*(earlier.documents or ()), *documents],
                )
            found[host.span_id] = replace(
                host, kind="retriever", input=query, documents=documents, call=call
            )
    return list(found.values())


def _query(call: ToolCall) -> str | None:
    arguments = call.arguments if isinstance(call.arguments, dict) else {"query": call.arguments}
    query = next((v for key in _QUERY_KEYS if isinstance(v := arguments.get(key), str)), None)
    return None if not query or _SQL.match(query) else query


def _passages(result: Any) -> list[Document]:
    if isinstance(result, dict):
        result = next((value for value in result.values() if isinstance(value, list)), [result])
    if not isinstance(result, str):
        return read_documents(result) or []
    if len(result) < 200 and _NOTHING_FOUND.match(result):
        return []
    text = result[heading.end() :] if (heading := _HEADING.match(result)) else result
    return [Document(content=p.strip()) for p in _BETWEEN_PASSAGES.split(text) if p.strip()]


def _is_corpus(documents: list[Document], name: str, about: str) -> bool:
    """A search for customers, products or log lines returns records, and not passages."""
    if _CORPUS.search(about.replace("_", " ")):
        return True
    texts = [document.content or "" for document in documents]
    has_prose = any(len(t.split()) >= _PROSE_WORDS and not t.startswith("{") for t in texts)
    return (
        has_prose
        and bool(re.match(r"search|retriev", name, re.IGNORECASE))
        and not _RECORDS.search(about)
    )
