from spanscore.dashboard import conversations
from support.pages import get, stored, turn
from support.spans import TRACK, id_of

WHOLE = """
[[score]]
name = "function_choice"
evaluator = "function_choice"
[[score]]
name = "polite"
evaluator = "contains"
on = "conversation"
phrases = ["please"]
"""


def test_a_row_is_a_whole_conversation_with_the_match_in_view(site, complaint):
    row = get(site, "/conversations", service="released", q="PARCEL friday").one("tbody tr")
    assert row["class"] == "tool" and "3 turns" in row.text and "1 with a tool error" in row.text
    assert row.one(".opening").text == "Has my lamp shipped?" and "Turn 3" in row.text
    assert [mark.text for mark in row.all("mark")] == ["Friday", "parcel"]
    page = get(site, row.one(".opening")["href"].partition("#")[0])
    assert [it["aria-current"] for it in page.all(".turn")] == ["", "", "true"]


def test_the_words_of_a_search_may_be_in_different_turns(site, complaint):
    row = get(site, "/conversations", service="released", q="lamp friday").one("tbody tr")
    assert {mark.text for mark in row.all("mark")} == {"lamp", "Friday"}
    assert not get(site, "/conversations", service="released", q="lamp xylophone").all("tbody tr")


def test_a_transcript_has_calls_verdicts_and_reactions_in_place(site, complaint):
    thumb = {"name": "thumbs", "label": "down", "explanation": "Not so."}
    assert site.api("feedback", [thumb | {"trace_id": id_of(complaint[1])}]).status == 200
    first, second, _ = get(site, "/conversations/chat%2Freleased%3F").all(".turn")
    assert first.one(".answer strong").text == "Yes" and not first.all(".failure")
    told = [
        "arrive?",
        "shipping_status",
        "503 from",
        "On Friday.",
        "Thumb down",
        "Not so.",
        "2 pass",
    ]
    places = [second.text.index(words) for words in told]
    assert places == sorted(places)
    assert get(site, "/conversations/nobody", 404)


def test_a_long_conversation_opens_at_the_page_of_the_turn(embed, monkeypatch):
    monkeypatch.setattr(conversations, "_TURNS_A_PAGE", 2)
    server = embed(None, config=WHOLE, token="full", ingest_token="ingest")
    turns = [turn(TRACK, session="a/v1/b", minutes_ago=9 - n) for n in range(5)]
    stored(server, "long", *turns)
    page = get(server, "/conversations/a/v1/b", turn=id_of(turns[3]))
    assert [it["id"] for it in page.all(".turn")] == [f"turn-{id_of(it)}" for it in turns[2:4]]
    assert "Expected order_status" in page.all(".failure")[0].text
    assert "polite" in page.one("#verdict .failure").text
    assert len(get(server, page.all(".transcript footer a")[1]["href"]).all(".turn")) == 1

    # The path looks like OTLP's, and the ingest token still cannot read it.
    server.headers = {"Authorization": "Bearer ingest"}
    assert get(server, "/conversations/a/v1/b", 403)
