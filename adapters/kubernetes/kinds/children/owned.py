"""The objects of one kind that jobs control, for a job that must know what its operator has made."""

from collections.abc import Callable

from tidegate.adapters.kubernetes.kinds.finder import JobFinder
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, key_of


class Owned:
    """A change of what `outline` gives for an object counts as a change of its job."""

    def __init__(self, finder: JobFinder, resource: Resource, outline: Callable[[Json], object]) -> None:
        self._finder = finder
        self._outline = outline
        self._keys: dict[tuple[str, str], set[str]] = {}  # By the namespace and uid of the job.
        self._informer = finder.cluster.informer(resource, optional=True)
        self._informer.handlers.append(self._on_object)

    def of(self, job: Json) -> list[Json]:
        """Those that are not being deleted."""
        keys = self._keys.get((job["metadata"]["namespace"], job["metadata"]["uid"]), ())
        return [obj for obj in map(self._informer.get, keys) if obj and "deletionTimestamp" not in obj["metadata"]]

    def _on_object(self, old: Json | None, new: Json | None) -> None:
        is_news = self._state(old) != self._state(new)
        for obj in filter(None, (old, new)):
            owner, namespace = controller_of(obj), obj["metadata"]["namespace"]
            if owner is None or not self._finder.describes(owner["apiVersion"], owner["kind"]):
                continue
            keys = self._keys.setdefault((namespace, owner["uid"]), set())
            (keys.add if obj is new else keys.discard)(key_of(obj))
            if not keys:
                del self._keys[namespace, owner["uid"]]
            if is_news and (job := self._finder.job_named(namespace, owner["name"])):
                self._finder.changed(job.key)

    def _state(self, obj: Json | None) -> object:
        return obj and (controller_of(obj), "deletionTimestamp" in obj["metadata"], self._outline(obj))
