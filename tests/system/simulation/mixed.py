"""Queues with many flavors, and workloads of which no two are alike: in pod sets, affinities, memory and size."""

from tests.support.stories.story import flavor, queue

_CPU_FLAVORS = [f"cpu-{number}" for number in range(13)]
_GPU = "example.com/gpu"
_MANY_LABELS = {f"label-{number:057}": "v" * 63 for number in range(520)}


def mixed_flavors():
    return [flavor("gpu"), *(flavor(name, nodeLabels={"pool": name}) for name in _CPU_FLAVORS)]


def mixed_queue(random, name, spec):
    """The first flavor, which every pod set allows, holds any one workload. The GPU is what they mostly wait for."""
    quotas = {each: {"cpu": random.randint(0, 2), "memory": 999} for each in _CPU_FLAVORS}
    quotas[_CPU_FLAVORS[0]]["cpu"] = 6
    fungibility = {
        "whenCanBorrow": random.choice(("MayStopSearch", "TryNextFlavor")),
        "whenCanPreempt": random.choice(("MayStopSearch", "TryNextFlavor")),
    }
    manifests = queue(name, flavors=quotas, flavorFungibility=fungibility, **spec)
    gpus = {"coveredResources": [_GPU], "flavors": [{"name": "gpu", "resources": [{"name": _GPU, "nominalQuota": 1}]}]}
    manifests[0]["spec"]["resourceGroups"].append(gpus)
    return manifests


def mixed_fields(random):
    sizes = random.sample((5, 7, 8, 9, 11, 13), random.choice((1, 2, 6)))
    pods = [_pod({"cpu": "1", "memory": str(random.randint(1, 160))}, _CPU_FLAVORS[:size]) for size in sizes]
    if random.random() < 0.7:
        pods.append(_pod({_GPU: "1"}))
    pod_sets = [{"name": f"set-{number}", "template": {"spec": pod}} for number, pod in enumerate(pods)]
    return {"podSets": pod_sets, "labels": _MANY_LABELS if random.random() < 0.2 else {}}


def _pod(requests, pools=()):
    pod = {"containers": [{"resources": {"requests": requests, "limits": requests}}]}
    if pools:
        terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "pool", "operator": "In", "values": pools}]}]}
        pod["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    return pod
