"""A small GPU cluster of blocks, racks and hosts, for the tests of what is told about nodes."""

from tests.support.stories.gangs import BLOCK, GPU, HOST, RACK
from tests.support.stories.story import flavor, queue
from tools.kubernetes import sample_manifests as samples

__all__ = ["BLOCK", "GPU", "HOST", "RACK"]


def node(name, labels, gpus=4, ready=True, **spec):
    allocatable = {"cpu": 32, "memory": "256Gi", "pods": 110, GPU: gpus}
    return samples.node(name, allocatable, labels, str(ready), **spec)


def host(rack, number, block=0, **options):
    """`r1-h0` is the first host of rack `r1`."""
    return node(f"r{rack}-h{number}", {"kind": "gpu", BLOCK: f"b{block}", RACK: f"r{rack}"}, **options)


def racks(count=3, hosts=2, **options):
    return [host(rack, number, **options) for rack in range(count) for number in range(hosts)]


def gpu_flavor(levels=(BLOCK, RACK, HOST)):
    return [samples.topology("racks", levels), flavor("gpu", nodeLabels={"kind": "gpu"}, topologyName="racks")]


def gpu_queue(name="a", gpus=100, **options):
    return queue(name, flavors={"gpu": {GPU: gpus}}, **options)


def gang(name, pods=1, gpus=4, level=RACK, on=None, queue="a", **fields):
    """A `submit`. `on` is the only host that it may use."""
    data = {"name": name, "queue": queue, "count": pods, "requests": {GPU: str(gpus)}, **fields}
    return "submit", data | {"topologyRequest": {"required": level}} | ({"nodeSelector": {HOST: on}} if on else {})


def one_host_of_each_rack(count=3, **fields):
    """Leaves 4 GPUs free in each of the default racks."""
    return [gang(f"small-{rack}", on=f"r{rack}-h0", **fields) for rack in range(count)]
