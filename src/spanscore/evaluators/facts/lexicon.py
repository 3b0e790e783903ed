"""The little that is known about words: which carry no fact, which mean alike, and their stems."""

import regex

from spanscore.evaluators.values import fold, word_set
from spanscore.util.text_cache import remembered


def folded(words: str) -> frozenset[str]:
    return word_set(fold(words))


AUXILIARIES = folded(
    "am is are was were has have had do does did can could will would shall should may might must "
    "isn aren wasn weren hasn haven hadn don doesn didn couldn wouldn shouldn cannot"
)
FUNCTION_WORDS = AUXILIARIES | folded(
    "a an the be been being of in on at to for from by with as into onto up about around per via "
    "and or but so if then than that this these those there here it its he she him his her they "
    "them their i me my we us our you your who whom whose which what when where why how s t d ll m "
    "re ve also just only very any some such each every all both yet still already currently now "
    "please sorry unfortunately however approximately roughly usually typically get gets got go "
    "goes take takes took make makes come comes able need needs use uses used using once "
    "called known located because although though while since "
    "el la los las un una unos de del al en es son está están fue ha han se su sus tu que y o por "
    "para con le les du des une est sont été et ou au aux dans pour sur votre vous nous il ce c l "
    "der die das den dem ein eine einen ist sind wurde wird und oder im von zu mit für ihr ihre "
    "sie wir os um uma da em na foi di è che het een "
    "в во на с со к по из за от до о у и а это он она они вы мы ваш ваша был была было уже еще "
    "في من على إلى عن هو هي هذا هذه تم يتم أن و "
    "है हैं था थी थे का की के को में से पर और यह वह गया गई हो आप आपका"
)
# They say what kind of thing a name belongs to, and are often left out.
KINDS_AND_TITLES = folded(
    "city town county state province republic kingdom river lake sea ocean mount mountain "
    "mountains island islands street company inc corp corporation ltd llc mr mrs ms dr sir jr "
    "king queen saint st president general"
)
# They make another name of a name.
NAME_PREFIXES = folded("north south east west new")
SAME_NAME = {"usa": "us"}
# Scripts without spaces: these split a run of characters into the parts that carry its facts.
UNSPACED_FUNCTION_WORDS = (
    "我们 可以 已经 的 了 是 在 您 你 我 它 已 还 吗 呢 "
    "คือ เป็น ของ แล้ว ยัง ได้ ถูก ที่ และ ครับ ค่ะ คุณ สามารถ ภายใน"
)

# Each line is one meaning: words for it, and after the bar, words for its opposite.
_MEANINGS = """
    increase rise rose risen grow grew grown | decrease fall fell fallen drop shrink shrank
    approve accept grant | deny denied reject refuse decline
    allow permit | forbid forbidden prohibit ban
    succeed success successful successfully | fail failure
    require mandatory necessary | optional
    open | close shut
    enable activate active | disable deactivate
    include | exclude
    charge fee cost price | free complimentary
    available stock | soldout
    before within | after
    more higher above greater over | less fewer lower below under
    maximum most | minimum least
    win won profit | lose lost loss
    true correct | false wrong
    valid | expire expiration expiry
    ship dispatch send sent
    deliver delivery arrive arrival
    buy bought purchase
    pay paid payment
    refund reimburse
    cancel cancellation
    item product goods
    package parcel
    shop store
    begin began start
    change update modify
    delete remove
    choose select
    click tap press
    call phone
    film movie
    ltd limited
    team department
    day daily
    year annual annually
    write wrote written
"""
_NEGATIVE_PREFIX = regex.compile(
    r"(?:un(?!der|i[^dmn]|til|less)|non)(?=.{4,}|paid|safe)"
    r"|in(?=valid|correct|active|eligib|complet|compatib|suffici)|im(?=possib)|il(?=legal)"
)
_ENDINGS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\p{Latin}{2})(?:ies|ied)$", "y"),
        (r"(?<=\p{Latin}{2}[^\Wsui])s$", ""),
        (r"(?<=[aeiouy]\p{Latin}*)(?<=\p{Latin}{3})(?:ing|ed)$|(?<=^[aeiou].e)d$", ""),
        (r"(?<=\p{Latin}{5})(?:able|ly|is[mt]|ion|ment)$", ""),
        (r"(?<=\p{Latin}{3}(?:i|c|e)a)n$", ""),
        (r"(?<=\p{Latin}{3})e$", ""),
        (r"(?<=\p{Latin}{3}[iy])z$", "s"),
        (r"(?<=\p{Latin}{3})our$", "or"),
        (r"(?<=\p{Latin}{2}([b-df-hj-np-tv-z]))\1$", ""),
        (r"(?<=\p{Cyrillic}{3})(?:[ая]ми|[ое]го|[ое]му|[аяыи]х|[оеыи][мв]|[аеиоуыьэюя]{1,2})$", ""),
        (r"^(?:[وف]?(?:[بك]?ال|لل))(?=\p{Arabic}{2})", ""),
        (r"(?<=\p{Hangul})(?:입니다|이에요|예요|이다|에서|으로|[은는이가을를에의])$", ""),
    ]
]  # fmt: skip


def stem(word: str) -> str:
    """Strips inflection only. Looser matching takes Austria for Australia."""
    if len(word) <= 40:
        for ending, replacement in _ENDINGS:
            word = ending.sub(replacement, word)
    return word


_SENSES = {
    stem(word): (stem(line.split()[0]), side == 1)
    for line in _MEANINGS.strip().splitlines()
    for side, words in enumerate(line.split("|"))
    for word in words.split()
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
