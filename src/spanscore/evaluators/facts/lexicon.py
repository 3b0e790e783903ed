"""The little that is known about words: which carry no fact, and which mean alike."""

import regex

from spanscore.evaluators.text.stems import stem
from spanscore.evaluators.text.word_lists import word_groups, word_list
from spanscore.util.text_cache import remembered

AUXILIARIES = word_list("auxiliaries")
FUNCTION_WORDS = word_list("function_words")
# They say what kind of thing a name belongs to, and are often left out.
KINDS_AND_TITLES = word_list("kinds_and_titles")
# They make another name of a name.
NAME_PREFIXES = word_list("name_prefixes")
SAME_NAME = {"usa": "us"}
# Scripts without spaces: these split a run of characters into the parts that carry its facts.
UNSPACED_FUNCTION_WORDS = (
    "我们 可以 已经 的 了 是 在 您 你 我 它 已 还 吗 呢 "
    "คือ เป็น ของ แล้ว ยัง ได้ ถูก ที่ และ ครับ ค่ะ คุณ สามารถ ภายใน"
)

_NEGATIVE_PREFIX = regex.compile(
    r"(?:un(?!der|i[^dmn]|til|less)|non)(?=.{4,}|paid|safe)"
    r"|in(?=valid|correct|active|eligib|complet|compatib|suffici)|im(?=possib)|il(?=legal)"
)


_SENSES = {
    stem(word): (stem(key.removeprefix("not_")), key.startswith("not_"))
    for key, words in word_groups("meanings").items()
    for word in words
}


def sense(word: str, literal: bool) -> tuple[str, bool]:
    """A key that words of one meaning share, and whether this word is its opposite."""
    return (_name(word), False) if literal else _meaning(word)


@remembered(500_000)
def _name(word: str) -> str:
    return stem(SAME_NAME.get(word, word))


@remembered(500_000)
def _meaning(word: str) -> tuple[str, bool]:
    prefix = _NEGATIVE_PREFIX.match(word)
    root = stem(word[prefix.end() :] if prefix else word)
    key, opposite = _SENSES.get(root, (root, False))
    return key, opposite != bool(prefix)
