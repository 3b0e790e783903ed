"""How a few major languages name the commonest identifiers, put into English word by word."""

import re

from spanscore.evaluators.text.word_lists import word_groups
from spanscore.evaluators.text.words import fold

THINGS, _GRAMMAR = (
    {word: english for english, words in word_groups(name).items() for word in words}
    for name in ("id_translations", "id_grammar")
)
_ENGLISH = THINGS | _GRAMMAR
# Genitives hold an "of", and Russian leaves out "is".
_ENGLISH |= {"meiner": "of my", "meines": "of my", "моего": "", "заказа": "of order is"}
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"
_COMPOUND = re.compile(r"(?<=\w\w\w)s?(?:nummer|nr)\b|-(?=номер|nummer|nr)", re.I)
_WORD = re.compile(
    "|".join(sorted((w for w in _ENGLISH if re.match(f"[{_UNSPACED}]", w)), key=len, reverse=True))
    + rf"|n°|[^\W\d{_UNSPACED}]+",
    re.I,
)


def glossed(text: str) -> str:
    """`Mi número de pedido es` becomes `my number of order is`. Other text stays as it is."""
    apart = _COMPOUND.sub(
        lambda found: " " if found[0] == "-" else " nummer", text.replace(" è ", " is ")
    )
    if not any(fold(word) in THINGS for word in _WORD.findall(apart)):
        return text
    english = _WORD.sub(lambda word: f" {_ENGLISH.get(fold(word[0]), word[0])} ", apart)
    return english.translate(str.maketrans("：，。？", ":,.?"))
