"""The Grafana dashboard as a list of panels, which is easier to review than the JSON that `make deploy` makes of it."""

from typing import Any, NamedTuple

Json = dict[str, Any]

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_WIDTH = 24
_QUEUE = 'cluster_queue=~"$cluster_queue"'
_RESOURCE = 'resource="$resource"'
_NEEDS_RESOURCES = "Needs metrics.enableClusterQueueResources."
_NEEDS_PODS = "Needs the recording rules, cAdvisor and kube-state-metrics."


class Panel(NamedTuple):
    title: str
    queries: dict[str, str]
    """By legend."""
    unit: str = "short"
    description: str = ""
    type: str = "timeseries"


def _stat(title: str, query: str, unit: str = "short") -> Panel:
    return Panel(title, {title: query}, unit, type="stat")


def _by_queue(metric: str, *matchers: str) -> str:
    return f"sum by (cluster_queue) ({metric}{{{', '.join((_QUEUE, *matchers))}}})"


def _per_minute(label: str, series: str) -> str:
    return f"60 * sum by ({label}) (rate({series}[$__rate_interval]))"


def _percentiles(buckets: str) -> dict[str, str]:
    rates = f"sum by (le) (rate({buckets}[$__rate_interval]))"
    return {f"p{percent}": f"histogram_quantile(0.{percent}, {rates})" for percent in (50, 90, 99)}


# Each heading has lines of panels, which share the width.
SECTIONS: dict[str, list[list[Panel]]] = {
    "Now": [
        [
            _stat("Admitted", f"sum(kueue_admitted_active_workloads{{{_QUEUE}}})"),
            _stat("Pending", f"sum(kueue_pending_workloads{{{_QUEUE}}})"),
            _stat("Inactive ClusterQueues", f'sum(kueue_cluster_queue_status{{{_QUEUE}, status="pending"}})'),
            _stat("Leaders", "sum(tidegate_leader)"),
            _stat("Standbys", "sum(tidegate_redis_up - tidegate_leader)"),
            _stat("Submission lag", "max(tidegate_submission_lag_seconds)", "s"),
        ]
    ],
    "Workloads": [
        [
            Panel("Admitted", {"{{cluster_queue}}": _by_queue("kueue_admitted_active_workloads")}),
            Panel("Pending", {"{{cluster_queue}}": _by_queue("kueue_pending_workloads")}),
            Panel("Wait for admission", _percentiles(f"kueue_admission_wait_time_seconds_bucket{{{_QUEUE}}}"), "s"),
        ],
        [
            Panel(
                "Admissions a minute",
                {"{{cluster_queue}}": _per_minute("cluster_queue", f"kueue_admitted_workloads_total{{{_QUEUE}}}")},
            ),
            Panel(
                "Evictions a minute",
                {"{{reason}}": _per_minute("reason", f"kueue_evicted_workloads_total{{{_QUEUE}}}")},
            ),
            Panel(
                "Longest LocalQueues",
                {"{{namespace}}/{{name}}": "topk(10, sum by (namespace, name) (kueue_local_queue_pending_workloads))"},
            ),
        ],
    ],
    "Quota: $resource": [
        [
            Panel(
                "Quota, reserved and used",
                {
                    "{{cluster_queue}} quota": _by_queue("kueue_cluster_queue_nominal_quota", _RESOURCE),
                    "{{cluster_queue}} reserved": _by_queue("kueue_cluster_queue_resource_reservation", _RESOURCE),
                    "{{cluster_queue}} used": _by_queue("cluster_queue:tidegate_actual_usage:sum", _RESOURCE),
                },
                description=f"{_NEEDS_RESOURCES} Actual use: {_NEEDS_PODS}",
            ),
            Panel(
                "Asked for by pending workloads",
                {"{{cluster_queue}}": _by_queue("kueue_cluster_queue_resource_pending", _RESOURCE)},
                description=_NEEDS_RESOURCES,
            ),
        ],
        [
            Panel(
                "Cohorts: reserved of quota",
                {
                    "{{cohort}}": f"sum by (cohort) (kueue_cohort_subtree_resource_reservations{{{_RESOURCE}}})"
                    f" / sum by (cohort) (kueue_cohort_subtree_quota{{{_RESOURCE}}})"
                },
                "percentunit",
            ),
            Panel(
                "LocalQueues that use least of what they hold",
                {"{{namespace}}/{{name}}": f"bottomk(10, local_queue:tidegate_actual_usage:ratio{{{_RESOURCE}}})"},
                "percentunit",
                _NEEDS_PODS,
            ),
            Panel(
                "Budgets spent",
                {
                    "{{kind}} {{name}}": f"tidegate_budget_spent_resource_hours{{{_RESOURCE}}}"
                    " / tidegate_budget_resource_hours"
                },
                "percentunit",
            ),
        ],
    ],
    "Engine": [
        [
            Panel(
                "Lag",
                {
                    "{{inbox}} inbox": "tidegate_submission_lag_seconds",
                    "{{adapter}} adapter": "tidegate_adapter_lag_seconds",
                },
                "s",
            ),
            Panel("Commit time", _percentiles("tidegate_commit_duration_seconds_bucket"), "s"),
            Panel(
                "A minute",
                {
                    "events": _per_minute("job", "tidegate_events_total"),
                    "rejections": _per_minute("job", "tidegate_rejections_total"),
                    "leader changes": _per_minute("job", "tidegate_leader_changes_total"),
                },
            ),
        ],
        [
            Panel("Log length", {"events": "tidegate_log_length_events"}),
            Panel("Snapshot age", {"age": "tidegate_snapshot_age_seconds"}, "s"),
            Panel(
                "Redis memory",
                {"used": "tidegate_redis_memory_used_bytes", "limit": "tidegate_redis_memory_limit_bytes > 0"},
                "bytes",
            ),
        ],
    ],
}


def dashboard() -> Json:
    panels: list[Json] = []
    top = 0
    for heading, lines in SECTIONS.items():
        panels.append({"type": "row", "title": heading, "gridPos": {"x": 0, "y": top, "w": _WIDTH, "h": 1}})
        top += 1
        for line in lines:
            width, height = _WIDTH // len(line), 4 if line[0].type == "stat" else 8
            for place, panel in enumerate(line):
                panels.append(_panel(panel) | {"gridPos": {"x": place * width, "y": top, "w": width, "h": height}})
            top += height
    every_queue = {"multi": True, "includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}}
    variables = [
        {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"},
        _variable("cluster_queue", "ClusterQueue", "kueue_cluster_queue_info") | every_queue,
        _variable("resource", "Resource", '{__name__=~"kueue_(local|cluster)_queue_resource_usage"}')
        | {"current": {"text": "cpu", "value": "cpu"}},
    ]
    return {
        "uid": "tidegate",
        "title": "Tidegate",
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-1h", "to": "now"},
        "templating": {"list": variables},
        "panels": [{"id": number, **panel} for number, panel in enumerate(panels, 1)],
    }


def _panel(panel: Panel) -> Json:
    targets = [
        {"refId": chr(ord("A") + place), "expr": query, "legendFormat": legend}
        for place, (legend, query) in enumerate(panel.queries.items())
    ]
    color = {"mode": "fixed", "fixedColor": "text"} if panel.type == "stat" else {"mode": "palette-classic"}
    return {
        "type": panel.type,
        "title": panel.title,
        "description": panel.description,
        "datasource": _SOURCE,
        "fieldConfig": {"defaults": {"unit": panel.unit, "min": 0, "color": color}, "overrides": []},
        "targets": targets,
    }


def _variable(name: str, label: str, series: str) -> Json:
    query = f"label_values({series}, {name})"
    return {
        "name": name,
        "label": label,
        "type": "query",
        "datasource": _SOURCE,
        "query": query,
        "refresh": 2,
        "sort": 1,
    }
