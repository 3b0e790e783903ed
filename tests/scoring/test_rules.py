"""Rules choose their traces, carry versions, and can be run again on what is stored."""

import pytest
from typer.testing import CliRunner

from spanscore.api.scoring import rescore
from spanscore.cli.commands import app
from spanscore.config.file import SettingsError, load_settings
from spanscore.service.collector import Collector
from support.spans import agent, id_of, llm, trace

RULES = """
[[score]]
name = "all"
evaluator = "contains"
phrases = "shipped"

[[score]]
name = "half"
evaluator = "length"
max = 100
sample = 0.5

[[score]]
name = "gold"
evaluator = "length"
max = 100
filter = { service = "shop", model = ["gpt-4o-mini", "other"], user.tier = "gold" }
"""


def test_filters_samples_versions_and_backfills(serve, tmp_path):
    server = serve("--evaluators", "none", config=RULES)
    plain = [trace(agent(), llm()) for _ in range(200)]
    gold, elsewhere, no_model = (
        trace(agent() | {"user.tier": "gold"}, *c) for c in ([llm()], [llm()], [])
    )
    old = trace(agent(), llm())
    for span in old:
        span.start_time_unix_nano -= 3 * 86_400 * 10**9
    server.send(elsewhere, service="bank")
    server.scored(gold, no_model, old, *plain)
    scored = "SELECT trace_id FROM scores WHERE name = '{}' ORDER BY 1".format
    assert server.sql(scored("gold")) == [[id_of(gold)]]
    half = server.sql(scored("half"))
    assert 60 < len(half) < 144
    untouched = "SELECT version, created_at::TEXT FROM scores WHERE name = 'gold'"
    gold_before = server.sql(untouched)

    server.stop()
    changed = RULES.replace('"shipped"', '"lost"\nversion = "two"').replace("0.5", "0.9")
    (tmp_path / "spanscore.toml").write_text(changed)
    server.start()
    assert "Did you mean gold?" in server.api("score", {"names": ["gild"]}).json()["error"]
    assert "range is empty" in server.api("score", {"since": "1h", "until": "2h"}).json()["error"]
    assert server.api("score", {"since": "1d", "names": ["all"]}).status == 200
    server.kill()
    flags = ["--db", str(server.db), "--config", str(tmp_path / "spanscore.toml")]
    done = CliRunner().invoke(app, ["score", "--since", "1d", "--evaluators", "none", *flags])
    assert done.exit_code == 0, done.output
    [line] = [line.split() for line in done.stdout.splitlines() if line.startswith("all ")]
    assert line[1].startswith("two-") and line[2:] == ["203", "0", "203", *["0"] * 5]

    by_version = """SELECT version LIKE 'two-%', passed, count(*) FROM scores WHERE name = 'all'
        GROUP BY ALL ORDER BY 1"""
    with Collector(server.db, load_settings(tmp_path / "spanscore.toml", "none")) as collector:
        query = collector.queries.run
        assert query(by_version).rows == [[False, True, 1], [True, False, 203]]
        wider = query(scored("half")).rows
        assert len(wider) > 155 and all(row in wider for row in half)
        assert query(untouched).rows == gold_before
        rescore(collector, {"names": ["gold"], "all": True})
        collector.scoring.flush()
        assert query(untouched).rows != gold_before


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[limts]", "no setting limts. Did you mean limits?"),
        ("[limits]\nquery_secs = 5", "limits.query_secs. Did you mean query_seconds?"),
        ("query_seconds = 5", "It belongs under [limits]."),
        ("[score]\nname = 'a'", "Write [[score]]"),
        ("[[limits]]", "Write [limits]"),
        (
            "[[score]]\nname = 'a'\non = 'routr'",
            "score.1.on cannot be 'routr'. Did you mean router?",
        ),
        ("[[score]]\nname = 'length'\nsample = 10", "score.1.sample"),
        ("[[score]]\nname = 'length'\nsampel = 0.1", "Did you mean sample?"),
        ("[[score]]\nname = 'length'\nfilter = 'service = shop'", "score.1.filter: write a table"),
        ("[judge]\nmodle = 'a'", "judge.modle. Did you mean model?"),
        ("[[monitor]]\nscore = 'a'\nmin_passrate = 0.9", "Did you mean min_pass_rate?"),
        ("[retention]\nmax_age = 30", 'retention.max_age: 30 is not a duration such as "30s"'),
        ("[retention]\nmax_size = '3 parsecs'", "retention.max_size"),
    ],
)
def test_a_mistake_is_named_with_a_way_out(tmp_path, config, words):
    (path := tmp_path / "a.toml").write_text(config)
    with pytest.raises(SettingsError) as raised:
        load_settings(path, "none").rules(tmp_path / "a.duckdb")
    assert words in str(raised.value)
