"""A collector in the test's process, with one cheap evaluator."""

from io import BytesIO

from spanscore.api import operations
from spanscore.collector.files.reader import read_requests
from spanscore.collector.otlp.signals import TRACES
from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.export.otlp_file import otlp_requests
from spanscore.service.collector import Collector
from spanscore.storage.period import Period
from spanscore.upkeep.deletion import DeletionRequest, delete_traces
from support.spans import id_of, request


class Local(Collector):
    def __init__(self, folder, **config):
        file = ConfigFile.model_validate(config)
        super().__init__(folder / "a.duckdb", with_evaluators(file, "function_choice"))

    def scored(self, *traces):
        self.intake.export(TRACES, request([s for t in traces for s in t]).SerializeToString())
        self.scoring.flush()

    def call(self, name, given=None):
        return operations()[name](self, given)

    def delete(self, *traces):
        delete_traces(
            self, DeletionRequest(trace_ids=[id_of(spans) for spans in traces]), in_lake=set()
        )

    def move_out_and_in(self, *traces):
        """Exports everything as OTLP, deletes these traces, and imports the export."""
        bodies = [body for body, _ in otlp_requests(self.database, Period())]
        self.delete(*traces)
        for found in read_requests(BytesIO(b"".join(len(b).to_bytes(4) + b for b in bodies))):
            self.intake.export(found.signal, found.body, is_import=True)
        self.scoring.flush()

    def ids(self):
        return {trace_id for [trace_id] in self.queries.run("SELECT trace_id FROM spans").rows}

    def tables_with(self, text):
        with self.database.cursor() as cursor:
            tables = cursor.execute("SELECT table_name FROM duckdb_tables()").fetchall()
            holds = "FROM private.{} t WHERE contains(t::VARCHAR, ?) LIMIT 1".format
            found = {
                name: cursor.execute("SELECT 1 " + holds(name), [text]).fetchall()
                for (name,) in tables
            }
        return {name for name, rows in found.items() if rows}


def label(spans, **fields):
    return [{"trace_id": id_of(spans), "name": "tone", "label": "bad", **fields}]
