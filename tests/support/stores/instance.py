"""An instance on a real store, with admitters that the test steps by hand."""

import json

import msgspec

from tests.support.stories.story import flavor, queue
from tests.support.waiting import eventually
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.store.redis.connection import id_order
from tidegate.engine.store.store import ADMITTER, Store
from tidegate.workers.admitter.admitter import Admitter


def facts_of(state):
    """All that is true in a state, in a form that can be compared."""
    return msgspec.json.decode(msgspec.json.encode((state.base, state.workloads, state.nodes.records)))


class Instance:
    def __init__(self, url, name="tidegate"):
        self.url = url
        self.store = Store.open(url, name)
        self.redis, self.keys = self.store.connection, self.store.keys
        self.leader = None

    def admitter(self, **settings):
        return Admitter(self.store, parse_configuration({"tidegate": settings}))

    def lead(self, cpu=4, **settings):
        """Starts a leader, with a queue `a`."""
        self.elect(self.admitter(**settings))
        self.apply(flavor(), *queue("a", cpu))
        return self.leader

    def elect(self, admitter):
        """As if the last leader's lease had run out."""
        self.redis.delete(self.keys.lease(ADMITTER))
        self.leader = admitter
        self.step_until(lambda: admitter.is_leader)
        self.settle()

    def add(self, op, data, inbox="submissions", entry_id="*"):
        encoded = data if isinstance(data, bytes) else json.dumps(data)
        return self.redis.xadd(self.keys.inbox(inbox), {"op": op, "data": encoded}, id=entry_id).decode()

    def apply(self, *manifests):
        for manifest in manifests:
            self.add("apply", manifest, "control")
        self.settle()

    def submit(self, *names, settle=True, **fields):
        for name in names:
            self.add("submit", {"name": name, "queue": "a", "requests": {"cpu": "1"}, **fields})
        if settle:
            self.settle()

    def finish(self, *names, inbox="submissions"):
        for name in names:
            self.add("finish", {"name": name, "outcome": "Succeeded"}, inbox)
        self.settle()

    def settle(self):
        self.leader.step(None)
        self.step_until(self.is_settled)

    def is_settled(self):
        for inbox in (*self.keys.inboxes, *(f"user:{login.name}" for login in self.store.logins.all())):
            last = self.redis.xrevrange(self.keys.inbox(inbox), count=1)
            if last and id_order(last[0][0].decode()) > id_order(self.store.inboxes.settled(inbox)):
                return False
        return True

    def step_until(self, condition):
        def holds():
            for _ in range(20):
                if condition():
                    return True
                self.leader.step(None)
            return False

        eventually(holds)

    def trim(self):
        """Waits until a leader with no retention has trimmed all that it can."""
        self.step_until(lambda: self.redis.xlen(self.keys.log) == 1)

    def states(self):
        return {workload.name: workload.state for workload in self.store.views.scan_workloads()}

    def facts(self, kind):
        return [event.fact for event in self.store.log.scan() if event.type == kind]

    def contents(self):
        """Every key's value, but for the lease."""
        read = {b"hash": self.redis.hgetall, b"stream": self.redis.xrange, b"string": self.redis.get}
        read[b"zset"] = lambda key: self.redis.zrange(key, 0, -1)
        keys = [key for key in self.redis.keys(self.keys.prefix + "*") if b":lease:" not in key]
        return {key: read[self.redis.type(key)](key) for key in keys}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.close()
