"""Plays commands through the core at chosen times and keeps the log, for the tests of what is read from it."""

import json

from tidegate.engine.core import decide, next_due_at, take_office
from tidegate.engine.fold.evolve import fold
from tidegate.engine.fold.statuses import status_of
from tidegate.engine.model.basics.labels import API_VERSION
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.protocol.commands import InboxEntry
from tidegate.engine.protocol.waiting import own_reason
from tidegate.engine.state.state import State

START = 1_704_067_200_000  # 2024-01-01T00:00:00Z
SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000


def manifest(kind, name, namespace=None, annotations=None, **body):
    metadata = {"name": name, "annotations": annotations or {}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, **body}


def flavor(name="default", **spec):
    return manifest("ResourceFlavor", name, spec=spec)


def queue(name, cpu=4, flavors=None, annotations=None, **spec):
    """A ClusterQueue and a LocalQueue. `flavors` maps each flavor to its resources' quotas, or their whole entries."""
    flavors = flavors or {"default": {"cpu": cpu}}
    listed = [
        {
            "name": each,
            "resources": [
                {"name": resource} | (quota if isinstance(quota, dict) else {"nominalQuota": quota})
                for resource, quota in quotas.items()
            ],
        }
        for each, quotas in flavors.items()
    ]
    group = {"coveredResources": list(next(iter(flavors.values()))), "flavors": listed}
    spec = {"namespaceSelector": {}, "resourceGroups": [group], **spec}
    return [manifest("ClusterQueue", name, annotations=annotations, spec=spec), local_queue(name, name)]


def local_queue(name, cluster_queue, namespace="default", annotations=None):
    return manifest("LocalQueue", name, namespace, annotations, spec={"clusterQueue": cluster_queue})


class Story:
    def __init__(self, *manifests, configuration=None):
        self.state, self.now = State(), START
        self.events = take_office(self.state, "leader", parse_configuration(configuration or {}), self.now).events
        self._sent = 0
        self.apply(flavor(), *manifests)

    def send(self, *commands, may_fail=False):
        """Each is an op and its data. Together they make one batch."""
        batch = []
        for op, data in commands:
            self._sent += 1
            batch.append(InboxEntry("control", f"{self._sent}-0", op, json.dumps(data).encode()))
        while True:
            decision = decide(self.state, batch, self.now)
            self.events += decision.events
            rejections = [event.fact.message for event in decision.events if event.type == "Rejected"]
            assert may_fail or not rejections, rejections
            if decision.at_rest:
                return
            batch = decision.unread

    def apply(self, *manifests):
        self.send(*(("apply", each) for each in manifests))

    def submit(self, name, queue="a", cpu=1, **fields):
        self.send(("submit", {"name": name, "queue": queue, "requests": {"cpu": str(cpu)}, **fields}))

    def finish(self, name, outcome="Succeeded", **fields):
        self.send(("finish", {"name": name, "outcome": outcome, **fields}))

    def release(self, name):
        self.send(("release", {"name": name, "attempt": self[name].attempt}))

    def wait(self, length_ms):
        until = self.now + length_ms
        while (due := next_due_at(self.state)) is not None and due <= until:
            self.now = max(self.now, due)
            self.send()
        self.now = until

    def change_leader(self, configuration=None):
        """Goes on from the log alone."""
        self.state = fold(self.events)
        settings = self.state.configuration if configuration is None else parse_configuration(configuration)
        self.events += take_office(self.state, "next", settings, self.now).events
        self.send()

    def status(self, key):
        return status_of(self.state, self.state.scope(key))

    def reason(self, name):
        """What a reader of the views is told about a waiting workload."""
        assert self[name].state == "Pending"
        return (own_reason(self[name]) or self.state.lines[self[name].shape].verdict).message

    def __getitem__(self, name):
        return self.state.workloads[f"default/{name}"]
