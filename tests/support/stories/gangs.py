"""Nodes in racks and blocks, a flavor that places pods on them, and ways to ask where work went."""

from tests.support.stories.story import Story, flavor, queue
from tools.kubernetes.sample_manifests import BLOCK, HOST, RACK, node, topology

GPU = "nvidia.com/gpu"
__all__ = ["BLOCK", "GPU", "HOST", "RACK"]


def gpu_node(name, gpus=4, *, labels=None, ready="True", **spec):
    """Its name is its block's letter, its rack's digit, a dash and anything: `a1-2` is in rack 1 of block a."""
    labels = {"pool": "gpu", BLOCK: name[0], RACK: name[1], **(labels or {})}
    return node(name, {"cpu": 64, GPU: gpus, "pods": 110}, labels, ready=ready, **spec)


def placed_flavor(name="racks", levels=(BLOCK, RACK, HOST), **labels):
    return [topology(name, levels), flavor(name, nodeLabels=labels or {"pool": "gpu"}, topologyName=name)]


def gpu_queue(name="a", gpus=1000, flavors=("racks",), **spec):
    return queue(name, flavors={each: {GPU: gpus} for each in flavors}, **spec)


def racks(names, *others, configuration=None, **spec):
    """A story with these nodes of four GPUs each, and a queue `a` whose quota is no limit."""
    manifests = *placed_flavor(), *map(gpu_node, names.split()), *gpu_queue(**spec), *others
    return Story(*manifests, configuration=configuration)


def gang(name, count=1, gpus=4, queue="a", request=None, **fields):
    asked = {"topologyRequest": request} if request else {}
    return "submit", {"name": name, "queue": queue, "count": count, "requests": {GPU: gpus}, **asked, **fields}


def pod_set(name, count, gpus, request=None, pod=None, **fields):
    containers = [{"resources": {"requests": {GPU: gpus} if gpus else {}}}]
    asked = {"topologyRequest": request} if request else {}
    return {
        "name": name,
        "count": count,
        "template": {"spec": {"containers": containers, **(pod or {})}},
        **asked,
        **fields,
    }


def where(story, name, index=0):
    """The pods on each leaf, or None if it holds nothing."""
    if not story[name].holds_quota:
        return None
    domains = story[name].admission.pod_sets[index].topology_assignment.domains
    return {"/".join(domain.values): domain.count for domain in domains}


def remove_node(name):
    return "delete", {"kind": "Node", "name": name}
