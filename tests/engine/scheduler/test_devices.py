"""The engine's part in dynamic resource allocation: it counts the charge that the Kubernetes adapter gives it."""

import pytest

from tests.support.stories.story import Story, queue
from tidegate.engine.model.basics.errors import InvalidError, convert
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.protocol.submit_forms import check_submit


def pod_sets(**devices):
    pod = {"containers": [{"resources": {"requests": {"cpu": 1, "vendor.io/gpu": 1}}}]}
    return [{"count": 2, "template": {"spec": pod}, "devices": devices}]


def submit(name, **devices):
    return "submit", {"name": name, "queue": "a", "executor": "kubernetes", "podSets": pod_sets(**devices)}


def test_devices_replace_their_extended_resource_and_are_not_excluded():
    settings = {"resources": {"excludeResourcePrefixes": ["example.com/"]}}
    story = Story(*queue("a", flavors={"default": {"cpu": 8, "example.com/gpu": 6}}), configuration=settings)
    story.send(*(submit(name, requests={"example.com/gpu": "2"}, replaces=["vendor.io/gpu"]) for name in "xy"))
    assert story["x"].admission.pod_sets[0].usage == {"cpu": "2", "example.com/gpu": "4"}
    assert story["y"].state == "Pending"


def test_devices_that_cannot_be_charged_wait_until_they_can():
    story = Story(*queue("a"))
    story.send(submit("x", problem="no template"))
    assert story.reason("x") == "the devices of pod set main cannot be charged: no template"
    story.send(("update", {"name": "x", "podSets": pod_sets(replaces=["vendor.io/gpu"])}))
    assert story["x"].state == "Admitted"


def test_work_that_no_adapter_checks_cannot_state_its_own_charge():
    fields = {"name": "x", "executor": "external", "podSets": pod_sets(replaces=["vendor.io/gpu"])}
    with pytest.raises(InvalidError, match=r"podSets\[0\].devices: is only for pods in a cluster"):
        check_submit(convert(fields, Submit))
