"""What a pod asks for, and where it may go."""

from fractions import Fraction

import pytest

from tidegate.engine.model.basics.errors import convert
from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.config.configuration import Resources
from tidegate.engine.model.objects.cluster import LimitRange
from tidegate.engine.model.objects.pods import NodeSelectorRequirement, PodSpec, Taint, Toleration
from tidegate.engine.model.requests import adjust_requests, limit_violation, pod_requests


def asks(**requests):
    return {"resources": {"requests": requests}}


def sidecar(**requests):
    return asks(**requests) | {"restartPolicy": "Always"}


def limited(**limits):
    return {"resources": {"limits": limits}}


def pod(*containers, **more):
    return convert({"containers": containers, **more}, PodSpec)


def ranges(*items):
    return [convert({"spec": {"limits": [{"type": "Container"} | item]}}, LimitRange) for item in items]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (pod(asks(cpu="500m"), asks(cpu=1, memory=5)), {"cpu": 1.5, "memory": 5}),
        (pod({}), {}),
        (pod(limited(cpu=3)), {"cpu": 3}),
        (pod({"resources": {"requests": {"cpu": 0}, "limits": {"cpu": 3}}}), {"cpu": 0}),
        (pod(asks(cpu=1, memory=9), initContainers=[asks(cpu=4), asks(cpu=2, memory=1)]), {"cpu": 4, "memory": 9}),
        (pod(asks(cpu=1), initContainers=[sidecar(cpu=2), asks(cpu=4)]), {"cpu": 6}),
        (pod(asks(cpu=1), initContainers=[asks(cpu=4), sidecar(cpu=2)]), {"cpu": 4}),
        (pod(asks(cpu=3), initContainers=[asks(cpu=4), sidecar(cpu=2)]), {"cpu": 5}),
        (pod(asks(cpu=1, gpu=1), **asks(cpu=8, gpu=5), overhead={"cpu": 1}), {"cpu": 9, "gpu": 1}),
        (pod({}, **limited(memory=8)), {"memory": 8}),
    ],
)
def test_requests(spec, expected):
    assert pod_requests(spec) == expected


def test_nothing_is_rounded_before_the_sum():
    assert pod_requests(pod(asks(cpu="400u"), asks(cpu="400u"))) == {"cpu": Fraction(8, 10_000)}


def test_the_runtime_class_gives_only_a_missing_overhead():
    assert pod_requests(pod(asks(cpu=1)), runtime_overhead={"cpu": 2}) == {"cpu": 3}
    assert pod_requests(pod(asks(cpu=1), overhead={"cpu": 1}), runtime_overhead={"cpu": 2}) == {"cpu": 2}


@pytest.mark.parametrize(
    ("container", "items", "cpu"),
    [
        ({}, [{"defaultRequest": {"cpu": 1}, "default": {"cpu": 2}}], 1),
        ({}, [{"default": {"cpu": 2}}], 2),
        ({}, [{"max": {"cpu": 4}, "min": {"cpu": 1}}], 4),
        ({}, [{"defaultRequest": {"cpu": 1}}, {"defaultRequest": {"cpu": 2}}], 1),
        (limited(cpu=3), [{"defaultRequest": {"cpu": 1}}], 3),
        ({}, [{"type": "Pod", "defaultRequest": {"cpu": 1}}], None),
    ],
)
def test_limit_ranges_fill_what_is_missing(container, items, cpu):
    assert pod_requests(pod(container), ranges(*items)).get("cpu") == cpu


@pytest.mark.parametrize(
    ("spec", "items", "words"),
    [
        (pod({"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}), [], "exceeds its limit of 1"),
        (pod(asks(cpu=2)), [{"default": {"cpu": 1}}], "exceeds its limit of 1"),
        (pod({}, limited(cpu=5)), [{"max": {"cpu": 4}}], "containers[1] requests more cpu"),
        (pod({}, initContainers=[asks(cpu="1m")]), [{"min": {"cpu": 1}}], "initContainers[0] requests less cpu"),
        (pod(asks(cpu=3), asks(cpu=3)), [{"type": "Pod", "max": {"cpu": 5}}], "the pod requests more cpu"),
    ],
)
def test_limit_violations(spec, items, words):
    assert words in limit_violation(spec, ranges(*items))


def test_a_pod_on_the_bounds_is_allowed():
    assert limit_violation(pod(asks(cpu=1), limited(cpu=4)), ranges({"min": {"cpu": 1}, "max": {"cpu": 4}})) is None


def test_exclusions_and_transformations():
    rules = [
        {"input": "small", "strategy": "Replace", "outputs": {"credits": 2, "large": 1}},
        {"input": "large", "multiplyBy": "cpu", "outputs": {"credits": 10, "debt": -1}},
        {"input": "x.io/a", "outputs": {"credits": 1000}},
    ]
    resources = convert({"excludeResourcePrefixes": ["x.io/"], "transformations": rules}, Resources)
    requests = pod_requests(pod(asks(**{"cpu": 2, "small": 3, "large": 1, "x.io/a": 1})))
    assert adjust_requests(requests, resources) == {"cpu": 2, "large": 4, "credits": 26, "debt": 0}


@pytest.mark.parametrize(
    ("toleration", "tolerates"),
    [
        ({"key": "spot", "value": "yes"}, True),
        ({"key": "spot"}, False),
        ({"key": "spot", "operator": "Exists", "effect": "NoExecute"}, False),
        ({"key": "other", "operator": "Exists"}, False),
        ({"operator": "Exists"}, True),
    ],
)
def test_tolerations(toleration, tolerates):
    assert convert(toleration, Toleration).tolerates(Taint(key="spot", value="yes", effect="NoSchedule")) is tolerates


@pytest.mark.parametrize(
    ("operator", "values", "matching"),
    [
        ("In", ["8", "x"], ["8", "x"]),
        ("NotIn", ["8"], [None, "16", "x"]),
        ("Exists", [], ["8", "16", "x"]),
        ("DoesNotExist", [], [None]),
        ("Gt", ["8"], ["16"]),
        ("Lt", ["9"], ["8"]),
    ],
)
def test_node_requirements(operator, values, matching):
    requirement = NodeSelectorRequirement(key="k", operator=operator, values=tuple(values))
    assert [v for v in (None, "8", "16", "x") if requirement.matches({"k": v} if v else {})] == matching


def test_a_selector_needs_all_of_its_parts():
    parts = {"matchLabels": {"a": "1"}, "matchExpressions": [{"key": "b", "operator": "DoesNotExist"}]}
    selector = convert(parts, LabelSelector)
    assert [selector.matches(labels) for labels in ({"a": "1"}, {}, {"a": "1", "b": ""})] == [True, False, False]
    assert LabelSelector().matches({})
