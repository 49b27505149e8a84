"""Puts `tidegate manifests` on a local control plane, and takes it off again."""

from tidegate.adapters.kubernetes.install import names
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.webhook.configurations import WEBHOOK_CONFIGURATION
from tidegate.adapters.kubernetes.webhook.conversion import CONVERTED_KINDS, crd_name
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint

NAMESPACE = "tidegate-system"
# With no kubelet, pods only get in the way of counting, and the API server would dial a Service's made-up address.
_LEFT_OUT = ("Deployment", "StatefulSet", "Service", "APIService")


def install(plane, config_path=None):
    """Returns the path of a kubeconfig with the adapter's own ServiceAccount token.

    Queue objects and labelled jobs are refused from now until an adapter has registered its webhook, or `uninstall`.
    """
    objects = [obj for obj in installation(choose(config_path=config_path)) if obj["kind"] not in _LEFT_OUT]
    uninstall(plane)
    plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=objects)
    plane.kubectl("wait", "--for=condition=Established", "--timeout=120s", "customresourcedefinitions", "--all")
    token = plane.kubectl("create", "token", names.SERVICE_ACCOUNT, "--namespace", NAMESPACE, "--duration=2h")
    return plane.kubeconfig_for(names.SERVICE_ACCOUNT, token.strip())


def uninstall(plane):
    """Removes the webhooks, which would refuse objects from now on. The CRDs and their objects stay."""
    kinds = "mutatingwebhookconfiguration,validatingwebhookconfiguration"
    plane.kubectl("delete", kinds, WEBHOOK_CONFIGURATION, "--ignore-not-found")
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    present = {crd["metadata"]["name"] for crd in plane.request("GET", path)["items"]}
    for name in present & set(map(crd_name, CONVERTED_KINDS)):
        patch = [{"op": "add", "path": "/spec/conversion", "value": Endpoint().conversion()}]
        plane.request("PATCH", f"{path}/{name}", patch)
