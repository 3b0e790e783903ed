from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore.evaluators.text.dates import find_dates
from spanscore.evaluators.text.quantities import find_quantities
from spanscore.evaluators.text.values import find_values
from spanscore.evaluators.text.words import find_words, words

quick = settings(max_examples=100, derandomize=True, deadline=None)


def only(found):
    assert len(found) == 1, found
    return found[0]


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("-$394.3B", "-394.3e9", "$"),
        ("$-5", "-5", "$"),
        ("USD 30", "30", "USD"),
        ("£5m", "5e6", "GBP"),
        ("2.5bn euros", "2.5e9", "EUR"),
        ("5k", "5000", None),
        ("5m", "5", "m"),
        ("5 mg", "5", "mg"),
        ("1,234.56", "1234.56", None),
        ("1.234,56 €", "1234.56", "EUR"),
        ("1\u202f234\u202f567", "1234567", None),
        ("3,5", "3.5", None),
        ("12,34,567", "1234567", None),
        (".5", "0.5", None),
        ("3 x 10^8 m/s", "3e8", "m/s"),
        ("1.5e-3", "0.0015", None),
        ("minus 4 °C", "-4", "°C"),
        ("15 per cent", "15", "%"),
        ("1 1/2", "1.5", None),
        ("2½ hours", "2.5", "h"),
        ("three quarters", "0.75", None),
        ("half a million", "5e5", None),
        ("one hundred and five", "105", None),
        ("two million three hundred thousand", "2300000", None),
        ("twenty-first", "21", None),
        ("3rd", "3", None),
        ("30-day", "30", "day"),
        ("5 lakh", "5e5", None),
        ("3億9400万円", "394e6", "JPY"),
        ("3.9万亿", "3.9e12", None),
        ("三十五天", "35", "day"),
        ("٣٠ يوم", "30", "day"),
        ("๓๐ วัน", "30", "day"),
        ("３０％", "30", "%"),
        ("dreißig Tage", "30", "day"),
    ],
)
def test_quantities(text, value, unit):
    found = only(find_quantities(f"İ: {text}."))
    assert (found.value, found.unit, found.text) == (Decimal(value), unit, text)


@pytest.mark.parametrize("text", ["A320", "1.2.3", "someone", "一般", "twice_over", "9" * 5000])
def test_what_is_no_quantity(text):
    assert find_quantities(text) == []


def test_a_hyphen_is_not_always_a_sign():
    assert [q.value for q in find_quantities("ORD-12, 3-5, -7")] == [12, 3, 5, -7]


def test_a_range_shares_its_scale_and_unit():
    assert [(q.value, q.unit) for q in find_quantities("3-5 days")] == [(3, "day"), (5, "day")]
    assert [q.value for q in find_quantities("$3 to 5 million")] == [3 * 10**6, 5 * 10**6]


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ("$394B", "394.3 billion dollars", True),
        ("$394B", "$349B", False),
        ("1", "1.4", False),
        ("43", "42.5", True),
        ("42", "42.5", False),
        ("1234", "1235", False),
        ("about 1,200,000", "1,234,567", True),
        ("1,200,000", "1,234,567", False),
        ("5 km", "5000 m", True),
        ("5 km", "5 miles", False),
        ("5 km", "5", True),
        ("100°C", "212°F", True),
        ("50 cents", "$0.50", True),
        ("$5", "5 USD", True),
        ("5 CAD", "5 USD", False),
        ("5 pounds", "£5", True),
        ("5 pounds", "2.27 kg", True),
        ("15%", "0.15", True),
        ("1.234", "1,234", True),
        ("5", "-5", False),
    ],
)
def test_agreement_of_quantities(first, second, agree):
    one, other = only(find_quantities(first)), only(find_quantities(second))
    assert one.agrees(other) == other.agrees(one) == agree


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("2024-03-05", [(2024, 3, 5)]),
        ("March 5th, 2024", [(2024, 3, 5)]),
        ("5. März 2024", [(2024, 3, 5)]),
        ("5 de marzo de 2024", [(2024, 3, 5)]),
        ("5 марта 2024", [(2024, 3, 5)]),
        ("5 มีนาคม 2567", [(2024, 3, 5)]),
        ("2024年3月5日", [(2024, 3, 5)]),
        ("3월 5일", [(None, 3, 5)]),
        ("fourth of July", [(None, 7, 4)]),
        ("May 2020", [(2020, 5, None)]),
        ("25/03/24", [(2024, 3, 25)]),
        ("03/04/2024", [(2024, 3, 4), (2024, 4, 3)]),
        ("3:30 p.m.", [(15, 30, None)]),
        ("12am", [(0, 0, None)]),
        ("3:30", [(3, 30, None), (15, 30, None)]),
        ("午後3時半", [(15, 30, None)]),
        ("noon", [(12, 0, None)]),
    ],
)
def test_dates(text, readings):
    found = only(find_dates(f"({text})"))
    assert (found.readings, found.text) == (readings, text)


@pytest.mark.parametrize("text", ["2023-02-29", "These 2 may differ", "1999", "March", "25:00"])
def test_what_is_no_date(text):
    assert find_dates(text) == []


def test_partial_dates_agree_but_do_not_cover():
    month, day = only(find_dates("March 2024")), only(find_dates("2024-03-05"))
    assert month.agrees(day) and day.covers(month) and not month.covers(day)
    assert not day.agrees(only(find_dates("6 March")))


def test_values_leave_out_the_numbers_of_a_date():
    found = find_values("At 2024-03-05T10:30:00Z we charged $5")
    assert [value.text for value in found] == ["2024-03-05", "10:30:00Z", "$5"]


def test_words():
    assert words("Café İstanbul STRASSE Straße") == ["cafe", "istanbul", "strasse", "strasse"]
    assert words("iPhone在东京都") == ["iphone", "在东", "东京", "京都"]
    assert words("नई दिल्ली") == ["नई", "दिल्ली"]
    assert words("القَاهِرَة") == words("القاهرة")
    assert words("ガス") != words("カス")


@quick
@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([",.", ".,", "\u202f,"]),
    st.sampled_from("0٠०๐"),
)
def test_a_formatted_number_is_read_back(cents, marks, zero):
    value = Decimal(cents).scaleb(-2)
    digits = "".join(chr(ord(zero) + digit) for digit in range(10))
    text = f"{value:,.2f}".translate(str.maketrans(",.0123456789", marks + digits))
    assert only(find_quantities(text)).value == value


@quick
@given(st.dates().filter(lambda day: 1000 <= day.year < 2400))
def test_a_formatted_date_is_read_back(day):
    for layout in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%B %d, %Y", "%d %b %Y", "%Y年%m月%d日"):
        assert (day.year, day.month, day.day) in only(find_dates(day.strftime(layout))).readings


@quick
@given(st.text() | st.text("0123456789.,-/: e$%kmİ½万億十年月日²"))
def test_places_are_in_order_and_hold_their_text(text):
    for found in (find_quantities(text), find_dates(text)):
        assert all(text[value.start : value.end] == value.text for value in found)
        assert all(value.agrees(value) for value in found)
    for found in (find_quantities(text), find_dates(text), find_words(text)):
        places = [place for value in found for place in (value.start, value.end)]
        assert places == sorted(places)


PIECES = "1 25 300 . , - / $ usd k km e x _ a an half third two dozen hour within twice for"


@quick
@given(st.lists(st.sampled_from([*PIECES.split(), *" " * 12]), max_size=14).map("".join))
def test_plain_text_is_read_as_any_other(text):
    assert find_quantities(text) == find_quantities(f"{text}\né")
