"""Options that name a time in the past, and the archive in which to look for it."""

import contextlib
import re
import time
import warnings
from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import Path

import click

from tidegate.cli.shared.options import F, is_bare_number

_DAYS_BACK = {"today": 0, "yesterday": 1}
_EXAMPLES = "now, yesterday, 21:34, 2025-03-01, '2025-03-01 14:30', 2025-03-01T14:30:00Z, or 90m or 7d (ago)"


def _to_time(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else max(0, read_time_ms(text.strip(), time.time()))
    except (ValueError, OverflowError, Warning):
        raise click.BadParameter(f"write a time such as {_EXAMPLES}") from None


def read_time_ms(text: str, now_s: float) -> int:
    """In local time, unless it gives a zone."""
    from tidegate.engine.model.basics.duration import duration_ms

    age = "0s" if text.lower() == "now" else text.removesuffix(" ago")
    # Without `ago`, 01:30:00 is a time of day and 2025-03 is a month.
    if text.endswith(" ago") or not re.search("[-:]", text):
        with contextlib.suppress(ValueError):
            return int(1000 * now_s) - duration_ms(age)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _read_loosely(text, date.fromtimestamp(now_s))
    return round(1000 * moment.timestamp())


def _read_loosely(text: str, today: date) -> datetime:
    from dateutil import parser

    word, _, rest = text.partition(" ")
    if word.lower() in _DAYS_BACK:
        text, today = rest or "00:00", today - timedelta(_DAYS_BACK[word.lower()])
    elif parser.parserinfo().weekday(word) is not None:
        today -= timedelta(6)  # dateutil looks forward for a weekday
    if is_bare_number(text.rstrip("HMShms")) or text.endswith("ago"):
        raise ValueError(text)  # dateutil would take 5M for five past midnight
    text = re.sub(r"(?i)(?:UTC|GMT)(?=[+-])", "", text)  # dateutil would reverse the sign, as POSIX does

    def parse(default: date, *, dayfirst: bool = False) -> datetime:
        with warnings.catch_warnings(action="error"):  # it only warns of a zone that it does not know
            return parser.parse(text, default=datetime.combine(default, datetime.min.time()), dayfirst=dayfirst)

    # `March` and `2025-03` start on the first, not on today's day of the month.
    if parse(date(today.year, 1, 1)).month == parse(date(today.year, 7, 1)).month:
        today = today.replace(day=1)
    moment = parse(today)
    if not re.match("[0-9]{4}", text) and (other := parse(today, dayfirst=True)) != moment:
        raise click.BadParameter(f"it could mean {moment.date()} or {other.date()}: write one of those")
    return moment


def time_option(name: str, help: str) -> Callable[[F], F]:
    """Passed as milliseconds since the epoch, or None."""
    return click.option(name, metavar="TIME", callback=_to_time, help=help)


def check_period(since: int | None, until: int | None) -> None:
    if since is not None and since >= (1000 * time.time() if until is None else min(until, 1000 * time.time())):
        raise click.UsageError("--since must be in the past, and before --until")


archive_option = click.option(
    "--archive",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of archived events.  [default: the admitter's, if it is on this machine]",
)
