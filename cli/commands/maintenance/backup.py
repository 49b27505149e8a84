"""`tidegate backup`: write an instance to a file."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import open_store

if TYPE_CHECKING:
    from tidegate.engine.store.admin.backup import Summary


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def backup(file: Path) -> None:
    """Write the instance to a file, or with - to standard output, while it runs.

    \b
    Examples:
      tidegate backup tidegate.jsonl.gz
    """
    from tidegate.engine.store.admin.backup import back_up

    is_piped = file == Path("-")
    summary = back_up(open_store(), sys.stdout.buffer if is_piped else file)
    echo(f"Wrote {file} {describe_backup(summary)}", err=is_piped)


def describe_backup(summary: Summary) -> str:
    return f"(events: {summary.events}, up to {summary.last_event}; unread commands: {summary.commands})."
