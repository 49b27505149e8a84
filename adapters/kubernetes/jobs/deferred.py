"""Jobs that wait in Redis alone, and are created in the cluster only when admitted, or when nodes are needed.

Such a Job is created suspended, its uid is recorded in the log, and only then is it started. So a missing Job either
has never run, and is created, or has been deleted, and is not created again.
"""

import asyncio
from functools import partial

from tidegate.adapters.kubernetes.devices.component import devices_of
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import Request, naming, size_of
from tidegate.adapters.kubernetes.kinds.batch.job import BatchJob, replace_only_ended_pods
from tidegate.adapters.kubernetes.kinds.start import creation_annotations
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import JOBS, NAMESPACES, Json, dig
from tidegate.adapters.kubernetes.kube.signer import Signer
from tidegate.engine.model.basics import labels
from tidegate.engine.model.objects.pods import PodSpec, PodTemplate
from tidegate.engine.protocol.commands import Command, Finish, PodSetRequest, Postpone, Release, Update
from tidegate.engine.protocol.records import DeviceCharge, PodSet, Workload
from tidegate.engine.store.store import Store

_MAX_MESSAGE = 2000
_RESERVED_KEYS = {
    *names.ADAPTER_ANNOTATIONS,
    labels.ADMISSION_GATED_BY,
    labels.MAX_EXEC_TIME,
    labels.PREBUILT_WORKLOAD_NAME,
    labels.PRIORITY_CLASS,
}


def failed_to_start(record: Workload, message: str) -> Finish:
    return Finish(**naming(record), outcome="Failed", reason="FailedToStart", message=message)


def postponement(record: Workload, message: str) -> Postpone:
    return Postpone(**naming(record), attempt=record.attempt, message=message[:_MAX_MESSAGE])


def bind(record: Workload, request: Request) -> Command:
    """Ties the record to the Job that was created for it, provided that the Job needs the quota that was admitted."""
    if names.JOB_UID in record.annotations:
        return failed_to_start(record, "the Job in the cluster is not the one that was created for it")
    if request.size() != size_of(record.pod_sets):
        return failed_to_start(record, "the Job in the cluster needs other resources than were submitted")
    tie = {names.JOB_UID: request.job.metadata.uid, names.PODS_DIGEST: request.digest}
    return Update(**naming(record), annotations=record.annotations | tie)


class Deferred:
    def __init__(self, cluster: Cluster, store: Store) -> None:
        self._cluster = cluster
        self._store = store

    def plan(self, record: Workload) -> Plan:
        """For a workload whose Job has not been created yet."""
        if record.state == "Evicting":
            return Plan([Release(**naming(record), attempt=record.attempt)])
        if not record.payload or "batch/job" not in self._cluster.config.integrations.frameworks:
            return Plan([failed_to_start(record, "the kubernetes executor runs only batch/v1 Job manifests")])
        if recount := self._recount_devices(record):
            return recount
        if record.state == "Admitted" or record.awaits_provisioning:
            return Plan(write=partial(self._create, record))
        if not self._allows(self._cluster.namespaces.get(record.namespace)):
            return Plan(write=partial(self._refusal, record))
        return Plan()

    def _recount_devices(self, record: Workload) -> Plan | None:
        """Its submitter cannot know what its devices are charged. None if the record is right."""
        if not self._allows(self._cluster.namespaces.get(record.namespace)):
            return None  # It is about to be refused, and must learn nothing of that namespace.
        meter = devices_of(self._cluster).meter
        charges = [meter.charge(record.key, each.pod) if each.pod else None for each in record.pod_sets]
        if charges == [each.devices for each in record.pod_sets]:
            return None
        if meter.is_evaluating(record.key):
            return Plan()
        if record.holds_quota:
            return Plan([postponement(record, "its devices are charged otherwise than when it was admitted")])
        return Plan([Update(**naming(record), pod_sets=tuple(map(_charged, record.pod_sets, charges)))])

    def _allows(self, namespace: Json | None) -> bool:
        its_labels = dig(namespace, "metadata", "labels", default={})
        return its_labels.get(names.ALLOW_SUBMIT) == "true" and self._cluster.config.managed_namespaces.matches(
            its_labels
        )

    async def _refusal(self, record: Workload) -> Command | None:
        """Asks the API server, since whoever can submit may also be able to write a Namespace to the log."""
        if self._allows(await self._cluster.api.get(NAMESPACES, "", record.namespace)):
            return None
        advice = f"kubectl label namespace {record.namespace} {names.ALLOW_SUBMIT}=true"
        problem = f"Jobs are created only in managed namespaces that an administrator has labelled: {advice}"
        return failed_to_start(record, problem)

    async def _create(self, record: Workload) -> Command | None:
        if refusal := await self._refusal(record):
            return refusal
        manifest = await asyncio.to_thread(self._store.views.payload, record.payload)
        if not manifest or manifest.get("kind") != "Job" or not isinstance(manifest.get("spec"), dict):
            return failed_to_start(record, "the kubernetes executor runs only batch/v1 Job manifests")
        try:
            await self._cluster.create(JOBS, _job_for(record, manifest, self._cluster.signer))
        except ApiError as error:
            if _may_pass(error):
                return postponement(record, f"the API server refused the Job: {error}")
            if error.is_refusal or error.status == 404 or (error.status == 409 and await self._name_is_taken(record)):
                return failed_to_start(record, f"the API server refused the Job: {error}")
            raise
        return None

    async def _name_is_taken(self, record: Workload) -> bool:
        existing = await self._cluster.api.get(JOBS, record.namespace, record.name)
        return existing is not None and dig(existing, "metadata", "annotations", names.CREATED_FOR) != record.uid


def _charged(pod_set: PodSet, devices: DeviceCharge | None) -> PodSetRequest:
    kept = ("name", "count", "min_count", "unsupported", "topology_request", "node_pool", "one_per_node")
    template = PodTemplate(spec=pod_set.pod or PodSpec())
    return PodSetRequest(**{field: getattr(pod_set, field) for field in kept}, template=template, devices=devices)


def _may_pass(error: ApiError) -> bool:
    """A ResourceQuota, a missing right or a webhook that is down says nothing about the Job."""
    return error.is_refusal and error.status in (403, 500) and not error.is_denial


def _job_for(record: Workload, manifest: Json, signer: Signer) -> Json:
    def given(part: str) -> Json:
        entries = dig(manifest, "metadata", part)
        return {k: v for k, v in entries.items() if k not in _RESERVED_KEYS} if isinstance(entries, dict) else {}

    job_labels = given("labels") | {labels.QUEUE_NAME: record.queue}
    if record.priority_kind == "WorkloadPriorityClass":
        job_labels[labels.PRIORITY_CLASS] = record.priority_class
    if record.max_execution_seconds:
        job_labels[labels.MAX_EXEC_TIME] = str(record.max_execution_seconds)
    annotations = given("annotations") | creation_annotations(record.key, record.uid, signer)
    metadata: Json = {
        "name": record.name,
        "namespace": record.namespace,
        "labels": job_labels,
        "annotations": annotations,
    }
    spec = {**manifest["spec"], "suspend": True}
    if spec.get("ttlSecondsAfterFinished") is not None:
        metadata["finalizers"] = [names.OUTCOME_FINALIZER]
    if not spec.get(
        "manualSelector"
    ):  # A manifest read back from a cluster still has the selector generated for the earlier Job.
        spec.pop("selector", None)
        for label in BatchJob.controller_labels:
            job_labels.pop(label, None)
            dig(spec, "template", "metadata", "labels", default={}).pop(label, None)
    job = {"apiVersion": JOBS.api_version, "kind": JOBS.kind, "metadata": metadata, "spec": spec}
    replace_only_ended_pods(job)
    return job
