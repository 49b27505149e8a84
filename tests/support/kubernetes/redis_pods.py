"""The Redis StatefulSet's pods as local processes: its own commands, variables, script and probes.

Each pod has a loopback address in place of its DNS name, and a folder in place of its volume.
"""

import re
import subprocess
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tidegate.adapters.kubernetes.install import redis_server
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.install.passwords import redis_credentials
from tools.kubernetes.installation import NAMESPACE
from tools.processes import Process, free_port
from tools.servers import binary

PASSWORD = "an 'odd\" $pass\\word/#@ é"


class RedisPods:
    def __init__(self, folder):
        self.folder = folder
        # Short for 127.0.0.2 and so on. Like a DNS name, each differs from the address that it resolves to.
        self.addresses = ["127.2", "127.3", "127.4"]
        self.port = free_port()
        self.processes = {}
        self._local = dict(zip(redis_server.member_hosts(NAMESPACE), self.addresses, strict=True))
        self._local |= {str(redis_server.SENTINEL_PORT): str(free_port()), str(redis_server.PORT): str(self.port)}
        self._secret = redis_credentials(PASSWORD, NAMESPACE)
        self.url = self._here(self._secret["sentinel-url"])
        self.apply(installation(choose(redis_sentinel=True)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill(0, 1, 2)

    def apply(self, objects):
        ours = {obj["kind"]: obj for obj in objects if obj["metadata"]["name"] == "tidegate-redis"}
        self._containers = ours["StatefulSet"]["spec"]["template"]["spec"]["containers"]
        self._local["/etc/tidegate/scripts"] = str(self.folder)
        for name, text in ours.get("ConfigMap", {}).get("data", {}).items():
            (self.folder / name).write_text(text)

    def volume(self, number):
        path = self.folder / f"data-{number}"
        path.mkdir(exist_ok=True)
        return path

    def start(self, *numbers, only=None):
        for number in numbers:
            for container in (each for each in self._containers if only in (None, each["name"])):
                words, env = self._command(number, container, [*container["command"], *container.get("args", ())])
                words += ["--bind", self.addresses[number]]
                words += ["--port", self.port] if "REDIS_PORT" not in env else []
                log = self.folder / f"{container['name']}-{number}.log"
                self.processes[number, container["name"]] = Process(words, log, env, self.volume(number))

    def kill(self, *numbers):
        for key in [key for key in self.processes if key[0] in numbers]:
            self.processes.pop(key).kill()

    def is_ready(self, number):
        server = self._containers[0]
        words, env = self._command(number, server, server["readinessProbe"]["exec"]["command"])
        return subprocess.run(words, env=env, capture_output=True).returncode == 0

    def client(self, number, sentinel=False):
        port = int(self._local[str(redis_server.SENTINEL_PORT)]) if sentinel else self.port
        return redis.Redis(self.addresses[number], port, password=PASSWORD, protocol=2, retry=Retry(NoBackoff(), 0))

    def info(self, number, sentinel=False):
        """Empty while it does not answer."""
        try:
            with self.client(number, sentinel) as client:
                return client.info()
        except redis.ConnectionError:
            return {}

    def masters(self):
        return [number for number in range(3) if self.info(number).get("role") == "master"]

    def log(self, number, container="redis"):
        return (self.folder / f"{container}-{number}.log").read_text()

    def _command(self, number, container, words):
        env = {"PATH": f"{Path(binary('redis-server')).parent}:/usr/bin:/bin"}

        def expanded(text):
            text = re.sub(r"\$\((\w+)\)", lambda reference: env[reference[1]], text)
            return str(self.volume(number)) if text == "/data" else self._here(text)

        for variable in container["env"]:
            source = variable.get("valueFrom", {})
            if "secretKeyRef" in source:
                env[variable["name"]] = self._secret[source["secretKeyRef"]["key"]]
            elif "fieldRef" in source:
                fields = {"metadata.name": f"tidegate-redis-{number}", "status.podIP": self.addresses[number]}
                env[variable["name"]] = fields[source["fieldRef"]["fieldPath"]]
            else:
                env[variable["name"]] = expanded(variable["value"])
        return [expanded(word) for word in words], env

    def _here(self, text):
        return re.sub("|".join(map(re.escape, self._local)), lambda there: self._local[there[0]], text)
