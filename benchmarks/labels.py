"""Times the pages for queues and agreement.

Each evaluator gets a random queue, which two simulated reviewers work through.
"""

import random
import statistics
import time

from benchmarks.figures import flags, show
from benchmarks.measured_server import filled, serving
from support.process import Served

TARGET_MS = 300
QUEUE_TRACES = 300
THUMBS = 20_000
_REPEATS = 7


def label(server: Served) -> list[str]:
    """Returns the queues' names."""
    rng = random.Random(0)
    scored = "FROM scores WHERE role IS NULL AND status = 'scored'"
    names = [name for [name] in server.sql(f"SELECT DISTINCT name {scored} ORDER BY name")]
    for name in names:
        queue = server.api("queues/create", {"name": name, "score": name, "sample": QUEUE_TRACES})
        ids = queue.json()["trace_ids"]
        verdicts = server.sql(
            f"SELECT trace_id, bool_and(passed) {scored} AND name = '{name}' "
            f"AND trace_id IN {tuple(ids)} GROUP BY trace_id"
        )
        labels = [
            {"trace_id": trace_id, "name": name, "author": author}
            | {"label": "pass" if passed == (rng.random() > 0.05) else "fail"}
            for trace_id, passed in verdicts
            for author in ("first", "second")
        ]
        server.api("annotations", labels)
    thumbs = [
        {"trace_id": trace_id, "name": "user_feedback", "passed": rng.random() > 0.2}
        for [trace_id] in server.sql(f"SELECT trace_id FROM traces USING SAMPLE {THUMBS}")
    ]
    server.api("feedback", thumbs)
    return names


def measure(server: Served, name: str) -> None:
    begun = server.api("queues/next", {"name": name, "reviewer": "third"}).json()["trace_id"]
    said = {"name": name, "reviewer": "third", "trace_id": begun, "label": "pass"}
    server.api("queues/answer", said)
    pages = {
        "Queues": "/queues",
        "A queue's next trace": f"/queues/{name}?after={begun}",
        "Agreement of all scores": "/agreement",
        "Agreement of one": f"/agreement?score={name}",
    }
    for title, path in pages.items():
        times = []
        for _ in range(_REPEATS):
            began = time.perf_counter()
            reply = server.post(path, headers={"Cookie": "spanscore_reviewer=third"}, method="GET")
            times.append((time.perf_counter() - began) * 1000)
            if reply.status != 200:
                raise SystemExit(f"{path} answered {reply.status}")
        show(title, statistics.median(times), "ms", most=TARGET_MS)


def main() -> None:
    options = flags(__doc__, db=True).parse_args()
    with filled(options.db, quick=options.quick) as db, serving("none", db=db) as server:
        names = label(server)
        [[spans]] = server.sql("SELECT sum(span_count) FROM traces")
        [[thumbs]] = server.sql("SELECT count(*) FROM scores WHERE role = 'end_user'")
        print(f"{spans:,} spans, {len(names)} queues of {QUEUE_TRACES}, {thumbs:,} thumbs")
        measure(server, names[0])


if __name__ == "__main__":
    main()
