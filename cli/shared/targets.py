"""What a command is aimed at: the engine, and the kinds and names on its command line."""

from __future__ import annotations

import atexit
import contextlib
import gc
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import target, target_of
from tidegate.engine.defaults import DEFAULT_NAMESPACE
from tidegate.engine.errors import TidegateError

if TYPE_CHECKING:
    from tidegate.engine.client.handle import WorkloadHandle
    from tidegate.engine.client.session import Session
    from tidegate.engine.model.objects.manifests import ObjectKind
    from tidegate.engine.protocol.arrays import Work
    from tidegate.engine.protocol.records import Workload
    from tidegate.engine.store.store import Store

_COMPLETIONS = 500
_OBJECTS_PER_COLLECTION = 200_000

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def open_session() -> Session:
    collect_less_garbage()
    from tidegate.engine.client.session import Session

    return Session(*target())


def collect_less_garbage() -> None:
    """Garbage collection, while running and at exit, would take a quarter of a long listing's time."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)


def handle_of(session: Session, workload: Workload) -> WorkloadHandle:
    from tidegate.engine.client.handle import WorkloadHandle

    return WorkloadHandle(session, workload.namespace, workload.name, workload.uid)


def kinds_and_names(arguments: Sequence[str]) -> list[tuple[ObjectKind, list[str]]]:
    """`KIND[,KIND...] [NAME...]` or `KIND/NAME...`, as kubectl reads them."""
    from tidegate.engine.client.reading.lookup import find_kind

    if not arguments:
        raise click.UsageError("give a kind, such as workloads, localqueues or clusterqueues")
    if "/" not in arguments[0]:
        kinds = ["cq", "lq", "wl"] if arguments[0] == "all" else arguments[0].split(",")
        return [(find_kind(kind), list(arguments[1:])) for kind in kinds]
    names: dict[ObjectKind, list[str]] = {}
    for argument in arguments:
        kind, slash, name = argument.partition("/")
        if not slash:
            raise click.UsageError(f"write {argument!r} as KIND/NAME, like the first argument")
        names.setdefault(find_kind(kind), []).append(name)
    return list(names.items())


def names_of_kind(kind: str, arguments: Sequence[str]) -> list[str] | None:
    """For a kind that has no manifest: `KINDs [NAME...]` or `KIND/NAME...`. None if another is meant."""
    kinds = {kind, f"{kind}s"}
    if arguments and arguments[0].lower() in kinds:
        return list(arguments[1:])
    pairs = [argument.partition("/") for argument in arguments]
    is_meant = pairs and all(given.lower() in kinds for given, _, _ in pairs)
    return [name for _, _, name in pairs] if is_meant else None


def workload_names(arguments: Sequence[str]) -> list[str]:
    """`NAME...`, `workload/NAME...` or `workload NAME...`, and the same with `array`."""
    from tidegate.engine.client.reading.lookup import KIND_NAMES, WORKLOAD

    if len(arguments) > 1 and (arguments[0] == "array" or KIND_NAMES.get(arguments[0]) == WORKLOAD):
        arguments = arguments[1:]
    for kind in (argument.partition("/")[0] for argument in arguments if "/" in argument):
        if kind != "array" and KIND_NAMES.get(kind.partition(".")[0]) != WORKLOAD:
            raise click.UsageError(f"{kind!r} is not a kind of workload; give a namespace with -n")
    return [argument.split("/", 1)[-1] for argument in arguments]


def chosen_work(
    session: Session, arguments: Sequence[str], namespace: str | None, selector: str | None, everything: bool
) -> Sequence[Work]:
    """By name, by `-l` or by `--all`. No namespace means all of them."""
    from tidegate.engine.client.reading.lookup import KIND_NAMES, WORKLOAD, list_workloads, named_work
    from tidegate.engine.client.reading.selectors import parse_selector

    if not (selector or everything):
        if not arguments or not namespace:
            raise click.UsageError("give a name, -l or --all" if namespace else "-A goes with -l or --all")
        return [named_work(session, namespace, name) for name in workload_names(arguments)]
    if any(KIND_NAMES.get(argument) != WORKLOAD for argument in arguments):
        raise click.UsageError("names cannot be given together with -l or --all")
    return list_workloads(session, namespace, parse_selector(selector))


def chosen_workloads(session: Session, arguments: Sequence[str], namespace: str) -> list[Workload]:
    """By name, with each array's members in its place."""
    from tidegate.engine.client.reading.lookup import named_workloads

    if not arguments:
        raise click.UsageError("give a name")
    return [found for name in workload_names(arguments) for found in named_workloads(session, namespace, name)]


def one_workload(session: Session, arguments: Sequence[str], namespace: str) -> Workload:
    found = chosen_workloads(session, arguments, namespace)
    if len(found) > 1:
        raise click.UsageError(f"name one workload, such as {found[0].name}")
    return found[0]


def completer(kind: str | None = None) -> Completer:
    """Completes the names of one kind; with none, a kind first and then its names."""

    def complete(ctx: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
        from tidegate.engine.client.reading.lookup import KIND_NAMES
        from tidegate.engine.store.redis.connection import RedisError

        chosen = kind or next(iter(ctx.params.get(parameter.name or "") or ()), None)
        if chosen is None:
            return sorted({each.plural for name, each in KIND_NAMES.items() if name.startswith(prefix)})
        with contextlib.suppress(TidegateError, RedisError):
            return _names(ctx, chosen, prefix)
        return []

    return complete


def _names(ctx: click.Context, kind_name: str, prefix: str) -> list[str]:
    from tidegate.engine.client.reading.lookup import WORKLOAD, find_kind
    from tidegate.engine.store.store import Store

    kind, views = find_kind(kind_name), Store.open(*target_of(ctx)).views
    namespace = ctx.params.get("namespace") or DEFAULT_NAMESPACE
    if kind == WORKLOAD:
        names = (workload.name for workload in views.scan_workloads(namespace, prefix))
    else:
        metadata = (found.metadata for found in views.objects(kind.kind).values())
        names = (each.name for each in metadata if each.namespace in ("", namespace))
    return sorted(islice((name for name in names if name.startswith(prefix)), _COMPLETIONS))


workloads_argument = click.argument("names", nargs=-1, metavar="NAME...", shell_complete=completer("workload"))
all_option = click.option("--all", "everything", is_flag=True, help="Every one in the namespace.")

objects_argument = click.argument("resources", nargs=-1, metavar="KIND NAME...", shell_complete=completer())


name_argument = click.argument("names", nargs=-1, metavar="NAME", shell_complete=completer("workload"))


def one_name(names: tuple[str, ...]) -> str:
    if len(found := workload_names(names)) != 1:
        raise click.UsageError("give the name of one workload or Job")
    return found[0]


def open_store() -> Store:
    from tidegate.engine.store.store import Store

    return Store.open(*target())
