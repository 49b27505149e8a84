"""Reading the current state without folding the log. Every view is written by the commit that changes it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec

from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.executors import Executor
from tidegate.engine.protocol.records import NodeRecord, Workload
from tidegate.engine.protocol.users import login_of_payload
from tidegate.engine.protocol.views import QueueStatus, Waiting
from tidegate.engine.protocol.waiting import own_reason
from tidegate.engine.store.redis.connection import Connection
from tidegate.engine.store.redis.keys import Keys

_SCAN_PAGE = 2000


class _Labelled(msgspec.Struct, gc=False):
    """All of a workload that a selector needs, and much quicker to decode."""

    labels: msgspec.Raw = msgspec.Raw(b"{}")


_labelled = msgspec.json.Decoder(_Labelled).decode
_labels = msgspec.json.Decoder(dict[str, str]).decode
_workload = msgspec.json.Decoder(Workload).decode
_node = msgspec.json.Decoder(NodeRecord).decode
_amounts = msgspec.json.Decoder(dict[str, int]).decode
_payload = msgspec.json.Decoder(dict[str, Any]).decode
_array = msgspec.json.Decoder(Array).decode
_status = msgspec.json.Decoder(QueueStatus).decode
_waiting = msgspec.json.Decoder(Waiting).decode


@cache
def _object_decoder() -> Callable[[bytes], QueueObject]:
    """Made on first use, which a command that reads only workloads is spared."""
    return msgspec.json.Decoder(QueueObject).decode


def _label_test(selector: LabelSelector) -> Callable[[bytes], bool]:
    """Of a stored workload. Most share their labels with many others, so the verdicts are remembered."""

    @lru_cache(maxsize=4096)
    def selects(labels: bytes) -> bool:
        return selector.matches(_labels(labels))

    return lambda data: selects(bytes(_labelled(data).labels))


class Views:
    """Workloads are keyed `namespace/name`; queue objects and their statuses by `object_key`."""

    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._redis = connection
        self._keys = keys

    def workload(self, key: str) -> Workload | None:
        return self.workloads([key]).get(key)

    def find_workload(self, key: str) -> Workload | None:
        """By its own name, or else by that of the Job or other object that it stands for."""
        if found := self.workload(key):
            return found
        alias = self._redis.hget(self._keys.aliases, key)
        return self.workload(alias.decode()) if alias else None

    def unknown_names(self, keys: Sequence[str]) -> list[str]:
        """Those for which `find_workload` finds nothing."""
        known = {key for view in (self._keys.workloads, self._keys.aliases) for key, _ in self._get(view, keys)}
        return [key for key in keys if key not in known]

    def workloads(self, keys: Sequence[str]) -> dict[str, Workload]:
        """Those of the given workloads that exist."""
        return {key: _workload(data) for key, data in self._get(self._keys.workloads, keys)}

    def arrays(self, keys: Sequence[str]) -> dict[str, Array]:
        """The arrays that these names mean, unless a Job in a cluster has taken the name since."""
        return {key: _array(data) for key, data in self._get(self._keys.arrays, keys)}

    def all_arrays(self, namespace: str | None = None) -> dict[str, Array]:
        return {key: _array(data) for key, data in self._scan(self._keys.arrays, f"{namespace}/" if namespace else "")}

    def members(self, array: Array) -> list[Workload]:
        """Those that still exist, in the order of their submission."""
        keys = [key.decode() for _, key in self._get(self._keys.members, array.member_fields())]
        return [each for each in self.workloads(keys).values() if each.array and each.array.uid == array.uid]

    def scan_workloads(self, namespace: str | None = None, name_prefix: str = "") -> Iterator[Workload]:
        """In no order, and lazily. One that is there throughout comes at least once."""
        return chain.from_iterable(self.workload_pages(namespace, name_prefix))

    def workload_pages(
        self, namespace: str | None = None, name_prefix: str = "", selector: LabelSelector | None = None
    ) -> Iterator[Iterator[Workload]]:
        """As `scan_workloads`, but one page, which may be empty, for every 2,000 or so that Redis looks at."""
        matches = _label_test(selector) if selector and selector != LabelSelector() else None
        for page in self._pages(self._keys.workloads, f"{namespace}/{name_prefix}" if namespace else ""):
            yield map(_workload, filter(matches, map(itemgetter(1), page)))

    def workload_count(self) -> int:
        return int(self._redis.hlen(self._keys.workloads))

    def holders(self, executor: Executor | None = None) -> list[str]:
        """The workloads that hold quota."""
        found = dict(self._scan(self._keys.holders, ""))
        return [key for key, its_executor in found.items() if executor in (None, its_executor.decode())]

    def waiting(self, workloads: Sequence[Workload]) -> dict[str, Waiting]:
        """Why each pending one of these waits, and each that runs has not grown."""
        pending = [workload for workload in workloads if workload.state == "Pending" or workload.growth]
        shapes = {each.key: each.growth_shape if each.growth else each.shape for each in pending}
        found = self._get(self._keys.waiting, list(set(shapes.values())))
        by_shape = {shape: _waiting(data) for shape, data in found}
        reasons = {each.key: own_reason(each) or by_shape.get(shapes[each.key]) for each in pending}
        return {key: reason for key, reason in reasons.items() if reason}

    def payload(self, reference: str) -> dict[str, Any] | None:
        """For a submitted Job or Workload, its manifest without its name and what a cluster sets."""
        data = self._redis.hget(self._keys.payloads_of(login_of_payload(reference)), reference)
        return _payload(data) if data else None

    def payloads(self, references: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Those that exist."""
        hashes = self._keys.by_payload_hash(references)
        return {reference: _payload(data) for key in hashes for reference, data in self._get(key, hashes[key])}

    def object(self, key: str) -> QueueObject | None:
        data = dict(self._get(self._keys.objects, [key])).get(key)
        return _object_decoder()(data) if data else None

    def objects(self, kind: str | None = None) -> dict[str, QueueObject]:
        """One that came from a cluster has a `metadata.uid`."""
        decode = _object_decoder()
        return {key: decode(data) for key, data in self._scan(self._keys.objects, f"{kind}/" if kind else "")}

    def nodes(self, names: Sequence[str] | None = None) -> dict[str, NodeRecord]:
        """All, or those of the given ones that exist."""
        found = self._scan(self._keys.nodes, "") if names is None else self._get(self._keys.nodes, names)
        return {name: _node(data) for name, data in found}

    def placed(self) -> dict[str, dict[str, int]]:
        """The amounts that placed pods hold on each host, or wider leaf, that has any."""
        return {leaf: _amounts(data) for leaf, data in self._scan(self._keys.placed, "")}

    def status(self, key: str) -> QueueStatus | None:
        data = dict(self._get(self._keys.statuses, [key])).get(key)
        return _status(data) if data else None

    def statuses(self, kind: str | None = None) -> dict[str, QueueStatus]:
        return {key: _status(data) for key, data in self._scan(self._keys.statuses, f"{kind}/" if kind else "")}

    def clusters(self) -> dict[str, bool]:
        """Each cluster that the log knows, and whether its adapter has finished sending it."""
        return {cluster: state == b"synced" for cluster, state in self._scan(self._keys.clusters, "")}

    def _get(self, view: str, fields: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(fields), _SCAN_PAGE):
            page = fields[start : start + _SCAN_PAGE]
            yield from ((field, data) for field, data in zip(page, self._redis.hmget(view, page), strict=True) if data)

    def _scan(self, view: str, prefix: str) -> Iterator[tuple[str, bytes]]:
        return chain.from_iterable(self._pages(view, prefix))

    def _pages(self, view: str, prefix: str) -> Iterator[Iterable[tuple[str, bytes]]]:
        pattern = re.sub(r"([*?\[\]\\])", r"\\\1", prefix) + "*"
        cursor = None
        while cursor != 0:
            cursor, page = self._redis.hscan(view, cursor or 0, match=pattern, count=_SCAN_PAGE)
            yield zip(map(bytes.decode, page), page.values(), strict=True)
