"""When a Job's quota may come back although the writes of its eviction fail."""

import pytest

from tests.system.simulation.actors.api_server import ApiServer, changes_a_job
from tests.system.simulation.wire import Link
from tests.system.simulation.world import World
from tidegate.adapters.kubernetes.kube.api import ApiError

KUBERNETES_SEED = 3


@pytest.mark.parametrize(("status", "is_released"), [(403, True), (0, False), (409, False)])
def test_only_a_definite_refusal_excuses_the_write(redis_server, monkeypatch, status, is_released):
    answer, link = ApiServer.answer, Link(redis_server.port)
    monkeypatch.setattr(
        ApiServer,
        "answer",
        lambda server, method, path, body: (
            ApiError(status, "no") if changes_a_job(method, path) else answer(server, method, path, body)
        ),
    )
    world = World(KUBERNETES_SEED, link)
    evicted = []

    def evict_the_first_job(kind, life):
        if kind == "Admitted" and life.spec["executor"] == "kubernetes" and not evicted:
            evicted.append(life)
            change = {"name": life.spec["name"], "active": False}
            world.users.act(lambda: world.users.send("update", change), 1000)

    world.auditor.listeners.append(evict_the_first_job)
    with world.started():
        assert world.scheduler.run(lambda: evicted and evicted[0].eviction, world.scheduler.now + 60_000)
        assert world.scheduler.run(lambda: not evicted[0].holding, world.scheduler.now + 30_000) == is_released
    link.close()
