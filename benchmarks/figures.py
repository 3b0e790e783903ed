"""Flags that benchmarks share, and figures printed beside their targets."""

import argparse
import math
import time
from collections.abc import Callable, Iterable
from pathlib import Path

SHORT = "SHORT"


def flags(description: str, *, db: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run, to see that it works")
    if db:
        parser.add_argument(
            "--db", type=Path, help="a file from benchmarks.large_database, to be copied"
        )
    return parser


def show(
    name: str,
    value: float,
    unit: str = "",
    *,
    least: float | None = None,
    most: float | None = None,
) -> None:
    target = ""
    if least is not None:
        target = f"at least {_number(least)}  {'ok' if value >= least else SHORT}"
    if most is not None:
        target = f"at most {_number(most)}  {'ok' if value <= most else SHORT}"
    print(f"{name:60}{_number(value):>10} {unit:12}{target}".rstrip(), flush=True)


def timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def percentile(values: Iterable[float], percent: float) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
