"""The classes and devices that the cluster has now, and which of the devices pass a selector."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable

from tidegate.adapters.kubernetes.devices.cel.selectors import Selectors
from tidegate.adapters.kubernetes.devices.classes import Classes
from tidegate.adapters.kubernetes.devices.slices import Published, Selection, Slice
from tidegate.adapters.kubernetes.kube.resources import Json, key_of
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.config.device_mappings import DeviceClassMapping

log = logging.getLogger(__name__)

_GATHERING_S = 0.2
_RETRY_S = 5


class Catalog:
    def __init__(self, mappings: tuple[DeviceClassMapping, ...]) -> None:
        self.mappings = mappings
        self.classes = Classes(mappings, ())
        self.selectors = Selectors()
        self.resources_changed: Callable[[], None] = lambda: None
        """Called when an extended resource gets another class, which may concern any job."""
        self._class_objects: dict[str, Json] = {}
        self._slices: dict[str, Slice] = {}
        self._published: Published | None = None
        self._changed = asyncio.Event()

    def on_class(self, old: Json | None, new: Json | None) -> None:
        if new:
            self._class_objects[key_of(new)] = new
        elif old:
            del self._class_objects[key_of(old)]
        before, self.classes = self.classes, Classes(self.mappings, self._class_objects.values())
        if before.by_resource != self.classes.by_resource:
            self.resources_changed()
        self._announce()

    def on_slice(self, old: Json | None, new: Json | None) -> None:
        if new:
            self._slices[key_of(new)] = Slice.of(new)
        elif old:
            self._slices.pop(key_of(old), None)
        self._published = None
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def changes(self) -> AsyncIterator[None]:
        """Yields at once, and then whenever a class or a slice has changed since the last time."""
        while True:
            changed = self._changed
            yield
            await changed.wait()
            await asyncio.sleep(_GATHERING_S)

    @property
    def published(self) -> Published:
        if self._published is None:
            self._published = Published(self._slices.values())
        return self._published

    async def select(self, expressions: Iterable[str], published: Published) -> dict[str, Selection]:
        return {expression: await self._select(expression, published) for expression in expressions}

    async def _select(self, expression: str, published: Published) -> Selection:
        while True:
            await asyncio.sleep(0)  # Remembered results need no waiting, and a claim may have thousands of selectors.
            try:
                return await self.selectors.select(expression, published)
            except OSError as error:
                log.warning("cannot evaluate a device selector: %s", error)
                await asyncio.sleep(_RETRY_S)

    async def check_mappings(self) -> None:
        """Raises InvalidError for a selector in the configuration that cannot be read."""
        for index, mapping in enumerate(self.mappings):
            for position, source in enumerate(mapping.counters):
                if problem := await self.selectors.why_unreadable(source.expression):
                    field = f"resources.deviceClassMappings[{index}].sources[{position}].counter.deviceSelector"
                    raise InvalidError(field, problem)
