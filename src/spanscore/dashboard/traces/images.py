"""The images in a trace's spans, found by their first bytes, whichever convention holds them."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from spanscore.storage.read_back import StoredTrace

# How each format begins in base64. SVG is left out, since it can hold a script.
_TYPES = {"iVBORw0KGgo": "png", "/9j/": "jpeg", "_9j_": "jpeg", "R0lGOD": "gif", "UklGR": "webp"}
_EMBEDDED = re.compile(rf"""[,"']({"|".join(_TYPES)})[\w+/-]{{40,}}""", re.ASCII)
_LINKED = re.compile(r"""image[._]url[\\"': {]{1,12}(?:url[\\"': ]{1,8})?(https?://[^\s\\"']+)""")


class Image(NamedTuple):
    digest: str
    media_type: str
    encoded: str

    @property
    def content(self) -> bytes:
        """Of an image that a length limit cut, as much as is left."""
        whole = self.encoded[:-1] if len(self.encoded) % 4 == 1 else self.encoded
        return base64.b64decode(whole + "==", "-_")


class Gallery(NamedTuple):
    digests: list[str]
    # Images on other hosts, which a page links to and never loads.
    addresses: list[str]


def gallery(stored: StoredTrace, span_id: str | None) -> Gallery:
    """Of one span, or of all."""
    texts = _texts(stored, span_id)
    addresses = (address for text in texts for address in _LINKED.findall(text))
    digests = (image.digest for image in _embedded(texts))
    return Gallery(list(dict.fromkeys(digests)), list(dict.fromkeys(addresses)))


def find(stored: StoredTrace, digest: str) -> Image | None:
    return next((it for it in _embedded(_texts(stored, None)) if it.digest == digest), None)


def _texts(stored: StoredTrace, span_id: str | None) -> list[str]:
    spans = sorted(stored.spans, key=lambda span: span.start_ns)
    pairs = [(it.span_id, (it.attributes, it.events)) for it in spans]
    pairs += [(it.span_id or "", (it.attributes, it.body)) for it in stored.logs]
    return [text for owner, texts in pairs if span_id in (None, owner) for text in texts]


def _embedded(texts: list[str]) -> Iterator[Image]:
    for text in texts:
        for found in _EMBEDDED.finditer(text):
            encoded, kind = found[0][1:], _TYPES[found[1]]
            # WebP begins as every RIFF file does, such as a WAV recording.
            if kind != "webp" or encoded[11:16].endswith("RUJQ"):
                digest = hashlib.sha256(encoded.encode()).hexdigest()[:16]
                yield Image(digest, f"image/{kind}", encoded)
