"""Only the adapter's own notes count, whatever a tenant writes and whether or not the webhook saw it."""

import json

import pytest

from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.job_kinds import CUSTOM, ray_cluster, replicated_pods
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, STATEFUL_SETS, WORKLOADS
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.store.store import Store
from tools.kubernetes import sample_manifests as samples

RAY = CUSTOM["RayCluster"]
POD_SET = {"count": 1, "template": samples.pod_template({"cpu": "1"})}


def forged(obj, queue, **more):
    pod_set = {"name": "main", "count": 1, "flavors": {"cpu": queue}, "usage": {"cpu": "1"}}
    admission = {"attempt": 7, "clusterQueue": queue, "podSets": [pod_set]}
    note = {"signature": "0" * 32, "objectUid": obj["metadata"]["uid"], "admission": admission, **more}
    return json.dumps(note, separators=(",", ":"))


def annotate_unreviewed(tenant, resource, name, annotations, **more):
    patch = {"metadata": {"annotations": annotations, **more.pop("metadata", {})}, **more}
    return tenant.unreviewed("PATCH", resource.path(tenant.name, name), patch)


def test_a_forged_note_takes_no_quota_even_after_redis_is_emptied(tenant):
    tenant.queue(cpu=1)
    job = tenant.job("unlabelled", queue=None)
    note = {names.ADMISSION: forged(job, tenant.name)}
    assert "annotations" not in tenant.patch(JOBS, "unlabelled", {"metadata": {"annotations": note}})["metadata"]

    annotate_unreviewed(tenant, JOBS, "unlabelled", note)
    ray = tenant.add(RAY, "ray", ray_cluster(), queue=None)
    annotate_unreviewed(tenant, RAY, "ray", {names.ADMISSION: forged(ray, tenant.name)})
    pod = tenant.pod("pod", queue=None)
    roles = [{"name": "main", "count": 1, "spec": {}}]
    pod_note = forged(pod, tenant.name, workloadUid=pod["metadata"]["uid"], roles=roles)
    annotate_unreviewed(tenant, PODS, "pod", {names.ADMISSION: pod_note}, metadata={"labels": {marks.MANAGED: "true"}})
    workload = samples.kueue_object("Workload", "w", tenant.name, spec={"queueName": "none", "podSets": [POD_SET]})
    annotate_unreviewed(tenant, WORKLOADS, "w", {names.ADMISSION: forged(tenant.create(workload), tenant.name)})
    tenant.job("honest")
    tenant.wait_running("unlabelled", "honest")
    tenant.wait_used(1)

    with down_and_emptied(tenant.installed):
        pass
    store = Store.open(tenant.installed.redis.url)
    holders = [key for key in store.views.holders("kubernetes") if key.startswith(tenant.name)]
    store.close()
    assert holders == [f"{tenant.name}/{tenant.workload_name('honest')}"]


def test_a_note_that_was_copied_or_changed_does_not_let_a_job_run(tenant):
    tenant.queue(cpu=1)
    tenant.job("first")
    tenant.wait_running("first")
    note = tenant.get(JOBS, "first")["metadata"]["annotations"][names.ADMISSION]
    for name in ("copied", "changed"):
        uid = tenant.job(name)["metadata"]["uid"]
        text = note if name == "copied" else note.replace(json.loads(note)["objectUid"], uid)
        annotate_unreviewed(tenant, JOBS, name, {names.ADMISSION: text}, spec={"suspend": False})
    tenant.wait_running("first")
    tenant.wait_counts(pending=2, admitted=1)


def test_a_job_cannot_take_the_name_of_anothers_workload(tenant):
    tenant.queue(cpu=1)
    tenant.add(RAY, "ray", ray_cluster())
    tenant.wait_used(1)
    name = workload_of(tenant.get(RAY, "ray"))
    tenant.unreviewed(
        "POST", JOBS.path(tenant.name), tenant.job_manifest(name, annotations={names.CREATED_FOR: "x"}, suspend=True)
    )
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.get(RAY, "ray")["spec"]["suspend"] is False


@pytest.mark.parametrize("key", [names.EVICTED, "padding"])
def test_no_annotation_blocks_a_stop(tenant, key):
    tenant.queue(cpu=1)
    tenant.job("a")
    tenant.wait_pods("a")
    present = tenant.get(JOBS, "a")["metadata"]["annotations"]
    room = 256 * 1024 - len(key) - sum(len(name + value) for name, value in present.items())
    annotate_unreviewed(tenant, JOBS, "a", {key: "a&b" if key == names.EVICTED else "x" * room})
    tenant.set_active(tenant.workload_name("a"), False)
    tenant.wait_running()
    tenant.wait_used(0)


def test_a_job_with_a_strange_mark_is_stopped_when_it_grows(tenant):
    tenant.queue(cpu=1)
    tenant.job("a", completions=10)
    tenant.wait_pods("a")
    assert "only Tidegate" in refusal(tenant.patch, JOBS, "a", {"metadata": {"annotations": {names.EVICTED: "a&b"}}})
    annotate_unreviewed(tenant, JOBS, "a", {names.EVICTED: "a&b"})
    tenant.unreviewed("PATCH", JOBS.path(tenant.name, "a"), {"spec": {"parallelism": 10}})
    tenant.wait_counts(pending=1, admitted=0)
    tenant.wait_pods("a", 0)
    tenant.set_quota(10)
    tenant.wait_pods("a", 10)


def test_edits_made_while_redis_is_emptied_do_not_let_a_job_run_for_free(tenant):
    tenant.queue(cpu=2)
    tenant.job("annotated")
    tenant.add(RAY, "grown", ray_cluster())
    tenant.wait_field(RAY, "grown", "spec.suspend", False)
    tenant.wait_running("annotated")
    with down_and_emptied(tenant.installed):
        annotate_unreviewed(tenant, JOBS, "annotated", {"tidegate/after": "Not A Name"})
        path = "/spec/headGroupSpec/template/spec/containers/0/resources/requests/cpu"
        tenant.unreviewed("PATCH", RAY.path(tenant.name, "grown"), [{"op": "replace", "path": path, "value": "8"}])
    tenant.wait_field(RAY, "grown", "spec.suspend", True)
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.running() == {"annotated"}


def test_unsigned_notes_that_the_record_bears_out_are_signed_and_nothing_restarts(tenant):
    """As the released adapter left them."""
    installed = tenant.installed
    tenant.queue(cpu=7, flavor_spec={"nodeLabels": {"pool": "spot"}})
    tenant.plane.request(
        "PATCH", f"/api/v1/namespaces/{tenant.name}", {"metadata": {"labels": {names.ALLOW_SUBMIT: "true"}}}
    )
    tenant.job("job")
    tenant.add(RAY, "ray", ray_cluster())
    tenant.pod("single")
    for name in "ab":
        tenant.member(name, total=2)
    tenant.add(STATEFUL_SETS, "db", replicated_pods(1))
    store = Store.open(installed.redis.url)
    payload = tenant.job_manifest("deferred")
    deferred = {"namespace": tenant.name, "queue": "main", "executor": "kubernetes", "payload": payload}
    store.inboxes.send([Submit(name="deferred", requests={"cpu": "1"}, **deferred)])
    store.close()
    noted = [(JOBS, "job"), (JOBS, "deferred"), (RAY, "ray"), *((PODS, name) for name in ("single", "a", "b", "db-0"))]

    def notes():
        found = [(tenant.get(*each) or {}).get("metadata", {}).get("annotations", {}) for each in noted]
        assert all(names.ADMISSION in each for each in found)
        return [json.loads(each[names.ADMISSION]) for each in found]

    def versions():
        return [[tenant.get(*each)["metadata"].get(field) for field in ("uid", "generation")] for each in noted]

    signed, before = eventually(notes), versions()
    assert installed.adapter.stop() == 0
    for (resource, name), note in zip(noted, signed, strict=True):
        old = json.dumps({key: value for key, value in note.items() if key not in ("signature", "podsDigest")})
        annotate_unreviewed(tenant, resource, name, {names.ADMISSION: old, names.CREATION_SIGNATURE: None})
    installed.adapter.start()
    installed.wait_until_attached()
    eventually(lambda: all("signature" in each for each in notes()))
    with down_and_emptied(installed):
        pass
    tenant.wait_counts(pending=0, admitted=6)
    assert versions() == before


def test_a_workloads_marks_and_owners_are_guarded(tenant):
    tenant.queue(cpu=1)
    tenant.job("a")
    other = tenant.job("b")
    tenant.wait_condition("a", "Admitted")
    name, stored = tenant.workload_name("a"), tenant.workload("a")
    owners = [stored["metadata"]["ownerReferences"][0] | {"name": "b", "uid": other["metadata"]["uid"]}]
    for field, metadata in {
        names.MIRRORED: {"annotations": {names.MIRRORED: None}},
        "ownerReferences": {"ownerReferences": owners},
        labels.JOB_UID: {"labels": {labels.JOB_UID: None}},
    }.items():
        assert field in refusal(tenant.patch, WORKLOADS, name, {"metadata": metadata})

    early = samples.kueue_object("Workload", "early", tenant.name, spec={"queueName": "main", "podSets": [POD_SET]})
    early["metadata"]["annotations"] = {names.MIRRORED: '{"active":true,"priority":0,"place":[1,1]}'}
    tenant.create(early)
    tenant.wait_counts(pending=2, admitted=1)
    tenant.finish("a")
    eventually_equal(tenant.running, {"b"})
