"""Reading scrapes back with Prometheus's own parser, from a running admitter or straight from a state."""

import json
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tidegate.workers.admitter.metrics.backlog import PendingResources
from tidegate.workers.admitter.metrics.exporter import write_reading
from tidegate.workers.admitter.metrics.exposition import Exposition
from tidegate.workers.admitter.metrics.reading import read_state
from tools.processes import free_port, is_listening

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Scrape:
    def __init__(self, text):
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        series = [(sample.name, *sorted(sample.labels.items())) for sample in self.samples]
        assert len(series) == len(set(series)), "a series is given twice"
        self.names = {sample.name for sample in self.samples}

    def find(self, metric, /, **labels):
        return [each for each in self.samples if each.name == metric and labels.items() <= each.labels.items()]

    def value(self, metric, /, **labels):
        """Of the one series that matches, or None."""
        found = self.find(metric, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def by(self, metric, label, /, **labels):
        found = self.find(metric, **labels)
        values = {sample.labels[label]: sample.value for sample in found}
        assert len(values) == len(found), found
        return values


def scrape_state(state, pending_resources=None):
    page = Exposition()
    write_reading(page, read_state(state), 'replica_role="leader",', pending_resources or PendingResources())
    return Scrape(page.encode().decode())


def scrape(port):
    with DIRECT.open(f"http://127.0.0.1:{port}/metrics", timeout=60) as reply:
        return Scrape(reply.read().decode())


def start_admitter(tidegate, /, *options, env=None, **settings):
    """The process has `.port` for its metrics and `.probe_port`."""
    port, probe_port = free_port(), free_port()
    configuration = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "metrics": {"bindAddress": f"127.0.0.1:{port}", "enableClusterQueueResources": True},
        "health": {"healthProbeBindAddress": f"127.0.0.1:{probe_port}"},
    }
    path = tidegate.folder / f"{port}.json"
    path.write_text(json.dumps(configuration | settings))
    process = tidegate.start("admitter", "--config", path, *options, env=env)
    process.port, process.probe_port = port, probe_port
    process.wait_until(lambda: is_listening(probe_port), "the admitter's ports")
    return process
