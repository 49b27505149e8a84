"""The JobSet that Kubeflow Trainer makes of a TrainJob and its runtime."""

from typing import Any

from tidegate.adapters.kubernetes.kinds.start import START_LISTS, START_MAPS
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.quantity import amount_of, format_amount

_STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
_SINGLE_STEPS = ("trainer", "dataset-initializer", "model-initializer")
_NODE = "node"
_MERGED_BY_NAME = ("replicatedJobs", "containers", "initContainers", "volumes", "schedulingGates", "env")
_CHANGEABLE = (*START_MAPS, *(("spec", field) for field in START_LISTS))


def job_set_spec(train_job: Json, runtime: Json | None, made: Json | None) -> Json:
    """The JobSet that it has `made` decides the pods' sizes, as a later edit of the runtime does not reach it.

    The fields that a start changes come from the runtime, because the JobSet follows a start or a stop with a delay.
    """
    rendered = _rendered(train_job, runtime) if runtime else {}
    spec = copy_of(made["spec"]) if made else rendered
    asked = {each["name"]: _pod(each) for each in rendered.get("replicatedJobs", ())} if made else {}
    for stage in spec.get("replicatedJobs", ()):
        pod = _pod(stage)
        for part, field in _CHANGEABLE if stage["name"] in asked else ():
            child(pod, part).pop(field, None)
            if value := dig(asked[stage["name"]], part, field):
                pod[part][field] = value
        _spell_alike(child(pod, "spec"))
    return spec


def _pod(stage: Json) -> Json:
    return child(stage, "template", "spec", "template")


def _rendered(train_job: Json, runtime: Json) -> Json:
    spec = copy_of(dig(runtime, "spec", "template", "spec", default={}))
    for patch in dig(train_job, "spec", "runtimePatches", default=()):
        spec = _merged(spec, copy_of(dig(patch, "trainingRuntimeSpec", "template", "spec", default={})))
    trainer, policy = dig(train_job, "spec", "trainer", default={}), dig(runtime, "spec", "mlPolicy")
    for stage in spec.get("replicatedJobs", ()):
        step, job = dig(stage, "template", "metadata", "labels", _STEP), child(stage, "template", "spec")
        if step in _SINGLE_STEPS:
            stage["replicas"] = 1
        job["parallelism"] = job["completions"] = _pod_count(stage, step, trainer, policy)
        is_mpi_node = stage["name"] == _NODE and dig(policy, "mpi", "runLauncherAsNode")
        for container in dig(_pod(stage), "spec", "containers", default=()):
            if container.get("name") == _NODE and (step == "trainer" or is_mpi_node):
                _take_from_trainer(container, trainer, ("image", "command", "args") if step == "trainer" else ())
    return spec


def _pod_count(stage: Json, step: str | None, trainer: Json, policy: Json | None) -> Any:
    count, nodes, mpi = (
        dig(stage, "template", "spec", "parallelism", default=1),
        trainer.get("numNodes"),
        dig(policy, "mpi"),
    )
    if step == "trainer" and policy is not None:
        count = dig(policy, "numNodes", default=1)
    if nodes is None or not (step == "trainer" if mpi is None else stage["name"] == _NODE):
        return count
    return max(nodes - 1, 1) if dig(mpi, "runLauncherAsNode") else nodes


def _take_from_trainer(container: Json, trainer: Json, fields: tuple[str, ...]) -> None:
    container |= {field: trainer[field] for field in fields if field in trainer}
    if "env" in trainer:
        container["env"] = _merged(container.get("env", []), trainer["env"], "env")
    if "resourcesPerNode" in trainer:
        container["resources"] = copy_of(trainer["resourcesPerNode"])


def _merged(base: Any, patch: Any, field: str = "") -> Any:
    """A strategic merge, as far as a TrainJob's patches can go."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: _merged(base.get(key), value, key) for key, value in patch.items()}
    if field in _MERGED_BY_NAME and base:
        items = ({each["name"]: each for each in listed} for listed in (base, patch))
        return list(_merged(next(items), next(items)).values())
    return patch


def _spell_alike(pod: Json) -> None:
    """The operator writes 0.5 as 500m, which must not look like a change of size."""
    for container in (*pod.get("initContainers", ()), *pod.get("containers", ())):
        for amounts in (dig(container, "resources", part, default={}) for part in ("requests", "limits")):
            amounts |= {name: format_amount(name, amount_of(name, value)) for name, value in amounts.items()}
