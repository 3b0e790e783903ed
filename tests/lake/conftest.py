import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from spanscore.api import operations
from spanscore.collector.otlp.signals import TRACES
from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.config.lake import LakeSettings
from spanscore.lake.archiver import Archiver
from spanscore.lake.local_query import folder_reader
from spanscore.lake.stores import Folder
from spanscore.service.collector import Collector
from spanscore.storage.upkeep import deletion
from support.lake_views import contents
from support.spans import request


class Member:
    """A collector whose archiving is stepped by hand."""

    def __init__(self, collector, root):
        self.collector, self.root = collector, root
        self.restart()

    def restart(self, files=None):
        scratch = Path(tempfile.mkdtemp(dir=self.root.parent))
        self.archiver = Archiver(self.collector, files or Folder(self.root), scratch)

    def score(self, *traces):
        body = request([span for spans in traces for span in spans]).SerializeToString()
        self.collector.intake.export(TRACES, body, as_json=False)
        self.collector.scoring.flush()
        return traces[0]

    def archive(self, *traces):
        if traces:
            self.score(*traces)
        self.archiver.catch_up()
        return traces and traces[0]

    def call(self, operation, **payload):
        return operations()[operation](self.collector, payload)

    def contents(self):
        return contents(self.collector.queries.run)


class FolderLake:
    def __init__(self, root):
        self.root = root

    def reader(self):
        return folder_reader(self.root)

    def contents(self):
        with self.reader() as run:
            return contents(run)

    def sql(self, query):
        with self.reader() as run:
            return run(query).rows


@pytest.fixture(scope="session")
def collectors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collectors")
    settings = with_evaluators(ConfigFile(lake={"path": str(folder / "lake")}), "function_choice")
    with ExitStack() as running:
        yield [running.enter_context(Collector(folder / name, settings)) for name in "ab"]


@pytest.fixture
def lake(tmp_path):
    return FolderLake(tmp_path / "the [lake]'s folder")


@pytest.fixture
def one(collectors, lake):
    return emptied(collectors[0], lake)


@pytest.fixture
def other(collectors, lake):
    return emptied(collectors[1], lake)


def emptied(collector, lake):
    def empty(cursor):
        cursor.execute("DELETE FROM private.lake")
        if known := cursor.execute("SELECT DISTINCT trace_id FROM private.journal").fetchall():
            deletion.delete(cursor, [trace_id for (trace_id,) in known], everywhere=False)
            cursor.execute("DELETE FROM private.journal")

    collector.writer.write(empty)
    settings = LakeSettings(path=str(lake.root))
    collector.settings = collector.settings.model_copy(update={"lake": settings})
    return Member(collector, lake.root)
