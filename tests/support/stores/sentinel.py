"""A replica and a real Sentinel for a Redis that is running."""

import contextlib

from tests.support.waiting import eventually_equal
from tools.processes import Process, free_port, is_listening
from tools.redis_server import RedisServer
from tools.servers import binary


@contextlib.contextmanager
def watched_by_sentinel(master, folder, *replica_options):
    """Gives the replica and the Sentinel's port. The master is named `main`, and the Sentinel's password is `other`."""
    master.client.config_set("repl-diskless-sync-delay", 0)
    with RedisServer(folder / "replica", *replica_options, "--replicaof", "127.0.0.1", master.port) as replica:
        eventually_equal(lambda: replica.client.info("replication")["master_link_status"], "up")
        port, config = free_port(), folder / "sentinel.conf"
        config.write_text(
            f"bind 127.0.0.1\nport {port}\ndir {folder}\nrequirepass other\n"
            f"sentinel monitor main 127.0.0.1 {master.port} 1\n"
            "sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n"
        )
        with Process([binary("redis-sentinel"), config], folder / "sentinel.log") as sentinel:
            sentinel.wait_until(
                lambda: is_listening(port) and "+slave" in sentinel.log(), "Sentinel to find the replica"
            )
            yield replica, port
