"""Whose `scale` is refused while the adapter is down, and that no job starts before its own would be."""

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.support.kubernetes import objects
from tests.support.kubernetes.job_kinds import CUSTOM, replica_specs, replicated_pods
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.install.names import ADAPTER
from tidegate.adapters.kubernetes.install.rbac import adapter_user
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import APP_WRAPPERS
from tidegate.adapters.kubernetes.kinds.scalable import MAX_NAMES, bounded
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, STATEFUL_SETS
from tidegate.adapters.kubernetes.webhook.configurations import VALIDATING, WEBHOOK_CONFIGURATION
from tools.kubernetes.installation import NAMESPACE

TORCH = CUSTOM["PyTorchJob"]
WORKER = replica_specs("pytorch", Worker=1)
REGISTRATION = VALIDATING.path("", WEBHOOK_CONFIGURATION)


def listed_kinds(tenant):
    hooks = tenant.plane.request("GET", REGISTRATION)["webhooks"]
    return [each["name"].split(".")[1] for each in hooks if f'"{tenant.name}"' in str(each["matchConditions"])]


def refused(tenant, *named):
    def scaling(resource, name):
        path = f"{resource.path(tenant.name, name, 'scale')}?dryRun=All"
        return objects.refusal(tenant.plane.request, "PATCH", path, {"spec": {"replicas": 5}})

    answers = {f"{resource.kind} {name}": scaling(resource, name) for resource, name in named}
    assert all("failed calling webhook" in each for each in answers.values() if each), answers
    return {name for name, answer in answers.items() if answer}


def test_while_the_adapter_is_down_only_what_would_outgrow_its_quota_cannot_scale(tenant):
    tenant.queue(cpu=9)
    tenant.add(APP_WRAPPERS, "aw", {"components": [component(DEPLOYMENTS, replicated_pods(1))]})
    tenant.add(DEPLOYMENTS, "inner", replicated_pods(0), queue=None)
    tenant.add(DEPLOYMENTS, "queued", replicated_pods(0))
    for name, queue in (("queued", "main"), ("free", None)):
        tenant.add(STATEFUL_SETS, name, replicated_pods(1), queue=queue)
        tenant.add(TORCH, name, WORKER, queue=queue)
    tenant.wait_field(APP_WRAPPERS, "aw", "spec.suspend", False)
    tenant.wait_field(TORCH, "queued", "spec.runPolicy.suspend", False)
    tenant.wait_pod_states(started="queued-0 free-0")

    everything = [(kind, name) for kind in (STATEFUL_SETS, TORCH) for name in ("queued", "free")]
    everything += [(DEPLOYMENTS, "inner"), (DEPLOYMENTS, "queued")]
    with tenant.outage():
        assert refused(tenant, *everything) == {"StatefulSet queued", "PyTorchJob queued", "Deployment inner"}

    for resource, name in ((APP_WRAPPERS, "aw"), (STATEFUL_SETS, "queued"), (TORCH, "queued")):
        tenant.delete(resource, name)
    tenant.add(TORCH, "later", WORKER)
    tenant.wait_field(TORCH, "later", "spec.runPolicy.suspend", False)
    eventually_equal(lambda: listed_kinds(tenant), ["pytorchjobs"])


def test_a_job_that_can_scale_starts_only_once_it_is_registered_and_holds_no_quota_meanwhile(tenant):
    def may_register():
        asking = (
            "auth",
            "can-i",
            "update",
            f"{VALIDATING.plural}/{WEBHOOK_CONFIGURATION}",
            f"--as={adapter_user(NAMESPACE)}",
        )
        return tenant.plane.try_kubectl(*asking).returncode == 0

    tenant.queue(cpu=1)
    role = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{ADAPTER}"
    rules = tenant.plane.request("GET", role)["rules"]
    reading = [each | {"verbs": ["get"]} if VALIDATING.plural in each["resources"] else each for each in rules]
    tenant.plane.request("PATCH", role, {"rules": reading})
    try:
        eventually(lambda: not may_register())
        workload = workload_of(tenant.add(TORCH, "torch", WORKER))
        assert "cannot be guarded" in tenant.wait_workload_condition(workload, "Evicted")["message"]
        tenant.job("plain")
        tenant.wait_running("plain")
        assert tenant.get(TORCH, "torch")["spec"]["runPolicy"]["suspend"]
        tenant.finish("plain")
    finally:
        tenant.plane.request("PATCH", role, {"rules": rules})
    tenant.wait_field(TORCH, "torch", "spec.runPolicy.suspend", False)
    assert listed_kinds(tenant) == ["pytorchjobs"]


def test_the_namespaces_with_the_most_names_are_listed_as_a_whole():
    many = {f"job-{n}" for n in range(MAX_NAMES - 1)}
    found = bounded({"busy": many, "quiet": {"b", "a"}, "generated": {"a", ""}})
    assert found == {"busy": [], "quiet": ["a", "b"], "generated": []}
    assert bounded({"busy": many, "quiet": {"a"}}) == {"busy": sorted(many), "quiet": ["a"]}
