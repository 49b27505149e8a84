"""What is asked of the autoscaler, and what its answers mean. No server is needed."""

import copy
import hashlib

import pytest

from tidegate.adapters.kubernetes.provisioning.answers import CONSUMES, progress, setback
from tidegate.adapters.kubernetes.provisioning.objects import Order, needs_of, request_name
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.protocol.records import Admission, PodSetAssignment
from tools.kubernetes import sample_manifests as samples

GPU = "nvidia.com/gpu"
WORKLOAD = samples.kueue_object("Workload", "w", "team")
WORKLOAD["metadata"]["uid"] = "1"


def config(**spec):
    return parse_manifest(
        samples.kueue_object("ProvisioningRequestConfig", "c", spec={"provisioningClassName": "fast"} | spec)
    ).spec


def pod_set(name, image="a", **resources):
    return {"name": name, "template": {"spec": {"containers": [{"name": "c", "image": image, "resources": resources}]}}}


def needs(pod_sets, zones=None, **spec):
    assigned = (
        PodSetAssignment(each["name"], 2, {}, {}, {"zone": (zones or {}).get(each["name"], "a")}) for each in pod_sets
    )
    return needs_of(pod_sets, Admission(1, "q", tuple(assigned)), config(**spec))


def request(*types, details=None):
    status = {"conditions": [{"type": each, "status": "True", "message": each} for each in types]}
    status["provisioningClassDetails"] = details
    return {"metadata": {"name": "r"}, "spec": {"provisioningClassName": "fast"}, "status": status}


def test_long_names_are_shortened_as_kueue_does():
    whole = f"{'w' * 250}-check-2"
    assert request_name("w" * 250, "check", 2) == f"{whole[:247]}-{hashlib.sha1(whole.encode()).hexdigest()[:5]}"
    assert request_name("w", "check", 2) == "w-check-2"


def test_only_pod_sets_that_name_a_managed_resource_are_needed():
    pod_sets = [pod_set("launcher", requests={"cpu": "1"}), pod_set("workers", limits={GPU: "8"})]
    [need] = needs(pod_sets, managedResources=[GPU])
    assert (need.pod_sets, need.count, need.template["spec"]["nodeSelector"]) == (["workers"], 2, {"zone": "a"})
    assert need.template["spec"]["containers"][0]["resources"]["requests"] == {GPU: "8"}
    assert len(needs(pod_sets)) == 2


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (None, ["a", "b", "c", "d"]),
        ("IdenticalPodTemplates", ["a b", "c", "d"]),
        ("IdenticalWorkloadSchedulingRequirements", ["a b c", "d"]),
    ],
)
def test_alike_pod_sets_merge_unless_their_nodes_differ(policy, expected):
    one = {"cpu": "1"}
    pod_sets = [pod_set("a", requests=one), pod_set("b", requests=one), pod_set("c", "other", limits={"cpu": "1000m"})]
    found = needs([*pod_sets, pod_set("d", requests=one)], {"d": "b"}, podSetMergePolicy=policy)
    assert [" ".join(need.pod_sets) for need in found] == expected
    assert sum(need.count for need in found) == 8


@pytest.mark.parametrize(
    "tamper",
    [
        lambda request, template: request["spec"].update(provisioningClassName="other"),
        lambda request, template: request["spec"]["podSets"][0].update(count=1),
        lambda request, template: request["spec"]["parameters"].pop("fixed"),
        lambda request, template: template["template"]["spec"].pop("nodeSelector"),
        lambda request, template: template["template"]["spec"]["containers"][0].pop("resources"),
        lambda request, template: template["metadata"].update(generation=3),
        lambda request, template: template["metadata"].update(creationTimestamp="2025-01-01T00:00:01Z"),
        lambda request, template: template["metadata"].update(name="gone"),
    ],
)
def test_a_request_for_anything_else_does_not_count(tamper):
    settings = config(parameters={"fixed": "1", "time": "60"})
    own = {"provreq.kueue.x-k8s.io/time": "600", "other": "x"}
    order = Order("r", WORKLOAD, needs([pod_set("main", requests={GPU: "1"})]), settings, own, {})
    made, [template] = copy.deepcopy((order.request(), order.templates()))
    for each in (made, template):
        each["metadata"]["creationTimestamp"] = "2025-01-01T00:00:00Z"
    assert made["spec"]["parameters"] == {"fixed": "1", "time": "600"}
    assert order.is_met_by(made, {"ppt-r-main": template})
    tamper(made, template)
    assert not order.is_met_by(made, {template["metadata"]["name"]: template})


def test_the_defaults_give_four_requests():
    answers = [setback(request("Failed"), n, config().retry_strategy, is_admitted=False) for n in (1, 2, 3, 4)]
    assert [each[::2] for each in answers] == [("Retry", 60), ("Retry", 120), ("Retry", 240), ("Rejected", None)]


@pytest.mark.parametrize(
    ("type_", "before", "after"),
    [("Failed", "Retry", "Retry"), ("CapacityRevoked", "Rejected", "Rejected"), ("BookingExpired", "Retry", None)],
)
def test_setbacks_before_and_after_admission(type_, before, after):
    found = (setback(request("Provisioned", type_), 1, config().retry_strategy, is_admitted=x) for x in (False, True))
    assert [each and each.state for each in found] == [before, after]


def test_every_pod_set_gets_the_updates_and_a_bad_detail_rejects():
    selectors = [{"key": key, "valueFromProvisioningClassDetail": key.upper()} for key in ("pool", "absent")]
    settings = config(podSetUpdates={"nodeSelector": selectors})
    updates = progress(request("Provisioned", details={"POOL": "p"}), ["a", "b"], settings).pod_set_updates
    assert [(each.name, each.node_selector, each.annotations[CONSUMES]) for each in updates] == [
        (name, {"pool": "p"}, "r") for name in "ab"
    ]
    assert progress(request("Provisioned", details={"POOL": "no label"}), ["a"], settings).state == "Rejected"


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"provisioningClassName": ""}, "spec.provisioningClassName"),
        ({"parameters": {"a": "x" * 256}}, "spec.parameters"),
        ({"managedResources": ["cpu", "cpu"]}, "spec.managedResources"),
        ({"podSetMergePolicy": "Always"}, "spec.podSetMergePolicy"),
        ({"podSetUpdates": {"nodeSelector": [{"key": "a b", "valueFromProvisioningClassDetail": "x"}]}}, "key"),
    ],
)
def test_a_bad_config_names_its_field(spec, field):
    with pytest.raises(InvalidError, match=field):
        config(**spec)
