"""The Kubernetes adapter's commands, when Redis loses them before an admitter has read them."""

import asyncio

import pytest

from tidegate.adapters.kubernetes.jobs.outbox import Outbox
from tidegate.engine.protocol.commands import Cancel

COMMAND = Cancel(name="a")


@pytest.fixture
def doubts():
    return []


@pytest.fixture
def outbox(one_instance, doubts):
    """It has sent `COMMAND`, which no admitter has read."""
    one_instance.lead()
    made = Outbox(one_instance.store, pytest.fail, lambda: doubts.append(True))
    assert made.is_news("default/a", [COMMAND])
    asyncio.run(made.send([("default/a", COMMAND)]))
    return made


def lose_the_last(instance):
    inbox = instance.keys.inboxes["control"]
    instance.redis.xdel(inbox, instance.redis.xrevrange(inbox, count=1)[0][0])


def test_a_command_that_only_waits_is_not_repeated(outbox, doubts):
    outbox.doubt()
    asyncio.run(outbox.collect_rejections())
    outbox.allow_repeats()
    assert (outbox.is_news("default/a", [COMMAND]), doubts) == (False, [])


def test_a_lost_command_is_repeated(one_instance, outbox, doubts):
    lose_the_last(one_instance)
    for _ in range(2):
        asyncio.run(outbox.collect_rejections())
    assert (outbox.is_news("default/a", [COMMAND]), doubts) == (True, [True])


def test_so_is_one_whose_loss_a_later_command_hides(one_instance, outbox, doubts):
    lose_the_last(one_instance)
    outbox.doubt()
    asyncio.run(outbox.send([("default/b", Cancel(name="b"))]))
    one_instance.settle()
    asyncio.run(outbox.collect_rejections())
    assert (outbox.is_news("default/a", [COMMAND]), doubts) == (True, [True])
