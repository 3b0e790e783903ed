"""Saved bytes become the text that was typed, and JSON Lines are read in any blocks."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanscore.util.json_lines import read_documents
from spanscore.util.text import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(st.text("abc ,\n€£°½éü世界Привет👍→×$#12", min_size=1))
def test_unicode_is_never_taken_for_a_code_page(encoding, text):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["q,a\n€5,£3", "Größe;naïve", "“Oui” – ½"])
def test_windows_1252(text):
    assert decode_text(text.encode("cp1252")) == text


@given(st.lists(st.dictionaries(st.text(), st.lists(st.integers()))), st.sampled_from([None, 1]))
def test_documents_may_span_blocks(values, indent):
    lines = "".join(json.dumps(value, indent=indent) + "\n" for value in values).splitlines(True)
    whole = list(read_documents(["".join(lines)], json.JSONDecoder()))
    assert [document.value for document in whole] == values
    assert list(read_documents(lines, json.JSONDecoder())) == whole
