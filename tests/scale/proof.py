"""What is done to two collectors, and what Trino must then say."""

import json
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice

import boto3
import trino

from spanscore.client.location import Location
from spanscore.lake.delta_log import CHECKPOINT_COMMITS
from support import traffic
from support.lake_views import contents, together
from support.process import Served, command, eventually
from support.spans import id_of
from tests.scale.services import AWS, BUCKET, HOST, ask_trino

DAYS = 3
ROUNDS = 20
PATIENCE_SECONDS = 900
PASSES = """SELECT name, count(CASE WHEN passed THEN 1 END), count(*) FROM (
    SELECT name, bool_and(passed) AS passed FROM scores WHERE passed IS NOT NULL
    GROUP BY name, trace_id) t GROUP BY name ORDER BY name"""

say = partial(print, flush=True)


def prove(folder, endpoint, port, total):
    url, prefix = f"trino://{HOST}:{port}", folder.name
    config = f'[lake]\npath = "s3://{BUCKET}/{prefix}"\nendpoint = "{endpoint}"\ninterval = "1s"\n'
    s3 = boto3.client("s3", endpoint_url=endpoint)
    with ExitStack() as running:
        collectors = []
        for name in ("first", "second"):
            (folder / name).mkdir()
            flags = "--evaluators", "function_choice,parameter_extraction"
            collectors.append(Served(folder / name, *flags, config=config, env=AWS))
            running.callback(collectors[-1].kill)
        say(spanscore("lake", "tables", "--url", url, cwd=collectors[0].folder).strip())

        done = threading.Event()
        watching = running.enter_context(ThreadPoolExecutor()).submit(watch, url, done)
        running.callback(done.set)
        traces = send(collectors, total)
        changed = change(collectors, traces, partial(commits, s3, prefix))
        done.set()
        say(f"No span was doubled or lost in {watching.result()} queries made meanwhile.")
        say(f"{changed} traces got later labels and truth, over {commits(s3, prefix)} commits.")
        for collector in collectors:
            assert collector.stop() == 0, collector.log.read_text()
            assert "held up" not in collector.log.read_text(), collector.log.read_text()

    databases = [collector.db for collector in collectors]
    compare(url, databases, expected_traces=len(traces) - 1)
    compare_reports(url, databases)
    compare_conversations(url, databases)
    check_pruning(port)
    check_workers(port)
    check_folder(f"{url}/spanscore/in_a_folder", databases[0], folder / "lake")


def spanscore(*arguments, cwd=None):
    ran = command(*arguments, cwd=cwd, env=AWS)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def owner(collectors, spans):
    """By trace id, as the load balancer routes."""
    return collectors[spans[0].trace_id[-1] % len(collectors)]


def backlog(collector):
    page = collector.post("/metrics", method="GET").body.decode()
    return float(re.search(r"(?m)^spanscore_lake_backlog_traces (\S+)", page)[1])


def settle(collectors):
    for collector in collectors:
        collector.flush()
        eventually(lambda collector=collector: not backlog(collector), PATIENCE_SECONDS)


def commits(s3, prefix):
    listed = s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/_delta_log/")["Contents"]
    return sum(entry["Key"].endswith(".json") for entry in listed)


def watch(url, done):
    """Reads the lake while it is written and merged. Only the one deletion may shrink it."""
    most = queries = 0
    with Location.of(None, url).queries() as run:
        while not done.wait(1):
            [[rows, spans]] = run("SELECT count(*), count(DISTINCT span_id) FROM spans").rows
            assert rows == spans >= most - traffic.SPANS_A_TRACE, (rows, spans, most)
            most, queries = max(most, rows), queries + 1
    return queries


def send(collectors, total):
    """Oldest first, over several days. Halfway, a collector is killed with work in hand."""
    source, sent = traffic.traces(total), []
    for turn in range(ROUNDS):
        traces = list(islice(source, -(-total // ROUNDS)))
        earlier_ns = (ROUNDS - turn) * DAYS * 86_400 * 10**9 // ROUNDS
        for span in (span for spans in traces for span in spans):
            span.start_time_unix_nano -= earlier_ns
            span.end_time_unix_nano -= earlier_ns
        shares = {c: [t for t in traces if owner(collectors, t) is c] for c in collectors}
        for collector, share in shares.items():
            collector.send(*share)
        if turn == ROUNDS // 2:
            victim = collectors[0]
            waiting = eventually(partial(backlog, victim), PATIENCE_SECONDS)
            victim.kill()
            say(f"Killed the first collector, with {waiting:.0f} traces yet to be archived.")
            victim.start()
            victim.send(*shares[victim])
        elif turn % 3 == 0:
            settle(collectors)
        sent += traces
    settle(collectors)
    return sent


def change(collectors, traces, commits):
    """Goes on until Trino has had to read a checkpoint of the log."""
    erased, *rest = traces
    assert owner(collectors, erased).api("delete", {"trace_ids": [id_of(erased)]}).status == 200
    for count, spans in enumerate(rest[::7], 1):
        collector, about = owner(collectors, spans), {"trace_id": id_of(spans)}
        for route, fields in (
            ("annotations", {"name": "tone", "label": "kind", "score": 1}),
            ("expectations", {"tool_calls": []}),
            ("annotations", {"name": "tone", "label": "rude", "score": 0}),
        ):
            assert collector.api(route, [about | fields]).status == 200
            if count <= 2 or commits() <= CHECKPOINT_COMMITS + 1:
                settle([collector])
        if count == 20:
            break
    settle(collectors)
    assert commits() > CHECKPOINT_COMMITS
    return count


def compare(url, databases, expected_traces):
    own, passed, judged = [], Counter(), Counter()
    for database in databases:
        with Location.of(database, None).queries() as run:
            own.append(contents(run))
            for name, passes, traces in run(PASSES).rows:
                passed[name] += passes
                judged[name] += traces
    with Location.of(None, url).queries() as run:
        found = contents(run)
    assert len(found["traces"]) == expected_traces
    for view, rows in together(*own).items():
        shares = " + ".join(f"{len(views[view]):,}" for views in own)
        say(f"{view}: Trino has {len(found[view]):,} rows, and the collectors {shares}.")
        assert rows and found[view] == rows, sorted(set(found[view]) ^ set(rows))[:2]
    say("Every column of every row is equal.")
    rates = json.loads(spanscore("sql", PASSES, "--url", url, "--format", "json"))
    assert [list(row.values()) for row in rates] == [
        [n, passed[n], judged[n]] for n in sorted(judged)
    ]
    for name in sorted(judged):
        say(f"{name}: {passed[name]:,} of {judged[name]:,} traces pass, in Trino as in the sum.")


def compare_conversations(url, databases):
    query = "SELECT session_id, turns, failed_turns, round(cost * 1e9) FROM conversations"

    def figures(db, address=None):
        with Location.of(db, address).queries() as run:
            rows = run(query).rows
        return Counter({(session, n): it for session, *row in rows for n, it in enumerate(row)})

    assert +figures(None, url) == sum(map(figures, databases), Counter())
    say("Trino's conversations are the sum of the collectors' conversations.")


def compare_reports(url, databases):
    window = "--window", "2d", "--until", f"{datetime.now(UTC):%FT%T}", "--format", "json"

    def figures(*place):
        report = json.loads(spanscore("report", *window, *place))
        assert report["traces"] and report["worst_traces"] and report["mischosen_tools"]
        counts = Counter(traces=report["traces"], errors=report["errors"])
        for score in report["scores"]:
            counts.update({(score["name"], k): score[k] for k in ("scored", "passed", "skipped")})
        return +counts

    assert figures("--url", url) == sum((figures("--db", db) for db in databases), Counter())
    say("Trino's report is the sum of the collectors' reports.")


def check_pruning(port):
    def rows_read(sql):
        with trino.dbapi.connect(HOST, port, user="proof", timezone="UTC") as connection:
            cursor = connection.cursor()
            cursor.execute(sql).fetchall()
            return cursor.stats["processedRows"], cursor.stats["totalSplits"]

    since = f"TIMESTAMP '{datetime.now(UTC) - timedelta(hours=12):%F %T}'"
    for view, column in (("spans", "start_time"), ("scores", "trace_start_time")):
        query = f"SELECT max(name) FROM spanscore.lake.{view}"
        whole = rows_read(query)
        for bound in (since, "now() - INTERVAL '12' HOUR"):
            recent = rows_read(f"{query} WHERE {column} >= {bound}")
            assert recent[0] < whole[0] / 2 and recent[1] < whole[1], (recent, whole)
        say(f"The last 12 hours of {view} read {recent[0]:,} rows, and all days {whole[0]:,}.")


def check_workers(port):
    busy = ask_trino(
        port,
        "SELECT DISTINCT node_id FROM system.runtime.tasks"
        " JOIN system.runtime.nodes USING (node_id)"
        " WHERE physical_input_bytes > 0 AND NOT coordinator",
    )
    assert len(busy) == 2, busy
    say("Both workers read the lake's files.")


def check_folder(url, database, root):
    """A new lake is filled from the start, here with no server running."""
    (config := root.with_suffix(".toml")).write_text(f"[lake]\npath = {json.dumps(str(root))}\n")
    spanscore("lake", "sync", "--db", database, "--config", config)
    for _ in range(2):
        spanscore("lake", "tables", "--url", url, "--config", config)
    with Location.of(None, url).queries() as lake, Location.of(database, None).queries() as own:
        assert contents(lake) == contents(own)
    say("A lake in a folder reads the same.")
