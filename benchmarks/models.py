"""Throughput of each local model on one core: python -m benchmarks.models [EMBEDDER]"""

import asyncio
import random
import sys
import time

from spanscore.evaluators.models import Models, ModelSettings

VOCABULARY = "the order was sent to a customer and will arrive in three days with your new card"
TEXTS = 200


def texts(length: int) -> list[str]:
    """All different, so that the cache is of no help. Each word is one token."""
    return [" ".join(random.choices(VOCABULARY.split(), k=length)) for _ in range(TEXTS)]


async def main(settings: ModelSettings) -> None:
    models = Models(settings)
    models.fetch()
    for name, call, inputs in (
        ("embedder, 15 words", models.embed, texts(15)),
        ("embedder, 80 words", models.embed, texts(80)),
        ("reranker, 8 + 80 words", models.relevance, list(zip(texts(8), texts(80), strict=True))),
        ("nli, 80 + 15 words", models.inference, list(zip(texts(80), texts(15), strict=True))),
    ):
        started = time.process_time()
        await call(inputs)
        print(f"{name:24} {TEXTS / (time.process_time() - started):5.0f} per CPU-second")


if __name__ == "__main__":
    random.seed(0)
    embedder = sys.argv[1] if len(sys.argv) > 1 else ModelSettings().embedder
    asyncio.run(main(ModelSettings(embedder=embedder, threads=1)))
