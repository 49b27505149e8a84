"""Printing the history of a workload."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.output import echo, format_time, print_table, safe_text
from tidegate.cli.shared.tables.use import use_columns

if TYPE_CHECKING:
    from tidegate.engine.answers.history import Attempt, Life


def print_lives(lives: Sequence[Life], now: int) -> None:
    for position, life in enumerate(lives):
        click.echo("\n" if position else "", nl=False)
        _print_life(life, now)


def _print_life(life: Life, now: int) -> None:
    deleted = " (deleted)" if life.deleted_at else ""
    echo(f"workload/{life.name}{deleted} in LocalQueue {life.namespace}/{life.queue}, uid {safe_text(life.uid)}\n")
    if life.attempts:
        headers = ["Attempt", "ClusterQueue", "Waited", "Started", "Ran", "Result"]
        extras = list(map(_optional_columns, life.attempts))
        filled = [title for title in extras[0] if any(each[title] for each in extras)]
        rows = zip(life.attempts, extras, strict=True)
        print_table([*headers, *filled], ([*_attempt_row(each, now), *map(extra.get, filled)] for each, extra in rows))
        click.echo()
    print_table(["Time", "Event", "Detail"], ([format_time(each.at), each.type, each.text] for each in life.entries))
    if not life.is_complete:
        echo("Note: it is older than the events that are kept, so earlier attempts may be missing.", err=True)


def _optional_columns(attempt: Attempt) -> dict[str, str | None]:
    from tidegate.engine.answers.words import leaves, listed

    return {"Where": listed(leaves(attempt.pod_sets)), **use_columns(attempt.used, attempt.pod_sets)}


def _attempt_row(attempt: Attempt, now: int) -> list[object]:
    from tidegate.engine.answers.words import span

    # Work on a worker may be stopped while it still waits for one.
    started, ended = attempt.started_at or (None if attempt.used else attempt.admitted_at), attempt.ended_at or now
    result = attempt.result + (f" (exit code {attempt.exit_code})" if attempt.exit_code else "")
    run = (
        [format_time(started), span(attempt.used.run_ms if attempt.used else ended - started)]
        if started
        else ["never", None]
    )
    return [attempt.number, attempt.cluster_queue, span((started or ended) - attempt.queued_at), *run, result]
