"""A tenant with Nodes of its own. A host's short name, such as `a0`, is its rack and its number there."""

import json

from tests.support.kubernetes.job_kinds import template
from tests.support.kubernetes.kinds_tenant import KindsTenant
from tests.support.kubernetes.tenant import deleting
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import NODES, PODS
from tidegate.engine.model.basics import labels
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.sample_manifests import HOST, RACK

IN_A_RACK = {labels.REQUIRED_TOPOLOGY: RACK}


class PlacedTenant(KindsTenant):
    @property
    def taint(self):
        """It keeps the pods that other tests have left off these nodes."""
        return {"key": "tenant", "value": self.name, "effect": "NoSchedule"}

    def host(self, short_name):
        return f"{self.name}-{short_name}"

    def add_nodes(self, short_names, cpu=1):
        for each in short_names.split():
            node_labels = {"tenant": self.name, RACK: each[0]}
            self.create(samples.node(self.host(each), {"cpu": cpu, "pods": 110}, node_labels, taints=[self.taint]))

    def racks(self, short_names, cpu=1, levels=(RACK, HOST), **queue):
        self.add_nodes(short_names, cpu)
        self.create(samples.topology(self.name, levels))
        flavor = {"nodeLabels": {"tenant": self.name}, "tolerations": [self.taint], "topologyName": self.name}
        return self.queue(100, flavor, **queue)

    def gang(self, name, pods, asks=IN_A_RACK, **spec):
        spec = {"parallelism": pods, "completions": pods, "completionMode": "Indexed", **spec}
        return self.job(name, template={"metadata": {"annotations": asks}, **template()}, **spec)

    def unqueued_pod(self, name, short_name, cpu=1, **metadata):
        return self.pod(name, cpu, queue=None, spec={"nodeName": self.host(short_name)}, **metadata)

    def live_pods(self, prefix=""):
        pods = (pod for pod in self.list(PODS) if pod["metadata"]["name"].startswith(prefix))
        return [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running") and not deleting(pod)]

    def hosts(self, prefix=""):
        """Where kube-scheduler has bound the live pods, in the order of their names. A dash stands for nowhere."""
        nodes = (pod["spec"].get("nodeName", "-") for pod in self.live_pods(prefix))
        return " ".join(node.removeprefix(f"{self.name}-") for node in nodes)

    def wait_hosts(self, prefix, expected):
        eventually_equal(lambda: self.hosts(prefix), expected, 30)
        return self.live_pods(prefix)

    def set_ready(self, short_name, status):
        self.patch(
            NODES, self.host(short_name), {"status": {"conditions": [{"type": "Ready", "status": status}]}}, "status"
        )

    def node_record(self, short_name):
        return json.loads(self.installed.redis.client.hget("{tidegate}:nodes", self.host(short_name)) or "{}")

    def wait_unplaced(self, short_name, expected):
        eventually(lambda: self.node_record(short_name))
        eventually_equal(lambda: self.node_record(short_name).get("unplaced", {}), expected, 30)

    def place(self, job):
        [pod_set] = self.record(job)["admission"]["podSets"]
        domains = pod_set["topologyAssignment"]["domains"]
        return " ".join(each["values"][-1].removeprefix(f"{self.name}-") for each in domains)


def uids(pods):
    return [pod["metadata"]["uid"] for pod in pods]
