"""Turns the bytes of a file that someone saved into text."""

import re
from codecs import BOM_UTF8

from charset_normalizer import from_bytes

from spanscore.util.errors import InputError

# In order of preference. Left to choose, the library reads "€5,£3" in UTF-8 as Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# At the default threshold, the library rejects short text with many symbols.
_ANY_MESS = 100.0
# No Western word looks like this. It is another script, or UTF-8 mixed into the file.
_NOT_WESTERN = re.compile("[^\0-\x7f]{4}|Ã[\xa0-\xbf]|â€")


def decode_text(data: bytes) -> str:
    readings = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=_ANY_MESS, preemptive_behaviour=False
    )
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    text = "\0" if best is None else str(best)
    is_binary = "\0" in text[:100] and not (best and data.startswith(BOM_UTF8))
    if is_binary or (best and best.encoding == "cp1252" and _NOT_WESTERN.search(text)):
        raise InputError("it is neither UTF-8, UTF-16 nor Windows-1252. Save it as UTF-8.")
    return text
