"""Summaries, graded 1 to 5 by a judge:

spanscore eval examples/summaries.py --config examples/judge.toml
"""

from spanscore import evaluate

ARTICLES = [
    "The library will open on Sundays from March. Visits have doubled in two years, and the "
    "council has paid for two more librarians.",
    "It was a cold morning at the harbour. After forty years the ferry made its last crossing, "
    "and a bridge takes its place next week.",
    "The bakery has recalled its rye loaves, which may hold sesame. Anyone who bought one this "
    "week gets a refund.",
]


def first_sentence(article):
    return article.partition(". ")[0] + "."


evaluate(
    data=[{"data": article} for article in ARTICLES],
    executor=first_sentence,
    evaluators={
        "quality": "summary_quality",
        "shorter": lambda input, output: len(output) < len(input) * 0.7,
    },
)
