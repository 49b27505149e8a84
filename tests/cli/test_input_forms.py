"""Sizes and times as people type them."""

import time
from datetime import datetime

import click
import pytest

from tidegate.cli.shared.times import read_time_ms
from tidegate.engine.client.work.amounts import read_amount
from tidegate.engine.model.basics.quantity import amount_of

NOW = datetime.fromisoformat("2026-12-30T22:00+01:00").timestamp()  # a Wednesday


@pytest.fixture(autouse=True)
def local_zone(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("text", "size"),
    [
        *[(text, 16 * 2**30) for text in ("16Gi", "16GB", "16GiB", "16g", "16gb", "16 GB", "16gi", "17179869184")],
        *[("512m", 2**29), ("0.5g", 2**29), ("16G", 16 * 10**9), ("129e6", 129_000_000), ("4096B", 4096), ("0", 0)],
    ],
)
def test_sizes(text, size):
    assert amount_of("memory", read_amount("memory", text, "")) == size


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("now", "2026-12-30T22:00"),
        ("today", "2026-12-30T00:00"),
        ("yesterday", "2026-12-29T00:00"),
        ("yesterday 9pm", "2026-12-29T21:00"),
        ("monday", "2026-12-28T00:00"),
        ("21:34", "2026-12-30T21:34"),
        ("01:30:00", "2026-12-30T01:30"),
        ("01:30:00 ago", "2026-12-30T20:30"),
        ("1h30", "2026-12-30T20:30"),
        ("2 days ago", "2026-12-28T22:00"),
        ("2026/12/29", "2026-12-29T00:00"),
        ("2026/02/03", "2026-02-03T00:00"),
        ("29/12/2026", "2026-12-29T00:00"),
        ("2026-03", "2026-03-01T00:00"),
        ("Dec 5", "2026-12-05T00:00"),
        ("2026-12-29 9:30", "2026-12-29T09:30"),
        ("2026-12-29T09:30Z", "2026-12-29T10:30"),
        ("2026-12-29 9:30 UTC", "2026-12-29T10:30"),
        ("2026-12-29 9:30 UTC+3", "2026-12-29T07:30"),
    ],
)
def test_times(text, meant):
    assert read_time_ms(text, NOW) == 1000 * datetime.fromisoformat(f"{meant}+01:00").timestamp()


@pytest.mark.parametrize("text", ["", "90", "5M", "soon", "3 months ago", "02/03/2026", "9:30 XYZ"])
def test_a_doubtful_time_is_refused(text):
    with pytest.raises((ValueError, Warning, click.BadParameter)):
        read_time_ms(text, NOW)
