"""What stands in for the log once Redis is emptied, and what a tenant cannot pass off as that."""

import json

from tests.adapters.kubernetes.kinds.stray_pods.test_leftover_pods import PREEMPTING, SLOW, run_job, wait_terminating
from tests.adapters.kubernetes.kinds.test_notes import RAY, annotate_unreviewed, forged
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.job_kinds import ray_cluster, replicated_pods
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, PODS, STATEFUL_SETS, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.store.store import Store


def note_on(tenant, resource, name):
    return dig(tenant.get(resource, name), "metadata", "annotations", names.ADMISSION, default="")


def unsign(tenant, resource, name):
    """As the released adapter wrote it."""
    note = json.loads(note_on(tenant, resource, name))
    old = {key: value for key, value in note.items() if key not in ("signature", "podsDigest", "generation")}
    annotate_unreviewed(tenant, resource, name, {names.ADMISSION: json.dumps(old), names.CREATION_SIGNATURE: None})


def wait_mirrored_as_admitted(tenant, count):
    def admitted():
        return sum(bool(dig(each, "status", "admission")) for each in tenant.list(WORKLOADS))

    eventually_equal(admitted, count)


def test_the_pods_of_jobs_that_have_gone_are_charged_again(tenant):
    tenant.queue(cpu=4, preemption=PREEMPTING)
    pods = [run_job(tenant, name) for name in ("deleted", "orphaned", "unmarked")]
    marks = tenant.get(PODS, pods[0])["metadata"]
    annotate_unreviewed(tenant, PODS, pods[2], {names.CHARGE: None})  # As Kueue would have started it.
    evicted = tenant.pod("evicted", spec=SLOW)
    tenant.wait_used(4)
    eventually_equal(lambda: tenant.pod_states()["evicted"], "started")
    tenant.schedule("evicted")
    wait_mirrored_as_admitted(tenant, 4)
    tenant.set_active(workload_of(evicted), False)
    wait_terminating(tenant, "evicted")
    tenant.delete(JOBS, "deleted")
    tenant.delete(JOBS, "orphaned", "Orphan")
    eventually_equal(lambda: len(tenant.list(JOBS)), 1)
    wait_terminating(tenant, pods[0])
    tenant.job("next")
    changed = {labels.WORKLOAD: "other", names.CHARGE: marks["annotations"][names.CHARGE]}
    for name, annotations in (("copied", marks["annotations"]), ("changed", changed)):
        tenant.pod(name, queue=None)
        annotate_unreviewed(tenant, PODS, name, annotations, metadata={"labels": {labels.POD_SET: "main"}})
    with down_and_emptied(tenant.installed):
        # The garbage collector would do this, but takes half a minute to learn of a new CRD.
        workload = WORKLOADS.path(tenant.name, tenant.workload_name("unmarked"))
        tenant.unreviewed("PATCH", workload, {"metadata": {"ownerReferences": None}})
        tenant.delete(JOBS, "unmarked", "Orphan")
        eventually(lambda: tenant.get(JOBS, "unmarked") is None)

    eventually(lambda: tenant.record("next"))
    store = Store.open(tenant.installed.redis.url)
    holders = store.views.workloads([key for key in store.views.holders() if key.startswith(tenant.name)]).values()
    store.close()
    charged = {each.name.split("-")[1]: each.admission.pod_sets[0].usage for each in holders}
    assert charged == {name: {"cpu": "1"} for name in ("deleted", "orphaned", "unmarked", "evicted")}
    tenant.job("urgent", cpu=4, labels=tenant.priority_label(9))
    for pod in pods:
        wait_terminating(tenant, pod)
    assert tenant.running() == set()
    for pod in (*pods, "evicted"):
        tenant.kill(pod)
    tenant.wait_running("urgent")


def test_an_upgrade_with_an_emptied_redis_restarts_nothing_and_believes_no_forgery(tenant):
    tenant.queue(cpu=7, flavor_spec={"nodeLabels": {"pool": "spot"}})
    namespace = {"metadata": {"labels": {names.ALLOW_SUBMIT: "true"}}}
    tenant.plane.request("PATCH", f"/api/v1/namespaces/{tenant.name}", namespace)
    template = tenant.job("job")["spec"]["template"]
    tenant.add(RAY, "ray", ray_cluster())
    tenant.pod("single")
    for name in "ab":
        tenant.member(name, total=2)
    tenant.add(STATEFUL_SETS, "db", replicated_pods(1))
    store = Store.open(tenant.installed.redis.url)
    deferred = {"namespace": tenant.name, "queue": "main", "executor": "kubernetes"}
    payload = tenant.job_manifest("deferred")
    store.inboxes.send([Submit(name="deferred", requests={"cpu": "1"}, payload=payload, **deferred)])
    store.close()
    noted = [(JOBS, "job"), (JOBS, "deferred"), (RAY, "ray"), *((PODS, name) for name in ("single", "a", "b", "db-0"))]

    def versions():
        return [[tenant.get(*each)["metadata"].get(field) for field in ("uid", "generation")] for each in noted]

    eventually(lambda: all(note_on(tenant, *each) for each in noted))
    wait_mirrored_as_admitted(tenant, 6)
    before, cheat = versions(), tenant.job("cheat")
    tenant.wait_condition("cheat", "QuotaReserved", "False")
    with down_and_emptied(tenant.installed):
        for each in noted:
            unsign(tenant, *each)
        annotate_unreviewed(
            tenant, JOBS, "cheat", {names.ADMISSION: forged(cheat, tenant.name)}, spec={"suspend": False}
        )

    eventually_equal(lambda: [each[1] for each in noted if "signature" not in note_on(tenant, *each)], [])
    tenant.wait_running("job", "deferred")
    tenant.wait_state("cheat", "Pending")
    tenant.wait_counts(pending=1, admitted=6)
    tenant.wait_used(7)
    assert versions() == before
    assert tenant.installed.redis.client.hexists("{tidegate}:workloads", f"{tenant.name}/deferred")
    tenant.set_active(tenant.workload_name("job"), False)
    tenant.wait_field(JOBS, "job", "spec.template", template)


def test_a_note_whose_admission_has_ended_cannot_be_put_back(tenant):
    tenant.queue(cpu=1)
    tenant.job("cheat", completions=2)
    tenant.wait_pods("cheat")
    note = note_on(tenant, JOBS, "cheat")
    tenant.job("honest")
    tenant.patch(JOBS, "cheat", {"spec": {"parallelism": 2, "suspend": True}})  # A new record, with no attempts.
    tenant.wait_running("honest")
    tenant.patch(JOBS, "cheat", {"spec": {"parallelism": 1}})
    tenant.wait_condition("cheat", "QuotaReserved", "False")

    def replay():
        annotate_unreviewed(tenant, JOBS, "cheat", {names.ADMISSION: note}, spec={"suspend": False})

    def assert_only_the_honest_one_runs():
        eventually_equal(lambda: note_on(tenant, JOBS, "cheat"), "")
        tenant.wait_state("cheat", "Pending")
        assert tenant.running() == {"honest"}

    replay()
    assert_only_the_honest_one_runs()
    generation = tenant.patch(JOBS, "honest", {"spec": {"activeDeadlineSeconds": 9000}})["metadata"]["generation"]
    eventually_equal(lambda: json.loads(note_on(tenant, JOBS, "honest"))["generation"], generation)
    tenant.wait_condition("honest", "Admitted")
    with down_and_emptied(tenant.installed):
        replay()
        tenant.unreviewed("PATCH", JOBS.path(tenant.name, "honest"), {"spec": {"activeDeadlineSeconds": 9001}})
    assert_only_the_honest_one_runs()
    assert tenant.get(JOBS, "honest")["metadata"]["generation"] == generation + 1


def test_a_ray_cluster_that_the_release_charged_too_little_is_charged_in_full_as_it_runs(tenant):
    tenant.queue(cpu=4)
    tenant.add(RAY, "ray", ray_cluster(small=1))
    tenant.wait_field(RAY, "ray", "spec.suspend", False)
    assert tenant.installed.adapter.stop() == 0
    try:
        unsign(tenant, RAY, "ray")
        bound = [{"op": "add", "path": "/spec/workerGroupSpecs/0/minReplicas", "value": 5}]
        generation = tenant.unreviewed("PATCH", RAY.path(tenant.name, "ray"), bound)["metadata"]["generation"]
    finally:
        tenant.installed.adapter.start()
        tenant.installed.wait_until_attached()
    tenant.wait_used(6)
    eventually(lambda: "signature" in note_on(tenant, RAY, "ray"))
    tenant.job("next")
    tenant.wait_counts(pending=1, admitted=1)
    assert tenant.get(RAY, "ray")["metadata"]["generation"] == generation
    tenant.delete(RAY, "ray")
    tenant.wait_running("next")
    tenant.wait_used(1)
