"""A model's Markdown as HTML. Its own HTML stays text, and nothing in it makes a browser fetch."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from spanscore.dashboard.formats import clip, readable, visible
from spanscore.traces.jsontext import decode

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# The parser reads about a megabyte a second, and much less of some texts.
_LONGEST = 20_000
# The parser drops what is nested deeper, and fills each short row of a table with cells.
_DEEPEST = 20
_WIDE_TABLE = re.compile(r"(?:\|[ :]*-+[ :]*){30}")
_SYNTAX = re.compile(r"[*_`#>|\[~]|^\s*- ", re.MULTILINE)
# What `clip` leaves of an image that was embedded in the text.
_EMBEDDED = re.compile(r"!\[([^\[\]]*)\]\((\[image/[\w.+-]+ data\])\)")
# The page has the one h1, and its cards have the h2.
_HEADING = "h3"


def markdown(text: str) -> Markup:
    """JSON, and text that is too long or too deep to parse, are shown as they are."""
    text = clip(text, len(text))
    if isinstance(decode(text), dict | list):
        return Markup('<div class="text mono">{}</div>').format(visible(readable(text)))
    text = _EMBEDDED.sub(r"\1 \2", str(visible(text)))
    is_parsed = len(text) <= _LONGEST and not _WIDE_TABLE.search(text)
    parser = _parser()
    tokens = parser.parse(text) if is_parsed else []
    if not tokens or max(token.level for token in tokens) >= _DEEPEST - 1:
        return Markup('<div class="text">{}</div>').format(text)
    html = Markup(parser.renderer.render(tokens, parser.options, {}))
    return Markup('<div class="markdown" dir="auto">{}</div>').format(html)


def unmarked(text: str) -> str:
    """Only the words, for an excerpt."""
    if not _SYNTAX.search(text):
        return text
    return " ".join(
        "".join(
            " " if it.type.endswith("break") else it.content for it in block.children or [block]
        )
        for block in _parser().parse(text)
        if block.content
    )


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return url.lower().startswith(("http://", "https://", "mailto:"))

    parser = Parser("js-default", {"html": False, "breaks": True, "maxNesting": _DEEPEST})
    # Each use of a reference would repeat its address, however long.
    parser.disable("reference")
    parser.add_render_rule("image", _image_as_link)
    for name in ("link_open", "th_open", "td_open", "heading_open", "heading_close"):
        parser.add_render_rule(name, _adapted)
    return parser


def _image_as_link(_: Any, tokens: Sequence["Token"], at: int, *__: Any) -> str:
    link = Markup(
        '<a class="badge" href="{0}" title="{0}" target="_blank" rel="noreferrer">{1}</a>'
    )
    return str(link.format(tokens[at].attrs["src"], f"Image ↗ {tokens[at].content}".strip()))


def _adapted(renderer: Any, tokens: Sequence["Token"], at: int, *rest: Any) -> str:
    token = tokens[at]
    if token.tag == "a":
        token.attrs |= {"title": token.attrs["href"], "target": "_blank", "rel": "noreferrer"}
    elif token.type.startswith("heading"):
        token.tag = _HEADING
    elif token.attrs.pop("style", None) == "text-align:right":
        # The content security policy forbids a style attribute.
        token.attrs["class"] = "num"
    return str(renderer.renderToken(tokens, at, *rest))
