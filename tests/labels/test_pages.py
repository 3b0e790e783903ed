"""The pages for queues and agreement, as they are sent."""

import json
import re
from html import unescape
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.labelled_traces import call, evaluation, label, queue, scored
from support.pages import submit
from support.spans import agent, id_of, llm, trace


def get(server, path, status=200, who="", **query):
    cookie = {"Cookie": f"spanscore_reviewer={who}"}
    reply = server.post(f"{path}?{urlencode(query)}", headers=cookie, method="GET")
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
        sent = get(server, "/queues/blind", who="me", trace=trace_id, after=trace_id)
        pages.append(sent.replace(trace_id, "ID"))
        label(server, "blind", {trace_id: True}, "me")
        assert "own reason" in get(server, "/queues/blind", who="me", trace=trace_id)
        call(server, "queues/delete", {"name": "blind"})
    assert pages[0] == pages[1]
    assert not re.search("own reason|Their note", pages[0])


def test_a_reviewer_sees_the_chat_that_the_agent_was_given(server):
    said = [("user", "Where is it?"), ("assistant", "Shall I cancel it?"), ("user", "Yes please")]
    chat = json.dumps([{"role": role, "content": text} for role, text in said])
    server.send(trace(agent(chat) | {"input.mime_type": "application/json"}), service="chat")
    server.flush()
    queue(server, "chat")
    page = get(server, "/queues/chat", who="me")
    assert "2 messages" in page and "Shall I cancel it?" in page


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
    assert "not in this queue" in get(server, "/queues/sparse", 404, who="a", trace="1")
    assert "no such queue" in get(server, "/queues/none", 404)
    assert "no score" in get(server, "/agreement", 400, score="none")
    for author in "ab":
        label(server, "sparse", dict.fromkeys(ids, True), author)
        label(server, "mood", dict.fromkeys(ids, "calm"), author)
    assert "Undefined until" in get(server, "/agreement", score="sparse")
    own_name = get(server, "/agreement", score="mood")
    assert "No evaluator has scored" in own_name and "confusion" not in own_name
    assert re.search("calm.*>4<.*100%", own_name)
    assert "Needs both passes and fails" in get(server, "/agreement")
    assert "nothing to compare" in get(server, "/agreement", label="mood")


def test_who_you_are_is_never_in_a_link(server):
    scored(server, "linked", [1, 1])
    first, _ = queue(server, "linked")
    reply = submit(server, "/queues/linked", reviewer="Zainab", trace_id=first, label="pass")
    assert "Zainab" in reply.headers["Set-Cookie"] and "Zainab" not in reply.headers["Location"]
    own = get(server, "/queues/linked", who="Zainab", after=first)
    assert "labelled by Zainab" in own and not re.search('href="[^"]*Zainab', own)
    assert "Your name" in get(server, "/queues/linked", reviewer="Zainab")


def test_disagreements_are_paged_with_their_questions(server):
    ids = scored(server, "paged", [1] * 52)
    for author, verdict in zip("abc", (False, False, True), strict=True):
        label(server, "paged", dict.fromkeys(ids, verdict), author)
    first, second = (get(server, "/agreement", score="paged", page=n) for n in (1, 2))
    assert "score=paged&amp;page=2" in first
    # Once where the evaluator differs from people, and once where they differ among themselves.
    asked = re.findall(r"Question \d+", first + second)
    assert sorted(asked) == sorted(f"Question {n}" for n in [*range(52)] * 2)


def test_the_form_says_at_once_what_a_queue_will_not_show(server):
    scored(server, "warned", [1])
    new = {"name": "warned", "score": "waarned", "labels": "warm, cold", "question": "How warm?"}
    place = submit(server, "/queues", service="warned", **new).headers["Location"]
    page = server.post(place, headers={}, method="GET").body.decode()
    assert "Did you mean warned?" in page and "No label means pass or fail" in page
