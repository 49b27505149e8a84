"""Finds the workloads that Pods make up. Only Pods that the webhook has labelled as managed are ever watched."""

import asyncio
from collections.abc import Iterable

from tidegate.adapters.kubernetes.kinds.base import GenericJob
from tidegate.adapters.kubernetes.kinds.object_finder import ObjectFinder
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.pods.gated_job import SinglePod
from tidegate.adapters.kubernetes.kinds.pods.group import PodGroup, current_members
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, annotation, group_name
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS, Json, dig, key_of
from tidegate.engine.protocol.records import workload_key


class PodFinder(ObjectFinder):
    """A group's workload has the group's name. While that Workload is missing or taken, the group gets a spare key."""

    sees_all = False

    def __init__(self, cluster: Cluster) -> None:
        cluster.informer(PODS, label_selector=f"{marks.MANAGED}=true")
        super().__init__(cluster, PODS, SinglePod)
        self._members: dict[str, set[str]] = {}
        self._spared: dict[str, str] = {}  # From a group's spare key to its real one.

    def keys(self) -> Iterable[str]:
        return {*super().keys(), *self._members, *self._spared}

    def group_keys(self) -> Iterable[str]:
        return self._members.keys()

    def members(self, key: str) -> list[Pod]:
        return [Pod(obj, self.cluster.signer) for obj in map(self._informer.get, self._members.get(key, ())) if obj]

    def job(self, key: str) -> GenericJob | None:
        if key not in self._members and key not in self._spared:
            return super().job(key)
        group = self._group(self._spared.get(key, key))
        return group if group and group.key == key else super().job(key)

    def job_named(self, namespace: str, name: str) -> GenericJob | None:
        obj = self._informer.get(f"{namespace}/{name}")
        if obj is None or not group_name(obj):
            return super().job_named(namespace, name)
        return SinglePod(self.cluster, PODS, obj, "") if self._group(_group_key(obj)) else None

    def ending_of_deleted(self, uid: str) -> None:
        """Never needed: the finalizer keeps a Pod until its end has been seen, and one Pod does not end a group."""

    async def is_gone(self, namespace: str, name: str, uid: str) -> bool:
        """A group can be over although the Pod that stood for it is still there."""
        is_seen = dig(self._informer.get(f"{namespace}/{name}"), "metadata", "uid") == uid
        return is_seen or await super().is_gone(namespace, name, uid)

    def _group(self, key: str) -> PodGroup | None:
        pods = current_members(self.members(key))
        if all(_is_left_to_its_stateful_set(pod) for pod in pods):
            return None
        deciding = [pod for pod in pods if pod.active] or pods  # No newcomer may change whose quota they run on.
        stored, prebuilt = self.cluster.workloads.get(key), any(_names_prebuilt(pod.obj) for pod in deciding)
        if prebuilt:
            owner_uids = {each["uid"] for each in dig(stored, "metadata", "ownerReferences", default=())}
            has_name = stored is not None and any(pod.uid in owner_uids or pod.note for pod in pods)
        else:
            is_free = stored is None or annotation(stored, marks.IS_GROUP_WORKLOAD) == "true"
            has_name = is_free or any(pod.note for pod in pods)
        group = PodGroup(self.cluster, key if has_name else _spare_key(key), pods, conflict=not (has_name or prebuilt))
        group.prebuilt_key = key if prebuilt else ""
        return None if group.settled and not group.ending() else group

    def _may_be_managed(self, obj: Json) -> bool:
        return True

    def _index(self, obj: Json, *, present: bool) -> None:
        key = _group_key(obj) if group_name(obj) else self._own_key(obj)
        if present and (left_s := Pod(obj, self.cluster.signer).grace_left_s) > 0:
            asyncio.get_running_loop().call_later(left_s + 0.1, self._touch, key)
        if not group_name(obj):
            super()._index(obj, present=present)
            return
        members = self._members.setdefault(key, set())
        (members.add if present else members.discard)(key_of(obj))
        self._spared[_spare_key(key)] = key
        self._touch(key)
        if not members:
            del self._members[key], self._spared[_spare_key(key)]

    def _on_workload(self, old: Json | None, new: Json | None) -> None:
        super()._on_workload(old, new)
        if (key := key_of(new or old or {})) in self._members:
            self._touch(key)

    def _touch(self, key: str) -> None:
        self.changed(key)
        if key in self._members:
            self.changed(_spare_key(key))


def _group_key(obj: Json) -> str:
    return workload_key(obj["metadata"]["namespace"], group_name(obj))


def _spare_key(key: str) -> str:
    namespace, _, name = key.partition("/")
    return workload_key(namespace, names.workload_name(PODS, name, "group"))


def _names_prebuilt(obj: Json) -> bool:
    """The Pods of a StatefulSet or LeaderWorkerSet name their Workload as prebuilt, but nobody made that by hand."""
    return bool(marks.prebuilt_name(obj)) and not annotation(obj, marks.SUSPENDING_PARENT)


def _is_left_to_its_stateful_set(pod: Pod) -> bool:
    """Pods that outlive their StatefulSet carry on as a plain group, and so keep their quota until they stop."""
    owner, parent = controller_of(pod.obj), annotation(pod.obj, marks.SUSPENDING_PARENT)
    if not (owner and owner["kind"] == STATEFUL_SETS.kind and parent) or pod.note or pod.has_finalizer:
        return False
    # One that has adopted the Pod may not be queued. If it is, it is found first.
    return parent != "statefulset" or group_name(pod.obj) == names.workload_name(
        STATEFUL_SETS, owner["name"], owner["uid"]
    )
