"""`tidegate delete`: delete queues, workloads and other objects."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.dry_run import dry_run_option, preview_deletions
from tidegate.cli.shared.options import (
    files_option,
    optional_namespace_option,
    recursive_option,
    selector_option,
)
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.people import all_users_option, delete_users, note_others_work, user_names
from tidegate.cli.shared.targets import kinds_and_names, names_of_kind, objects_argument, open_session
from tidegate.engine.defaults import DEFAULT_NAMESPACE

if TYPE_CHECKING:
    from tidegate.engine.client.reading.query import Query
    from tidegate.engine.client.session import Session


@click.command()
@objects_argument
@files_option(required=False)
@recursive_option
@optional_namespace_option
@selector_option
@click.option("--all", "everything", is_flag=True, help="Every one in the namespace; of workloads, only your own.")
@all_users_option
@click.option("--ignore-not-found", is_flag=True, help="Do not fail for what does not exist.")
@dry_run_option
def delete(
    resources: tuple[str, ...],
    files: tuple[str, ...],
    recursive: bool,
    namespace: str | None,
    selector: str | None,
    everything: bool,
    all_users: bool,
    ignore_not_found: bool,
    dry_run: bool,
) -> None:
    """Delete queues, workloads, users and other objects.

    A queue or flavor that is in use goes once it is not. A running workload is stopped first.

    \b
    Examples:
      tidegate delete -f queues.yaml
      tidegate delete localqueue team-a -n vision
      tidegate delete workloads --all
      tidegate delete array sweep
      tidegate delete nodes -l example.com/rack=r1 --dry-run
      tidegate delete user ada
    """
    from tidegate.engine.client.objects.deletion import delete_objects, plan_deletions, queries_for_documents
    from tidegate.engine.client.reading.query import Query
    from tidegate.engine.client.reading.selectors import parse_selector
    from tidegate.engine.model.files import read_documents

    only_mine, everything = everything and not all_users, everything or all_users
    if files and (resources or selector or everything):
        raise click.UsageError("-f cannot be given together with a kind, -l or --all")
    if (users := user_names(resources)) is not None:
        if not users or selector or everything:
            raise click.UsageError("give the names of the users")
        if dry_run:
            raise click.UsageError("--dry-run is not for users")
        delete_users(users, ignore_not_found=ignore_not_found)
        return
    if (arrays := names_of_kind("array", resources)) is not None:
        if not arrays or selector or everything:
            raise click.UsageError("give the names of the arrays")
        queries = _members(arrays, namespace or DEFAULT_NAMESPACE, ignore_not_found=ignore_not_found)
    elif files:
        queries = queries_for_documents(read_documents(files, recursive=recursive), namespace)
    else:
        asked = kinds_and_names(resources)
        if any(bool(names) == bool(selector or everything) for _, names in asked):
            raise click.UsageError("give either names, or -l or --all")
        scope, labels = namespace or DEFAULT_NAMESPACE, parse_selector(selector)
        queries = [Query(kind, each, scope, labels) for kind, names in asked for each in [[n] for n in names] or [[]]]
    session = open_session()
    if only_mine:
        queries = [_own_part(session, query) for query in queries]
    deletions = plan_deletions(session, queries, ignore_not_found=ignore_not_found)
    if dry_run:
        preview_deletions(session, deletions, namespace or DEFAULT_NAMESPACE)
        return
    for line in delete_objects(session, deletions):
        echo(line)


def _members(arrays: list[str], namespace: str, *, ignore_not_found: bool) -> list[Query]:
    """A workload that merely has such a name is not meant."""
    from tidegate.engine.client.errors import NotFoundError
    from tidegate.engine.client.reading.arrays import ArrayQuery
    from tidegate.engine.client.reading.lookup import WORKLOAD
    from tidegate.engine.client.reading.query import Query
    from tidegate.engine.model.basics.meta import LabelSelector

    session, queries = open_session(), []
    for name in arrays:
        with contextlib.suppress(*[NotFoundError] * ignore_not_found):
            ArrayQuery([name], namespace).fetch(session)
            queries.append(Query(WORKLOAD, [name], namespace, LabelSelector()))
    return queries


def _own_part(session: Session, query: Query) -> Query:
    from tidegate.engine.client.reading.lookup import WORKLOAD, list_workloads
    from tidegate.engine.client.reading.owners import own_work

    if query.kind != WORKLOAD:
        return query
    owner = own_work(session)
    note_others_work(sum(not owner.matches(each) for each in list_workloads(session, query.namespace, query.selector)))
    return query._replace(owner=owner)
