"""The monitoring files that are made from others, so that no rule or query is written twice. `make deploy` runs it."""

import json
from pathlib import Path
from typing import Any

import yaml

from tidegate.adapters.kubernetes.install.names import METRICS_SERVICE
from tidegate.engine.model.yaml_output import as_yaml
from tools.monitoring.grafana_dashboard import dashboard

Json = dict[str, Any]

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
RULES = DEPLOY / "monitoring" / "rules.yaml"
SERVICE_MONITOR = DEPLOY / "monitoring" / "service-monitor.yaml"

_PLAIN_NAMES = {"sourceLabels": "source_labels", "targetLabel": "target_label"}


def prometheus_config(discovery: Json, rule_file: str, interval_s: int, token_file: Path | None = None) -> Json:
    """For a plain Prometheus that scrapes the admitters as the ServiceMonitor does. With no token, over HTTP."""
    [endpoint] = yaml.safe_load(SERVICE_MONITOR.read_text())["spec"]["endpoints"]
    of_targets, of_series = (
        [{_PLAIN_NAMES.get(field, field): value for field, value in step.items()} for step in endpoint[steps]]
        for steps in ("relabelings", "metricRelabelings")
    )
    job = {"job_name": METRICS_SERVICE, **discovery, "honor_labels": endpoint["honorLabels"]}
    if token_file:
        tls = {"insecure_skip_verify": endpoint["tlsConfig"]["insecureSkipVerify"]}
        job |= {"scheme": endpoint["scheme"], "tls_config": tls, "bearer_token_file": str(token_file)}
    return {
        "global": {"scrape_interval": f"{interval_s}s", "evaluation_interval": f"{interval_s}s"},
        "rule_files": [rule_file],
        "scrape_configs": [{**job, "relabel_configs": of_targets, "metric_relabel_configs": of_series}],
    }


def generated_files() -> dict[Path, str]:
    rule = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PrometheusRule",
        "metadata": {
            "name": "tidegate",
            "namespace": "tidegate-system",
            "labels": {"app.kubernetes.io/name": "tidegate"},
        },
        "spec": yaml.safe_load(RULES.read_text()),
    }
    replicas = {"dns_sd_configs": [{"names": ["admitter"], "type": "A", "port": 8080}]}
    compose = prometheus_config(replicas, "/etc/prometheus/rules.yaml", 15)
    return {
        DEPLOY / "monitoring" / "prometheus-rule.yaml": _yaml(rule, RULES),
        DEPLOY / "monitoring" / "grafana-dashboard.json": json.dumps(dashboard(), indent=2) + "\n",
        DEPLOY / "compose" / "prometheus.yaml": _yaml(compose, SERVICE_MONITOR),
    }


def _yaml(data: Json, source: Path) -> str:
    heading = f"# Made by `make deploy` from {source.relative_to(DEPLOY.parent)}.\n"
    return heading + as_yaml([data])


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)
