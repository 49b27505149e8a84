"""The adapter while Redis forgets scripts, drops connections, loses unread commands and fails over."""

import signal
import time

from tests.support.stores.sentinel import watched_by_sentinel
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine.store.redis.replicas import PATIENCE_S
from tools.redis_server import RedisServer

CONTROL = "{tidegate}:control"


def test_scripts_are_flushed_and_connections_dropped(tenant, installed):
    tenant.queue(cpu=2)
    installed.redis.client.script_flush()
    tenant.job("a")
    tenant.wait_running("a")
    installed.redis.client.client_kill_filter(_type="normal")
    tenant.job("b")
    tenant.wait_running("a", "b")


def test_a_submission_that_redis_loses_unread_is_sent_again(tenant, installed):
    def submissions():
        entries = installed.redis.client.xrange(CONTROL)
        return [entry_id for entry_id, fields in entries if b"mislaid" in fields[b"data"]]

    tenant.queue(cpu=1)
    tenant.wait_counts(pending=0, admitted=0)
    assert installed.admitter.stop() == 0
    try:
        tenant.job("mislaid")
        eventually(submissions)
        installed.redis.client.xtrim(CONTROL, maxlen=0, approximate=False)
    finally:
        installed.admitter.start()
    tenant.wait_running("mislaid")


def test_no_job_starts_before_the_replica_has_its_admission(tenant, installed, tmp_path):
    def is_admitted():
        return any(
            b'"Admitted"' in record for record in master.hvals("{tidegate}:workloads") if tenant.name.encode() in record
        )

    master = installed.redis.client
    master.config_set("repl-diskless-sync-delay", 0)
    tenant.queue(cpu=0)
    with RedisServer(tmp_path, "--replicaof", "127.0.0.1", installed.redis.port) as replica:
        eventually(lambda: replica.client.role()[3] == b"connected")
        tenant.job("held")
        tenant.wait_counts(pending=1, admitted=0)
        time.sleep(1)  # For so long a process trusts what it last heard, that there was no replica.
        replica.send_signal(signal.SIGSTOP)
        stopped_at = time.monotonic()
        tenant.set_quota(1)
        eventually(is_admitted)
        time.sleep(1)
        assert not tenant.running() or time.monotonic() - stopped_at > PATIENCE_S - 2
        replica.send_signal(signal.SIGCONT)
        tenant.wait_running("held")


def test_a_sentinel_failover(tenant, installed, tmp_path):
    """It leaves the installation without a Redis, so it comes last."""
    master = installed.redis
    with watched_by_sentinel(master, tmp_path) as (replica, port):
        assert installed.adapter.stop() == installed.admitter.stop() == 0
        master.url = f"redis+sentinel://127.0.0.1:{port}/main?sentinel_password=other"
        installed.admitter, installed.adapter = installed.start("admitter"), installed.start_adapter()
        installed.wait_until_attached()
        tenant.queue(cpu=1)
        tenant.job("before")
        tenant.wait_running("before")
        master.kill()
        tenant.job("after")
        tenant.finish("before")
        tenant.wait_running("after")
        eventually_equal(lambda: replica.client.role()[0], b"master")
