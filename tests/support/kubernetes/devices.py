"""Manifests of dynamic resource allocation, and selectors with the devices that Kubernetes lets pass."""

DRIVER = "gpu.example.com"
COUNTER = {
    "name": "memory",
    "driver": DRIVER,
    "deviceSelector": {"cel": {"expression": f"device.driver == '{DRIVER}'"}},
}
MAPPINGS = [
    {"name": "example.com/gpu", "deviceClassNames": ["gpu", "absent"]},
    {"name": "example.com/nic", "deviceClassNames": ["nic"]},
    {"name": "gpu.memory", "deviceClassNames": ["part"], "sources": [{"counter": COUNTER}]},
]


def selectors(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(name, *expressions, **spec):
    return {"metadata": {"name": name}, "spec": {"selectors": selectors(*expressions), **spec}}


def asking(of_class="gpu", count=1, where=(), **more):
    size = {"allocationMode": "ExactCount", "count": count} if count else {"allocationMode": "All"}
    return {"deviceClassName": of_class, **size, "selectors": selectors(*where), **more}


def claim_spec(*requests):
    """A list among `requests` is one of alternatives."""

    def entry(request):
        if isinstance(request, list):
            return {"firstAvailable": [{"name": f"or{n}", **each} for n, each in enumerate(request)]}
        return {"exactly": request}

    return {"devices": {"requests": [{"name": f"r{n}", **entry(each)} for n, each in enumerate(requests)]}}


def claim_template(name, *requests):
    return {"metadata": {"name": name}, "spec": {"spec": claim_spec(*requests)}}


def claiming(*templates):
    return {"resourceClaims": [{"name": f"c{n}", "resourceClaimTemplateName": x} for n, x in enumerate(templates)]}


def device(name, kind="gpu", memory=None):
    consumes = {"consumesCounters": [{"counterSet": "card", "counters": {"memory": {"value": memory}}}]}
    return {"name": name, "attributes": {"kind": {"string": kind}}, **(consumes if memory else {})}


def resource_slice(name, node, devices, driver=DRIVER, generation=1, of=1, **spec):
    pool = {"name": node, "generation": generation, "resourceSliceCount": of}
    return {
        "metadata": {"name": name},
        "spec": {"driver": driver, "nodeName": node, "pool": pool, "devices": devices, **spec},
    }


def _card(name, model, cores, version, memory, **more):
    attributes = {"model": {"string": model}, "cores": {"int": cores}, "driverVersion": {"version": version}, **more}
    return {"name": name, "attributes": attributes, "capacity": {"memory": {"value": memory}}}


CARDS = [
    _card("a", "A100", 108, "1.2.3", "80Gi", shared={"bool": True}, **{"other.io/numa": {"int": 0}}),
    _card("b", "H100-PCIe", 132, "1.10.0-rc.2", "81920Mi", shared={"bool": False}),
    _card("c", "T4", 40, "2.0.0+build.5", "16G"),
]
FAILS = None
_OWN, _MEMORY = f"device.attributes['{DRIVER}']", f"device.capacity['{DRIVER}'].memory"
SELECTED = {
    f"device.driver == '{DRIVER}'": "abc",
    f"{_OWN}.model == 'A100'": "a",
    f"{_OWN}['model'] in ['T4', \"A100\"]": "ac",
    f"{_OWN}.model != 'T4' && {_OWN}.cores >= 110": "b",
    f"{_OWN}.cores == 'T4'": "",
    f"{_OWN}.cores != 'T4'": "abc",
    f"{_OWN}.cores == 40.0 || {_OWN}.cores > 131.5": "bc",
    f"{_OWN}.cores > 'T4'": FAILS,
    f"{_OWN}.cores * 2 % 100 == 16": "a",
    f"{_OWN}.model.matches('^[AH]100') && !{_OWN}.model.endsWith('PCIe')": "a",
    f"{_OWN}.model.lowerAscii().startsWith('h')": "b",
    f"size({_OWN}.model.split('-')) == 2": "b",
    f"{_OWN}.model.replace('100', '').upperAscii().trim().contains('H-PCIE')": "b",
    f"{_OWN}.shared": FAILS,
    f"has({_OWN}.shared) && {_OWN}.shared": "a",
    f"'shared' in {_OWN} ? !{_OWN}.shared : true": "bc",
    f"{_OWN}.shared || {_OWN}.cores < 50": "ac",
    f"{_OWN}.model": FAILS,
    "has(device.attributes['other.io'].numa)": "a",
    "'other.io' in device.attributes": "a",
    "device.attributes['other.io'].numa == 0": FAILS,
    f"{_OWN}.exists(name, name.startsWith('sh'))": "ab",
    f"['A', 'T'].exists_one(x, {_OWN}.model.startsWith(x))": "ac",
    f"cel.bind(own, {_OWN}, own.cores < 120 && cel.bind(m, own.model, ['A100'].all(x, x == m)))": "a",
    f"{_MEMORY}.compareTo(quantity('80Gi')) >= 0": "ab",
    f"{_MEMORY} == quantity('80Gi')": "ab",
    f"{_MEMORY}.isLessThan(quantity('16Gi'))": "c",
    f"{_MEMORY}.sub(quantity('16G')).add(1).isGreaterThan(quantity('1'))": "ab",
    f"{_MEMORY}.isInteger() && {_MEMORY}.asInteger() == 16000000000": "c",
    f"{_MEMORY}.asApproximateFloat() > 2e10 && sign({_MEMORY}) == 1": "ab",
    f"isQuantity({_OWN}.model) || !isQuantity('1.5Gi')": "",
    f"quantity({_OWN}.model).isInteger()": FAILS,
    f"{_OWN}.driverVersion.isGreaterThan(semver('1.9.0'))": "bc",
    f"{_OWN}.driverVersion.isLessThan(semver('1.10.0'))": "ab",
    f"{_OWN}.driverVersion.compareTo(semver('1.10.0-rc.10')) < 0": "ab",
    f"{_OWN}.driverVersion == semver('2.0.0')": "c",
    f"{_OWN}.driverVersion.major() == 1 && {_OWN}.driverVersion.minor() + {_OWN}.driverVersion.patch() == 5": "a",
    f"{_OWN}.driverVersion == semver('v02', true) && !isSemver('v2') && isSemver('v2', true)": "c",
    f"{_OWN}.driverVersion == '1.2.3'": FAILS,
    f"{_OWN}.driverVersion != '1.2.3'": "abc",
}
