"""Pods that share a group name, and so one workload: none starts until there is quota for all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import Cleanup, JobEnding, Write
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kinds.pods.gated_job import GatedJob, SinglePod
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod, Role, annotation, group_name, label
from tidegate.adapters.kubernetes.kinds.topology import INDEX_LABEL, POD_GROUP_INDEX, topology_annotations
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.objects import now_ms, true_condition
from tidegate.adapters.kubernetes.kube.resources import PODS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.objects.workloads import MAX_POD_SETS
from tidegate.engine.protocol.kueue_view import GROUP_PODS_FAILED, condition
from tidegate.engine.protocol.records import PodSizes, Workload

REPLACEMENTS_GATE = "tidegate/waiting-for-replacement-pods"
WAITING_FOR_PODS = "WaitingForReplacementPods"


def current_members(pods: Sequence[Pod]) -> list[Pod]:
    """Of the Pods with one group name, those of the current workload. Pods of an earlier one may still exist."""
    present = [pod for pod in pods if not pod.deleting or pod.active or pod.succeeded or pod.has_finalizer]
    unsettled = [pod for pod in present if pod.has_finalizer or not pod.terminated]
    latest = unsettled or sorted(present, key=lambda pod: pod.age_order)[-1:]
    uids = {_workload_uid(pod) for pod in latest} - ({""} if unsettled else set())
    return [pod for pod in present if pod.has_finalizer or not pod.terminated or _workload_uid(pod) in uids]


def outlives_its_pods(record: Workload) -> bool:
    """It is a group that has been evicted, so a whole new set of Pods carries on with it."""
    owner = record.owner
    if owner is None or owner.kind != PODS.kind or record.name == names.workload_name(PODS, owner.name, owner.uid):
        return False
    return bool(record.evictions) and record.state != "Finished" and not record.reclaimable


def shows_an_evicted_group(stored: Json) -> bool:
    """As `outlives_its_pods`, for a Workload object. One without owners is hand-made unless it waits for Pods."""
    kinds = {each["kind"] for each in stored["metadata"].get("ownerReferences", ())}
    is_out = true_condition(stored, WAITING_FOR_PODS) or (kinds and true_condition(stored, "Evicted"))
    is_plain_group = annotation(stored, marks.IS_GROUP_WORKLOAD) == "true" and kinds <= {PODS.kind}
    has_progress = dig(stored, "status", "reclaimablePods") or true_condition(stored, "Finished")
    return bool(
        is_plain_group and is_out and dig(stored, "status", "schedulingStats", "evictions") and not has_progress
    )


def replacement_condition(*, is_short: bool) -> Json:
    reason = "PodsFailed" if is_short else "PodsReady"
    message = "Some Pods have to be replaced" if is_short else "No Pod has to be replaced"
    return condition(WAITING_FOR_PODS, is_short, reason, message, now_ms())


def _workload_uid(pod: Pod) -> str:
    return pod.note.workload_uid if pod.note else ""


def owners(pods: Sequence[Pod]) -> list[Json]:
    return [{"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid} for pod in pods if not pod.deleting]


def _keeping_order(pod: Pod) -> tuple[object, ...]:
    """The order in which Pods are kept: if a role has too many, the last are deleted."""
    return pod.deleting and not pod.succeeded, pod.gated, not pod.has_finalizer, pod.age_order


class PodGroup(GatedJob):
    """Its labels are those of its oldest Pod. With `conflict`, another Workload has the name that it needs."""

    is_pod_group = True

    def __init__(self, cluster: Cluster, key: str, pods: Sequence[Pod], *, conflict: bool = False) -> None:
        first = min(pods, key=lambda pod: (pod.note is None, pod.deleting, pod.age_order))
        super().__init__(cluster, PODS, first.obj, key, pods)
        self.invalid_reason = "WorkloadNameConflict" if conflict else "ErrWorkloadCompose"
        self._conflict = conflict
        self._resumed_uid = ""
        self._serving = annotation(self.obj, marks.SERVING) == "true"
        self._fast = annotation(self.obj, marks.FAST_ADMISSION) == "true"
        self._total = marks.total_count(self.obj)
        self._live = sorted(filter(self._is_live, pods), key=_keeping_order)

    def _is_live(self, pod: Pod) -> bool:
        return (pod.succeeded and not self._serving) or not (pod.terminated or pod.deleting)

    def _agrees(self, pod: Pod) -> bool:
        return marks.total_count(pod.obj) == self._total and label(pod.obj, labels.QUEUE_NAME) == self.queue

    @property
    def uid(self) -> str:
        if self.last_note:
            return self.last_note.workload_uid
        return self._resumed_uid or annotation(self.obj, names.QUEUED_AS) or self.metadata.uid

    def resume(self, record: Workload) -> None:
        if outlives_its_pods(record):
            self._resumed_uid = record.uid

    @property
    def deleting(self) -> bool:
        return all(pod.deleting for pod in self.pods if pod.has_finalizer or not pod.terminated) and not self.settled

    @property
    def settled(self) -> bool:
        return all(pod.terminated and not pod.has_finalizer for pod in self.pods)

    def asked_roles(self) -> tuple[Role, ...]:
        self._check_is_whole()
        by_role: dict[str, list[Pod]] = defaultdict(list)
        for pod in self._live[: 1 if self._fast else self._total]:
            by_role[_role_hash(pod)].append(pod)
        if len(by_role) > MAX_POD_SETS:
            raise self._invalid(f"has {len(by_role)} shapes of Pod, and may have at most {MAX_POD_SETS}")
        return tuple(self._role(name, by_role[name]) for name in sorted(by_role))

    def _check_is_whole(self) -> None:
        if self._conflict:
            raise self._invalid("cannot be queued, as another Workload has its name")
        if not self._total:
            raise self._invalid(f"needs a positive number in the annotation {marks.TOTAL_COUNT}")
        if odd := next((pod for pod in self._live if not self._agrees(pod)), None):
            raise self._invalid(f"has two queues or total counts: see the Pods {self.metadata.name} and {odd.name}")
        if len(self._live) < (1 if self._fast else self._total):
            raise self._invalid(f"has {len(self._live)} of its {self._total} Pods, and is queued once it has all")

    def _role(self, name: str, pods: list[Pod]) -> Role:
        """Users can set the role hash by hand, so Pods with the same hash may have different specs."""
        largest = max(pods, key=lambda pod: sum(pod.requests.values()))
        if odd := next((pod for pod in pods if not pod.fits(largest.spec)), None):
            raise self._invalid(f"gives one role to the Pods {largest.name} and {odd.name}, whose requests differ")
        return Role(name, self._total if self._fast else len(pods), largest.spec, topology_annotations(largest.obj))

    def index_label(self, role: Role) -> str:
        return role.topology.get(INDEX_LABEL, POD_GROUP_INDEX)

    def _invalid(self, problem: str) -> InvalidError:
        return InvalidError("", f"The pod group {shown(group_name(self.obj))} {problem}")

    @cached_property
    def _known_roles(self) -> tuple[Role, ...]:
        try:
            return self.roles
        except InvalidError:
            return ()

    def pod_sets(self) -> list[Json] | None:
        return None if self.prebuilt_key and not self._known_roles else super().pod_sets()

    def start(self, workload: Workload) -> Write | None:
        return super().start(workload) if self._known_roles else None

    @property
    def ready(self) -> bool:
        return bool(self._known_roles) and super().ready

    def pods_due_at(self) -> int:
        return super().pods_due_at() if self._known_roles else 0

    @property
    def _is_final(self) -> bool:
        """No Pod that fails will be replaced."""
        return not self._serving and any(annotation(pod.obj, marks.RETRIABLE) == "false" for pod in self.pods)

    def _expected_in(self, role: Role) -> int:
        """In a final group that was whole, a missing Pod is lost for good. With fast admission it may yet come."""
        if not self._is_final:
            return role.count
        present = len(self.pods_of(role))
        failed = sum(pod.terminated and not pod.succeeded and self._role_name(pod) == role.name for pod in self.pods)
        return max(present, role.count - failed) if self._fast else present

    @cached_property
    def _candidates(self) -> dict[str, list[Pod]]:
        by_role: dict[str, list[Pod]] = defaultdict(list)
        for pod in self._live:
            if not pod.gated or self._agrees(pod):
                by_role[self._role_name(pod)].append(pod)
        return by_role

    def _role_name(self, pod: Pod) -> str:
        """Kueue computes other role hashes, so in a group that it started a replacement is matched by its spec."""
        given = (_role_hash(pod), "" if pod.gated else label(pod.obj, labels.POD_SET))
        by_name = (role.name for name in given for role in self._known_roles if role.name == name)
        alike = (role for role in self._known_roles if replace(role.spec, tolerations=pod.spec.tolerations) == pod.spec)
        return next(by_name, "") or next((role.name for role in alike), "")

    def pods_of(self, role: Role) -> list[Pod]:
        return self._candidates[role.name][: role.count]

    @property
    def _is_of_a_set(self) -> bool:
        """Its Pods are orphaned replicas, so its roles are templates, to which the cluster may have added."""
        return marks.PARENTS_GROUP.fullmatch(group_name(self.obj)) is not None

    def exceeds(self, held: Mapping[str, int]) -> bool:
        return not self._is_of_a_set and super().exceeds(held)

    @cached_property
    def granted_sizes(self) -> PodSizes:
        return self._sizes_of(self._known_roles, lambda pod: pod.active) if self._is_of_a_set else {}

    def _active_in(self, role: Role) -> int:
        """A replacement waits for the Pod that it replaces to stop."""
        return sum(pod.active and self._role_name(pod) == role.name for pod in self.pods)

    @property
    def _is_short(self) -> bool:
        return any(len(self.pods_of(role)) < (1 if self._fast else role.count) for role in self._known_roles)

    @property
    def gates(self) -> tuple[str, ...]:
        """Once evicted, it queues again only when it is whole."""
        return super().gates + ((REPLACEMENTS_GATE,) if self._is_short and not self.note else ())

    def conditions(self) -> list[Json]:
        return [replacement_condition(is_short=self._is_short)] if self.last_note else []

    def ending(self) -> JobEnding | None:
        succeeded = sum(pod.succeeded for pod in self.pods)
        if self._serving or self.active or not self._total:
            return None
        is_over = self._is_final and all(pod.terminated for pod in {*self.pods} - {*self._surplus()})
        message = f"{succeeded} of {self._total} Pods succeeded"
        if succeeded >= self._total:
            return JobEnding("Succeeded", message)
        return JobEnding("Failed", message, GROUP_PODS_FAILED) if is_over else None

    def reclaimable(self) -> dict[str, int]:
        counts = {role.name: sum(pod.succeeded for pod in self.pods_of(role)) for role in self._known_roles}
        return {name: count for name, count in counts.items() if count}

    def stop(self, reason: str, message: str) -> Write | None:
        if deletion := super().stop(reason, message):
            return deletion
        survivors = [pod for pod in self.pods if pod.note and not (pod.note.stopped or pod.condemned)]
        return self.noting(replace(self.last_note, stopped=True), survivors) if self.last_note else None

    def cleanup(self) -> Cleanup | None:
        surplus = self._removable(self._surplus())
        message = f"The pod group has more Pods than it asked for: {', '.join(pod.name for pod in surplus[:10])}"
        deletion = self.deletion_of(surplus, "NotAdmitted", message)
        return Cleanup(deletion, ("ExcessPodDeleted", message)) if deletion else super().cleanup()

    def warning(self) -> tuple[str, str] | None:
        if not any(pod.would_come_back for pod in self._surplus()):
            return None
        problem = f"The pod group has more Pods than its total count of {self._total}"
        return "ExcessPodsWait", f"{problem}. Each waits until another has gone, so a rollout needs maxUnavailable"

    def _releasable(self) -> list[Pod]:
        """A serving group counts no successes, and a StatefulSet needs the deleted Pod's name for its replacement."""
        deleted = [pod for pod in self.pods if pod.deleting] if self._serving else super()._releasable()
        return deleted + [pod for pod in self._replaced() if not pod.deleting]

    def _surplus(self) -> list[Pod]:
        extra = (pod for role in self._known_roles for pod in self._candidates[role.name][role.count :])
        is_whole = bool(self._known_roles) and not self._fast and not self.last_note
        return self._live[self._total :] if is_whole else list(extra)

    def _replaced(self) -> Iterator[Pod]:
        """A failed Pod is kept until its replacement has started, as it may hold the only note of the admission."""
        failed = [pod for pod in self.pods if pod.terminated and pod.has_finalizer and not self._is_live(pod)]
        for role in self._known_roles:
            unfilled = role.count - sum(not pod.gated for pod in self.pods_of(role))
            yield from [pod for pod in reversed(failed) if self._role_name(pod) == role.name][unfilled:]

    def mirror_metadata(self) -> Json:
        return {"ownerReferences": owners(self.pods), "annotations": {marks.IS_GROUP_WORKLOAD: "true"}}

    def annotate(self, key: str, value: str) -> Write | None:
        if key == names.ADMISSION:
            return super().annotate(key, value)
        alone = (SinglePod(self.cluster, PODS, pod.obj, self.key) for pod in self.pods)
        return together(filter(None, (each.annotate(key, value) for each in alone)))

    def delete(self) -> Write | None:
        return self.deletion_of(self._removable(self.pods), "NotAdmitted", "Its workload was deactivated")


def _role_hash(pod: Pod) -> str:
    return annotation(pod.obj, marks.ROLE_HASH) or marks.MAIN
