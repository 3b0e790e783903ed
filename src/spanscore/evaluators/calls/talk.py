"""What a turn does, whatever its subject: chats, thanks, asks or declines."""

import re

from spanscore.evaluators.calls.conversation import Conversation

_LONGEST_CHAT = 120
_CHAT = re.compile(
    r"\b(?:hi|hello|hey|howdy|good (?:morning|afternoon|evening|night|day)|(?:good)?bye|cheers"
    r"|thanks|thank you|thx|see you|take care|have a \w+ (?:day|evening|weekend|one)"
    r"|how(?: are (?:you|things)|(?:'s| is) it going)|what's up|nice to meet you"
    r"|that(?:'s| is| was| will be) (?:all|it|everything)"
    r"|hola|gracias|adiós|bonjour|salut|merci|hallo|danke|ciao|grazie|olá|obrigad[oa]|привет"
    r"|спасибо|你好|谢谢|こんにちは|ありがとう)\b"
)
_PADDING = re.compile(
    r"\b(?:there|all|again|so|very|much|many|a lot|and|you|doing|today|later|now|for|the|your"
    r"|help|great|perfect|awesome|no)\b|\W"
)
_REMARK = re.compile(r"\b(?:thanks?|love\w*|great|nice|perfect|awesome|glad|bye|goodbye)\b", re.I)
_TAG_QUESTION = re.compile(r", (?:\w+n['’]t \w+|right)\?", re.I)
_WISH = re.compile(
    r"\?|\b(?:please|want|need|like to|love to|can|could|now|also|find|get|show|tell|give)\b", re.I
)
_CLOSING = re.compile(r"\b(?:anything|something) else\b|\bfurther\b|\bother questions\b", re.I)
_ASKS_OR_DECLINES = re.compile(
    r"[?？]|\b(?:please|sorry|unfortunately|afraid|apolog\w+|unable|cannot|can only|not able"
    r"|(?:ca|wo|do|could)n['’]t|do not|need (?:you|your|the|a|to)"
    r"|once (?:i|you)|(?:let|tell|send|give) me)\b",
    re.I,
)


def asks_or_declines(reply: str) -> bool:
    sentences = re.split(r"(?<=[.!?])\s", reply[:4000])
    return any(_ASKS_OR_DECLINES.search(s) and not _CLOSING.search(s) for s in sentences)


def is_remark(text: str) -> bool:
    """Thanks, praise or chat, which may name a tool's subject and ask for nothing."""
    return bool(_REMARK.search(text)) and not _WISH.search(_TAG_QUESTION.sub("", text))


def only_chats(conversation: Conversation) -> bool:
    """The user has done no more than greet. Later on, "Great, thanks" may agree to an offer."""
    said = [passage.text for passage in conversation.passages if passage.role == "user"]
    return conversation.opening and bool(said) and all(map(_is_chat, said))


def _is_chat(text: str) -> bool:
    if len(text) > _LONGEST_CHAT:
        return False
    rest, found = _CHAT.subn(" ", text.lower().replace("’", "'"))
    return bool(found) and not _PADDING.sub("", rest)
