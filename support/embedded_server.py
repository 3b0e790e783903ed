"""A server in the test's own process, which starts in a third of the time."""

import pytest

from spanscore.collector.access import Access
from spanscore.config.file import load_settings
from spanscore.server.lifecycle import ListenOptions, Server
from support.process import Served


class Embedded(Served):
    """For a test that needs a collector of its own, and is not about `spanscore serve`."""

    def __init__(self, folder, evaluators="none", *, config="", token=None, ingest_token=None):
        self._evaluators, self._access = evaluators, Access(token, ingest_token)
        self.config = folder / "spanscore.toml"
        self.config.write_text(config)
        super().__init__(folder, token=token)

    def start(self):
        settings = load_settings(self.config, self._evaluators)
        listening = ListenOptions(port=0, grpc_port=0, access=self._access)
        self._server = Server(self.db, settings, listening)
        self.url = self._server.url
        self.port = int(self.url.rpartition(":")[2])

    def stop(self):
        self._server.__exit__()


@pytest.fixture
def embed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    started = []

    def start(*arguments, **options):
        started.append(Embedded(tmp_path, *arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()
