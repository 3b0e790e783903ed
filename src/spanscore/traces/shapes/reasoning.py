"""A model's reply without the reasoning that it wrote into the same text."""

import re

_TAGS = r"think|thinking|thoughts?|reasoning|reflection|scratchpad|seed:think|mm:think"
# A block that never closes was cut, or is all that the model wrote.
_OPENING_BLOCK = re.compile(
    rf"""\s*(?: <({_TAGS})>.*?(?:</\1>|\Z) | \[THINK\].*?(?:\[/THINK\]|\Z)
        | ◁think▷.*?(?:◁/think▷|\Z)
        | <\|channel>thought.*?(?:<channel\|>|\Z)
        | (?:<\|start\|>assistant)?<\|channel\|>analysis.*?(?:<\|channel\|>final<\|message\|>|\Z)
    )\s*""",
    re.DOTALL | re.VERBOSE,
)
# Some chat templates open the block themselves, so that the reply holds only its end.
_LONE_END = re.compile(r"</think>[ \t]*(?:\n\s*|\Z)")
_WRAPPER = re.compile(r"\s*<(answer|final_answer|response)>\s*+(.*)</\1>\s*", re.DOTALL)
_REACT = re.compile(
    r"(?:Thought:|I now (?:can give|know)).*?\n(?:Final )?Answer:\s*|Final Answer:\s*", re.DOTALL
)
_DSPY_FIELD = re.compile(r"\[\[ ## (\w+) ## \]\]")
_OPENERS = ("<", "[", "◁", "\n", " ", "Thought:", "I now ", "Final Answer:")


def without_reasoning(text: str) -> str:
    """Only a block at the start counts: further on, an answer may be speaking of such tags."""
    if "</think>" in text and "<think>" not in text and (end := _LONE_END.search(text)):
        return text[end.end() :]
    if not text.startswith(_OPENERS):
        return text
    start = 0
    while block := _OPENING_BLOCK.match(text, start):
        start = block.end()
    text = text[start:].removesuffix("<|return|>")
    if wrapped := _WRAPPER.fullmatch(text):
        return wrapped[2].rstrip()
    if _DSPY_FIELD.match(text):
        _, *pieces = _DSPY_FIELD.split(text)
        fields = zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True)
        return "\n".join(value for name, value in fields if value and name != "reasoning")
    return text[thought.end() :] if (thought := _REACT.match(text)) else text
