"""The installed `spanscore` command, driven from outside."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from support.spans import id_of, request

SPANSCORE = str(Path(sys.executable).with_name("spanscore"))
PROTOBUF = {"Content-Type": "application/x-protobuf"}
JSON = {"Content-Type": "application/json"}
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("SPANSCORE_", "OTEL_"))}


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.body, parse_constant=refuse)


def command(*arguments, cwd=None, env=None):
    return subprocess.run(
        [SPANSCORE, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=ENVIRONMENT | (env or {}),
        timeout=280,
    )


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


class Served:
    """`spanscore serve` on free loopback ports."""

    def __init__(self, folder, *flags, config=None, env=None, token=None):
        self.folder, self.db, self.log = folder, folder / "test.duckdb", folder / "server.log"
        self.flags, self.env = list(map(str, flags)), ENVIRONMENT | (env or {})
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.tls, self.timeout = None, 200
        if config:
            (folder / "spanscore.toml").write_text(config)
        self.start()

    def start(self):
        flags = ["--db", self.db, "--port", "0", "--grpc-port", "0", *self.flags]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [SPANSCORE, "serve", *flags],
                cwd=self.folder,
                env=self.env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        found = re.search(r"(http\S+:(\d+)) .* port (\d+)", self.process.stdout.readline())
        assert found, self.log.read_text()
        self.url, self.port, self.grpc = found[1], int(found[2]), f"127.0.0.1:{found[3]}"

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()

    def post(self, path, body=None, headers=PROTOBUF, method="POST"):
        if self.tls:
            connection = http.client.HTTPSConnection("localhost", self.port, context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.timeout)
        with contextlib.closing(connection):
            connection.request(method, path, body, self.headers | headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def api(self, name, payload=None):
        return self.post(f"/api/{name}", json.dumps(payload).encode(), JSON)

    def send(self, *traces, service="shop", release=None):
        spans = [span for spans in traces for span in spans]
        reply = self.post("/v1/traces", request(spans, service, release).SerializeToString())
        assert reply.status == 200, reply.body
        return reply

    def flush(self):
        reply = self.api("flush")
        assert reply.status == 200, reply.body

    def sql(self, query):
        reply = self.api("sql", {"sql": query})
        assert reply.status == 200, reply.body
        return reply.json()["rows"]

    def rows(self, columns, view, spans, rest=""):
        return self.sql(f"SELECT {columns} FROM {view} WHERE trace_id = '{id_of(spans)}' {rest}")

    def scores(self, spans, name, columns="status, passed"):
        """In the order of the spans that they landed on."""
        view = "scores JOIN (SELECT span_id, start_ns FROM spans) USING (span_id)"
        return self.rows(columns, view, spans, f"AND name = '{name}' ORDER BY start_ns")

    def scored(self, *traces):
        self.send(*traces)
        self.flush()
        return traces[0]
