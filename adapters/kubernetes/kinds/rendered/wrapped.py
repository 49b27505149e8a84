"""The pods of one component of an AppWrapper: those that its operator knows of, and those that will really run."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.described.fields import Part, holds, parts_of, value_of
from tidegate.adapters.kubernetes.kinds.topology import JOB_INDEX, JOB_SET_INDEX, KUBEFLOW_INDEX
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.config.job_kinds import JobKind, PodSetDescription

_PATH = re.compile(r"template(\.[^.\[]+|\[[0-9]{1,9}\])*")
_STEP = re.compile(r"\.([^.\[]+)|\[([0-9]+)\]")
_RANK_ANNOTATIONS = {
    "podIndexLabel": "workload.codeflare.dev.appwrapper/tas-pod-index-label",
    "subGroupIndexLabel": "workload.codeflare.dev.appwrapper/tas-sub-group-index-label",
    "subGroupCount": "workload.codeflare.dev.appwrapper/tas-sub-group-count",
}
_INFERRED_VERSIONS = {
    "Pod": "v1",
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "Job": "batch/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "PyTorchJob": "kubeflow.org/v1",
    "RayCluster": "ray.io/v1",
    "RayJob": "ray.io/v1",
}
"""The operator finds the templates of these kinds by itself, and only in these versions."""
_INDEX_LABELS = {"Job": JOB_INDEX, "JobSet": JOB_INDEX, "PyTorchJob": KUBEFLOW_INDEX}


def _counted(api_version: str, kind: str, *pod_sets: PodSetDescription) -> JobKind:
    return JobKind(api_version=api_version, kind=kind, plural="", pod_sets=pod_sets, active="", ready="")


_REPLICAS = PodSetDescription(at="spec", template="template", replicas="replicas")
_GROUP_SIZE = "not_null(leaderWorkerTemplate.size, `1`)"
_OTHER_KINDS = (
    _counted("v1", "Pod", PodSetDescription(at="{pod: @}", template="pod")),
    *(_counted("apps/v1", kind, _REPLICAS) for kind in ("Deployment", "ReplicaSet", "StatefulSet")),
    _counted(
        "batch/v1",
        "Job",
        PodSetDescription(
            at="spec", template="template", replicas="min([not_null(parallelism, `1`), completions][?@ != `null`])"
        ),
    ),
    _counted(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        PodSetDescription(
            when="spec.leaderWorkerTemplate.leaderTemplate",
            at="spec",
            name="leader",
            template="leaderWorkerTemplate.leaderTemplate",
            replicas="replicas",
        ),
        PodSetDescription(
            at="spec",
            template="leaderWorkerTemplate.workerTemplate",
            replicas="replicas",
            pods_per_replica=f"leaderWorkerTemplate.leaderTemplate && sum([{_GROUP_SIZE}, `-1`]) || {_GROUP_SIZE}",
        ),
    ),
)
_UNCOUNTABLE = {
    ("", "ReplicationController"): "wrap a Deployment instead",
    ("apps", "DaemonSet"): "wrap a Deployment instead",
    ("batch", "CronJob"): "put the queue label on its jobTemplate instead",
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): "queue each SparkApplication by itself",
    ("sparkoperator.k8s.io", "SparkApplication"): "queue it by itself",
    ("trainer.kubeflow.org", "TrainJob"): "queue it by itself",
    ("workload.codeflare.dev", "AppWrapper"): "queue it by itself",
}
"""Whatever `podSets` declares, it cannot bound the pods of these kinds or reach their templates."""


class Wrapped(NamedTuple):
    """One pod set."""

    template: Json
    pod_count: int
    ranks: Json
    added_requests: Json
    is_known: bool = True
    """False for a RayJob's submitter, to whose template the operator cannot add. It is started as a side Job."""


def pods_of_component(component: Json, listed: list[Json] | None, described: Iterable[JobKind]) -> list[Wrapped]:
    """`listed` are the pod sets that it declares, or that the operator has found. Raises InvalidError."""
    manifest = dig(component, "template", default={})
    parts = _parts(manifest, described)
    known = [_listed(component, each, parts) for each in listed] if listed else list(_inferred(manifest, parts))
    others = [part for part in parts if part.pod_count and not any(part.template is each.template for each in known)]
    if unlisted := [part for part in others if not _is_submitter(manifest, part)]:
        path = f"template.{unlisted[0].template_field}"
        raise InvalidError("podSets", f"must list the path {path}, or its pods would run without quota")
    return known + [Wrapped(part.template, part.pod_count, {}, part.added_requests, False) for part in others]


def refuse_uncountable(component: Json, described: Iterable[JobKind]) -> None:
    manifest = dig(component, "template", default={})
    kind = _description(manifest, described)
    if kind is None and (advice := _UNCOUNTABLE.get(_identity(manifest))):
        problem = f"the pods of a wrapped {manifest['kind']} would run without quota"
        raise InvalidError("template.kind", f"{problem}: {advice}")
    # Ray's rules do not hold here: the wrapper removes a cluster that outlives its job, and is never elastic.
    if kind and _group(kind.api_version) != "ray.io" and not holds(kind.ignore, manifest):
        for rule in kind.refuse:
            if holds(rule.when, manifest):
                raise InvalidError(f"template.{rule.field}", rule.message)


def _identity(manifest: Json) -> tuple[str, str]:
    return _group(str(manifest.get("apiVersion"))), str(manifest.get("kind"))


def _description(manifest: Json, described: Iterable[JobKind]) -> JobKind | None:
    kinds, identity = (*described, *_OTHER_KINDS), _identity(manifest)
    return next((each for each in kinds if (_group(each.api_version), each.kind) == identity), None)


def _parts(manifest: Json, described: Iterable[JobKind]) -> list[Part]:
    kind = _description(manifest, described)
    if kind is None:
        return []
    if holds(kind.ignore, manifest):  # A RayJob on another's cluster still has a submitter.
        submitters = tuple(each for each in kind.pod_sets if each.name == "submitter" and holds(each.when, manifest))
        if not submitters:
            return []
        kind = replace(kind, pod_sets=submitters)
    elif value_of("spec.[@, rayClusterSpec, rayClusterConfig][].enableInTreeAutoscaling | [?@]", manifest):
        raise InvalidError("template.spec", "enableInTreeAutoscaling must be false: an AppWrapper cannot grow")
    try:
        return parts_of(kind, manifest)
    except InvalidError as error:
        raise error.under("template") from None


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _is_submitter(manifest: Json, part: Part) -> bool:
    return manifest["kind"] == "RayJob" and not part.field


def _inferred(manifest: Json, parts: list[Part]) -> Iterator[Wrapped]:
    kind = str(manifest.get("kind"))
    for part in parts if _INFERRED_VERSIONS.get(kind) == manifest.get("apiVersion") else ():
        if _is_submitter(manifest, part):
            continue
        ranks: Json = {"podIndexLabel": _INDEX_LABELS[kind]} if kind in _INDEX_LABELS else {}
        if kind == "JobSet":
            ranks |= {"subGroupIndexLabel": JOB_SET_INDEX, "subGroupCount": part.replicas}
        yield Wrapped(part.template, part.pod_count, ranks, part.added_requests)


def _listed(component: Json, pod_set: Json, parts: list[Part]) -> Wrapped:
    """Its tenant wrote the number, so the manifest has the last word."""
    template = _template_at(component, str(pod_set.get("path")))
    part = next((each for each in parts if each.template is template), None)
    annotations = dig(pod_set, "annotations", default={})
    ranks = {field: annotations[key] for field, key in _RANK_ANNOTATIONS.items() if key in annotations}
    if (groups := ranks.pop("subGroupCount", "")).isdecimal():
        ranks["subGroupCount"] = int(groups[:9])
    count = part.pod_count if part else dig(pod_set, "replicas", default=1)
    if type(count) is not int or count < 0:
        raise InvalidError("podSets", f"{shown(count)} is not a number of pods")
    return Wrapped(template, count, ranks, part.added_requests if part else {})


def _template_at(component: Json, path: str) -> Json:
    found: Any = component.get("template") if _PATH.fullmatch(path) else None
    for name, index in _STEP.findall(path):
        is_item = index and isinstance(found, list) and int(index) < len(found)
        found = found[int(index)] if is_item else dig(found, name)
    if not isinstance(dig(found, "spec"), dict):
        raise InvalidError("podSets", f"{shown(path)} is not the path of a pod template")
    template: Json = found
    return template
