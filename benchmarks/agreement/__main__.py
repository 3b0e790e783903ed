"""Measure the evaluators against labelled data: python -m benchmarks.agreement DATA [TASK ...]"""

import argparse
from importlib import import_module
from pathlib import Path

# Each module has a function of the task's name, from the data folder to a list of results.
TASKS = {
    "choice": "routing",
    "arguments": "routing",
    "choice-live": "routing",
    "arguments-live": "routing",
    "swaps-live": "routing",
    "choice-healthy": "routing",
    "arguments-healthy": "routing",
    "tool-path": "routing",
    "similarity": "texts",
    "relevance": "texts",
    "groundedness": "texts",
    "answers": "answers",
}


def line(figures: dict[str, float]) -> str:
    return " ".join(f"{name} {value:.3f}" for name, value in figures.items())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder of JSON Lines files")
parser.add_argument("tasks", nargs="*", default=list(TASKS), help=" ".join(TASKS))
options = parser.parse_args()
if unknown := set(options.tasks) - set(TASKS):
    parser.error(f"unknown task {', '.join(sorted(unknown))}")
for task in options.tasks:
    measure = getattr(import_module(f"benchmarks.agreement.{TASKS[task]}"), task.replace("-", "_"))
    try:
        results = measure(options.data)
    except FileNotFoundError as error:
        parser.error(f"{task} needs {error.filename}")
    for result in results:
        ours, baseline = line(result.figures), line(result.baseline)
        print(f"{result.name:30} {result.rows:5} rows  {ours:30} baseline {baseline}", flush=True)
