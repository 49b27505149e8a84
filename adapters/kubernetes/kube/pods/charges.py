"""What one pod is charged, signed and written on the pod itself, which may outlive both its job and Redis."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Self

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.pods.sizes import size_of_pod
from tidegate.adapters.kubernetes.kube.resources import WORKLOADS, Json, dig
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import convert
from tidegate.engine.model.basics.quantity import amount_of, format_amount
from tidegate.engine.model.config.configuration import Resources
from tidegate.engine.model.objects.pods import PodTemplate
from tidegate.engine.protocol.commands import Adopt, PodSetRequest
from tidegate.engine.protocol.records import Admission, Owner, PodSet, PodSetAssignment, Record, Workload
from tidegate.engine.protocol.resizing import largest, per_pod


class Charge(Record):
    """The `tidegate/charge` annotation."""

    owner: Owner
    uid: str
    queue: str
    cluster_queue: str
    priority: int
    pod_set: str
    flavors: dict[str, str]
    amounts: dict[str, int]
    most_pods: int | None
    """Copies of the annotation can claim no more than was admitted. None for an elastic job."""
    allowed: dict[str, int] | None = None
    """What a pod may request without a review, where that is not `amounts`. The API server reads both, in CEL."""
    has_fail_job_rule: bool = False
    """For the API server too: the pod's end waits for our review if its Job has removed it."""

    @classmethod
    def of(cls, record: Workload, owner: Owner, pod_set: str, *, may_grow: bool, resources: Resources) -> Self:
        assert record.admission is not None
        assigned = next(each for each in record.admission.pod_sets if each.name == pod_set)
        asked = next(each for each in record.pod_sets if each.name == pod_set)
        requests = largest(asked.requests, asked.real_requests) if asked.real_requests else asked.requests
        amounts = per_pod(assigned.usage, assigned.count) if assigned.count else per_pod(requests, 1)
        whose = owner, record.uid, record.queue, record.admission.cluster_queue, record.priority or 0
        most_pods, allowed = None if may_grow else assigned.count, _allowed(asked, amounts, resources)
        return cls(*whose, pod_set, assigned.flavors, amounts, most_pods, None if allowed == amounts else allowed)

    @classmethod
    def on(cls, pod: Json, key: str, signer: Signer) -> Self | None:
        """The one that the adapter wrote for the pods of this workload."""
        return signer.open(dig(pod, "metadata", "annotations", names.CHARGE, default=""), key, cls)

    @classmethod
    def shown_for(cls, pod: Json, stored: Json | None) -> Self | None:
        """For a pod that Kueue or an earlier release started, from the Workload that was orphaned with it."""
        if stored is None or "ownerReferences" in stored["metadata"]:
            return None
        metadata, spec, admission = stored["metadata"], stored["spec"], dig(stored, "status", "admission", default={})
        pod_set = dig(pod, "metadata", "labels", labels.POD_SET)
        shown = next((each for each in admission.get("podSetAssignments", ()) if each.get("name") == pod_set), None)
        if shown is None:
            return None
        owner = Owner(WORKLOADS.api_version, WORKLOADS.kind, metadata["name"], metadata["uid"])
        whose = owner, owner.uid, spec.get("queueName", ""), admission["clusterQueue"], spec.get("priority", 0)
        count = shown.get("count", 1)
        return cls(*whose, pod_set, shown.get("flavors", {}), per_pod(shown.get("resourceUsage", {}), count), count)

    @property
    def size(self) -> dict[str, str]:
        allowed = self.amounts if self.allowed is None else self.allowed
        return {name: format_amount(name, amount) for name, amount in allowed.items()}


def adoption_of(key: str, charges: Sequence[Charge]) -> Adopt | None:
    """A workload of only these pods. `charges` has one for each."""
    if not charges:
        return None
    first, counts = charges[0], Counter(each.pod_set for each in charges)
    asked, assigned = [], []
    for charge in {each.pod_set: each for each in charges}.values():
        count = counts[charge.pod_set] if charge.most_pods is None else min(counts[charge.pod_set], charge.most_pods)
        requests = {name: format_amount(name, amount) for name, amount in charge.amounts.items() if name != "pods"}
        template = convert({"spec": {"containers": [{"resources": {"requests": requests}}]}}, PodTemplate)
        asked.append(PodSetRequest(name=charge.pod_set, count=count, template=template))
        usage = {name: format_amount(name, charge.amounts.get(name, 0) * count) for name in charge.flavors}
        assigned.append(PodSetAssignment(charge.pod_set, count, charge.flavors, usage))
    # An elastic pod set that started empty has no flavors yet. Under attempt 0 the engine chooses them.
    attempt = int(all(each.flavors for each in charges))
    namespace, _, name = key.partition("/")
    return Adopt(
        name=name,
        namespace=namespace,
        uid=first.uid,
        executor=names.EXECUTOR,
        owner=first.owner,
        queue=first.queue,
        priority=first.priority,
        pod_sets=tuple(asked),
        admission=Admission(attempt, first.cluster_queue, tuple(assigned)),
    )


def with_usage_shown(adopt: Adopt, stored: Json | None) -> Adopt:
    """A pod's charge is as it was at the start. Its Workload also shows what was granted since for larger pods."""
    if dig(stored, "metadata", "labels", labels.JOB_UID) != (adopt.owner and adopt.owner.uid):
        return adopt
    shown = {each.get("name"): each for each in dig(stored, "status", "admission", "podSetAssignments", default=())}

    def raised(assigned: PodSetAssignment) -> PodSetAssignment:
        own = shown.get(assigned.name, {})
        flavors, amounts = own.get("flavors", {}), per_pod(own.get("resourceUsage", {}), own.get("count", 1))
        usage = {name: format_amount(name, amounts.get(name, 0) * assigned.count) for name in flavors}
        return replace(assigned, flavors=flavors | assigned.flavors, usage=largest(usage, assigned.usage))

    return replace(adopt, admission=replace(adopt.admission, pod_sets=tuple(map(raised, adopt.admission.pod_sets))))


def _allowed(asked: PodSet, amounts: Mapping[str, int], resources: Resources) -> dict[str, int]:
    """The amounts have the defaults that the engine knew of, and also what it made out of other resources."""
    made = {name for rule in resources.transformations for name in rule.outputs}
    requests = asked.requests
    if asked.devices and asked.pod:
        made.update(asked.devices.requests)
        requests = size_of_pod(asked.pod)
    allowed = {name: amount for name, amount in amounts.items() if name not in made}
    for name, quantity in (*requests.items(), *asked.real_requests.items()):
        allowed[name] = max(amount_of(name, quantity), allowed.get(name, 0))
    return allowed
