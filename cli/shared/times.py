"""Options that name a time in the past, and the archive in which to look for it."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import click

from tidegate.cli.shared.options import F

_DAY_MS = 86_400_000


def _to_time(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None

    from tidegate.engine.model.basics.duration import duration_ms

    now = int(1000 * time.time())
    try:
        if ago := re.fullmatch(r"(?:([0-9]{1,5})d)?([0-9.][0-9.hms]*[hms])?(?<=.)(?: ago)?", text):
            return max(0, now - _DAY_MS * int(ago[1] or 0) - duration_ms(ago[2] or "0"))
        at = round(1000 * datetime.fromisoformat(text).timestamp())
    except (ValueError, OverflowError):
        examples = "2025-03-01, '2025-03-01 14:30' (local time), 2025-03-01T14:30:00Z, or 90m or 7d (ago)"
        raise click.BadParameter(f"write a time such as {examples}") from None
    return max(0, at)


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
