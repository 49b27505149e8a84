"""The objects whose `scale` would change a queued job.

A Scale shows only a name, so the webhook is registered for these names, and a job does not start until it is.
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.registry import enabled_integrations
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import AppWrapper
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.resources import STATEFUL_SETS, Json, Resource, dig
from tidegate.adapters.kubernetes.kube.work_queue import PERSISTENT
from tidegate.engine.model.basics.names import is_subdomain
from tidegate.engine.model.config.configuration import Configuration

MAX_NAMES = 250
"""Of one kind. However long they are, they then fit in a CEL expression."""
_ANY_NAME = ""

Listing = dict[Resource, dict[str, list[str]]]
"""The names, by kind and namespace. An empty list stands for the whole namespace."""
_Objects = frozenset[tuple[Resource, str, str]]


class ScalableObjects:
    def __init__(self, config: Configuration, scope: JobScope, mark: Callable[..., None]) -> None:
        """`mark` wakes the reconciler for the keys given."""
        self.register: Callable[[], None] | None = None
        """Asks the webhook for a registration. None if there is no webhook."""
        self.is_complete = False
        """Every job has been noted. Until then, what the former leader registered must stay."""
        self.refusal = ""
        """Why the registration has failed, time after time."""
        self._failures = 0
        kinds = [each for each in enabled_integrations(config) if "scale" in each.reviewed_subresources]
        self._kinds = {(each.resource.group, each.resource.kind): each.resource for each in kinds}
        # A Deployment or LeaderWorkerSet that is queued by itself may scale, as its new Pods wait for quota.
        self._fixed = {each.resource for each in kinds if each.resource == STATEFUL_SETS or not each.queued_as_pods}
        self._scope = scope
        self._mark = mark
        self._by_workload: dict[str, _Objects] = {}
        self._unregistered: dict[str, _Objects] = {}

    def note(self, key: str, job: GenericJob | None, *, is_recorded: bool) -> None:
        objects = frozenset(self._objects_of(job, is_recorded)) if job else None
        if not objects:
            self._by_workload.pop(key, None)
            self._unregistered.pop(key, None)
        elif self.register and objects != self._by_workload.get(key):
            self._by_workload[key] = self._unregistered[key] = objects
            if self.is_complete:
                self.register()

    def complete(self) -> None:
        if self.register and not self.is_complete:
            self.register()
        self.is_complete = True

    def awaits_registration(self, key: str) -> bool:
        return key in self._unregistered

    @contextlib.contextmanager
    def registering(self) -> Iterator[Listing]:
        """The jobs that waited for this listing may start if the block succeeds."""
        waiting = dict(self._unregistered)
        try:
            yield self._listing()
        except ApiError as error:
            self._failures += 1
            if self._failures >= PERSISTENT:
                self.refusal = str(error)
                self._mark(*waiting)
            raise
        self._failures, self.refusal = 0, ""
        done = [key for key, objects in waiting.items() if self._unregistered.get(key) is objects]
        for key in done:
            del self._unregistered[key]
        self._mark(*done)

    def _objects_of(self, job: GenericJob, is_recorded: bool) -> Iterator[tuple[Resource, str, str]]:
        if isinstance(job, AppWrapper):
            manifests = [dig(each, "template", default={}) for each in dig(job.obj, "spec", "components", default=())]
        elif job.resource in self._fixed:
            manifests = [job.obj]
        else:
            return
        if job.ending() or not (is_recorded or job.note or self._scope.standing(job).is_child):
            return
        for manifest in manifests:
            group = str(manifest.get("apiVersion")).rpartition("/")[0]
            if resource := self._kinds.get((group, str(manifest.get("kind")))):
                yield resource, job.metadata.namespace, _name_of(manifest)

    def _listing(self) -> Listing:
        found: defaultdict[Resource, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for objects in self._by_workload.values():
            for resource, namespace, name in objects:
                found[resource][namespace].add(name)
        return {resource: bounded(by_namespace) for resource, by_namespace in found.items()}


def bounded(by_namespace: dict[str, set[str]]) -> dict[str, list[str]]:
    """The namespaces with the most names are the first to be listed as a whole."""
    listed, room = {}, MAX_NAMES
    for namespace, names in sorted(by_namespace.items(), key=lambda each: (len(each[1]), each[0])):
        listed[namespace] = sorted(names) if len(names) <= room and _ANY_NAME not in names else []
        room -= len(listed[namespace])
    return listed


def _name_of(manifest: Json) -> str:
    """A component's name may be generated later."""
    name = dig(manifest, "metadata", "name")
    return name if isinstance(name, str) and is_subdomain(name) else _ANY_NAME
