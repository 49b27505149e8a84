"""A real Prometheus on loopback, with the shipped rules and relabelings."""

import json
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tools.monitoring.monitoring_files import RULES, prometheus_config
from tools.processes import Process, free_port
from tools.servers import binary

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Prometheus(Process):
    """Scrapes the admitters on `admitter_ports`, and any other exporters on `other_ports`."""

    def __init__(
        self,
        folder: Path,
        admitter_ports: Sequence[int],
        other_ports: Sequence[int] = (),
        interval_s: int = 5,
        port: int | None = None,
        token_file: Path | None = None,
    ) -> None:
        address = f"127.0.0.1:{port or free_port()}"
        self.url = f"http://{address}"
        config = prometheus_config(_targets(admitter_ports), str(RULES), interval_s, token_file)
        if other_ports:
            config["scrape_configs"].append({"job_name": "other", **_targets(other_ports)})
        (folder / "prometheus.json").write_text(json.dumps(config))
        flags = {
            "config.file": folder / "prometheus.json",
            "storage.tsdb.path": folder / "prometheus",
            "web.listen-address": address,
        }
        command = [binary("prometheus"), *(f"--{name}={value}" for name, value in flags.items())]
        super().__init__(command, folder / "prometheus.log")
        self.wait_until(lambda: "Server is ready" in self.log(), "Prometheus")

    def api(self, path: str, **parameters: str) -> Any:
        try:
            with _DIRECT.open(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}", timeout=60) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{path} {parameters}: {error.read().decode()}") from None

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        return [(each["metric"], float(each["value"][1])) for each in self.api("query", query=expression)["result"]]

    def values(self, expression: str) -> list[float]:
        return sorted(value for _, value in self.query(expression))


def _targets(ports: Sequence[int]) -> dict[str, Any]:
    return {"static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}]}
