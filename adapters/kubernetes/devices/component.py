"""Everything that is known of one cluster's devices. Without `resources.deviceClassMappings` nothing is watched."""

from weakref import WeakKeyDictionary

from tidegate.adapters.kubernetes.devices.allocations import Allocations, trimmed_claim
from tidegate.adapters.kubernetes.devices.catalog import Catalog
from tidegate.adapters.kubernetes.devices.meter import Meter
from tidegate.adapters.kubernetes.devices.usage import Usage
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import Resource

_API = "resource.k8s.io/v1"
DEVICE_CLASSES = Resource(_API, "DeviceClass", "deviceclasses", namespaced=False)
RESOURCE_CLAIMS = Resource(_API, "ResourceClaim", "resourceclaims")
RESOURCE_CLAIM_TEMPLATES = Resource(_API, "ResourceClaimTemplate", "resourceclaimtemplates")
RESOURCE_SLICES = Resource(_API, "ResourceSlice", "resourceslices", namespaced=False)


class Devices:
    def __init__(self, cluster: Cluster) -> None:
        self.catalog = Catalog(cluster.config.resources.device_class_mappings)
        self.allocations = Allocations()
        ignores_undeclared = cluster.config.resources.quota_check_strategy == "IgnoreUndeclared"
        self.usage = Usage(self.catalog, ignores_undeclared=ignores_undeclared)
        if not self.catalog.mappings:
            self.meter = Meter(self.catalog, lambda key: None)
            return
        templates = cluster.informer(RESOURCE_CLAIM_TEMPLATES, optional=True)
        self.meter = Meter(self.catalog, templates.get)
        templates.handlers.append(self.meter.on_template)
        cluster.informer(DEVICE_CLASSES, optional=True).handlers.append(self.catalog.on_class)
        cluster.informer(RESOURCE_SLICES, optional=True).handlers.append(self.catalog.on_slice)
        cluster.informer(RESOURCE_CLAIMS, optional=True, trim=trimmed_claim).handlers.append(self.allocations.on_claim)


_by_cluster: WeakKeyDictionary[Cluster, Devices] = WeakKeyDictionary()


def devices_of(cluster: Cluster) -> Devices:
    """As with its informers, the first call must come before the cluster runs."""
    if cluster not in _by_cluster:
        _by_cluster[cluster] = Devices(cluster)
    return _by_cluster[cluster]
