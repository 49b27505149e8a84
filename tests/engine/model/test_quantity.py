"""Quantities and durations: every spelling, exactly."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidegate.engine.model.basics.duration import duration_ms
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.quantity import (
    amount_of,
    check_quantity,
    format_amount,
    format_quantity,
    parse_quantity,
)

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        ("100m", Fraction(1, 10)),
        ("0.5", Fraction(1, 2)),
        (".5", Fraction(1, 2)),
        ("+5.", 5),
        (" 2 ", 2),
        ("1.5Gi", 3 * 2**29),
        ("129e6", 129_000_000),
        ("1E3", 1000),
        ("1E", 10**18),
        ("1Ei", 2**60),
        ("1e-3", Fraction(1, 1000)),
        ("3u", Fraction(3, 10**6)),
        ("-1k", -1000),
        ("0.1n", Fraction(1, 10**9)),
        ("1e-999999999", Fraction(1, 10**9)),
        ("9007199254740993", 2**53 + 1),
        (7, 7),
        (0.1, Fraction(1, 10)),
        (1e22, 10**22),
    ],
)
def test_spellings(spelling, value):
    assert parse_quantity(spelling) == value


@pytest.mark.parametrize(
    "spelling",
    ["", "1K", "1GB", "1 Gi", "1,5", "1_000", "1e", "1e1.5", "1e3Ki", "Mi", "٣", "1e999999999", "9" * 10_000, True],
    ids=lambda spelling: str(spelling)[:12],
)
def test_what_is_not_a_quantity(spelling):
    parse_quantity(1)  # True == 1, so a careless cache would now answer for it
    with pytest.raises(ValueError, match=r"not a quantity|too large"):
        parse_quantity(spelling)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "-1m", "1e61"])
def test_a_refusal_names_the_field(value):
    with pytest.raises(InvalidError) as refusal:
        check_quantity(value, "spec.quota")
    assert refusal.value.field == "spec.quota"


@pytest.mark.parametrize(
    ("resource", "quantity", "amount"),
    [("cpu", "1.5", 1500), ("cpu", "100u", 1), ("memory", "100m", 1), ("example.com/gpu", 2, 2), ("cpu", "1E", 10**21)],
)
def test_amounts_round_up(resource, quantity, amount):
    assert amount_of(resource, quantity) == amount


@pytest.mark.parametrize(
    ("resource", "amount", "text"),
    [
        ("cpu", 2500, "2500m"),
        ("cpu", 10_000, "10"),
        ("cpu", 2_000_000, "2k"),
        ("memory", 0, "0"),
        ("memory", 2000 * 2**20, "2000Mi"),
        ("memory", 2 * 10**9, "1953125Ki"),
        ("memory", 258 * 10**6, "258M"),
        ("memory", 1_000_100_000, "1000100k"),
        ("hugepages-2Mi", 2**21, "2Mi"),
        ("example.com/gpu", 1024, "1024"),
    ],
)
def test_amounts_print_as_in_kueue(resource, amount, text):
    assert format_amount(resource, amount) == text


@seeded
@given(st.sampled_from(["cpu", "memory", "pods"]), st.integers(0, 10**70), st.sampled_from([1, 1000, 2**10, 2**40]))
def test_a_printed_amount_reads_back(resource, number, unit):
    assert amount_of(resource, format_amount(resource, number * unit)) == number * unit


@seeded
@given(st.text("0123456789.+-eEinumkKMGTP ", max_size=12))
def test_any_text_is_refused_or_read_exactly(text):
    try:
        value = check_quantity(text, "field")
    except InvalidError:
        return
    assert parse_quantity(format_quantity(value)) == value


@pytest.mark.parametrize(
    ("text", "ms"),
    [
        *[("0", 0), ("90s", 90_000), ("1m30", 90_000), ("1.5ms", 2), ("1ns", 1), ("1w", 604_800_000)],
        *[(text, 5_400_000) for text in ("1h30m", "1h30", "1h 30min", "90 minutes", "1.5h", "01:30:00", "0-1:30")],
        *[(text, 129_600_000) for text in ("1d12h", "1d12", "1-12", "1-12:00:00", "36:00:00", "1.5 days")],
    ],
)
def test_durations(text, ms):
    assert duration_ms(text) == ms


@pytest.mark.parametrize("text", ["", "5", "1M", "-1s", "1s30", "1ms5", "1h300", "1:99:00", "1s\n", "1" * 60 + "x"])
def test_what_is_not_a_duration(text):
    with pytest.raises(ValueError, match="not a duration"):
        duration_ms(text)
