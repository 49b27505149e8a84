"""What the API server is told that this server has.

No resource can be listed, watched or deleted, so the garbage collector and the deletion of a namespace pass them by.
"""

from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, LOCAL_QUEUES, Json
from tidegate.adapters.kubernetes.kube.visibility_api import (
    EXPLANATIONS,
    GROUP,
    HISTORIES,
    PENDING_WORKLOADS,
    SUMMARY_KIND,
    VERSIONS,
)
from tidegate.workers.visibility.openapi import specification


def documents() -> dict[str, Json]:
    """By path."""
    versions = [{"groupVersion": f"{GROUP}/{version}", "version": version} for version in VERSIONS]
    group = {"name": GROUP, "versions": versions, "preferredVersion": versions[0]}
    lists = {
        f"/apis/{each['groupVersion']}": {
            "kind": "APIResourceList",
            "apiVersion": "v1",
            "groupVersion": each["groupVersion"],
            "resources": _resources(),
        }
        for each in versions
    }
    return lists | {
        "/openapi/v2": specification(),
        "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": [group]},
        f"/apis/{GROUP}": {"kind": "APIGroup", "apiVersion": "v1", **group},
    }


def _resources() -> list[Json]:
    found = []
    for each in (CLUSTER_QUEUES, LOCAL_QUEUES):
        found.append(_entry(each.plural, each.kind.lower(), each.kind, each.namespaced, []))
        found.append(_entry(f"{each.plural}/{PENDING_WORKLOADS}", "", SUMMARY_KIND, each.namespaced, ["get"]))
    return found + [
        _entry(each.plural, each.kind.lower(), each.kind, True, ["get"]) for each in (EXPLANATIONS, HISTORIES)
    ]


def _entry(name: str, singular: str, kind: str, namespaced: bool, verbs: list[str]) -> Json:
    return {"name": name, "singularName": singular, "namespaced": namespaced, "kind": kind, "verbs": verbs}
