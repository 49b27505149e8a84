"""What a pod asks for, and where it may go."""

import random
from fractions import Fraction

import pytest

from tidegate.engine.model import requests
from tidegate.engine.model.basics.errors import convert
from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.config.configuration import Resources
from tidegate.engine.model.objects.cluster import LimitRange
from tidegate.engine.model.objects.pods import NodeSelector, PodSpec, Taint, Tolerance, Toleration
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


def test_an_init_container_is_not_added_to_every_resource_of_the_sidecars(monkeypatch):
    wide, sums = {f"example.com/r{number}": 1 for number in range(50)}, []
    spec = pod({}, initContainers=[sidecar(**wide), *[asks(cpu=1)] * 50])
    monkeypatch.setattr(requests, "_raise_to", lambda _, floor: sums.append(len(floor)))
    pod_requests(spec)
    assert sum(sums) <= 50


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
    terms = node_terms([{"matchExpressions": [{"key": "k", "operator": operator, "values": values}]}])
    assert [v for v in (None, "8", "16", "x") if terms.select("n", {"k": v} if v else {})] == matching


def node_terms(terms):
    return convert({"nodeSelectorTerms": terms}, NodeSelector).terms


def meets(requirement, labels):
    value, operator, values = labels.get(requirement["key"]), requirement["operator"], requirement["values"]
    if operator in ("Gt", "Lt"):
        if value in (None, "x") or len(values) != 1 or values == ["x"]:
            return False
        return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
    return (value in values if "In" in operator else value is not None) != ("Not" in operator)


@pytest.mark.parametrize("seed", range(5))
def test_terms_that_are_matched_together_come_out_as_they_do_one_by_one(seed):
    draw, values = random.Random(seed), ["x", *map(str, range(-2, 6))]

    def requirements(count, *keys):
        operators = "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gt", "Lt"
        drawn = ((draw.choice(keys), draw.choice(operators), draw.choice((0, 1, 1, 1, 1, 3))) for _ in range(count))
        return [{"key": key, "operator": how, "values": draw.choices(values, k=size)} for key, how, size in drawn]

    for _ in range(100):
        count, sizes = draw.choice([(1, (0, 1, 2)), (3, (0, 1, 2)), (40, (4, 5))])
        expressions = [requirements(draw.choice(sizes), "a", "b", "metadata.name") for _ in range(count)]
        pairs = [(each, requirements(draw.randrange(2), "metadata.name", "a")) for each in expressions]
        terms = node_terms([{"matchExpressions": of_labels, "matchFields": fields} for of_labels, fields in pairs])
        for _ in range(10):
            name, labels = draw.choice(values), {key: draw.choice(values) for key in "ab" if draw.randrange(4)}
            verdicts = [
                [meets(each, labels) for each in of_labels] + [meets(each, {"metadata.name": name}) for each in fields]
                for of_labels, fields in pairs
            ]
            assert terms.select(name, labels) == any(each and all(each) for each in verdicts)
            known = ([meets(each, labels) for each in term if each["key"] in labels] for term in expressions)
            assert terms.may_select(labels) == any(map(all, known))


def test_tolerations_that_are_filed_cover_what_one_of_them_tolerates():
    draw, values, effects = random.Random(1), ("", "x", "1", "2", "3"), ("NoSchedule", "NoExecute")
    parts = {"key": ("", "a"), "operator": ("", "Equal", "Exists", *("Gt", "Lt") * 4), "effect": ("", *effects)}
    taints = [Taint(key=key, value=value, effect=effect) for key in "ab" for value in values for effect in effects]
    for _ in range(300):
        drawn = ({name: draw.choice(each) for name, each in parts.items()} for _ in range(draw.randrange(10)))
        tolerations = [Toleration(value=draw.choice(values), **each) for each in drawn]
        covered = [taint for taint in taints if any(each.tolerates(taint) for each in tolerations)]
        assert list(filter(Tolerance(tolerations).covers, taints)) == covered


def test_a_selector_needs_all_of_its_parts():
    parts = {"matchLabels": {"a": "1"}, "matchExpressions": [{"key": "b", "operator": "DoesNotExist"}]}
    selector = convert(parts, LabelSelector)
    assert [selector.matches(labels) for labels in ({"a": "1"}, {}, {"a": "1", "b": ""})] == [True, False, False]
    assert LabelSelector().matches({})
