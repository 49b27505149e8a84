"""Listing arrays by their records alone, which costs the same however many members they have."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from tidegate.engine.client.errors import NotFoundError
from tidegate.engine.client.reading.lookup import Json
from tidegate.engine.client.reading.owners import OwnerFilter
from tidegate.engine.client.session import Session
from tidegate.engine.model.basics.errors import shown
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.records import workload_key

_WATCH_PAUSE_MS = 1000


class ArrayQuery(NamedTuple):
    names: Sequence[str]
    namespace: str | None
    """None for every namespace."""
    owner: OwnerFilter | None = None

    def fetch(self, session: Session) -> list[Array]:
        """Sorted by name. Raises if a name that was given is missing."""
        found = self._read(session)
        if missing := set(self.names) - {each.name for each in found}:
            raise NotFoundError(f"array {shown(min(missing))} not found in namespace {self.namespace}")
        return self._owned(found)

    def changes(self, session: Session, after: str) -> Iterator[list[Array]]:
        """For ever: the arrays, each time that the log has moved on from the given event."""
        log = session.store.log
        while True:
            if session.call(partial(log.entries, after, block_ms=_WATCH_PAUSE_MS, count=1)):
                after = session.call(log.tail)
                yield self._owned(self._read(session))

    def _read(self, session: Session) -> list[Array]:
        views, keys = session.store.views, [workload_key(self.namespace or "", name) for name in self.names]
        found = session.call(lambda: views.arrays(keys) if keys else views.all_arrays(self.namespace))
        return sorted(found.values(), key=lambda array: (array.namespace, array.name))

    def _owned(self, arrays: list[Array]) -> list[Array]:
        return [each for each in arrays if not self.owner or self.owner.matches(each)]


def array_object(array: Array) -> Json:
    """Its record with every field, even one that is zero, and with `waiting`."""
    names = Array.__struct_encode_fields__
    return dict(zip(names, msgspec.structs.astuple(array), strict=True)) | {"waiting": array.waiting}
