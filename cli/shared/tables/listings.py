"""What the commands that list objects share: their arguments, fetching, and notes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.output import echo, print_data
from tidegate.cli.shared.tables.columns import Json
from tidegate.cli.shared.targets import completer, kinds_and_names

if TYPE_CHECKING:
    from tidegate.engine.client.reading.query import Listing, Query
    from tidegate.engine.client.session import Session


resources_argument = click.argument("resources", nargs=-1, metavar="KIND [NAME...]", shell_complete=completer())


def queries_of(
    resources: Sequence[str], namespace: str, all_namespaces: bool, selector: str | None, limit: int = 0
) -> list[Query]:
    from tidegate.engine.client.reading.query import Query
    from tidegate.engine.client.reading.selectors import parse_selector

    asked = kinds_and_names(resources)
    if all_namespaces and any(names and kind.namespaced for kind, names in asked):
        raise click.UsageError("a name is looked up in one namespace: use -n instead of -A")
    if selector and any(names for _, names in asked):
        raise click.UsageError("names cannot be given together with -l")
    scope = None if all_namespaces else namespace
    return [Query(kind, names, scope, parse_selector(selector), limit, with_use=True) for kind, names in asked]


def fetch_all(session: Session, queries: Sequence[Query]) -> list[Listing]:
    @cache  # so that it is said once
    def say_why_slow() -> None:
        total = session.store.views.workload_count()
        echo(f"Note: looking through up to {total:,} workloads, as only an exact name can be looked up.", err=True)

    return [query.fetch(session, say_why_slow) for query in queries]


def print_objects(objects: Sequence[Json], queries: Sequence[Query], output: str) -> None:
    """One object that was asked for by name stands alone; anything else is a List."""
    if len(objects) == 1 and [query.names for query in queries] != [[]] and len(queries) == 1:
        print_data(objects[0], output)
    else:
        print_data({"apiVersion": "v1", "kind": "List", "items": objects}, output)


def say_none_found(query: Query) -> None:
    place = f" in {query.namespace} namespace" if query.kind.namespaced and query.namespace else ""
    echo(f"No resources found{place}.", err=True)


def warn_if_leaderless(session: Session) -> None:
    from tidegate.engine.client.session import NO_ADMITTER

    if not session.call(session.store.leader):
        echo(f"Warning: this may be out of date, as {NO_ADMITTER}.", err=True)
