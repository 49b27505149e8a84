"""How Nodes and Topologies read in `get` and `inspect`."""

from collections.abc import Callable, Iterator
from typing import Any

from tidegate.cli.shared.output import Table
from tidegate.engine.defaults import DEFAULT_NAMESPACE

Json = dict[str, Any]

_NAMED = 3


def _use(node: Json) -> Json:
    """One that was deleted while it was being listed has none."""
    unknown = {"status": "Deleted", "paths": {}, "resources": [], "occupants": [], "neighbours": []}
    found: Json = node["status"].get("use", unknown)
    return found


def _number(resource: str, *quantities: str) -> str:
    from tidegate.engine.answers import words
    from tidegate.engine.model.basics.quantity import amount_of

    return words.number(resource, sum(amount_of(resource, each) for each in quantities))


def status(node: Json) -> str:
    return str(_use(node)["status"])


def used(ending: str) -> Callable[[Json], str]:
    """Reads `3/8` for the resource whose name ends so, which makes a GPU of any maker's."""

    def read(node: Json) -> str:
        found = (each for each in _use(node)["resources"] if each["name"].rpartition("/")[2] == ending)
        return ",".join(
            f"{_number(each['name'], each['placed'], each['unplaced'])}/{_number(each['name'], each['allocatable'])}"
            for each in found
            if each["allocatable"] != "0"
        )

    return read


def _some(names: list[str]) -> str:
    return ",".join(names[:_NAMED]) + (f" + {len(names) - _NAMED} more" if names[_NAMED:] else "")


def _name_of(occupant: Json) -> str:
    return f"{occupant['namespace']}/{occupant['name']}".removeprefix(f"{DEFAULT_NAMESPACE}/")


def users(node: Json) -> str:
    return _some(list(dict.fromkeys(each["user"] for each in _use(node)["occupants"] if each["user"])))


def workloads(node: Json) -> str:
    own, near = (_some(list(map(_name_of, _use(node)[field]))) for field in ("occupants", "neighbours"))
    return "; ".join(filter(None, (own, near and f"here or nearby: {near}")))


def places(node: Json) -> str:
    """Such as `gpu/b0/r1` for a flavor, a block and a rack."""
    host = node["metadata"].get("labels", {}).get("kubernetes.io/hostname")
    paths = _use(node)["paths"].items()
    return ",".join("/".join((name, *(path[:-1] if path[-1] == host else path))) for name, path in paths)


def taints(node: Json) -> str:
    return ",".join(
        f"{each['key']}{'=' + each['value'] if each.get('value') else ''}:{each['effect']}"
        for each in node.get("spec", {}).get("taints", ())
    )


def node_facts(node: Json) -> Json:
    return {"Status": status(node), "Taints": taints(node) or "<none>", "Part of": places(node) or "<none>"}


def node_tables(node: Json) -> Iterator[str]:
    use = _use(node)
    figures = "allocatable", "placed", "unplaced", "free"
    rows = ([each["name"], *(_number(each["name"], each[field]) for field in figures)] for each in use["resources"])
    yield "Resources:"
    yield from (f"  {line}" for line in Table(["Resource", *figures]).lines(rows))
    yield "Workloads:" + ("" if use["occupants"] else "  <none>")
    yield from _occupant_table(use["occupants"])
    if use["neighbours"]:
        yield "Here or nearby, as the Topology has no level for hosts:"
        yield from _occupant_table(use["neighbours"])


def _occupant_table(occupants: list[Json]) -> list[str]:
    def row(occupant: Json) -> list[object]:
        requests = ",".join(f"{name}={amount}" for name, amount in occupant["requests"].items() if name != "pods")
        who = (occupant[field] for field in ("namespace", "name", "user", "state", "since"))
        return [*who, occupant["requests"]["pods"], requests]

    table = Table(["Namespace", "Name", "User", "State", "Since", "Pods", "Requests"], show_headers=bool(occupants))
    return [f"  {line}" for line in table.lines(map(row, occupants))]


def levels(topology: Json) -> str:
    return ",".join(level["nodeLabel"] for level in topology["spec"]["levels"])


def flavors(topology: Json) -> str:
    return ",".join(each["name"] for each in topology["status"]["flavors"])


def node_counts(topology: Json) -> str:
    return ",".join(str(each["nodes"]) for each in topology["status"]["flavors"])


def _main_resources(topology: Json) -> Iterator[tuple[Json, str]]:
    """Each flavor that has nodes, with GPUs if they have any, or else CPUs."""
    return ((each, next(iter(each["capacity"]))) for each in topology["status"]["flavors"] if each["capacity"])


def free(topology: Json) -> str:
    return ", ".join(
        f"{_number(name, each['free'][name])}/{_number(name, each['capacity'][name])} {name}"
        for each, name in _main_resources(topology)
    )


def most_free(topology: Json) -> str:
    from tidegate.engine.answers import words

    return ", ".join(
        " ".join(f"{words.level(level['name'])}={_number(name, level['mostFree'][name])}" for level in each["levels"])
        for each, name in _main_resources(topology)
    )
