"""`tidegate verify`: compare what is stored with the log."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import output_option
from tidegate.cli.shared.output import echo, print_data, print_table
from tidegate.cli.shared.targets import open_store

if TYPE_CHECKING:
    pass


@click.command()
@output_option("json", "yaml")
def verify(output: str | None) -> None:
    """Refold the log, and compare it with the stored usage, views and snapshots.

    It writes nothing, and may run while work is admitted. Exits 1 if anything differs.
    """
    from tidegate.engine.store.admin.verify import verify as verify_store

    result = verify_store(open_store())
    if output:
        print_data(result, output)
    elif result.differences:
        rows = [
            (each.key, each.field, each.stored or "<none>", each.expected or "<none>") for each in result.differences
        ]
        print_table(["key", "field", "stored", "from the log"], rows)
        echo("\nTo rebuild everything from the log: tidegate backup, then restore into an empty instance.", err=True)
    else:
        echo(f"Usage, views and snapshots agree with the log (events: {result.events}, workloads: {result.workloads}).")
    if result.differences:
        raise click.exceptions.Exit(1)
