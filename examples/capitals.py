"""Capitals, by exact match: spanscore eval examples/capitals.py"""

from spanscore import evaluate

# Stands in for a model, and makes a model's mistake.
ANSWERS = {"Canada": "Ottawa", "Peru": "Lima", "Australia": "Sydney", "Kenya": "Nairobi"}


async def get_capital(data):
    return ANSWERS[data["country"]]


evaluate(
    data=[
        {"data": {"country": "Canada"}, "target": {"capital": "Ottawa"}},
        {"data": {"country": "Peru"}, "target": {"capital": "Lima"}},
        {"data": {"country": "Australia"}, "target": {"capital": "Canberra"}},
        {"data": {"country": "Kenya"}, "target": {"capital": "Nairobi"}},
    ],
    executor=get_capital,
    evaluators={"right": "exact_match"},
)
