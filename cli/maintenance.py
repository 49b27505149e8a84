"""`tidegate doctor`, `verify`, `backup` and `restore`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidegate.cli.options import namespace_option, output_option, target
from tidegate.cli.output import echo, print_data, print_table

if TYPE_CHECKING:
    from tidegate.engine.store.admin.backup import Summary
    from tidegate.engine.store.store import Store


def _store() -> Store:
    from tidegate.engine.store.store import Store

    return Store.open(*target())


@click.command()
@click.option("--kubeconfig", metavar="FILE", help="The cluster whose webhook to try.  [default: as for kubectl]")
@namespace_option
@output_option("json", "yaml")
def doctor(kubeconfig: str | None, namespace: str, output: str | None) -> None:
    """Check Redis, the admitter and the webhook, and say how to mend what is wrong.

    Exits 1 if a check fails; warnings do not count. The webhook is tried with a dry run of a Job in the namespace,
    if a cluster is attached or --kubeconfig is given.
    """
    from tidegate.workers.inspection.doctor import examine

    findings = examine(*target(), kubeconfig, namespace)
    if output:
        print_data({"items": findings}, output)
    else:
        print_table(["check", "status", "finding"], [(each.check, each.status, each.finding) for each in findings])
        for each in findings:
            if each.remedy:
                echo(f"\n{each.check}: {each.remedy}")
    if any(each.status == "failed" for each in findings):
        raise click.exceptions.Exit(1)


@click.command()
@output_option("json", "yaml")
def verify(output: str | None) -> None:
    """Refold the log, and compare it with the stored usage, views and snapshots.

    It writes nothing, and may run while work is admitted. Exits 1 if anything differs.
    """
    from tidegate.engine.store.admin.verify import verify as verify_store

    result = verify_store(_store())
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
    summary = back_up(_store(), sys.stdout.buffer if is_piped else file)
    echo(f"Wrote {file} {_described(summary)}", err=is_piped)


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

    echo(f"Restored {file} {_described(restore_store(_store(), file))}")


def _described(summary: Summary) -> str:
    return f"(events: {summary.events}, up to {summary.last_event}; unread commands: {summary.commands})."
