"""Loads a dataset as ground truth."""

from pathlib import Path

from rich.console import Console

from spanscore.cli.datasets import print_columns
from spanscore.cli.tables import counted
from spanscore.collector.core import Collector
from spanscore.collector.operations import operations
from spanscore.collector.settings import load_settings
from spanscore.datasets.ground_truth import batches, expectations
from spanscore.datasets.loading import Dataset
from spanscore.places import reach
from spanscore.web.client import Client


def store_ground_truth(
    dataset: Dataset,
    db: Path,
    url: str | None,
    token: str | None,
    config: Path | None,
    evaluators: str | None,
) -> None:
    items = expectations(dataset)
    place = reach(db, url, token, lambda: Collector(db, load_settings(config, evaluators)))
    if isinstance(place, Client):
        for batch in batches(items):
            place.call("/api/expectations", batch)
    else:
        # With no server to do it, the traces that ask these questions are scored again here.
        with place, Console(stderr=True).status("Scoring"):
            for batch in batches(items):
                operations()["expectations"](place, batch)
            place.scoring.flush()
    print(f"Loaded ground truth for {counted(len(items), 'question')}.")
    print_columns(dataset)
    if bare := sum("target" not in row and not row["expected"] for row in dataset.rows):
        print(f"Left out {counted(bare, 'row')} with no ground truth.")
