"""Nodes that come, go, shrink, are cordoned and are shared with other pods, and gangs that are placed on them."""

from functools import partial

from tests.support.stories.story import flavor
from tools.kubernetes.sample_manifests import HOST, RACK, node, topology

_NAMES = "r0-a", "r0-b", "r0-c", "r1-a", "r1-b"
_LATEST_REQUEST_MS = 5100


def _node(name, cpus=2, **fields):
    return node(name, {"cpu": cpus, "pods": 2}, {"pool": "all", RACK: name[:2]}, **fields)


def placed_objects(random):
    """The flavor `default` with its Topology, and the nodes that are there from the start."""
    objects = [topology("racks", (RACK, HOST)), flavor(nodeLabels={"pool": "all"}, topologyName="racks")]
    return [*objects, *(_node(name, random.randint(1, 2)) for name in _NAMES if random.random() < 0.8)]


def placed_fields(random):
    """It fits the least quota that a queue has, and any healthy rack."""
    count, cpus = random.choice(((1, 1), (1, 2), (2, 1), (2, 1)))
    request = random.choice(({}, {"required": RACK}, {"preferred": HOST}, {"required": HOST}))
    return {"count": count, "requests": {"cpu": str(cpus)}, "topologyRequest": request}


def trouble_nodes(world, users, storm_ms):
    scheduler, random = world.scheduler, world.random
    for _ in range(random.randint(2, 8)):
        name = random.choice(_NAMES)
        op, data = random.choice(
            (
                ("delete", {"kind": "Node", "name": name}),
                ("delete", {"kind": "Node", "name": name}),
                ("apply", _node(name)),
                ("apply", _node(name, 1)),
                ("apply", _node(name, unschedulable=True)),
                ("apply", _node(name, ready="False")),
                ("occupy", {"node": name, "requests": {"cpu": random.randint(0, 2)}}),
            )
        )
        users.act(partial(users.send, op, data, "control"), random.randint(100, storm_ms * 2 // 3))

    def lose_one(kind, life):
        if kind == "Admitted" and scheduler.fault_rates and random.random() < 0.3:
            lost = {"kind": "Node", "name": random.choice(world.auditor.nodes.hosts_of(life.key))}
            users.act(partial(users.send, "delete", lost, "control"), 5)

    def mend():
        """Once no late copy of a change can undo it."""
        scheduler.sleep(storm_ms + _LATEST_REQUEST_MS)
        for name in _NAMES:
            users.send("apply", _node(name), "control")
            users.send("occupy", {"node": name}, "control")

    world.auditor.listeners.append(lose_one)
    users.act(mend, faults=())
