"""What pods are charged for their devices, and what they may then hold."""

import asyncio

import pytest

from tests.support.kubernetes.devices import (
    DRIVER,
    MAPPINGS,
    asking,
    claim_template,
    claiming,
    device,
    device_class,
    resource_slice,
)
from tidegate.adapters.kubernetes.devices.allocations import Allocation
from tidegate.adapters.kubernetes.devices.catalog import Catalog
from tidegate.adapters.kubernetes.devices.cel.selectors import Selectors
from tidegate.adapters.kubernetes.devices.meter import Meter
from tidegate.adapters.kubernetes.devices.usage import Usage
from tidegate.engine.model.basics.errors import InvalidError, convert
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.model.objects.pods import PodSpec
from tidegate.engine.protocol.records import Admission, DeviceCharge, PodSet, PodSetAssignment

KIND = f"device.attributes['{DRIVER}'].kind"
GPU, NIC = "example.com/gpu", "example.com/nic"


def mappings_of(entries):
    return parse_configuration({"resources": {"deviceClassMappings": entries}}).resources.device_class_mappings


@pytest.fixture(scope="module")
def evaluator():
    with asyncio.Runner() as runner:
        selectors = Selectors()
        yield runner.run, selectors
        runner.run(selectors.aclose())


class Site:
    """Two whole GPUs, and parts of 10, 20 and 40 GiB."""

    def __init__(self, evaluator):
        self.catalog, self.templates = Catalog(mappings_of(MAPPINGS)), {}
        self.run, self.catalog.selectors = evaluator
        self.meter = Meter(self.catalog, self.templates.get)
        self.add_class("gpu", f"{KIND} == 'gpu'", extendedResourceName="vendor.io/gpu")
        self.add_class("part", f"{KIND} != 'gpu'", extendedResourceName="vendor.io/part")
        self.add_class("other", extendedResourceName="vendor.io/other")
        parts = [device(f"p{size}", f"p{size}", f"{size}Gi") for size in (10, 20, 40)]
        self.catalog.on_slice(None, resource_slice("s", "n", [device("g0"), device("g1"), *parts]))

    def add_class(self, name, *expressions, created="2020", **spec):
        made = device_class(name, *expressions, **spec)
        made["metadata"]["creationTimestamp"] = created
        self.catalog.on_class(None, made)

    def charge(self, *requests, pod=None):
        self.templates["ns/t"], pod = claim_template("t", *requests), convert(pod or claiming("t"), PodSpec)

        async def once_counted():
            changed, running = asyncio.Event(), asyncio.create_task(self.meter.run())
            self.meter.changed = lambda *keys: changed.set()
            self.meter.charge("ns/job", pod)
            if self.meter.is_evaluating("ns/job"):
                await changed.wait()
            await asyncio.sleep(0)
            running.cancel()
            return self.meter.charge("ns/job", pod)

        return self.run(once_counted())


@pytest.fixture
def site(evaluator):
    return Site(evaluator)


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        ([asking(count=3)], {GPU: "3"}),
        ([asking("absent"), asking(), asking("nic", 2)], {GPU: "2", NIC: "2"}),
        ([asking(count=2, where=["true"])], {GPU: "2"}),
        ([asking("part", 2)], {"gpu.memory": "80Gi"}),
        ([asking("part", where=[f"{KIND} != 'p40'"])], {"gpu.memory": "20Gi"}),
        ([asking("part", where=[f"{KIND}.charAt(1) == '1'"])], {"gpu.memory": "40Gi"}),
        ([[asking(), asking(count=4), asking("nic")]], {GPU: "4", NIC: "1"}),
        ([[asking("part", where=["false"]), asking()]], {GPU: "1"}),
        ([asking(where=["true"]), asking("part", where=["true"])], {GPU: "1", "gpu.memory": "40Gi"}),
        ([], {}),
    ],
)
def test_a_template_is_charged_the_most_that_it_can_be_given(site, requests, expected):
    charge = site.charge(*requests)
    assert (charge.requests, charge.problem) == (expected, "")


@pytest.mark.parametrize(
    ("requests", "problem"),
    [
        ([asking(count=0)], "request r0 has no exact count"),
        ([[asking(), asking(count=0)]], "request r0/or1 has no exact count"),
        ([asking(adminAccess=True)], "request r0 asks for adminAccess"),
        ([asking("other")], "DeviceClass other is not in resources.deviceClassMappings"),
        ([[asking(), asking("other")]], "DeviceClass other is not in"),
        ([asking("absent", where=["true"])], "DeviceClass absent does not exist"),
        ([asking(count=3, where=["true"])], "request r0 needs 3 device(s), and 2 in the cluster match"),
        ([asking(count=2, where=["true"]), asking(where=["true"])], "its requests need 3 different devices, and 2"),
        ([asking(where=["device.attributes['x'].y"])], "a selector of request r0 fails: no such member in mapping"),
    ],
)
def test_what_cannot_be_charged_says_why(site, requests, problem):
    assert site.charge(*requests).problem.startswith(f"ResourceClaimTemplate t: {problem}")


def test_each_of_a_pods_claims_counts_and_a_shared_one_cannot(site):
    assert site.charge(asking(count=2), pod=claiming("t", "t")) == DeviceCharge(
        {GPU: "4"}, on_node={"deviceclass.resource.kubernetes.io/gpu": "4"}, counted_as={"gpu": GPU}
    )
    assert site.charge(pod=claiming("t", "u")).problem == "ResourceClaimTemplate u: it does not exist"
    shared = {"resourceClaims": [{"name": "c", "resourceClaimName": "ours"}]}
    assert site.charge(pod=shared).problem.startswith("ResourceClaim ours may be shared")


def test_only_the_newest_generation_of_a_whole_pool_counts(site):
    big = [device("p80", "p80", "80Gi")]
    site.catalog.on_slice(None, resource_slice("half", "m", big, of=2))
    site.catalog.on_slice(None, resource_slice("old", "n", big, generation=0))
    assert site.charge(asking("part")).requests == {"gpu.memory": "40Gi"}


def test_a_device_without_the_counter_is_not_free(site):
    site.add_class("part")
    assert "consumes the counter memory" in site.charge(asking("part", where=[f"{KIND} == 'gpu'"])).problem


def requesting(resource, amount=1, **more):
    return {"resources": {"limits": {resource: amount}}, **more}


def test_an_extended_resource_is_charged_under_its_class_with_sidecars_beside_the_containers(site):
    pod = {
        "containers": [requesting("vendor.io/gpu")],
        "initContainers": [requesting("vendor.io/gpu", restartPolicy="Always")],
    }
    assert site.charge(pod=pod) == DeviceCharge({GPU: "2"}, ("vendor.io/gpu",), counted_as={"gpu": GPU})
    site.add_class("nic", created="2021", extendedResourceName="vendor.io/gpu")
    assert site.charge(pod=pod).requests == {NIC: "2"}


@pytest.mark.parametrize(
    ("resource", "amount", "expected"),
    [
        ("deviceclass.resource.kubernetes.io/gpu", 2, {GPU: "2"}),
        ("vendor.io/other", 2, {"vendor.io/other": "2"}),
        ("vendor.io/gpu", "500m", "must be a whole number"),
        ("vendor.io/part", 1, "which needs a claim template"),
        ("vendor.io/plugin", 1, None),
    ],
)
def test_other_extended_resources(site, resource, amount, expected):
    charge = site.charge(pod={"containers": [requesting(resource, amount)]})
    assert expected in charge.problem if isinstance(expected, str) else expected == (charge and charge.requests)


class Holder:
    def __init__(self, usage, devices):
        self.pod_sets = (PodSet("main", 2, {}, devices=devices),)
        self.admission = Admission(1, "q", (PodSetAssignment("main", 2, {}, usage),))


@pytest.mark.parametrize(
    ("usage", "devices", "held", "excess"),
    [
        ({GPU: "2"}, DeviceCharge({GPU: "1"}), "gpu:g0", ""),
        ({GPU: "2"}, DeviceCharge({GPU: "1"}), "gpu:g0 gpu:g1", f"2 of {GPU}, and has quota for 1"),
        ({GPU: "2"}, DeviceCharge({GPU: "1"}), "other:g0", "a device of the class other, for which it has no quota"),
        ({"cpu": "2"}, None, "gpu:g0", f"1 of {GPU}, and has quota for 0"),
        ({"gpu.memory": "40Gi"}, DeviceCharge({"gpu.memory": "20Gi"}), "part:p20", ""),
        ({"gpu.memory": "40Gi"}, DeviceCharge(), "part:p40", "40Gi of gpu.memory, and has quota for 20Gi"),
        ({"vendor.io/other": "2"}, DeviceCharge({"vendor.io/other": "1"}), "other:g0", ""),
        # Adopted after its template was swapped or deleted.
        ({GPU: "2"}, DeviceCharge({GPU: "2"}), "gpu:g0 gpu:g1", f"2 of {GPU}, and has quota for 1"),
        ({GPU: "2"}, DeviceCharge({NIC: "1"}), "nic:g0", f"1 of {NIC}, and has quota for 0"),
        ({GPU: "2"}, DeviceCharge(problem="gone"), "gpu:g0 gpu:g1", f"2 of {GPU}, and has quota for 1"),
        # Admitted under other rules.
        ({"cpu": "2"}, DeviceCharge({GPU: "1"}), "gpu:g0", ""),
        ({"cpu": "2"}, DeviceCharge(problem="shared"), "gpu:g0", None),
        ({"vendor.io/gpu": "2"}, None, "gpu:g0", ""),
    ],
)
def test_a_pod_may_hold_what_its_admission_was_charged(site, usage, devices, held, excess):
    checker = Usage(site.catalog, ignores_undeclared=False)
    site.run(checker.read_counters())
    given = tuple(((DRIVER, "n", name), of_class) for of_class, name in (each.split(":") for each in held.split()))
    allowance = checker.allowance(Holder(usage, devices), "main")
    assert excess == (None if allowance is None else checker.excess([Allocation(given, {})], allowance))


@pytest.mark.parametrize(
    "later",
    [
        [each | {"name": f"new.{each['name']}"} for each in MAPPINGS],
        [{"name": NIC, "deviceClassNames": ["gpu", "part"]}],
        [MAPPINGS[1]],
    ],
    ids=["renamed", "merged", "removed"],
)
@pytest.mark.parametrize(("of_class", "first", "second"), [("gpu", "g0", "g1"), ("part", "p20", "p10")])
def test_a_pod_is_held_to_its_charge_whatever_becomes_of_the_mappings(site, later, of_class, first, second):
    charge = site.charge(asking(of_class, where=[f"{KIND} != 'p40'"]))
    holder = Holder({name: f"{2 * amount_of(name, each)}" for name, each in charge.requests.items()}, charge)
    site.catalog.mappings = mappings_of(later)
    site.add_class("nic")
    checker = Usage(site.catalog, ignores_undeclared=False)
    site.run(checker.read_counters())

    def excess(*devices):
        given = tuple(((DRIVER, "n", name), of_class) for name in devices)
        return checker.excess([Allocation(given, {})], checker.allowance(holder, "main"))

    assert not excess(first)
    assert "and has quota for" in excess(first, second)
    if of_class == "part" and later[-1].get("sources"):
        assert excess("p40") == "40Gi of gpu.memory, and has quota for 20Gi"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([MAPPINGS[0], MAPPINGS[0]], r"\[1\].name"),
        ([{"name": "pods", "deviceClassNames": ["a"]}], r"\[0\].name: cannot be pods"),
        ([{"name": "a"}], r"\[0\].deviceClassNames: must have 1 to 8"),
        ([MAPPINGS[2], {**MAPPINGS[2], "name": "b"}], r"\[1\].deviceClassNames: .part. is mapped to gpu.memory too"),
        (
            [{**MAPPINGS[1], "sources": [{"counter": {"name": "m", "driver": "d"}}]}],
            r"sources\[0\].counter.*deviceSelector",
        ),
    ],
)
def test_a_faulty_mapping_is_refused_by_its_field(entries, message):
    with pytest.raises(InvalidError, match=message):
        mappings_of(entries)
