"""`tidegate events`: the log itself, as lines or as data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli.shared.options import all_namespaces_option, optional_namespace_option, output_option
from tidegate.cli.shared.output import Table, format_time, print_data
from tidegate.cli.shared.targets import completer, open_session, workload_names
from tidegate.engine.defaults import DEFAULT_NAMESPACE

if TYPE_CHECKING:
    from tidegate.engine.client.session import Session
    from tidegate.engine.protocol.events import Event

_BLOCK_MS = 1000


@click.command()
@optional_namespace_option
@all_namespaces_option
@click.option(
    "--for", "name", metavar="NAME", shell_complete=completer("workload"), help="Only this workload's or array's."
)
@click.option(
    "--type", "types", multiple=True, metavar="TYPE", help="Only this type, such as Evicted. May be repeated."
)
@click.option(
    "--limit", type=click.IntRange(0), default=1000, metavar="N", help="The last N; 0 for all.  [default: 1000]"
)
@click.option("-w", "--watch", is_flag=True, help="Keep printing new events. With -o json, one on each line.")
@output_option("json", "yaml")
def events(
    namespace: str | None,
    all_namespaces: bool,
    name: str | None,
    types: tuple[str, ...],
    limit: int,
    watch: bool,
    output: str | None,
) -> None:
    """Print the event log, of every namespace unless one is given.

    \b
    Examples:
      tidegate events --watch
      tidegate events --for train-1 -n vision
      tidegate events --type Evicted --type Rejected -o json
    """
    from tidegate.engine.store.history.recent import newest_first

    wanted_types = _checked_types(types)
    session = open_session()
    store = session.store
    is_named = _matcher(session, namespace or DEFAULT_NAMESPACE, workload_names([name])[0]) if name else None
    prefix = f"{namespace}/" if namespace and not all_namespaces else ""

    def wanted(event: Event) -> bool:
        return event.type in wanted_types and _key(event).startswith(prefix) and (not is_named or is_named(event))

    after = session.call(store.log.tail)
    latest = session.call(lambda: list(islice(filter(wanted, newest_first(store, after)), limit or None)))[::-1]
    if output and not watch:
        print_data({"items": [_data(event) for event in latest]}, output)
        return
    table = Table(["Time", "Type", "Object", "Message"])
    _print(latest, table, output)
    while watch:
        if news := session.call(partial(store.log.read, after, block_ms=_BLOCK_MS)):
            after = news[-1].id
            _print(list(filter(wanted, news)), table, output)


def _matcher(session: Session, namespace: str, name: str) -> Callable[[Event], bool]:
    from tidegate.engine.client.reading.lookup import find_work
    from tidegate.engine.protocol.arrays import Array

    found = find_work(session, namespace, name)
    if not isinstance(found, Array):
        key = found.key if found else f"{namespace}/{name}"
        return lambda event: key == (event.workload or _array_key(event))

    def is_of_array(event: Event) -> bool:
        array_key, _, index = event.workload.rpartition("-")
        is_member = array_key == found.key and index.isdecimal()
        return event.seq >= found.seq and (is_member or _array_key(event) == found.key)

    return is_of_array


def _array_key(event: Event) -> str:
    from tidegate.engine.protocol.events import ArrayClosed, ArrayExpired, ArraySubmitted

    return event.fact.key if isinstance(event.fact, ArraySubmitted | ArrayClosed | ArrayExpired) else ""


def _key(event: Event) -> str:
    """`namespace/name` of what it is about, if that is in a namespace."""
    subject = _subject(event)
    return event.workload or _array_key(event) or (subject.partition("/")[2] if subject.count("/") == 2 else "")


def _checked_types(types: Sequence[str]) -> set[str]:
    from tidegate.engine.protocol.events import FACTS

    known = {name.lower(): name for name in FACTS}
    given = [word.lower() for text in types for word in text.split(",")]
    if not set(given) <= known.keys():
        raise click.BadParameter(f"use one of {', '.join(sorted(FACTS))}", param_hint="--type")
    return {known[word] for word in given} or set(FACTS)


def _data(event: Event) -> dict[str, Any]:
    workload = {"workload": event.workload} if event.workload else {}
    return {"id": event.id, "time": format_time(event.at), "type": event.type, **workload, "data": event.fact}


def _print(found: Sequence[Event], table: Table, output: str | None) -> None:
    import json

    import msgspec

    if not output:
        table.print([format_time(event.at), event.type, _subject(event), _summary(event)] for event in found)
    for event in found if output else ():
        if output == "json":
            click.echo(json.dumps(msgspec.to_builtins(_data(event))))
        else:
            click.echo("---")
            print_data(_data(event), "yaml")


def _subject(event: Event) -> str:
    from tidegate.engine.model.objects.manifests import key_of, object_key
    from tidegate.engine.protocol.events import Applied, Deleted

    match event.fact:
        case Applied(object=applied):
            return key_of(applied)
        case Deleted(kind=kind, namespace=namespace, name=name):
            return object_key(kind, namespace, name)
    return event.workload or _array_key(event)


def _summary(event: Event) -> str:
    import msgspec

    from tidegate.engine.protocol.records import Admission, WorkloadSpec

    fact = event.fact
    if isinstance(fact, WorkloadSpec):
        return f"queue={fact.queue} priority={fact.priority} executor={fact.executor}"
    if isinstance(fact, Admission):
        usage = (f"{name}={each.usage[name]} ({each.flavors[name]})" for each in fact.pod_sets for name in each.flavors)
        return " ".join([f"attempt={fact.attempt} clusterQueue={fact.cluster_queue}", *usage])
    fields = msgspec.to_builtins(fact)
    message = fields.pop("message", "")
    plain = [f"{name}={value}" for name, value in fields.items() if name != "uid" and isinstance(value, str | int)]
    return ": ".join(filter(None, [" ".join(plain), message]))
