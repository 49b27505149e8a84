"""What a workload is charged, and what keeps it from being tried at all."""

import pytest

from tests.support.stories.story import Story, flavor, local_queue, manifest, queue
from tidegate.engine.model.basics.quantity import CEILING


def job(name="job", pod=None, labels=None, template_annotations=None, **resources):
    metadata = {"name": name, "labels": {"kueue.x-k8s.io/queue-name": "a", **(labels or {})}}
    spec = {"containers": [{"name": "main", "resources": resources}], **(pod or {})}
    template = {"metadata": {"annotations": template_annotations or {}}, "spec": spec}
    return "submit", {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {"parallelism": 2, "template": template},
    }


def core(kind, name, api_version="v1", labels=None, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **body}


def limit_range(**item):
    return core("LimitRange", "limits", spec={"limits": [{"type": "Container", **item}]})


def usage(story, name="job"):
    return story[name].admission.pod_sets[0].usage


def test_a_limit_range_fills_a_missing_request_but_a_containers_own_limit_comes_first():
    story = Story(*queue("a", cpu=10), limit_range(defaultRequest={"cpu": 1}))
    story.send(job("bare"), job("limited", limits={"cpu": 3}))
    assert (usage(story, "bare"), usage(story, "limited")) == ({"cpu": "2"}, {"cpu": "6"})


def test_a_job_that_a_limit_range_refuses_starts_as_soon_as_that_is_deleted():
    story = Story(*queue("a"), limit_range(max={"cpu": 1}))
    story.send(job(requests={"cpu": 2}, limits={"cpu": 2}))
    assert "LimitRange maximum of 1" in story.reason("job")
    story.send(("delete", {"kind": "LimitRange", "name": "limits"}))
    assert story["job"].state == "Admitted"


def test_overhead_is_added_and_each_pod_is_rounded_up_before_it_is_multiplied():
    runtime = core("RuntimeClass", "vm", "node.k8s.io/v1", handler="vm", overhead={"podFixed": {"cpu": "250m"}})
    story = Story(*queue("a", flavors={"default": {"cpu": 4, "pods": 5}}), runtime)
    story.send(job(pod={"runtimeClassName": "vm"}, requests={"cpu": "0.0001"}))
    assert usage(story) == {"cpu": "502m", "pods": "2"}


def test_excluded_resources_are_dropped_and_transformed_ones_replaced():
    rule = {"input": "a.io/slice", "strategy": "Replace", "outputs": {"credits": 5}}
    resources = {"resources": {"excludeResourcePrefixes": ["b.io/"], "transformations": [rule]}}
    story = Story(*queue("a", flavors={"default": {"credits": 100}}), configuration=resources)
    story.send(job(requests={"a.io/slice": 3, "b.io/nic": 1}))
    assert usage(story) == {"credits": "30"}


@pytest.mark.parametrize(("strategy", "state"), [("BlockUndeclared", "Pending"), ("IgnoreUndeclared", "Admitted")])
def test_a_resource_that_the_queue_does_not_cover(strategy, state):
    story = Story(*queue("a"), configuration={"resources": {"quotaCheckStrategy": strategy}})
    story.send(job(requests={"cpu": 1, "memory": "1Gi"}), job("zero", requests={"cpu": 1, "memory": 0}))
    assert (story["job"].state, story["zero"].state) == (state, "Admitted")


def test_a_huge_quota_counts_as_the_ceiling_and_a_larger_request_never_fits():
    story = Story(*queue("a", flavors={"default": {"memory": "1E"}}))
    for name, amount in (("beyond", CEILING + 1), ("all", CEILING), ("one-more", 1)):
        story.send(("submit", {"name": name, "queue": "a", "requests": {"memory": amount}}))
    assert [story[name].state for name in ("beyond", "all", "one-more")] == ["Pending", "Admitted", "Pending"]
    assert "more than the queue can ever have" in story.reason("beyond")


def test_later_pod_sets_see_what_earlier_ones_took():
    story = Story(flavor("spot"), *queue("a", flavors={"default": {"cpu": 3}, "spot": {"cpu": 4}}))
    template = {"spec": {"containers": [{"resources": {"requests": {"cpu": 2}}}]}}
    pod_sets = [{"name": "driver", "template": template}, {"name": "workers", "count": 2, "template": template}]
    story.send(("submit", manifest("Workload", "mpi", spec={"queueName": "a", "podSets": pod_sets})))
    assert [(pods.name, pods.flavors["cpu"]) for pods in story["mpi"].admission.pod_sets] == [
        ("driver", "default"),
        ("workers", "spot"),
    ]


def test_a_namespace_that_is_not_selected_blocks_nobody_and_starts_once_it_is():
    selective = queue("a", queueingStrategy="StrictFIFO", namespaceSelector={"matchLabels": {"team": "ml"}})
    story = Story(*selective, core("Namespace", "ml", labels={"team": "ml"}), local_queue("a", "a", "ml"))
    story.submit("outsider")
    story.submit("insider", namespace="ml")
    assert story.state.workloads["ml/insider"].state == "Admitted"
    assert "namespaceSelector" in story.reason("outsider")
    story.apply(core("Namespace", "default", labels={"team": "ml"}))
    assert story["outsider"].state == "Admitted"


def test_a_misspelt_priority_class_is_named_and_a_class_moves_its_workloads_when_it_appears_or_changes():
    story = Story(*queue("a"))
    story.send(job(labels={"kueue.x-k8s.io/priority-class": "high"}))
    assert story.reason("job") == "WorkloadPriorityClass high does not exist"
    story.apply(manifest("WorkloadPriorityClass", "high", value=5))
    assert (story["job"].state, story["job"].priority) == ("Admitted", 5)

    story.send(("update", {"name": "job", "priority": 6}))
    story.change_leader()
    assert story["job"].priority == 6
    story.apply(manifest("WorkloadPriorityClass", "high", value=9))
    assert story["job"].priority == 9


def test_priority_falls_back_on_the_pods_class_and_then_the_lowest_default():
    def priority_class(name, value, default):
        return core("PriorityClass", name, "scheduling.k8s.io/v1", value=value, globalDefault=default)

    story = Story(
        *queue("a"), priority_class("named", 7, False), priority_class("x", 3, True), priority_class("y", 2, True)
    )
    story.send(job("named", pod={"priorityClassName": "named"}), job("plain"))
    assert (story["named"].priority, story["plain"].priority) == (7, 2)


def test_work_that_needs_a_missing_feature_says_so_and_never_starts():
    story = Story(*queue("a"))
    story.send(job(pod={"resourceClaims": [{"name": "gpu"}]}))
    assert story.reason("job") == (
        "the devices of pod set main cannot be charged: only the Kubernetes adapter can count resourceClaims"
    )


def test_an_edited_workload_follows_its_new_spec_and_keeps_its_place():
    flavors = {"default": {"cpu": 1}, "spot": {"cpu": 1}}
    story = Story(
        flavor("default", nodeLabels={"pool": "fixed"}),
        flavor("spot", nodeLabels={"pool": "spot"}),
        *queue("a", flavors=flavors),
    )
    story.submit("running", nodeSelector={"pool": "spot"})
    story.submit("edited", nodeSelector={"pool": "none"})
    story.submit("younger", nodeSelector={"pool": "spot"})
    pod = {"nodeSelector": {"pool": "spot"}, "containers": [{"resources": {"requests": {"cpu": 1}}}]}
    story.send(("update", {"name": "edited", "podSets": [{"template": {"spec": pod}}]}))
    story.finish("running")
    assert story["edited"].admission.pod_sets[0].node_selector == {"pool": "spot"}


def test_a_runtime_class_tolerates_for_its_pods_and_refuses_those_that_contradict_it():
    scheduling = {"nodeSelector": {"pool": "vm"}, "tolerations": [{"key": "vm", "operator": "Exists"}]}
    runtime = core("RuntimeClass", "vm", "node.k8s.io/v1", handler="vm", scheduling=scheduling)
    story = Story(*queue("a"), flavor(nodeTaints=[{"key": "vm", "effect": "NoSchedule"}]), runtime)
    for name, selector in (("plain", {}), ("odd", {"pool": "metal"})):
        story.send(job(name, {"runtimeClassName": "vm", "nodeSelector": selector}, requests={"cpu": 1}))
    assert story["plain"].state == "Admitted"
    assert "RuntimeClass vm needs pool=vm" in story.reason("odd")
