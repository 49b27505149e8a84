"""What in this cluster would not carry over. Nothing here writes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from tidegate.adapters.kubernetes.jobs.request import Request
from tidegate.adapters.kubernetes.kinds.pods.group import WAITING_FOR_PODS, shows_an_evicted_group
from tidegate.adapters.kubernetes.kinds.pods.pod import gate_names
from tidegate.adapters.kubernetes.kinds.registry import MAKERS, enabled_integrations, unqueued_kinds
from tidegate.adapters.kubernetes.kinds.reviewing.job import DEFAULT_QUEUE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.objects import controller_of, true_condition
from tidegate.adapters.kubernetes.kube.resources import LOCAL_QUEUES, PODS, Json, Resource, dig, key_of
from tidegate.adapters.kubernetes.mirror.queue_objects import SOURCES, manifest_of
from tidegate.adapters.kubernetes.switch.administrator import Administrator, named
from tidegate.adapters.kubernetes.switch.handover import kueues_order, requeued_at
from tidegate.adapters.kubernetes.switch.installations import Kueue
from tidegate.adapters.kubernetes.switch.survey import Survey, Surveyed
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.config.configuration import Configuration, unsupported_settings
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.protocol.kueue_view import GROWTH_PENDING
from tidegate.engine.protocol.submit_forms import AFTER, AFTER_ANY

_SERVICE_MONITORS = Resource("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors")
_RECONCILERS = {
    "argocd.argoproj.io/": "Argo CD",
    "kustomize.toolkit.fluxcd.io/": "Flux",
    "helm.toolkit.fluxcd.io/": "Flux",
}


class Finding(NamedTuple):
    """A loss stops or strands work, or changes who gets quota. A note needs no decision."""

    weight: Literal["loss", "note"]
    text: str


async def queue_objects(admin: Administrator) -> list[Json]:
    resources = (each for each in SOURCES.values() if each.group == labels.GROUP)
    return [obj for resource in resources for obj in await admin.all_of(resource)]


async def check_way_there(admin: Administrator, kueue: Kueue, survey: Survey, config: Configuration) -> list[Finding]:
    findings = [
        *_if_reconciled(kueue.obj),
        *(each for obj in await queue_objects(admin) for each in _of_queue_object(obj)),
        *(Finding("loss", f"{each.title} {loss}") for each in survey.jobs if (loss := _loss_there(each, config))),
        *_of_unmanaged_workloads(survey),
        *_of_history_there(survey),
        *(Finding("note", each) for each in unsupported_settings(config)),
    ]
    if reserved := sum(not each.is_running and bool(dig(each.workload, "status", "admission")) for each in survey.jobs):
        findings.append(Finding("note", f"{reserved} jobs hold quota but have not started, and will ask for it again"))
    if release := dig(kueue.obj, "metadata", "annotations", "meta.helm.sh/release-name"):
        advice = f"do not upgrade or uninstall the Helm release {release} afterwards: uninstalling deletes every queue"
        findings.append(Finding("note", advice))
    for monitor in await admin.all_of(_SERVICE_MONITORS, kueue.namespace):
        if config.namespace not in dig(monitor, "spec", "namespaceSelector", "matchNames", default=()):
            advice = f"{named(monitor)} needs {config.namespace} in spec.namespaceSelector.matchNames"
            findings.append(Finding("note", advice))
    return findings


def _if_reconciled(deployment: Json | None) -> Iterator[Finding]:
    if deployment is None:
        return
    keys = [key for part in ("labels", "annotations") for key in dig(deployment, "metadata", part, default={})]
    tools = {tool for prefix, tool in _RECONCILERS.items() for key in keys if key.startswith(prefix)}
    tools |= {f"its {each['kind']}" for each in deployment["metadata"].get("ownerReferences", ())}
    for tool in sorted(tools):
        yield Finding("loss", f"{named(deployment)} is kept up by {tool}. Unless that is paused, both will run")


def _of_queue_object(obj: Json) -> Iterator[Finding]:
    if dig(obj, "spec", "controllerName") == labels.MULTIKUEUE:
        yield Finding("loss", f"{named(obj)} is for MultiKueue, so the ClusterQueues that use it would admit nothing")
    try:
        parse_manifest(manifest_of(obj))
    except InvalidError as error:
        yield Finding("loss", f"{named(obj)} would not work as it does now: {error}")


def _loss_there(surveyed: Surveyed, config: Configuration) -> str:
    job, asked = surveyed.job, surveyed.observed.asked or surveyed.job
    if job is asked and surveyed.observed.hand_made:
        owners = {
            (each["apiVersion"].rpartition("/")[0], each["kind"])
            for each in job.obj["metadata"].get("ownerReferences", ())
        }
        turned_off = (each for each in unqueued_kinds(config) if each not in MAKERS)
        kind = next((each.kind for each in turned_off if (each.group, each.kind) in owners), "")
        if kind:
            return f"is for a {kind}, a kind that is not in integrations.frameworks, so nothing would start or end it"
    try:
        Request.of(asked)
    except InvalidError as error:
        if surveyed.is_running or not job.is_pod_group:  # A group may not be whole yet.
            return f"would {'be stopped' if job.running else 'never start'}: {error}"
    if job.running and not job.note:
        return "would be stopped: it runs without an admitted Workload"
    if job.note and job.exceeds({each.name: each.count for each in job.note.admission.pod_sets}):
        return "would be stopped: it needs more than its Workload was admitted with"
    return ""


def _of_unmanaged_workloads(survey: Survey) -> Iterator[Finding]:
    workloads = (each for each in survey.cluster.workloads.objects() if not true_condition(each, "Finished"))
    namespaces = {each["metadata"]["namespace"] for each in workloads if controller_of(each)}
    namespaces.discard(survey.cluster.config.namespace)
    for name in sorted(each for each in namespaces if not survey.cluster.manages_namespace(each)):
        yield Finding("loss", f"the namespace {name} has queued jobs, but managedJobsNamespaceSelector leaves it out")


def _of_history_there(survey: Survey) -> Iterator[Finding]:
    for workload in (each for each in survey.cluster.workloads.objects() if not true_condition(each, "Finished")):
        if any(each.get("retryCount") for each in dig(workload, "status", "admissionChecks", default=())):
            yield Finding("note", f"{named(workload)} counts the retries of its admission checks afresh")
        if shows_an_evicted_group(workload):
            yield Finding("note", f"{named(workload)} keeps its place for Pods that come within ten minutes")


def _of_evicted_groups(survey: Survey) -> Iterator[Finding]:
    for workload in filter(shows_an_evicted_group, survey.cluster.workloads.objects()):
        if "ownerReferences" not in workload["metadata"]:
            yield Finding("note", f"{named(workload)} keeps its place until its Pods come, or until you delete it")
        elif dig(workload, "status", "admission") or true_condition(workload, WAITING_FOR_PODS):
            yield Finding("loss", f"{named(workload)} loses its place if all its Pods go before new ones come")


async def check_way_back(admin: Administrator, kueue: Kueue, survey: Survey, adapter: Json | None) -> list[Finding]:
    """`adapter` is the Deployment. While it runs, it will bring the Workload objects up to date first."""
    findings = list(_if_reconciled(adapter))
    in_kueue = _kinds_of(kueue, survey.cluster.config)
    for each in survey.jobs:
        if not each.observed.hand_made and (each.job.resource.group, each.job.resource.kind) not in in_kueue:
            findings.append(Finding("loss", f"{each.title} is of a kind that Kueue is not configured to queue"))
        elif not each.is_running and each.job.metadata.annotations.keys() & {AFTER, AFTER_ANY}:
            findings.append(Finding("loss", f"{each.title} would start without waiting for the jobs that it follows"))
        elif each.is_running and each.job.note and each.job.note.kept:
            findings.append(Finding("loss", f"{each.title} has been scaled down, so Kueue would restart it"))
    if not dig(adapter, "status", "availableReplicas"):
        findings += (Finding("loss", text) for text in unproven_admissions(survey))
    for obj in await queue_objects(admin):
        if ours := [key for key in dig(obj, "metadata", "annotations", default={}) if key.startswith(names.PREFIX)]:
            findings.append(Finding("loss", f"{named(obj)} has {' and '.join(ours)}, which Kueue ignores"))
        is_default = (obj["kind"], obj["metadata"]["name"]) == (LOCAL_QUEUES.kind, DEFAULT_QUEUE)
        if is_default and dig(obj, "spec", "stopPolicy", default="None") != "None":
            findings.append(Finding("loss", f"{named(obj)} is held, so Kueue would not give it to unlabelled jobs"))
    findings += _of_evicted_groups(survey)
    if count := _count_overtakers(survey):
        findings.append(Finding("note", f"{count} waiting jobs change places: Kueue orders by the second, then by UID"))
    for each in survey.jobs:
        if true_condition(each.workload, GROWTH_PENDING):
            findings.append(Finding("note", f"{each.title} runs on, but its growth goes to the back of the line"))
    for pod in await admin.all_of(PODS, selector=names.SEAT):
        if names.SEAT in gate_names(pod):
            findings.append(Finding("loss", f"{named(pod)} would start without waiting for room in its job's quota"))
    return [*findings, Finding("note", "the admitter stops too, so work that waits in Redis alone goes on waiting")]


def unproven_admissions(survey: Survey) -> list[str]:
    unproven = (each for each in survey.jobs if each.is_unproven)
    return [f"{each.title} would be stopped: its Workload does not show its admission" for each in unproven]


def _kinds_of(kueue: Kueue, ours: Configuration) -> set[tuple[str, str]]:
    config = kueue.settings_for_tidegate().options(ours.namespace).config
    return {(each.resource.group, each.resource.kind) for each in enabled_integrations(config)}


def _count_overtakers(survey: Survey) -> int:
    """Of the jobs that wait in one queue at one priority, those that Kueue would put before the one ahead of them."""
    lines: dict[object, list[tuple[int, str]]] = defaultdict(list)
    config = survey.cluster.config
    for each in sorted(survey.jobs, key=lambda each: max(each.observed.place, (requeued_at(each.workload, config), 0))):
        if each.workload and not each.is_running:
            namespace = key_of(each.workload).partition("/")[0]
            lines[namespace, each.job.queue, dig(each.workload, "spec", "priority")].append(
                kueues_order(each, each.workload, config)
            )
    return sum(ahead > behind for line in lines.values() for ahead, behind in pairwise(line))
