"""`--dry-run` for `submit`, `apply` and `delete`: what would start or be evicted now."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.output import echo, print_data
from tidegate.engine.errors import TidegateError

if TYPE_CHECKING:
    from tidegate.engine.answers.dry_run import DryRun
    from tidegate.engine.client.objects.changes import Change
    from tidegate.engine.client.session import Session
    from tidegate.engine.protocol.commands import Delete, Submit

_LINES = 20

_HELP = "Change nothing; say what would start or be evicted now."

dry_run_option = click.option("--dry-run", is_flag=True, help=_HELP)
kubectl_dry_run_option = click.option(
    "--dry-run",
    is_flag=False,
    flag_value="server",
    type=click.Choice(["server", "client", "none"]),
    callback=lambda context, parameter, value: value in ("server", "client"),
    help=f"{_HELP} The value may be left out.",
)
"""Also takes kubectl's values, and so is only for a command with no arguments."""


def preview_submits(session: Session, submits: Sequence[Submit], output: str | None) -> None:
    from tidegate.engine.client.answers import try_submits

    result = try_submits(session, submits)
    if output:
        print_data(result, output)
    else:
        _print(result, submits[0].namespace)
    _fail_if_rejected(result, [f"workload/{submit.name}" for submit in submits])


def preview_changes(session: Session, changes: Sequence[Change], namespace: str, output: str | None) -> None:
    import msgspec

    from tidegate.engine.client.answers import try_changes

    result, sources = try_changes(session, changes)
    if output:
        listed = [{name: getattr(each, name) for name in ("kind", "namespace", "name", "result")} for each in changes]
        print_data({"changes": listed, **msgspec.to_builtins(result)}, output)
    else:
        echo("\n".join(f"{change.kind.lower()}/{change.name} {change.result} (dry run)" for change in changes))
        _print(result, namespace)
    _fail_if_rejected(result, sources)


def preview_deletions(session: Session, deletions: Sequence[Delete], namespace: str) -> None:
    from tidegate.engine.client.answers import try_deletions

    result, names = try_deletions(session, deletions), [f"{each.kind.lower()}/{each.name}" for each in deletions]
    refused = {each.position for each in result.rejected}
    for position, name in enumerate(names):
        if position not in refused:
            echo(f"{name} deleted (dry run)")
    _print(result, namespace)
    _fail_if_rejected(result, names)


def _fail_if_rejected(result: DryRun, sources: Sequence[str]) -> None:
    if result.rejected:
        raise TidegateError("\n".join(f"{sources[each.position]}: {each.message}" for each in result.rejected[:_LINES]))


def _print(result: DryRun, namespace: str) -> None:
    from tidegate.cli.shared.explanations import print_explanation

    def say(effects: list[tuple[str, str]], rest: str) -> None:
        for key, text in effects[:_LINES]:
            its_namespace, _, name = key.partition("/")
            echo(f"workload/{name}{'' if its_namespace == namespace else f' of namespace {its_namespace}'} {text}")
        if effects[_LINES:]:
            echo(f"and {len(effects) - _LINES:,} more {rest}")

    say([(each.workload, each.text) for each in result.evicted], "would be evicted")
    say([(each.workload, each.text) for each in result.moved], "would move")
    say([(each.workload, each.text) for each in result.started], "would start")
    say([(key, "would wait") for key in result.waiting], "would wait")
    if not (result.evicted or result.moved or result.started or result.waiting or result.rejected):
        echo("Nothing would start or be evicted now.")
    for explanation in result.explanations:
        click.echo()
        print_explanation(explanation)
