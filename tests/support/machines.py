"""Machines for tests: workers on this host, in a pool that is one team's own."""

import contextlib
import secrets

import psutil

from tests.support.stack import Team
from tests.support.waiting import eventually
from tidegate.engine.client.objects.changes import simple_queue

GPU = "nvidia.com/gpu"


class Lab(Team):
    """Its queue has more quota than its machines have room. Use it as a context manager, which kills them."""

    def __init__(self, stack):
        super().__init__(stack)
        quotas = {"cpu": "100", "memory": "1Ei", GPU: "100"}
        self.client.apply(*(document.data for document in simple_queue(self.name, self.name, quotas)))
        self.workers = {}
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self._started:
            power_off(worker)

    def new_name(self):
        """GPUs are locked by their machine's name, across everything that runs on this host."""
        return f"m{len(self.workers)}-{secrets.token_hex(3)}"

    def start(self, name, *options, env=None):
        usual = "--allow-commands", "--pool", self.name, "--cpu", "4", "--gpus", "0,1", "--address", "127.0.0.1"
        self._started.append(worker := self.stack.start("worker", "--machine", name, *usual, *options, env=env))
        return worker

    def add(self, *options, name=None, env=None):
        name = name or self.new_name()
        self.workers[name] = self.start(name, *options, env=env)
        self.workers[name].wait_until(lambda: self.node(name) and self.node(name).is_ready, "the machine to register")
        return name

    def node(self, name):
        record = self.stack.store.views.nodes([name]).get(name)
        return record and record.node

    def run(self, script, *arguments, gpus=0, **options):
        options["requests"] = {GPU: gpus} if gpus else options.get("requests", {})
        return self.shell(script, *arguments, pool=self.name, **options)

    def reason(self, work):
        workload = work.status()
        return eventually(lambda: self.stack.store.views.waiting([workload]).get(workload.key)).message


def processes_of(worker):
    with contextlib.suppress(psutil.NoSuchProcess):
        supervisor = psutil.Process(worker.pid)
        return [supervisor, *supervisor.children(recursive=True)]
    return []


def power_off(worker):
    """All are frozen first, so that none can tell of another's death."""
    processes = processes_of(worker) if worker.running else []
    for step in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                step(process)
    worker.kill()
