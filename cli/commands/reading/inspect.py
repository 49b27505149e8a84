"""`tidegate inspect`: everything about an object, laid out as `kubectl describe` does it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli.shared.options import all_namespaces_option, namespace_option, output_option, selector_option
from tidegate.cli.shared.output import safe_text
from tidegate.cli.shared.tables.array_listing import array_cells, print_arrays
from tidegate.cli.shared.tables.columns import Json, message, state
from tidegate.cli.shared.tables.listings import (
    fetch_all,
    print_objects,
    queries_of,
    resources_argument,
    say_none_found,
    warn_if_leaderless,
)
from tidegate.cli.shared.tables.nodes import node_facts, node_tables
from tidegate.cli.shared.tables.use import use_columns
from tidegate.cli.shared.targets import names_of_kind, open_session
from tidegate.engine.protocol.executors import EXECUTORS

if TYPE_CHECKING:
    from tidegate.engine.client.session import Session

# Maps whose keys are users' own words, and so are not made into titles.
_FREE_MAPS = {
    *("Labels", "Annotations", "nodeLabels", "nodeSelector", "matchLabels", "flavors", "resources", "resourceUsage"),
    *("requests", "limits", "overhead", "consumedResources", "min", "max", "default", "defaultRequest", "podFixed"),
    *("capacity", "free", "mostFree", "stranded"),
}
_MOST_WORKLOADS = 1000


@click.command()
@resources_argument
@namespace_option
@all_namespaces_option
@selector_option
@output_option("json", "yaml")
def inspect(
    resources: tuple[str, ...], namespace: str, all_namespaces: bool, selector: str | None, output: str | None
) -> None:
    """Show an object in detail: its spec, its usage, or why it waits.

    `describe` is another name for this command.

    \b
    Examples:
      tidegate inspect clusterqueue shared
      tidegate inspect node gpu-7
      tidegate inspect workload train-1 -n vision
      tidegate inspect array sweep
    """
    if (names := names_of_kind("array", resources)) is not None:
        if selector or (names and all_namespaces):
            raise click.UsageError("arrays have no labels" if selector else "a name is looked up in one namespace")
        _inspect_arrays(names, None if all_namespaces else namespace, output)
        return
    queries = queries_of(resources, namespace, all_namespaces, selector, _MOST_WORKLOADS)
    queries = [query._replace(with_loans=not output) for query in queries]
    session = open_session()
    warn_if_leaderless(session)
    listings = fetch_all(session, queries)
    objects = [found for listing in listings for found in listing.objects]
    if output:
        print_objects(objects, queries, output)
    elif objects:
        click.echo("\n\n".join("\n".join(_description(session, found)) for found in objects))
    else:
        say_none_found(queries[0])
    if any(listing.is_cut for listing in listings):
        click.echo(f"Warning: only {_MOST_WORKLOADS} workloads are shown. Narrow with a name, -n or -l.", err=True)


def _inspect_arrays(names: list[str], namespace: str | None, output: str | None) -> None:
    from tidegate.engine.client.reading.arrays import ArrayQuery

    session, query = open_session(), ArrayQuery(names, namespace)
    if output or not (arrays := query.fetch(session)):
        print_arrays(session, query, output, show_headers=True, watch=False, at_ms=None)
        return
    now_ms = session.call(session.store.now_ms)
    click.echo("\n\n".join("\n".join(_lines(array_cells(each, now_ms), "")) for each in arrays))


def _description(session: Session, found: Json) -> Iterator[str]:
    if found["kind"] != "Node":
        yield from _lines(_outline(session, found), "")
        return
    metadata = found["metadata"]
    head = {"Name": metadata["name"], "Kind": "Node", **node_facts(found), "Labels": metadata.get("labels", "<none>")}
    yield from _lines(head, "")
    yield from node_tables(found)


def _outline(session: Session, found: Json) -> Json:
    metadata = found["metadata"]
    head = {
        "Name": metadata["name"],
        "Namespace": metadata.get("namespace"),
        "Kind": found["kind"],
        "Labels": metadata.get("labels", "<none>"),
        "Annotations": metadata.get("annotations", "<none>"),
        "Created": metadata.get("creationTimestamp"),
        "Deleted": metadata.get("deletionTimestamp"),
    }
    if found["kind"] == "Workload":
        head |= {
            "State": state(found),
            "Message": message(found) or None,
            **_task(session, found),
            **_use(session, found),
        }
    body = {field: value for field, value in found.items() if field not in ("apiVersion", "kind", "metadata")}
    return {field: value for field, value in (head | body).items() if value is not None}


def _task(session: Session, found: Json) -> Json:
    """What a worker is to run, and which one has it."""
    from tidegate.engine.client.reading.lookup import task_and_run

    if not EXECUTORS[found["status"]["executor"]].runs_tasks:
        return {}
    task, run = task_and_run(session, found["metadata"]["namespace"], found["metadata"]["name"])
    if not task:
        return {}
    worker = run and (run.worker or f"none yet: waiting for a free worker of pool {run.pool}")
    return {"Command": shlex.join(task.command) or None, "Function": task.function, "Worker": worker}


def _use(session: Session, found: Json) -> Json:
    key = f"{found['metadata']['namespace']}/{found['metadata']['name']}"
    workload = session.call(lambda: session.store.views.workload(key)) if "used" in found["status"] else None
    return use_columns(workload.used, workload.admission.pod_sets) if workload and workload.admission else {}


@cache
def _title(field: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", field)
    return spaced[0].upper() + spaced[1:]


def _is_nested(value: Any) -> bool:
    return bool(value) and (isinstance(value, dict) or (isinstance(value, list | tuple) and isinstance(value[0], dict)))


def _lines(fields: Json, indent: str, *, free: bool = False) -> Iterator[str]:
    titles = {field: safe_text(field if free else _title(field)) + ":" for field in fields}
    width = max((len(titles[field]) for field, value in fields.items() if not _is_nested(value)), default=0)
    # In a list, each item's name leads.
    for field, value in sorted(fields.items(), key=lambda item: item[0] not in ("name", "type")):
        if _is_nested(value):
            yield indent + titles[field]
            holds_amounts = isinstance(value, dict) and not any(map(_is_nested, value.values()))
            for item in [value] if isinstance(value, dict) else value:
                yield from _lines(item, indent + "  ", free=holds_amounts and field in _FREE_MAPS)
        else:
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            yield f"{indent}{titles[field].ljust(width)}  {safe_text(text)}".rstrip()
