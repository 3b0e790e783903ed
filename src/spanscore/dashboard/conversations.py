"""The list of conversations, and one conversation's transcript."""

from starlette.responses import Response

from spanscore.collector.http_replies import Refusal
from spanscore.dashboard.filters import OF_TRACES, Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.pagination import Pagination
from spanscore.dashboard.traces.lists import frozen, list_page
from spanscore.storage.dashboard import conversations
from spanscore.storage.dashboard.trace_lists import listed
from spanscore.storage.rows import trace_key
from spanscore.storage.trace_filter import search_words

_CONVERSATIONS_A_PAGE = 25
_TURNS_A_PAGE = 50
_LONGEST_REASON = 1001
# Filters that choose whole conversations, as a rule, so that no turn is worth pointing out.
_OF_WHOLES = {"since", "until", "service", "environment", "user", "session", "upto", "page"}


def show_all(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, (*OF_TRACES, "page"))
    paging = Pagination(filters, _CONVERSATIONS_A_PAGE)
    with visit.collector.database.cursor() as cursor:
        selection = frozen(cursor, filters.selection())
        found, total = conversations.page(cursor, selection, paging.offset, paging.size)
        shown = {"found": found, "total": total, "is_search": filters.given.keys() - _OF_WHOLES}
        return list_page(visit, cursor, "conversations/index.html", selection, paging, **shown)


def show_one(visit: PageRequest) -> Response:
    """`turn` is a trace to point out. Other filters are those of the list that led here."""
    session, turn = visit.path["session_id"], visit.query.get("turn")
    filters = Filters.read(visit.query, (*OF_TRACES, "page"))
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        if not (whole := conversations.summaries(cursor, [session]).get(session)):
            raise Refusal(404, "No trace has this session id. It may be on its way, or deleted.")
        ids = [mark.trace_id for mark in whole.turns]
        if turn in ids:
            filters = filters.changed(page=ids.index(turn) // _TURNS_A_PAGE + 1)
        paging = Pagination(filters, _TURNS_A_PAGE)
        turns = conversations.transcript(cursor, list(map(trace_key, paging.of(ids))))
        # The scores of the whole conversation are on its latest turn.
        of_whole = {rule.name for rule in visit.collector.rules if rule.scope == "conversation"}
        latest = listed(cursor, [trace_key(ids[-1])], length=_LONGEST_REASON) if of_whole else []
    return visit.render(
        "conversations/transcript.html",
        conversation=whole,
        turns=turns,
        paging=paging,
        filters=filters,
        words=search_words(filters.value("q")),
        chosen=turn,
        of_whole=of_whole,
        latest=latest,
    )
