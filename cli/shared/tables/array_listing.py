"""`get arrays`: each array as one row of counts."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tidegate.cli.shared.output import Table, echo, format_age, print_data

if TYPE_CHECKING:
    from tidegate.engine.client.reading.arrays import ArrayQuery
    from tidegate.engine.client.session import Session
    from tidegate.engine.protocol.arrays import Array

_HEADERS = "Name", "State", "Size", "Waiting", "Running", "Succeeded", "Failed", "Cancelled", "Limit", "Age"
_WATCH_PAUSE_S = 0.5


def print_arrays(
    session: Session, query: ArrayQuery, output: str | None, *, show_headers: bool, watch: bool, at_ms: int | None
) -> None:
    headers = [*(() if query.namespace else ["Namespace"]), *_HEADERS, *(["User"] if output == "wide" else ())]
    table = Table(headers, show_headers=show_headers)

    def show(arrays: Sequence[Array]) -> None:
        from tidegate.engine.client.reading.arrays import array_object

        if output in ("json", "yaml"):
            items = [array_object(each) for each in arrays]
            print_data(items[0] if len(query.names) == len(items) == 1 else {"items": items}, output)
        elif output == "name":
            echo("\n".join(f"array/{each.name}" for each in arrays))
        else:
            now_ms = at_ms or session.call(session.store.now_ms)
            table.print(
                [cells[header] for header in headers] for cells in (array_cells(each, now_ms) for each in arrays)
            )

    since = session.call(session.store.log.tail)
    last = query.fetch(session)
    if last or output in ("json", "yaml"):
        show(last)
    elif not watch:
        echo(f"No arrays found{f' in {query.namespace} namespace' if query.namespace else ''}.", err=True)
    for arrays in query.changes(session, since) if watch else ():
        before = {each.uid: each for each in last}
        if changed := [each for each in arrays if each != before.get(each.uid)]:
            show(changed)
        last = arrays
        time.sleep(_WATCH_PAUSE_S)


def array_cells(array: Array, now_ms: int) -> dict[str, object]:
    state = array.outcome or ("Running" if array.running else "Pending")
    counts = array.size, array.waiting, array.running, array.succeeded, array.failed, array.cancelled
    values = array.name, state, *counts, array.max_running or "<none>", format_age((now_ms - array.created_at) / 1000)
    others = {"Namespace": array.namespace, "User": array.user_label or "<none>"}
    return {**dict(zip(_HEADERS, values, strict=True)), **others}
