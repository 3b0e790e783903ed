"""The pages for queues and agreement, as they are sent."""

import re
from html import unescape
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.labelled_traces import call, evaluation, label, queue, scored
from support.spans import agent, id_of, llm, trace


def get(server, path, status=200, **query):
    reply = server.post(f"{path}?{urlencode(query)}", headers={}, method="GET")
    assert reply.status == status, reply.body
    return reply.body.decode()


def test_no_verdict_reaches_the_browser_before_the_reviewers_own(server):
    """A trace that passed and one that failed give the same page, but for their ids."""
    traces = [trace(agent() | evaluation("blind", score), llm()) for score in (0.93, 0.07)]
    server.send(*traces, service="blind")
    server.flush()
    good, bad = map(id_of, traces)
    label(server, "blind", {good: True, bad: False}, "another", explanation="Their note.")
    call(server, "feedback", [{"trace_id": bad, "name": "blind", "label": "thumbs_down"}])
    pages = []
    for trace_id in (good, bad):
        queue(server, "blind", filter={"trace_ids": [trace_id]})
        sent = get(server, "/queues/blind", reviewer="me", trace=trace_id, after=trace_id)
        pages.append(sent.replace(trace_id, "ID"))
        label(server, "blind", {trace_id: True}, "me")
        assert "own reason" in get(server, "/queues/blind", reviewer="me", trace=trace_id)
        call(server, "queues/delete", {"name": "blind"})
    assert pages[0] == pages[1]
    assert not re.search("own reason|Their note", pages[0])


def test_a_form_without_our_token_changes_nothing(server):
    [trace_id] = scored(server, "guarded", [1])
    queue(server, "guarded")
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = urlencode({"reviewer": "a", "trace_id": trace_id, "label": "pass"})
    assert server.post("/queues/guarded", answer, headers).status == 403
    assert server.post("/queues", "delete=guarded", headers).status == 403
    assert call(server, "queues/next", {"name": "guarded", "reviewer": "a"})["remaining"] == 1


def test_whoever_drew_their_own_sample_can_say_so(server):
    label(server, "own", dict.fromkeys(scored(server, "own", [1] * 11)[:10], True))
    [link] = re.findall('href="(.*)">I drew', get(server, "/agreement", score="own"))
    assert "as you said" in get(
        server, "/agreement", **dict(parse_qsl(urlsplit(unescape(link)).query))
    )


def test_pages_with_little_or_nothing_to_show(server):
    ids = scored(server, "sparse", [1, 1])
    queue(server, "sparse")
    assert "No reviewer has labelled" in get(server, "/agreement", score="sparse")
    assert "not in this queue" in get(server, "/queues/sparse", 404, reviewer="a", trace="1")
    assert "no such queue" in get(server, "/queues/none", 404)
    assert "no score" in get(server, "/agreement", 400, score="none")
    for author in "ab":
        label(server, "sparse", dict.fromkeys(ids, True), author)
        label(server, "mood", dict.fromkeys(ids, "calm"), author)
    assert "Undefined until" in get(server, "/agreement", score="sparse")
    assert "No evaluator has scored" in get(server, "/agreement", score="mood")
    assert "Needs both passes and fails" in get(server, "/agreement")
    assert "nothing to compare" in get(server, "/agreement", label="mood")
