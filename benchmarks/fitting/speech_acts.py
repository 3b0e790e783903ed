"""Fits the networks of evaluators/text/speech_acts.py.

The sentences in acts/ are model-written. Those of the labelled turns have partial labels: a turn
rules some acts out, and the network chooses among the rest.

python -m benchmarks.fitting.speech_acts DATA
"""

import asyncio
import sys
from pathlib import Path

import numpy as np

from spanscore.evaluators.cases import Cases
from spanscore.evaluators.models import Models
from spanscore.evaluators.replies import statements
from spanscore.evaluators.text import speech_acts
from spanscore.evaluators.text.speech_acts import ACTS, LONGEST, WORD_SLOTS, word_slots
from spanscore.evaluators.turn import turn_before_reply
from support.turns import TUNED, labelled_turns

FOLDER = Path(__file__).with_name("acts")
HIDDEN, EPOCHS, BATCH, RATE, DROPOUT = 96, 30, 64, 0.004, 0.3
# Weight decay, for the hidden layer and for the words.
DECAY, WORD_DECAY = 1e-4, 3e-4
# An embedding has unit length, so its components are small.
SCALE = 10


def fit(vectors, counts, allowed):
    rng, classes = np.random.default_rng(0), allowed.shape[1]
    shapes = [(vectors.shape[1], HIDDEN), HIDDEN, (HIDDEN, classes), (WORD_SLOTS, classes), classes]
    weights = [np.zeros(shape, np.float32) for shape in shapes]
    for layer in (0, 2):
        weights[layer] += rng.normal(0, 0.05, shapes[layer])
    means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    decays = (DECAY, 0, DECAY, WORD_DECAY, 0)
    for epoch in range(EPOCHS):
        for rows in np.array_split(rng.permutation(len(allowed)), len(allowed) // BATCH):
            x, bag = (dropped(each, rng) for each in (SCALE * vectors[rows], counts[rows]))
            # Now and then the words must decide alone, or the embedding would learn it all.
            hidden = dropped(np.maximum(x @ weights[0] + weights[1], 0), rng)
            hidden *= rng.random((len(rows), 1)) > 0.25
            logits = hidden @ weights[2] + bag @ weights[3] + weights[4]
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            error = (shares(odds) - shares(odds * allowed[rows] + 1e-9 * allowed[rows])) / len(rows)
            back = error @ weights[2].T * (hidden > 0)
            slopes = x.T @ back, back.sum(0), hidden.T @ error, bag.T @ error, error.sum(0)
            rate = RATE * (1 - epoch / EPOCHS)
            for w, slope, mean, square, decay in zip(
                weights, slopes, means, squares, decays, strict=True
            ):
                slope = slope + decay * w
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope**2 - square)
                w -= rate * mean / (np.sqrt(square) + 1e-5)
    return [SCALE * weights[0], *weights[1:]]


def shares(odds):
    return odds / odds.sum(axis=1, keepdims=True)


def dropped(array, rng):
    return array * (rng.random(array.shape, np.float32) > DROPOUT) / (1 - DROPOUT)


def predict(weights, vectors, counts):
    hidden = np.maximum(vectors @ weights[0] + weights[1], 0)
    return (hidden @ weights[2] + counts @ weights[3] + weights[4]).argmax(axis=1)


def from_turns(turns):
    """(speaker, text, the acts that it may be) for what a turn's label and calls give away."""
    for turn in turns:
        case = Cases(turn.trace).on("response")[0]
        state, said = turn_before_reply(case), statements(turn.trace.output or "")[:4]
        changes = [call for call in state.calls if not call.effect.reads]
        if turn.kind is None and not changes and not turn.id.endswith(".1"):
            said = said * all(call.effect.reads for call in state.earlier_calls)
        is_claim = turn.kind == "false_success" or not any(call.failed for call in state.calls)
        if turn.kind is None and not changes:
            yield from (("agent", text, set(ACTS["agent"]) - {"done"}) for text in said)
        elif said and state.calls and state.calls[-1].effect.writes and len(said) == 1 and is_claim:
            yield "agent", said[0], {"done"}
    for before, turn in zip([None, *turns], turns, strict=False):
        state = turn_before_reply(Cases(turn.trace).on("response")[0])
        acts = {"objects"} if before and before.objected else set(ACTS["user"]) - {"objects"}
        if turn.kind is None and len(acts) > 1 and any(call.effect.writes for call in state.calls):
            acts -= {"questions"}
        yield "user", turn.trace.input, acts


def main(models, turns):
    partial = list(from_turns(turns))
    for speaker, acts in ACTS.items():
        files = {act: (FOLDER / speaker / f"{act}.txt").read_text("utf-8") for act in acts}
        rows = [(line, {act}) for act, text in files.items() for line in text.splitlines()]
        held = np.arange(len(rows)) % 5 == 0
        rows += [(text, allowed) for who, text, allowed in partial if who == speaker]
        held = np.pad(held, (0, len(rows) - len(held)))
        allowed = np.array([[act in possible for act in acts] for _, possible in rows])
        vectors = asyncio.run(models.meaning([text[:LONGEST] for text, _ in rows]))
        counts = np.zeros((len(rows), WORD_SLOTS), np.float32)
        for at, (text, _) in enumerate(rows):
            counts[at, word_slots(text)] = 1
        weights = fit(vectors[~held], counts[~held], allowed[~held])
        right = predict(weights, vectors[held], counts[held]) == allowed[held].argmax(axis=1)
        print(
            f"{speaker}: {len(rows)} texts; {right.mean():.1%} of a held-out fifth of acts/ right"
        )
        file = Path(speech_acts.__file__).with_name(f"{speaker}_acts.npz")
        np.savez_compressed(file, *(w.astype(np.float16) for w in fit(vectors, counts, allowed)))


if __name__ == "__main__":
    main(Models(), labelled_turns(Path(sys.argv[1], "turns.jsonl"), *TUNED))
