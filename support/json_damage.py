"""Random damage to JSON values."""

import json

from hypothesis import strategies as st

_KEYS = "role content parts type text name function arguments tool_calls messages id kwargs args"
_KEYS += " choices message values stringValue intValue key value tools data lc output input"
_ODD = ["", "\ud83e", "\0", "NaN", "[", "{}", "[[]]", "tool", "assistant", "tool_call", "-1", "ff"]
_ODD += [1e21, -1, 2**70, 10**400, float("inf"), float("nan"), 0.5]

anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.sampled_from(_ODD),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


def mangled(data, value):
    """A copy with one part replaced or removed. JSON inside a string is entered too."""
    if isinstance(value, str) and value.startswith(("{", "[")) and data.draw(st.integers(0, 4)):
        try:
            return json.dumps(mangled(data, json.loads(value)))
        except ValueError:
            pass
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 9)) == 9:
        return data.draw(anything)
    copy = value.copy()
    place = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    if data.draw(st.integers(0, 9)) == 9:
        del copy[place]
    else:
        copy[place] = mangled(data, copy[place])
    return copy
