"""Sentences and clauses, and whether a text is in English."""

import re

from spanscore.evaluators.models.texts import mostly_not_latin, windows
from spanscore.evaluators.text.word_lists import word_list
from spanscore.evaluators.text.words import words
from spanscore.util.text_cache import remembered

LONGEST_SENTENCE = 600
_BREAK = re.compile(
    r"\n\s*|(?<=[。！？])|(?<=[.!?])"
    r"(?<!\b(?:am|im) \d\.)(?<!\b(?:am|im) \d\d\.)(?<!\b[A-Z]\.)"
    r"(?<!\b(?:Mr|Ms|Dr|St|vs|No)\.)(?<!\b(?:Mrs|Inc|e\.g|i\.e)\.)"
    r"(?<!\b(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec)\.)(?:(?<![ap]\.m\.)|(?=\s[A-Z]))[\"”')]?\s+"
)
_CLAUSE_BREAK = re.compile(
    r"[;—]|, (?:and|so|as|which|with) |\b(?:but|however|although|though|while|whereas|because|"
    r"since|and (?=(?:its?|they|there|is|are|has|have|does|do|offers?|can|will)\b))"
    r"|, (?=(?:it|they|there|we|you|(?:\w+ ){1,3}is)\b)",
    re.IGNORECASE,
)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_MARKUP = re.compile(r"\*\*|__|`|^[ \t]*(?:\d{1,2}[.)]|[-*•]|#+) ", re.MULTILINE)
_QUOTATION = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


def sentences(text: str) -> list[str]:
    """Lines and sentences. One that runs on and on is divided, so that work on each is bounded."""
    found = (sentence.strip() for sentence in _BREAK.split(text))
    return [part for each in found if each for part in windows(each, LONGEST_SENTENCE, 40)]


def own_sentences(reply: str) -> list[str]:
    """A reply's sentences, without Markdown, code blocks or the drafts that it quotes."""
    text = _MARKUP.sub("", _QUOTATION.sub("", _CODE_BLOCK.sub("", reply))).replace("’", "'")
    return [sentence for sentence in sentences(text) if _LETTER_OR_DIGIT.search(sentence)]


def clauses(sentence: str) -> list[str]:
    return [clause for clause in _CLAUSE_BREAK.split(sentence) if clause.strip()]


def is_question(sentence: str) -> bool:
    return sentence.rstrip(" *)\"'”").endswith(("?", "？", "؟"))


@remembered(200_000)
def is_english(text: str) -> bool:
    """True too of a few bare keywords, which could be in any language."""
    found = words(text[:5000])
    foreign = sum(word in word_list("foreign_words") for word in found)
    foreign += sum(
        word.islower() and not word.isascii() for word in re.findall(r"[^\W\d_]+", text[:5000])
    )
    english = sum(word in word_list("english_words") for word in found)
    return not mostly_not_latin(text[:5000]) and foreign <= english
