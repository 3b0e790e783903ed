"""The local models' rates, and embeddings beside sentence-transformers with its defaults.

PEER is the Python of an environment that has sentence-transformers. Texts are English of mixed
lengths, none comes twice, and all fit the embedder's window, so that the peer cuts none short.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.figures import flags, show
from spanscore.evaluators.models import Models, ModelSettings
from support.help_desk_text import Enquiry, enquiry

_SHORT_WORDS = 60
_PEER = """
import json, sys, time
from sentence_transformers import SentenceTransformer

name, warm_up, texts = json.load(sys.stdin)
model = SentenceTransformer(name, device="cpu")
model.encode(warm_up)
began, cpu_began = time.perf_counter(), time.process_time()
vectors = model.encode(texts)
print(json.dumps([time.perf_counter() - began, time.process_time() - cpu_began, vectors.tolist()]))
"""


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    results: np.ndarray


def mixed_texts(enquiries: list[Enquiry]) -> list[str]:
    """From one sentence to two paragraphs."""
    texts = []
    for question, (first, second, *others), answer in enquiries:
        texts += [first.partition(". ")[0], question, answer, second, " ".join(others)[:900]]
    return list(dict.fromkeys(texts))


def ours(name: str, call: Callable[[list], Awaitable[np.ndarray]], items: list) -> Timing:
    began, cpu_began = time.perf_counter(), time.process_time()
    results = asyncio.run(call(items))
    return shown(
        name, Timing(time.perf_counter() - began, time.process_time() - cpu_began, results)
    )


def theirs(python: Path, settings: ModelSettings, warm_up: list[str], texts: list[str]) -> Timing:
    environment = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    if settings.threads:
        environment["OMP_NUM_THREADS"] = str(settings.threads)
    given = json.dumps([settings.embedder, warm_up, texts])
    output = subprocess.check_output([python, "-c", _PEER], input=given, text=True, env=environment)
    seconds, cpu_seconds, vectors = json.loads(output.splitlines()[-1])
    return shown("sentence-transformers", Timing(seconds, cpu_seconds, np.array(vectors)))


def shown(name: str, timing: Timing) -> Timing:
    show(name, len(timing.results) / timing.seconds, "a second")
    show(name, len(timing.results) / timing.cpu_seconds, "per CPU-s")
    return timing


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("peer", nargs="?", type=Path, metavar="PEER")
    parser.add_argument("--texts", type=int, help="1,500 unless --quick")
    parser.add_argument("--embedder", default=ModelSettings().embedder)
    parser.add_argument("--threads", type=int, help="for both sides; by default each chooses")
    options = parser.parse_args()
    if options.peer and not options.peer.is_file():
        parser.error(f"there is no file {options.peer}")
    rng, count = random.Random(0), options.texts or (100 if options.quick else 1500)
    spare, *enquiries = (enquiry(rng, invents=False) for _ in range(2 + count // 5))
    warm_up, texts = mixed_texts([spare]), mixed_texts(enquiries)[:count]
    settings = ModelSettings(embedder=options.embedder, threads=options.threads)
    Models(settings).fetch()

    models, began = Models(settings), time.process_time()
    models.fetch()
    show("Loading all three, once built", time.process_time() - began, "CPU-s")
    asyncio.run(models.embed(warm_up))
    show("Words in a text, on average", np.mean([len(text.split()) for text in texts]))
    embedded = ours("Embeddings", models.embed, texts)
    if options.peer:
        peer = theirs(options.peer, settings, warm_up, texts)
        show("Embeddings, over the peer's", peer.seconds / embedded.seconds, "times", least=2)
        show("The same, by CPU time", peer.cpu_seconds / embedded.cpu_seconds, "times", least=2)
        lengths = np.linalg.norm(peer.results, axis=1)
        cosines = (embedded.results * peer.results).sum(axis=1) / lengths
        # The peer drops what is past the model's window, so only short texts can be compared.
        short = cosines[[len(text.split()) <= _SHORT_WORDS for text in texts]]
        show("Least cosine with the peer's vector, for short texts", short.min(), least=0.98)
    else:
        print("Give PEER to compare with sentence-transformers.", file=sys.stderr)
    some = enquiries[: max(1, len(enquiries) // 3)]
    searches = [(each.question, each.documents[0]) for each in some]
    ours("Reranker: a question and a paragraph", models.relevance, searches)
    claims = [(each.documents[0], each.answer.partition(". ")[0]) for each in some]
    ours("NLI: a paragraph and a sentence", models.inference, claims)


if __name__ == "__main__":
    main()
