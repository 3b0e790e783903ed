from support.issues import SCORE, WRONG_TOOL, run, sent_score, wrong
from support.spans import id_of


def test_a_dismissal_outlasts_scoring_again_and_can_be_undone(service):
    first, second, good = service.scored(wrong(), wrong(), run())
    items = [{"trace_id": id_of(spans), "name": SCORE} for spans in (second, good)]
    refused = service.server.api("dismissals", items)
    assert refused.status == 400 and "Item 2" in refused.json()["error"]
    service.dismiss(first)
    service.call("expectations", [{"trace_id": id_of(first), "answer": "Scored again."}])
    service.server.flush()
    assert service.dismissed() == {id_of(first)}
    assert service.issues("traces, dismissed") == [[1, 1]]
    [kind] = service.call("issues", {"service": service.name})["faults"]
    assert (kind["failures"], kind["dismissed"], kind["muted"]) == (2, 1, 0)
    service.dismiss(first, span_id=first[0].span_id.hex(), dismissed=False)
    assert service.dismissed() == set()
    service.dismiss(first, second)
    assert service.issues() == []


def test_a_mute_covers_past_and_future_failures_and_lifts_without_the_dismissals(service):
    first, second, other = service.scored(wrong(), wrong(), sent_score("tone", "Curt.", by="CODE"))
    service.dismiss(first)
    issue_ids = [issue_id for [issue_id] in service.issues("issue_id")]
    for issue_id in issue_ids:
        service.set_state("muted", issue_id)
    later = service.scored(wrong(), sent_score("tone", "Rude.", by="CODE"))
    assert service.dismissed() == set(map(id_of, (first, second, other, *later)))
    assert service.issues() == [[WRONG_TOOL, "muted", 3], ["The tone check fails", "muted", 2]]
    assert service.call("issues", {"service": service.name})["issues"] == []
    for issue_id in issue_ids:
        service.set_state("open", issue_id)
    assert service.dismissed() == {id_of(first)}
