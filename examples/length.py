"""A check that needs no target: spanscore eval examples/length.py"""

from spanscore import evaluate

TAGLINES = {
    "kettle": "Boils in a minute.",
    "tent": "Up in five, dry all night.",
    "lamp": "A lamp that brings a warm and welcoming glow to every corner of your home.",
}


def is_short(output):
    words = len(output.split())
    return {"score": words <= 8, "explanation": f"It has {words} words, and 8 fit."}


evaluate([{"data": product} for product in TAGLINES], TAGLINES.get, {"short": is_short})
