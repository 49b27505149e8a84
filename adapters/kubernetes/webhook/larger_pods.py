"""A job's pod that requests more than it is charged, as with an injected sidecar, is let in only once it has quota.

Only a validating webhook sees what all the others have added, and it cannot gate a pod. So it asks the leader for the
quota, waits a moment, and otherwise refuses the pod as a ResourceQuota would. Its controller tries again.
"""

import asyncio
import json

from tidegate.adapters.kubernetes.jobs.stray_pods.lineage import Tie, has_stopped, tie_of
from tidegate.adapters.kubernetes.jobs.stray_pods.unsigned_marks import job_named_by
from tidegate.adapters.kubernetes.kinds.pods.pod import ADMISSION_GATE, MANAGED, annotation, label
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.objects import now_ms
from tidegate.adapters.kubernetes.kube.pods.charges import Charge
from tidegate.adapters.kubernetes.kube.pods.sizes import LargerPods, size_of_pod
from tidegate.adapters.kubernetes.kube.pods.started_pods import started_pod
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.model.config.configuration import Resources
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.protocol.records import Owner, workload_key
from tidegate.engine.protocol.resizing import is_within, largest, per_pod, requests_text

_IS_HELD = (
    "object.metadata.labels[?'{label}'].hasValue()"
    " && object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == '{gate}')"
)
QUEUES_BY_ITSELF = _IS_HELD.format(label=MANAGED, gate=ADMISSION_GATE)
WAITS_FOR_A_SEAT = _IS_HELD.format(label=names.SEAT, gate=names.SEAT)

_PATIENCE_MS = 3000
_POLL_S = 0.05
_ROUNDING = "1.000000000001"  # CEL adds quantities up as floats.
# The API server refuses a pod on which a condition costs too much. These keep it to a fraction of that.
_MAX_ORDERED_INITS = 8
_MAX_AMOUNTS = 2000


def may_be_larger_condition(resources: Resources) -> str:
    """CEL that counts a new pod as `pod_requests` does, and compares that with its `Charge`.

    A pod that needs a seat has its annotations from a tenant, so they are not believed. Where an exact count would
    cost too much, it errs towards a review.
    """
    charge = f"object.metadata.?annotations[?'{names.CHARGE}']"
    # Each is a resource's name and its amount. `allowed` takes the place of `amounts`, and comes after it.
    maps = f"""([''] + {charge}.value().findAll('"(amounts|allowed)":[{{][^}}]*'))"""
    entries = f"""[{maps}].map(found, found[size(found) - 1])[0].findAll('[^"]+":[0-9]+').map(each, each.split('":'))"""

    def amount(requests: str) -> str:
        return f"quantity(string({requests}[?entry[0]].orValue('0'))).asApproximateFloat()"

    def total(containers: str) -> str:
        return f"([0.0] + {containers}.map(one, {amount('one.?resources.?requests')})).sum()"

    def is_counted(name: str) -> str:
        return f"!{json.dumps(resources.exclude_resource_prefixes)}.exists(prefix, {name}.startsWith(prefix))"

    inits, own = "object.spec.?initContainers.orValue([])", "object.spec.?resources.?requests"
    sidecars = f"{inits}.filter(one, one.?restartPolicy.orValue('') == 'Always')"
    order = f"{inits}.map(any, string(any.name)).indexOf"
    earlier = f"{sidecars}.filter(one, {order}(string(one.name)) < {order}(string(init.name)))"
    each_init = f"{inits}.map(init, {amount('init.?resources.?requests')}"
    is_plain = "init.?restartPolicy.orValue('') != 'Always'"
    beside_all = f"{inits}.map(init, {is_plain}, {amount('init.?resources.?requests')} + beside)"
    peaks = (
        f"(size({inits}) <= {_MAX_ORDERED_INITS} ? {each_init} + {total(earlier)})"
        f" : [{total(sidecars)}].map(beside, {beside_all})[0])"
    )
    needs = (
        f"({own}[?entry[0]].hasValue() ? [{amount(own)}]"
        f" : [{total('object.spec.containers')} + {total(sidecars)}] + {peaks})"
    )
    allowed = f"double(entry[1]) / (entry[0] == 'cpu' ? 1000.0 : 1.0) * {_ROUNDING}"
    has_more = (
        f"entries.exists(entry, {is_counted('entry[0]')}"
        f" && {needs}.exists(need, need + {amount('object.spec.?overhead')} > {allowed}))"
    )
    parts = (
        f"(object.spec.containers + {inits}).map(one, one.?resources.?requests.orValue({{}}))"
        f" + [{own}.orValue({{}}), object.spec.?overhead.orValue({{}})]"
    )
    has_others = (
        f"({parts}).exists(part, part.exists(name, string(part[name]) != '0'"
        f" && {is_counted('string(name)')} && !entries.exists(entry, entry[0] == name)))"
    )
    is_vast = f"(size(object.spec.containers) + size({inits})) * size(entries) > {_MAX_AMOUNTS}"
    is_larger = f"[{entries}].exists(entries, {is_vast} || {has_others} || {has_more})"
    return f"object.metadata.labels[?'{names.SEAT}'].hasValue() || ({charge}.hasValue() && {is_larger})"


async def review_larger_pod(context: ReviewContext, review: Review) -> None:
    pod, cluster = review.obj, context.cluster
    if review.dry_run:
        return
    await cluster.wait_until_synced()  # A replica answers from its first moment.
    namespace = pod["metadata"]["namespace"]
    job = job_named_by(context.scope, namespace, pod["metadata"])
    charge = Charge.on(pod, workload_key(namespace, annotation(pod, labels.WORKLOAD)), cluster.signer)
    if has_stopped(job) and not (charge or label(pod, names.SEAT)):  # Its size is beside the point.
        return
    pod_set, size = charge.pod_set if charge else label(pod, labels.POD_SET), _size_in(pod)
    owner = job.owner if job else charge.owner if charge else None
    if owner is None or not _runs_on_quota_of(context, pod, owner):
        return
    given = largest(_size_of_cleanup(context, pod, charge), {} if charge else _size_admitted(job, pod_set))
    gives_up_at = now_ms() + _PATIENCE_MS
    while not is_within(size, largest(given, _granted(job, pod_set))):
        if job is None or now_ms() > gives_up_at or not await _is_worth_waiting(job, pod_set, size):
            problem = f"with what the cluster adds, the Pod requests {requests_text(size)}"
            raise InvalidError("spec", f"{problem}, and can be created once its job has quota for that")
        await asyncio.sleep(_POLL_S)
        job = job_named_by(context.scope, namespace, pod["metadata"])


def _runs_on_quota_of(context: ReviewContext, pod: Json, owner: Owner) -> bool:
    """Not if its marks were only copied, or its job's kind has been turned off."""
    unsaved = started_pod({"name": "", "uid": "", "resourceVersion": ""} | pod["metadata"])
    is_queued = context.scope.finder_for(owner.api_version, owner.kind) is not None
    return is_queued and tie_of(context.scope, unsaved, owner) is not Tie.COPY


def _size_of_cleanup(context: ReviewContext, pod: Json, charge: Charge | None) -> dict[str, str]:
    """The pod that cleans up after a job has the size that its operator gives it. It is too late to ask for more."""
    maker = context.scope.cached_parent(pod)
    cleaned = context.scope.cached_parent(maker.obj) if maker else None
    if not (maker and cleaned and cleaned.is_cleaned_up_by(maker.obj)):
        return {}
    return largest(_size_in(maker.obj["spec"]["template"]), charge.size if charge else {})


def _granted(job: SuspendableJob | None, pod_set: str) -> dict[str, str]:
    """The template of a job that is suspended may have been edited since its admission."""
    if job is None:
        return {}
    sizes = (_size_in(each["template"]) for each in job.pod_sets() if job.running and each["name"] == pod_set)
    return largest(*sizes, job.granted_sizes.get(pod_set, {}))


def _size_admitted(job: SuspendableJob | None, pod_set: str) -> dict[str, str]:
    """Stands in for a charge. Unlike a template, it has a LimitRange's defaults and a RuntimeClass's overhead."""
    assigned = (each for each in job.note.admission.pod_sets if each.name == pod_set) if job and job.note else ()
    amounts = next((per_pod(each.usage, each.count) for each in assigned), {})
    return {name: format_amount(name, amount) for name, amount in amounts.items()}


def _size_in(template: Json) -> dict[str, str]:
    return size_of_pod(convert_without_nulls(template["spec"], PodSpec))


async def _is_worth_waiting(job: SuspendableJob, pod_set: str, size: dict[str, str]) -> bool:
    """Asks for the quota. Only the first answer is waited for, as the pod's controller has other jobs to see to."""
    if (write := job.ask_for({pod_set: size})) is None:
        return job.running and now_ms() < LargerPods.on(job.obj, job.cluster.signer).asked_at + _PATIENCE_MS
    try:
        if job.note and pod_set in job.note.admission.counts:
            await write()
    except ApiError as error:
        if error.status not in (404, 409):
            raise
    return True
