"""`tidegate get`: objects and workloads as tables, JSON or YAML."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import all_namespaces_option, namespace_option, output_option, selector_option
from tidegate.cli.shared.output import Table, echo, print_data
from tidegate.cli.shared.people import mine_option, owner_filter, print_users, user_names, user_option
from tidegate.cli.shared.tables.array_listing import print_arrays
from tidegate.cli.shared.tables.columns import AGE, Json, columns_of
from tidegate.cli.shared.tables.listings import (
    fetch_all,
    print_objects,
    queries_of,
    resources_argument,
    say_none_found,
    warn_if_leaderless,
)
from tidegate.cli.shared.targets import names_of_kind, open_session
from tidegate.cli.shared.times import archive_option, time_option

if TYPE_CHECKING:
    from tidegate.engine.client.reading.query import Query
    from tidegate.engine.client.session import Session


@click.command()
@resources_argument
@namespace_option
@all_namespaces_option
@selector_option
@mine_option
@user_option
@output_option("wide", "json", "yaml", "name")
@click.option("-w", "--watch", is_flag=True, help="After listing, print each change.")
@click.option("--no-headers", is_flag=True, help="Leave out the table's headers.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=5000,
    metavar="N",
    help="List at most so many workloads, those that hold quota first; 0 lists all.  [default: 5000]",
)
@time_option("--at", "Show them as they were at this time, such as 2025-03-01T14:30Z or 10m (ago).")
@archive_option
def get(
    resources: tuple[str, ...],
    namespace: str,
    all_namespaces: bool,
    selector: str | None,
    mine: bool,
    user: str | None,
    output: str | None,
    watch: bool,
    no_headers: bool,
    limit: int,
    at: int | None,
    archive: Path | None,
) -> None:
    """List workloads, queues and other objects.

    \b
    Kinds: workloads (wl), localqueues (lq), clusterqueues (cq), cohorts (co),
    resourceflavors (rf), workloadpriorityclasses (wpc), admissionchecks (ac),
    provisioningrequestconfigs (prc), nodes (no), topologies,
    namespaces (ns), priorityclasses (pc), limitranges, runtimeclasses, arrays, users.

    \b
    Examples:
      tidegate get localqueues -A
      tidegate get workloads -o wide          # with states, and why each waits
      tidegate get workloads --mine -A
      tidegate get arrays                     # a row of counts for each
      tidegate get wl -l team=vision --watch
      tidegate get cq shared -o yaml
      tidegate get nodes                      # what is used of each, and by whom
      tidegate get wl -o wide --at 10m        # as they were ten minutes ago
    """
    if (names := user_names(resources)) is not None:
        if selector or mine or user or watch or at:
            raise click.UsageError("users are only listed, with no -l, --mine, --user, --watch or --at")
        print_users(names, output, show_headers=not no_headers)
        return
    if (names := names_of_kind("array", resources)) is not None:
        from tidegate.engine.client.reading.arrays import ArrayQuery

        if selector or (names and all_namespaces):
            raise click.UsageError("arrays have no labels" if selector else "a name is looked up in one namespace")
        session = _session(at, archive, watch=watch)
        arrays = ArrayQuery(names, None if all_namespaces else namespace, owner_filter(session, mine, user))
        print_arrays(session, arrays, output, show_headers=not no_headers, watch=watch, at_ms=at)
        return
    queries = queries_of(resources, namespace, all_namespaces, selector, limit)
    queries = [query._replace(in_outline=output in (None, "name"), with_loans=output == "wide") for query in queries]
    if watch and len(queries) > 1:
        raise click.UsageError("--watch follows one kind")
    session = _session(at, archive, watch=watch)
    if owner := owner_filter(session, mine, user):
        if all(query.kind.kind != "Workload" for query in queries):
            raise click.UsageError("--mine and --user are for workloads")
        queries = [query._replace(owner=owner) for query in queries]
    since = session.call(session.store.log.tail) if watch else ""
    listings = fetch_all(session, queries)
    printers = [_Printer(query, output, show_headers=not no_headers, watch=watch, at_ms=at) for query in queries]
    if output in ("json", "yaml") and not watch:
        print_objects([found for listing in listings for found in listing.objects], queries, output)
    elif not (watch or any(listing.objects for listing in listings)):
        say_none_found(queries[0])
    else:
        filled = [(printer, listing) for printer, listing in zip(printers, listings, strict=True) if listing.objects]
        for position, (printer, listing) in enumerate(filled):
            if position and output != "name":
                click.echo()
            printer.print(listing.objects)
    if any(listing.is_cut for listing in listings):
        echo(f"Warning: only {limit} workloads are listed. Narrow with -n or -l, or give --limit 0.", err=True)
    if watch:
        for changed in queries[0].changes(session, since):
            printers[0].print(changed)


def _session(at: int | None, archive: Path | None, *, watch: bool) -> Session:
    if (at is None and archive) or (at is not None and watch):
        raise click.UsageError("--at cannot be given with --watch" if watch else "--archive goes with --at")
    session = open_session()
    if at is None:
        warn_if_leaderless(session)
        return session

    from tidegate.engine.client.answers import session_at

    return session_at(session, at, archive)


class _Printer:
    """Prints only what differs from its last printing of the same object, so a watch shows changes alone."""

    def __init__(self, query: Query, output: str | None, *, show_headers: bool, watch: bool, at_ms: int | None) -> None:
        with_namespace = query.kind.namespaced and not query.namespace
        self._columns = columns_of(query.kind.kind, wide=output == "wide", with_namespace=with_namespace, at_ms=at_ms)
        self._table = Table([column.header for column in self._columns], show_headers=show_headers)
        self._output = output
        self._watch = watch
        self._printed: dict[tuple[str, str], int] = {}

    def print(self, objects: Sequence[Json]) -> None:
        if self._output in (None, "wide"):
            if rows := [[column.read(found) for column in self._columns] for found in objects if self._is_news(found)]:
                self._table.print(rows)
        elif self._output == "name":
            if news := list(filter(self._is_news, objects)):
                echo("\n".join(f"{found['kind'].lower()}/{found['metadata']['name']}" for found in news))
        else:
            for found in filter(self._is_news, objects):
                click.echo("---\n" if self._output == "yaml" else "", nl=False)
                print_data(found, self._output)

    def _is_news(self, found: Json) -> bool:
        if not self._watch:
            return True
        is_data = self._output in ("json", "yaml")
        content = found if is_data else [column.read(found) for column in self._columns if column is not AGE]
        key, digest = (found["metadata"].get("namespace", ""), found["metadata"]["name"]), hash(repr(content))
        last, self._printed[key] = self._printed.get(key), digest
        return last != digest
