"""`tidegate restore`: fill an empty instance from a backup."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidegate.cli.commands.maintenance.backup import describe_backup
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import open_store

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty instance from a backup.

    Start the admitters afterwards.

    \b
    Examples:
      tidegate --redis-url redis://new-host restore tidegate.jsonl.gz
    """
    from tidegate.engine.store.admin.backup import restore as restore_store

    echo(f"Restored {file} {describe_backup(restore_store(open_store(), file))}")
