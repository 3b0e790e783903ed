from spanscore.util.text_cache import remembered


def test_results_are_kept_until_their_texts_fill_the_room():
    asked = []

    @remembered(1000)
    def length(text):
        asked.append(text[0])
        return len(text)

    texts = ["a", "b" * 600, "c" * 2000, "a", "c" * 2000, "d" * 600, "d" * 600, "a"]
    assert list(map(length, texts)) == list(map(len, texts))
    assert "".join(asked) == "abccda"
