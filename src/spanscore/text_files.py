"""Decodes files that people saved: Unicode, with any other byte taken as Windows-1252."""

import codecs

# For the `errors` argument of a decoder.
AS_WINDOWS_1252 = "spanscore.windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(AS_WINDOWS_1252, _as_windows_1252)
