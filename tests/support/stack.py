"""A running installation without a cluster, which tests share by giving each a queue and a namespace of its own."""

import contextlib
import itertools
import json

from click.testing import CliRunner

from tests.support.tidegate import Tidegate
from tidegate.cli.main import main
from tidegate.engine import Client
from tidegate.engine.client.objects.changes import simple_queue
from tidegate.engine.store.store import Store
from tools.redis_server import RedisServer

_numbers = itertools.count(1)


@contextlib.contextmanager
def running_stack(folder, *commands, redis_options=()):
    """Redis, an admitter and the given further commands. The Redis server is `.redis`."""
    with RedisServer(folder, *redis_options) as redis, Tidegate(redis.url, folder) as tidegate:
        tidegate.redis = redis
        tidegate.store = Store.open(redis.url)
        admitter = tidegate.start("admitter")
        for command in commands:
            tidegate.start(*command)
        admitter.wait_until(tidegate.store.leader, "the admitter to lead")
        yield tidegate


def run_cli(redis_url, *args, stdin=None, code=0):
    """The command line in this process, which saves starting Python. `code` is the exit code that it must have."""
    env = {"TIDEGATE_REDIS_URL": redis_url}
    result = CliRunner().invoke(main, list(map(str, args)), input=stdin, env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


class Team:
    """A namespace whose LocalQueue, like its ClusterQueue, is called `name`, with 2 CPUs. `client` submits there."""

    def __init__(self, stack):
        self.stack = stack
        self.name = f"team-{next(_numbers)}"
        self.client = Client(stack.redis_url, namespace=self.name)
        self.client.apply(*(document.data for document in simple_queue(self.name, self.name, {"cpu": "2"})))

    def cli(self, *args, **options):
        return run_cli(self.stack.redis_url, "-n", self.name, *args, **options)

    def json(self, *args):
        return json.loads(self.cli(*args, "-o", "json").stdout)

    def submit(self, *args, **options):
        return self.cli("submit", "-q", self.name, *args, **options)

    def states(self):
        return {workload.name: workload.outcome or workload.state for workload in self.client.workloads()}

    def shell(self, script, *arguments, **options):
        return self.client.submit_command(["sh", "-c", script, *map(str, arguments)], queue=self.name, **options)
