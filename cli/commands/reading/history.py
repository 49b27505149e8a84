"""`tidegate history`: every attempt of a workload."""

from __future__ import annotations

from pathlib import Path

import click

from tidegate.cli.shared.options import namespace_option, output_option
from tidegate.cli.shared.output import print_data
from tidegate.cli.shared.tables.lives import print_lives
from tidegate.cli.shared.targets import name_argument, one_name, open_session
from tidegate.cli.shared.times import archive_option


@click.command()
@name_argument
@namespace_option
@archive_option
@output_option("json", "yaml")
def history(names: tuple[str, ...], namespace: str, archive: Path | None, output: str | None) -> None:
    """List every attempt of a workload, even a deleted one.

    NAME may also be a Job or an array.

    \b
    Examples:
      tidegate history train-1 -n vision
      tidegate history job/nightly --archive /var/lib/tidegate -o json
    """
    from tidegate.engine.client.answers import history_of

    name, session = one_name(names), open_session()
    lives = history_of(session, namespace, name, archive)
    if output:
        print_data({"items": lives}, output)
        return
    print_lives(lives, session.call(session.store.now_ms))
