"""A real, private Redis on loopback, for tests and benchmarks."""

from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tools.processes import Process, free_port
from tools.servers import binary


class RedisServer(Process):
    """Keeps nothing on disk unless `options` say so, as in `RedisServer(folder, "--appendonly", "yes")`."""

    def __init__(self, folder: Path, *options: str, program: str | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 1))
        basics = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder, "--save", ""]
        super().__init__([program or binary("redis-server"), *basics, *options], folder / f"redis-{self.port}.log")

    def start(self) -> None:
        super().start()
        self.wait_until(self._answers, "Redis to answer")

    def _answers(self) -> bool:
        try:
            return bool(self.client.ping())
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False
