"""`tidegate explain` and `history`: why a workload stands where it does, and how it got there."""

from __future__ import annotations

import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidegate.cli.get import warn_if_leaderless
from tidegate.cli.options import namespace_option, output_option
from tidegate.cli.output import echo, format_time, print_data, print_table, safe_text
from tidegate.cli.targets import completer, open_session, workload_names
from tidegate.cli.times import archive_option

if TYPE_CHECKING:
    from tidegate.engine.answers.explain import Explanation
    from tidegate.engine.answers.history import Attempt, Life

_name_argument = click.argument("names", nargs=-1, metavar="NAME", shell_complete=completer("workload"))
_TOPIC_WIDTH = 14


def _one_name(names: tuple[str, ...]) -> str:
    if len(found := workload_names(names)) != 1:
        raise click.UsageError("give the name of one workload or Job")
    return found[0]


def print_explanation(explanation: Explanation) -> None:
    """Long lines are folded only on a terminal."""
    width = max(60, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize
    click.echo(textwrap.fill(safe_text(explanation.summary), width, break_on_hyphens=False))
    last_topic = None
    for finding in explanation.findings:
        if last_topic is None:
            click.echo()
        heading = f"  {finding.topic if finding.topic != last_topic else ''}".ljust(_TOPIC_WIDTH)
        click.echo(
            textwrap.fill(
                safe_text(finding.text),
                width,
                break_on_hyphens=False,
                initial_indent=heading,
                subsequent_indent=" " * (_TOPIC_WIDTH + 2),
            )
        )
        last_topic = finding.topic


@click.command()
@_name_argument
@namespace_option
@output_option("json", "yaml")
def explain(names: tuple[str, ...], namespace: str, output: str | None) -> None:
    """Say why a workload waits, and what would let it start.

    \b
    Examples:
      tidegate explain train-1 -n vision
      tidegate explain job/nightly -o json
    """
    from tidegate.engine.client.answers import explain_named

    name, session = _one_name(names), open_session()
    explanation = explain_named(session, namespace, name)
    warn_if_leaderless(session)
    if output:
        print_data(explanation, output)
    else:
        print_explanation(explanation)


@click.command()
@_name_argument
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

    name, session = _one_name(names), open_session()
    lives = history_of(session, namespace, name, archive)
    if output:
        print_data({"items": lives}, output)
        return
    now = session.call(session.store.now_ms)
    for position, life in enumerate(lives):
        click.echo("\n" if position else "", nl=False)
        _print_life(life, now)


def _print_life(life: Life, now: int) -> None:
    deleted = " (deleted)" if life.deleted_at else ""
    echo(f"workload/{life.name}{deleted} in LocalQueue {life.namespace}/{life.queue}, uid {safe_text(life.uid)}\n")
    if life.attempts:
        headers = ["Attempt", "ClusterQueue", "Waited", "Started", "Ran", "Result"]
        print_table(headers, (_attempt_row(attempt, now) for attempt in life.attempts))
        click.echo()
    print_table(["Time", "Event", "Detail"], ([format_time(each.at), each.type, each.text] for each in life.entries))
    if not life.is_complete:
        echo("Note: it is older than the events that are kept, so earlier attempts may be missing.", err=True)


def _attempt_row(attempt: Attempt, now: int) -> list[object]:
    from tidegate.engine.answers.words import span

    started, ended = attempt.admitted_at, attempt.ended_at or now
    result = attempt.result + (f" (exit code {attempt.exit_code})" if attempt.exit_code else "")
    run = [format_time(started), span(ended - started)] if started else ["never", None]
    return [attempt.number, attempt.cluster_queue, span((started or ended) - attempt.queued_at), *run, result]
