import json

from typer.testing import CliRunner

from spanscore.cli.commands import app
from support.issues import SCORE, WRONG_TOOL, run, sent_score, wrong
from support.pages import get, submit
from support.spans import id_of


def test_a_dismissal_outlasts_scoring_again_and_can_be_undone(service):
    first, second, good = service.scored(wrong(), wrong(), run())
    items = [{"trace_id": id_of(spans), "name": SCORE} for spans in (second, good)]
    refused = service.server.api("dismissals", items)
    assert refused.status == 400 and "Item 2" in refused.json()["error"]
    service.dismiss(first)
    service.call("expectations", [{"trace_id": id_of(first), "answer": "Scored again."}])
    service.server.flush()
    # This goes through the same copy as a backup does.
    service.call("compact", None)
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


def test_a_dismissed_failure_is_in_no_list_or_rate_and_is_a_false_alarm(service, tracker):
    name, own = "politeness", {"service": service.name}
    gone, kept = service.scored(*(sent_score(name, "Curt.", by="CODE", session=s) for s in "ab"))
    service.dismiss(gone, name=name)
    assert get(tracker, "/traces", verdict="not_passed", **own).trace_ids() == [id_of(kept)]
    assert get(tracker, "/traces", verdict="dismissed", **own).trace_ids() == [id_of(gone)]
    failed_turns = (
        f"SELECT sum(failed_turns)::INT FROM conversations WHERE service = '{service.name}'"
    )
    assert tracker.sql(failed_turns) == [[1]]
    [group] = service.call("slices", {"by": "service", **own})["groups"]
    assert (group["not_passed"], group["scores"][name]["dismissed"]) == (1, 1)
    tailed = service.call("tail", {"failures": True, **own})["traces"]
    assert [it["trace_id"] for it in tailed] == [id_of(kept)]
    report = json.loads(printed(tracker, "report", "--service", service.name, "--format", "json"))
    assert [(it["scored"], it["dismissed"]) for it in report["scores"] if it["name"] == name] == [
        (1, 1)
    ]
    assert [it["trace_id"] for it in report["worst_traces"]] == [id_of(kept)]
    [agreement] = service.call("agreement", {"score": name})["scores"]
    assert agreement["matrix"]["false_fail"] == agreement["compared"] == 1
    assert service.call("agreement/examples", {"score": name})["disagreements"] == 1
    assert agreement["reviewers"]["names"] == [] and "dismissed" in " ".join(agreement["notes"])


def test_the_command_and_the_forms_work_with_no_script(service, tracker):
    [spans] = service.scored(wrong())
    issue_id = service.issue_id()
    assert WRONG_TOOL in printed(tracker, "issues", "--service", service.name)
    assert id_of(spans) in printed(tracker, "issues", issue_id)
    printed(tracker, "issues", issue_id, "--mark", "muted")
    assert service.dismissed() == {id_of(spans)}
    assert submit(tracker, f"/issues/{issue_id}", state="open").status == 303
    reply = submit(tracker, "/dismissals", dismiss=f"{id_of(spans)} {SCORE}")
    assert "Dismissed as not a fault" in get(tracker, reply.headers["Location"]).text
    assert "All its failures were dismissed" in get(tracker, f"/issues/{issue_id}").text
    assert submit(tracker, "/dismissals", dismiss="").status == 400
    get(tracker, "/issues/unheard-of", 404)


def printed(server, *arguments):
    result = CliRunner().invoke(app, [*arguments, "--url", server.url])
    assert result.exit_code == 0, result.output
    return result.stdout
