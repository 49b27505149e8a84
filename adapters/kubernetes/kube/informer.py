"""A local copy of every object of one kind, kept right by listing and then watching.

Objects are held as JSON bytes, a tenth of the size of the dictionaries, and each reader gets a copy of its own.
"""

import asyncio
import logging
import random
from collections.abc import Callable, Iterator, KeysView
from typing import NamedTuple

import msgspec

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, key_of

log = logging.getLogger(__name__)

Handler = Callable[[Json | None, Json | None], None]

_PAGE_SIZE = 500
_MAX_PAUSE_S = 5
_FAILURES_PER_WARNING = 30  # A single failure is routine, and a long outage should not fill the log.
_ABSENT_KIND_PAUSE_S = 10


class _Entry(NamedTuple):
    version: int
    uid: str
    encoded: bytes


class Informer:
    """Run `run()` as a task and await `synced.wait()`.

    Handlers get `(old, new)`: None stands for an object that did not exist or no longer does, so a name that is used
    again is a deletion and then a creation. An `optional` kind whose CRD is not installed counts as empty until it is.
    `trim` gives what is kept of an object, which must include its name, namespace, uid and version.
    """

    def __init__(
        self,
        api: Api,
        resource: Resource,
        *,
        namespace: str = "",
        label_selector: str = "",
        field_selector: str = "",
        metadata_only: bool = False,
        optional: bool = False,
        trim: Callable[[Json], Json] | None = None,
        watch_s: int = 60,
    ) -> None:
        self.resource = resource
        self.synced = asyncio.Event()
        self.is_absent = False  # Its kind is optional, and not installed.
        self.handlers: list[Handler] = []
        self._api = api
        self._path = resource.path(namespace)
        self._selectors = {"labelSelector": label_selector, "fieldSelector": field_selector}
        self._metadata_only = metadata_only
        self._optional = optional
        self._trim = trim
        self._watch_s = watch_s
        self._entries: dict[str, _Entry] = {}
        self._failures = 0
        self._version = 0  # Everything up to here has been seen; 0 means that a list is needed.

    def get(self, key: str) -> Json | None:
        """The object at `namespace/name`, or at `name` if it is cluster-scoped."""
        entry = self._entries.get(key)
        return None if entry is None else msgspec.json.decode(entry.encoded, type=dict)

    def keys(self) -> KeysView[str]:
        return self._entries.keys()

    def objects(self) -> Iterator[Json]:
        return filter(None, map(self.get, list(self._entries)))

    def observe(self, obj: Json) -> Json:
        """Caches the answer to our own write before the watch delivers it, so that nobody acts on the older object."""
        if _version_of(obj) > self._version > 0:
            self._store_if_newer(obj)
        return obj

    async def run(self) -> None:
        while True:
            try:
                if not self._version:
                    await self._list()
                await self._watch()
                self._failures = 0
            except ApiError as error:
                self._failures += 1
                await asyncio.sleep(self._recover(error))

    def _recover(self, error: ApiError) -> float:
        """Prepares the next try, and returns the pause before it."""
        if error.status in (404, 410, 504):  # The kind is gone, or our version is too old or too new.
            self._version = 0
        if error.status == 404 and self._optional:
            self.is_absent = True
            self._forget_all_but(set())
            self.synced.set()
            return _ABSENT_KIND_PAUSE_S
        hint = "; are the CRDs installed? See `tidegate manifests crds`" if error.status == 404 else ""
        level = logging.WARNING if self._failures % _FAILURES_PER_WARNING == 2 else logging.DEBUG
        log.log(level, "cannot watch %s: %s%s", self.resource.plural, error, hint)
        return min(0.05 * 2.0 ** min(self._failures, 10), _MAX_PAUSE_S) * random.uniform(0.5, 1)

    def _accept(self, shape: str) -> str:
        return f"application/json;as={shape};g=meta.k8s.io;v=v1" if self._metadata_only else "application/json"

    async def _list(self) -> None:
        seen: set[str] = set()
        params = {**self._selectors, "limit": str(_PAGE_SIZE)}
        accept = self._accept("PartialObjectMetadataList")
        while True:
            page = await self._api.request("GET", self._path, params=params, accept=accept)
            for obj in page.get("items") or ():
                seen.add(key := key_of(obj))
                if key not in self._entries or self._entries[key].version != _version_of(obj):
                    self._store(obj)
            if not page["metadata"].get("continue"):
                break
            params["continue"] = page["metadata"]["continue"]
        self._forget_all_but(seen)
        self._version, self.is_absent = _version_of(page), False
        self.synced.set()

    async def _watch(self) -> None:
        # The server ends each watch, so a longer silence than this is a dead connection.
        duration_s = random.randint(self._watch_s, self._watch_s * 3 // 2)
        params = {
            **self._selectors,
            "resourceVersion": str(self._version),
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(duration_s),
        }
        accept = self._accept("PartialObjectMetadata")
        async for event in self._api.watch(self._path, params, duration_s * 1.25, accept):
            obj = event["object"]
            if event["type"] == "ERROR":
                raise ApiError(obj.get("code", 500), obj.get("message", ""))
            self._version, self._failures = _version_of(obj), 0
            if event["type"] == "DELETED":
                entry = self._entries.get(key_of(obj))
                if entry and entry.uid == obj["metadata"]["uid"]:
                    self._forget(key_of(obj))
            elif event["type"] != "BOOKMARK":
                self._store_if_newer(obj)

    def _store_if_newer(self, obj: Json) -> None:
        entry = self._entries.get(key_of(obj))
        if entry is None or entry.version < _version_of(obj):
            self._store(obj)

    def _store(self, obj: Json) -> None:
        key, metadata = key_of(obj), obj["metadata"]
        if key in self._entries and self._entries[key].uid != metadata["uid"]:
            self._forget(key)
        if self._trim:
            try:
                obj = self._trim(obj)
            except Exception:  # One malformed object must not stop the watch.
                log.exception("cannot read %s %s", self.resource.kind, key)
                return
        else:
            metadata.pop("managedFields", None)
            obj["apiVersion"], obj["kind"] = self.resource.api_version, self.resource.kind
        old = self.get(key)
        self._entries[key] = _Entry(_version_of(obj), metadata["uid"], msgspec.json.encode(obj))
        self._notify(old, obj)

    def _forget(self, key: str) -> None:
        old = self.get(key)
        del self._entries[key]
        self._notify(old, None)

    def _forget_all_but(self, keys: set[str]) -> None:
        for key in self._entries.keys() - keys:
            self._forget(key)

    def _notify(self, old: Json | None, new: Json | None) -> None:
        for handler in self.handlers:
            try:
                handler(old, new)
            except Exception:  # One malformed object must not stop the watch.
                log.exception("cannot handle %s %s", self.resource.kind, key_of(new or old or {}))


def _version_of(obj: Json) -> int:
    return int(obj["metadata"]["resourceVersion"])
