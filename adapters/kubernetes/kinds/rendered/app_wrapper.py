"""AppWrappers. Their manifests cannot change, so a start goes into `podSetInfos`, which the operator applies."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from tidegate.adapters.kubernetes.kinds.base import JobEnding, Write
from tidegate.adapters.kubernetes.kinds.described.built_in import BUILT_IN
from tidegate.adapters.kubernetes.kinds.described.job import ADDED_CONTAINER
from tidegate.adapters.kubernetes.kinds.rendered.wrapped import Wrapped, pods_of_component, refuse_uncountable
from tidegate.adapters.kubernetes.kinds.start import add_to_template, additions
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kube.objects import true_condition
from tidegate.adapters.kubernetes.kube.patches import copy_of
from tidegate.adapters.kubernetes.kube.resources import Json, Resource, dig
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls
from tidegate.engine.model.objects.pods import PodTemplate
from tidegate.engine.model.objects.workloads import MAX_POD_SETS
from tidegate.engine.protocol.records import Admission, PodSetAssignment, Workload

APP_WRAPPERS = Resource("workload.codeflare.dev/v1beta2", "AppWrapper", "appwrappers")
_MAX_NAME_PREFIX = 60
_SEATED_KINDS = ("Deployment", "ReplicaSet", "LeaderWorkerSet")
_CONTAINER_FIELDS = (
    *("name", "image", "command", "args", "resources", "securityContext", "restartPolicy"),
    *("imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"),
)


class AppWrapper(SuspendableJob):
    starts_afresh = True

    def _components(self, obj: Json) -> Iterator[tuple[Json, list[Wrapped]]]:
        components = dig(obj, "spec", "components", default=())
        statuses = dig(obj, "status", "componentStatus", default=())
        described = (*self.cluster.config.tidegate.kubernetes.job_kinds, *BUILT_IN.values())
        for index, component in enumerate(components):
            listed = (statuses[index] if len(statuses) == len(components) else component).get("podSets")
            try:
                if not self.note:  # One that has been started keeps its work.
                    refuse_uncountable(component, described)
                pods = pods_of_component(component, listed, described)
                for each in pods:
                    convert_without_nulls(each.template, PodTemplate).validate("template")
            except InvalidError as error:
                raise error.under(f"spec.components[{index}]") from None
            yield component, pods

    def pod_sets_in(self, obj: Json) -> list[Json]:
        """Those that the operator knows of come first, so that they have the numbers which Kueue gives them."""
        known, others = [], []
        for component, pods in self._components(obj):
            infos = iter(component.get("podSetInfos") or ())
            known += [_pod_set(each, next(infos, {})) for each in pods if each.is_known]
            others += [_pod_set(each, {}) for each in pods if not each.is_known]
        if not 0 < (total := len(known) + len(others)) <= MAX_POD_SETS:
            raise InvalidError("spec.components", f"have {total} kinds of pod, and must have from 1 to {MAX_POD_SETS}")
        return [{"name": self._name(number), **each} for number, each in enumerate(known + others)]

    def _name(self, number: int) -> str:
        return f"{self.metadata.name.replace('.', '-')[:_MAX_NAME_PREFIX]}-{number}"

    def has_seats(self, pod_set: str) -> bool:
        """The pods of other kinds are not gated, so they would start beside whichever Pods had taken their places."""
        kinds = [
            dig(component, "template", "kind")
            for component, pods in self._components(self.original)
            for each in pods
            if each.is_known
        ]
        return any(self._name(number) == pod_set and kind in _SEATED_KINDS for number, kind in enumerate(kinds))

    def can_wait_for(self, pod_sets: Collection[str]) -> bool:
        """Its operator would soon remove them all, and count that against its retry limit."""
        return False

    def submitter_of(self, ray_job: str) -> str:
        """The name of its pod set, if there is one. The status has the name of a RayJob that was given none."""
        try:
            components = list(self._components(self.obj))
        except InvalidError:
            return ""
        made = dict(enumerate(dig(self.obj, "status", "componentStatus", default=())))
        number = sum(each.is_known for _, pods in components for each in pods)
        for index, (component, pods) in enumerate(components):
            if not all(each.is_known for each in pods):
                if ray_job in (dig(component, "template", "metadata", "name"), dig(made.get(index), "name")):
                    return self._name(number)
                number += 1
        return ""

    def store_templates(self, obj: Json, pod_sets: list[Json]) -> None:
        templates = (each["template"] for each in pod_sets)
        for component, pods in list(self._components(obj)):
            infos = [additions(each.template, next(templates)) for each in pods if each.is_known]
            component.pop("podSetInfos", None)
            component |= {"podSetInfos": infos} if any(infos) else {}

    def corrected(self, admission: Admission) -> Admission:
        """Kueue leaves out some pods of Ray."""
        real, admitted = self.pods_needed(self.obj), {each.name: each for each in admission.pod_sets}
        if not admitted.keys() <= real.keys():
            return admission
        assigned = (admitted.get(name) or PodSetAssignment(name, 0, {}, {}) for name in real)
        return replace(admission, pod_sets=tuple(replace(each, count=real[each.name]) for each in assigned))

    def start(self, workload: Workload) -> Write | None:
        """Its components were suspended with it, and the operator resumes none: it makes others once they have gone."""
        return None if self.note and self.active else super().start(workload)

    def pods_needed(self, obj: Json) -> dict[str, int]:
        return {each["name"]: each["count"] for each in self.pod_sets_in(obj)}

    @property
    def reports_active(self) -> bool:
        return true_condition(self.obj, "QuotaReserved") is not None

    @property
    def ready(self) -> bool:
        return true_condition(self.obj, "PodsReady") is not None

    def ending(self) -> JobEnding | None:
        """One that has failed may keep its pods for debugging, until it is suspended."""
        phase = dig(self.obj, "status", "phase")
        if phase == "Succeeded":
            return JobEnding("Succeeded")
        if phase == "Failed" and not true_condition(self.obj, "ResourcesDeployed"):
            return JobEnding("Failed", dig(true_condition(self.obj, "Unhealthy"), "message", default=""))
        return None


def _pod_set(pods: Wrapped, info: Json) -> Json:
    template = copy_of({"metadata": dig(pods.template, "metadata", default={}), "spec": pods.template["spec"]})
    spec = template["spec"]
    for part in spec.keys() & {"containers", "initContainers"}:
        spec[part] = [_as_kueue_shows_it(each) for each in spec[part] or ()]
    if pods.added_requests:
        added = {"name": ADDED_CONTAINER, "resources": {"requests": pods.added_requests}}
        spec["containers"] = [*spec.get("containers", ()), added]
    add_to_template(template, info)
    return {"count": pods.pod_count, "template": template} | ({"topologyRequest": pods.ranks} if pods.ranks else {})


def _as_kueue_shows_it(container: Json) -> Json:
    """Kueue stops a job whose Workload has other containers than it would have written."""
    name = str(container.get("image", "")).rpartition("/")[2]
    is_latest = name.partition("@")[0].endswith(":latest") or (bool(name) and ":" not in name)
    defaults = {
        "imagePullPolicy": "Always" if is_latest else "IfNotPresent",
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    }
    return defaults | {field: container[field] for field in _CONTAINER_FIELDS if container.get(field)}
