"""Selectors, evaluated in the real child process. test_cluster.py has kube-scheduler confirm the same table."""

import asyncio
import subprocess
import sys

import pytest

from tests.support.kubernetes.devices import CARDS, FAILS, SELECTED, device, resource_slice
from tidegate.adapters.kubernetes.devices.catalog import Catalog
from tidegate.adapters.kubernetes.devices.cel.selectors import Selectors
from tidegate.adapters.kubernetes.devices.slices import Published, Slice
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.config.configuration import parse_configuration

ONE_EACH = Published(Slice.of(resource_slice(each["name"], each["name"], [each])) for each in CARDS)
TEN = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"


@pytest.fixture(scope="module")
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(scope="module")
def selectors(run):
    made = Selectors()
    yield made
    run(made.aclose())


def names(selection):
    return FAILS if selection.failed else "".join(each.id[2] for each in ONE_EACH.members(selection.passed))


@pytest.mark.parametrize("expression", SELECTED)
def test_a_selector_passes_the_devices_that_kubernetes_would(run, selectors, expression):
    assert names(run(selectors.select(expression, ONE_EACH))) == SELECTED[expression]


@pytest.mark.parametrize(
    "expression",
    [
        "device.attributes['x'].?model.orValue('') == 'T4'",
        "device.driver.charAt(0) == 'x'",
        "sets.contains([1], [2])",
        "[1].map(x, x > 1, x) == [1]",
    ],
)
def test_every_device_passes_a_selector_that_the_library_cannot_read(run, selectors, expression):
    assert names(run(selectors.select(expression, ONE_EACH))) == "abc"


@pytest.mark.parametrize(
    "expression",
    [
        "".join(f"{TEN}.all(x{n}, " for n in range(9)) + "true" + ")" * 9,
        "size('aaaaaaaaaa'" + f".replace('a', '{'a' * 1000}')" * 3 + ") > 0",
    ],
    ids=["time", "memory"],
)
def test_a_selector_past_the_bounds_fails_once_and_holds_up_nothing(run, selectors, expression):
    async def beside_other_work():
        costly = asyncio.create_task(selectors.select(expression, ONE_EACH))
        cheap = asyncio.create_task(selectors.select(f"{len(expression)} > 0", ONE_EACH))
        await asyncio.sleep(0)
        assert not costly.done()
        return await costly, await cheap

    costly, cheap = run(beside_other_work())
    assert costly.failure == "it needs more than 2 s or 128 MiB for one ResourceSlice"
    assert names(cheap) == "abc"


def test_only_slices_that_have_changed_are_evaluated_again(run, selectors, monkeypatch):
    asked, ask = [], selectors._ask
    monkeypatch.setattr(selectors, "_ask", lambda question: asked.append(question) or ask(question))
    added = Slice.of(resource_slice("new", "new", [device("d"), device("e")]))
    run(selectors.select("device.driver != ''", ONE_EACH))
    assert run(selectors.select("device.driver != ''", Published([*ONE_EACH.slices, added]))).passed == 0b11111
    assert [len(each.devices) for each in asked] == [1, 1, 1, 2]


def test_a_selector_in_the_configuration_must_be_readable(run, selectors):
    counter = {"name": "memory", "driver": "x.io", "deviceSelector": {"cel": {"expression": "device.driver =="}}}
    mapping = {"name": "gpu.memory", "deviceClassNames": ["gpu"], "sources": [{"counter": counter}]}
    catalog = Catalog(
        parse_configuration({"resources": {"deviceClassMappings": [mapping]}}).resources.device_class_mappings
    )
    catalog.selectors = selectors
    with pytest.raises(InvalidError, match=r"Mappings\[0\].sources\[0\].counter.deviceSelector: it cannot be read at"):
        run(catalog.check_mappings())


def test_the_adapter_itself_never_imports_the_library():
    code = "import sys, tidegate.workers.adapters.kubernetes; sys.exit('celpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
