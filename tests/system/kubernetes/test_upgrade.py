"""Jobs in flight outlive an upgrade from format 1.

The fixture is the Redis data and the cluster's objects as commit e5b3fb7 left them, in a queue of 4 CPUs. It stands for
what users hold, so it is never written again.
"""

import base64
import gzip
import json
import urllib.request

from tests.support.kubernetes.tenant import RESOURCES, Tenant
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.store import Store
from tools.stored_format import FIXTURES, stored_commands

# What is stored grows older every day: admissions would time out waiting for their pods, and finished work expire.
SETTINGS = {
    "featureGates": {"DisableWaitForPodsReady": True},
    "tidegate": {"retention": {"finishedWorkloads": "36500d"}},
}
FIXTURE = FIXTURES / "1-kubernetes"
STORED = {
    "running": "Admitted",
    "admitted": "Admitted",  # Its Job has not been started yet.
    "stopping": "Evicting",  # Its Job is suspended, and its pod is still there.
    "evicted": "Evicting",  # Its Job has not been suspended yet.
    "waiting": "Pending",
    "uncreated": "Pending",  # It waits in Redis alone.
    "other": "Finished",
}


def put_in_etcd(plane, objects):
    """The API server would give each a new uid, and drop its status."""

    def put(obj):
        resource, metadata = RESOURCES[obj["kind"]], obj["metadata"]
        group = obj["apiVersion"].rpartition("/")[0]
        parts = group if "." in group else "", resource.plural, metadata.get("namespace"), metadata["name"]
        entry = {"key": "/".join(["/registry", *filter(None, parts)]), "value": json.dumps(obj)}
        return {"requestPut": {field: base64.b64encode(text.encode()).decode() for field, text in entry.items()}}

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(f"{plane.etcd_url}/v3/kv/txn", json.dumps({"success": [*map(put, objects)]}).encode()).close()


def load_cluster(tenant, objects):
    # The Job controller must know the pods before their Jobs, or it makes more. Without owners they are not collected.
    pods = [obj for obj in objects if obj["kind"] == "Pod"]
    ownerless = {"ownerReferences": [], "finalizers": []}
    put_in_etcd(tenant.plane, [pod | {"metadata": pod["metadata"] | ownerless} for pod in pods])
    eventually_equal(lambda: len(tenant.list(PODS)), len(pods))
    put_in_etcd(tenant.plane, objects)


def load_redis(store, plane):
    """Only the cluster's identity is changed, to that of this control plane."""
    commands = stored_commands(FIXTURE / "keys.jsonl.gz")
    [theirs] = (command[2] for command in commands if command[1] == store.keys.clusters.encode())
    ours = plane.request("GET", "/api/v1/namespaces/kube-system")["metadata"]["uid"].encode()
    store.connection.flushall()
    for command in commands:
        store.connection.execute_command(*(part.replace(theirs, ours) for part in command))


def test_jobs_in_flight_are_taken_over_without_a_restart(installed):
    objects = json.loads(gzip.decompress((FIXTURE / "objects.json.gz").read_bytes()))
    tenant, store = Tenant(installed), Store.open(installed.redis.url)
    tenant.name = objects[0]["metadata"]["name"]
    tenant._cluster_scoped = [RESOURCES[obj["kind"]].path_of(obj) for obj in objects[1:3]]

    def by_job(field):
        return {(each.owner or each).name: getattr(each, field) for each in store.views.scan_workloads()}

    assert installed.adapter.stop() == installed.admitter.stop() == 0
    try:
        load_cluster(tenant, objects)
        load_redis(store, tenant.plane)
        assert by_job("state") == STORED
        job, [pod], uids = tenant.get(JOBS, "running"), tenant.pods("running"), by_job("uid")
        installed.admitter.start()
        installed.adapter.start()

        tenant.wait_running("running", "admitted", "waiting", "uncreated")
        changed = {"stopping": "Pending", "evicted": "Pending", "waiting": "Admitted", "uncreated": "Admitted"}
        assert by_job("state") == STORED | changed
        assert by_job("uid") == uids
        for name in ("stopping", "evicted"):
            eventually(lambda name=name: not tenant.get(JOBS, name)["spec"]["template"]["spec"].get("nodeSelector"))

        assert tenant.get(JOBS, "running")["metadata"]["generation"] == job["metadata"]["generation"]
        assert [each["metadata"]["uid"] for each in tenant.pods("running")] == [pod["metadata"]["uid"]]
        # The Job controller drops its finalizer if it sees the loaded pod before its Job, and would not count its end.
        tenant.patch(PODS, pod["metadata"]["name"], {"metadata": {"finalizers": ["batch.kubernetes.io/job-tracking"]}})
        tenant.finish("running")
        eventually_equal(lambda: by_job("outcome")["running"], "Succeeded")
        assert by_job("attempt") == dict.fromkeys(STORED, 1)
        assert verify(store).differences == []
    finally:
        tenant.clear()
        store.close()
