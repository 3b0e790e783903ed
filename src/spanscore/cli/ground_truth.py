"""Loads a dataset as ground truth."""

from pathlib import Path

from rich.console import Console

from spanscore.api import ground_truth
from spanscore.api.scoring import flush
from spanscore.cli.datasets import print_columns
from spanscore.client.location import Location
from spanscore.datasets.ground_truth import batches, expectations
from spanscore.datasets.reader import Dataset
from spanscore.util.plurals import counted


def store_ground_truth(
    dataset: Dataset,
    location: Location,
    config: Path | None,
    evaluators: str | None,
) -> None:
    items = expectations(dataset)
    with location.collector(config, evaluators) as client:
        for batch in batches(items):
            client.call(ground_truth.expectations, batch)
        # With no server to do it, the traces that ask these questions are scored again here.
        if not client.url:
            with Console(stderr=True).status("Scoring"):
                client.call(flush)
    print(f"Loaded ground truth for {counted(len(items), 'question')}.")
    print_columns(dataset)
    questions = [row for row in dataset.rows if "turns" not in row]
    if scripts := len(dataset.rows) - len(questions):
        print(f"Left out {counted(scripts, 'script')}.")
    if bare := sum("target" not in row and not row["expected"] for row in questions):
        print(f"Left out {counted(bare, 'row')} with no ground truth.")
