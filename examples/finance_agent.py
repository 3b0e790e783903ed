"""Answers from the report of an imaginary company, by quoting it. It cannot calculate.

spanscore eval examples/finance.csv --agent examples.finance_agent:answer --by Topic
"""

import re

REPORT = [
    "Revenue in 2025 was $4.82 billion.",
    "Revenue in 2024 was $4.1 billion.",
    "Net income in 2025 was $610 million.",
    "Cash held at the end of 2025 was $1.25 billion.",
    "A dividend of $1.40 per share was paid.",
    "There are 12,300 employees.",
]


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def answer(question):
    return max(REPORT, key=lambda sentence: len(words(sentence) & words(question)))


def answer_with_growth(question):
    """A second version, to compare with the first."""
    if "grow" not in question:
        return answer(question)
    now, before = (float(re.search(r"\$([\d.]+)", sentence)[1]) for sentence in REPORT[:2])
    return f"Revenue grew by ${now - before:.2f} billion."
