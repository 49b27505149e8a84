"""The driver and the executors that Spark makes of a SparkApplication."""

import re
from fractions import Fraction
from typing import Any

from tidegate.adapters.kubernetes.kinds.start import add_to_template
from tidegate.adapters.kubernetes.kube.patches import child, copy_of
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.engine.model.basics.errors import InvalidError, convert_without_nulls, shown
from tidegate.engine.model.basics.quantity import check_quantity, format_amount, to_amount
from tidegate.engine.model.objects.pods import PodSpec, PodTemplate
from tidegate.engine.model.requests import pod_requests

ROLES = ("driver", "executor")

_SIZE = re.compile(r"([0-9]{1,15})(?:([kmgtp])b?|(b))?")
_MIB = 2**20
_UNCOUNTABLE = re.compile(
    r"spark\.(kubernetes\.((driver|executor)\.(podTemplateFile|pod\.featureSteps)|allocation\.pods\.allocator))"
)


def check_application(spec: Json) -> None:
    conf = dig(spec, "sparkConf", default={})
    if (spec.get("mode") or "cluster") != "cluster":
        raise InvalidError("spec.mode", "must be cluster, so that the driver is a pod that can be counted")
    if dig(spec, "dynamicAllocation", "enabled") or _is_on(conf, "spark.dynamicAllocation.enabled"):
        raise InvalidError("spec.dynamicAllocation", "must be off, in sparkConf too: it cannot grow once admitted")
    if key := next(filter(_UNCOUNTABLE.fullmatch, conf), None):
        raise InvalidError(f"spec.sparkConf[{key}]", "would change the pods in a way that cannot be counted")


def pod_count(spec: Json, role: str) -> int:
    if role == "driver":
        return 1
    count = str(_setting(spec, role, "instances", "spark.executor.instances", 1))
    if not re.fullmatch("[0-9]{1,9}", count):
        raise InvalidError("spec.executor.instances", f"{shown(count)} is not a number of pods")
    return int(count)


def given_template(spec: Json, role: str) -> Json:
    """The role's `template`, with what `sparkConf` adds. The role's own fields come on top of it."""
    template = copy_of(dig(spec, role, "template", default={}))
    child(template, "spec")
    for prefix in ("spark.kubernetes.node.selector.", f"spark.kubernetes.{role}.node.selector."):
        entries = dig(spec, "sparkConf", default={}).items()
        selector = {key.removeprefix(prefix): value for key, value in entries if key.startswith(prefix)}
        add_to_template(template, {"nodeSelector": selector})
    return template


def pod_template(spec: Json, role: str) -> Json:
    """Its containers are as Kueue writes them, so that Kueue can take it over. The pod's requests are the charge."""
    own, template = copy_of(dig(spec, role, default={})), given_template(spec, role)
    add_to_template(template, {"nodeSelector": spec.get("nodeSelector")})
    add_to_template(
        template, {field: own.get(field) for field in ("labels", "annotations", "nodeSelector", "tolerations")}
    )
    pod, name = template["spec"], f"spark-kubernetes-{role}"
    pod |= {field: own[field] for field in ("affinity", "priorityClassName") if own.get(field)}
    given = pod.get("containers") or [{}]
    base = next((each for each in given if each.get("name") == name), given[0])
    beside = [each for each in given if each is not base] + own.get("sidecars", [])
    main = {"name": name, "resources": _resources(spec, role, base)}
    volumes = {each["name"] for each in spec.get("volumes", ())}
    mounts = [each for each in own.get("volumeMounts", ()) if each["name"] in volumes]
    if mounts := [each for each in mounts if not each["name"].startswith("spark-local-dir-")]:
        main["volumeMounts"] = mounts
    if init_containers := pod.get("initContainers", []) + own.get("initContainers", []):
        pod["initContainers"] = init_containers
    pod["containers"] = [{"resources": {"requests": _spark_requests(spec, role)}}, *beside]
    convert_without_nulls(template, PodTemplate).validate(f"spec.{role}")
    total = pod_requests(convert_without_nulls(pod | {"overhead": None}, PodSpec))
    charge = {each: format_amount(each, to_amount(each, total[each])) for each in ("cpu", "memory")}
    pod["containers"][0] = main
    child(pod, "resources", "requests").update(charge)
    return template


def _setting(spec: Json, role: str, field: str, key: str, default: Any = None) -> Any:
    """A field precedes `sparkConf`."""
    return dig(spec, role, field, default=dig(spec, "sparkConf", key, default=default))


def _is_on(conf: Json, key: str) -> bool:
    return str(conf.get(key)).strip().lower() == "true"


def _resources(spec: Json, role: str, base: Json) -> Json:
    own, conf = dig(spec, role, default={}), dig(spec, "sparkConf", default={})
    resources: Json = {}
    for part, cpu, memory in (("requests", "coreRequest", "memory"), ("limits", "coreLimit", "memoryLimit")):
        given = dig(base, "resources", part, default={})
        amounts = {name: value for name, value in given.items() if name not in ("cpu", "memory")}
        if own.get(cpu):
            amounts["cpu"] = own[cpu]
        if own.get(memory):
            size = _bytes(own[memory].replace("i", "") if part == "limits" else own[memory], f"spec.{role}.{memory}")
            amounts["memory"] = format_amount("memory", size)
        resources[part] = amounts
    for key, amount in conf.items():
        if asked := re.fullmatch(rf"(spark\.{role}\.resource\.([^.]+))\.amount", key):
            check_quantity(amount, f"spec.sparkConf[{key}]")
            if vendor := conf.get(f"{asked[1]}.vendor"):
                resources["limits"][f"{vendor}/{asked[2]}"] = amount
    if dig(own, "gpu", "name") and dig(own, "gpu", "quantity", default=0) > 0:
        resources["limits"][own["gpu"]["name"]] = str(own["gpu"]["quantity"])
    return {part: amounts for part, amounts in resources.items() if amounts}


def _spark_requests(spec: Json, role: str) -> Json:
    """What Spark asks for its own container: the cores, and the heap with all that it keeps beside it."""
    conf, prefix = dig(spec, "sparkConf", default={}), f"spark.{role}"
    cores = _setting(spec, role, "cores", f"{prefix}.cores", 1)
    cpu = _setting(spec, role, "coreRequest", f"spark.kubernetes.{role}.request.cores", cores)
    check_quantity(cpu, f"spec.{role}.coreRequest")
    heap = _bytes(_setting(spec, role, "memory", f"{prefix}.memory", "1g"), f"spec.{role}.memory")
    overhead = _setting(spec, role, "memoryOverhead", f"{prefix}.memoryOverhead")
    if overhead is None:
        least = _bytes(conf.get(f"{prefix}.minMemoryOverhead", "384m"), "spec.sparkConf")
        memory = heap + max(int(_overhead_factor(spec, role) * (heap // _MIB)) * _MIB, least)
    else:
        memory = heap + _bytes(overhead, f"spec.{role}.memoryOverhead")
    if role == "executor" and spec.get("type") == "Python":
        memory += _bytes(conf.get("spark.executor.pyspark.memory", 0), "spec.sparkConf")
    if role == "executor" and _is_on(conf, "spark.memory.offHeap.enabled"):
        memory += _bytes(conf.get("spark.memory.offHeap.size", 0), "spec.sparkConf", bare=1)
    return {"cpu": cpu, "memory": memory}


def _overhead_factor(spec: Json, role: str) -> Fraction:
    conf, default = dig(spec, "sparkConf", default={}), "0.4" if spec.get("type") in ("Python", "R") else "0.1"
    shared = conf.get("spark.kubernetes.memoryOverheadFactor", spec.get("memoryOverheadFactor") or default)
    return check_quantity(conf.get(f"spark.{role}.memoryOverheadFactor", shared), "spec.memoryOverheadFactor")


def _bytes(size: object, field: str, bare: int = _MIB) -> int:
    """`bare` is the unit of a number with no suffix."""
    match = _SIZE.fullmatch(str(size).strip().lower())
    if match is None:
        raise InvalidError(field, f"{shown(size)} is not a size such as 512m or 4g")
    unit: int = 1024 ** ("kmgtp".index(match[2]) + 1) if match[2] else 1 if match[3] else bare
    return int(match[1]) * unit
