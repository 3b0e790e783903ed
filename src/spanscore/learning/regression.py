"""Logistic regression, with each case also scored by a model that never saw its session."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from spanscore.learning.vectors import sketch

FOLDS = 5
_PENALTY = 0.3
# A constant feature of this square stands for the bias, which is then hardly penalised.
_BIAS = 4
_NEWTON_STEPS = 7


class Example(NamedTuple):
    trace_id: str
    span_id: str
    # Its trace's id, if it is in no session.
    session: str
    passed: bool
    vector: bytes


class Fit(NamedTuple):
    weights: bytes
    bias: float
    # For each example.
    held_out: list[float]
    sketches: list[bytes]


def fit(examples: Sequence[Example]) -> Fit:
    # On a busy machine, the threads of BLAS spend far longer waiting for each other than working.
    with threadpool_limits(1, "blas"):
        return _fit(examples)


def _fit(examples: Sequence[Example]) -> Fit:
    rows = np.array([np.frombuffer(e.vector, np.float16) for e in examples], np.float32)
    passed = np.array([example.passed for example in examples], np.float32)
    # There are fewer cases than features, so the problem is solved in its dual form.
    kernel = rows @ rows.T + _BIAS
    folds, held_out = _folds(examples), np.zeros(len(examples))
    for fold in range(FOLDS):
        seen = folds != fold
        shares = _solve(kernel[np.ix_(seen, seen)], passed[seen])
        held_out[~seen] = chance(kernel[np.ix_(~seen, seen)] @ shares)
    shares = _solve(kernel, passed)
    sketches = [sketch(row).tobytes() for row in rows]
    return Fit((shares @ rows).tobytes(), _BIAS * float(shares.sum()), held_out.tolist(), sketches)


def chance(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(log_odds.astype(float) / 2)) / 2)


def _solve(kernel: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """Each case's share in the weights."""
    log_odds = np.zeros_like(passed)
    for _ in range(_NEWTON_STEPS):
        chances = chance(log_odds).astype(np.float32)
        spread = chances * (1 - chances) + 1e-6
        system = kernel + np.diag(_PENALTY / spread)
        shares = np.linalg.solve(system, log_odds + (passed - chances) / spread)
        log_odds = kernel @ shares
    return shares


def _folds(examples: Sequence[Example]) -> np.ndarray:
    """Sessions are dealt out in turn, those with a failure first, so that each fold gets some."""
    failing = {example.session for example in examples if not example.passed}
    sessions = sorted(
        {example.session for example in examples},
        key=lambda session: (session not in failing, zlib.crc32(ascii(session).encode()), session),
    )
    fold_of = {session: place % FOLDS for place, session in enumerate(sessions)}
    return np.array([fold_of[example.session] for example in examples])
