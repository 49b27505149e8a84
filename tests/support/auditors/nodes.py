"""Counts what a log puts on each host, and what each holds. It reads plain JSON and imports nothing of the engine."""

from collections import Counter

_HOST = "kubernetes.io/hostname"
_TAKING = ("Reserved", "Admitted", "Adopted", "Moved", "Grown", "Shrunk")
_GIVING_BACK = ("Released", "Retried", "Finished", "Unreserved", "Removed")


class NodeAuditor:
    """Knows whole quantities below 1000, and hosts that are named like their nodes."""

    def __init__(self):
        self._nodes, self._unplaced, self._specs, self._places = {}, {}, {}, {}

    def see(self, kind, key, data):
        """Returns how the event breaks a rule, if it does."""
        if kind == "NodeApplied":
            self._nodes[data["node"]["metadata"]["name"]] = data["node"]
        elif kind == "NodeDeleted":
            del self._nodes[data["name"]]
            self._unplaced.pop(data["name"], None)
        elif kind == "NodeOccupied":
            self._unplaced[data["name"]] = data.get("requests", {})
        elif kind in ("Submitted", "Updated"):
            self._specs[key] = {each["name"]: each for each in data["podSets"]}
        elif kind in _GIVING_BACK:
            self._places.pop(key, None)
        elif kind in _TAKING:
            before, self._places[key] = self._places.get(key, Counter()), self._place_of(key, data)
            if kind not in ("Adopted", "Shrunk") and self._places[key] != before:
                return next(self._breaches(key, data, self._places[key] - before), None)
        return None

    def hosts_of(self, key):
        return sorted({host for host, _ in self._places.get(key, ())})

    def _place_of(self, key, admission):
        """From what was submitted, and not from what the admission says that its pods request."""
        place = Counter()
        for assigned in admission["podSets"]:
            for host, pods in _hosts(assigned).items():
                for resource, quantity in (self._specs[key][assigned["name"]]["requests"] | {"pods": 1}).items():
                    place[host, resource] += pods * int(quantity)
        return place

    def _breaches(self, key, admission, growth):
        for host, resource in growth:
            node = self._nodes.get(host)
            if node is None or node.get("spec", {}).get("unschedulable"):
                yield f"{key} was placed on {host}, which is gone or cordoned"
            elif node["status"]["conditions"] != [{"type": "Ready", "status": "True"}]:
                yield f"{key} was placed on {host}, which is not ready"
            else:
                used = sum(place[host, resource] for place in self._places.values())
                used += int(self._unplaced.get(host, {}).get(resource, 0))
                if used > int(node["status"]["allocatable"].get(resource, 0)):
                    yield f"{key} brings {host} to {used} of {resource}, which is more than it holds"
        for assigned in admission["podSets"]:
            hosts = _hosts(assigned)
            if hosts and sum(hosts.values()) != assigned["count"]:
                yield f"{key} has a place for {sum(hosts.values())} of its {assigned['count']} pods"
            level = self._specs[key][assigned["name"]].get("topologyRequest", {}).get("required")
            if level and len({self._nodes[host]["metadata"]["labels"][level] for host in hosts}) > 1:
                yield f"{key} is in more than one {level}"


def _hosts(assigned):
    place = assigned.get("topologyAssignment")
    return (
        {each["values"][0]: each["count"] for each in place["domains"]} if place and place["levels"] == [_HOST] else {}
    )
