"""Places outlive a restart, an emptied Redis and Kueue."""

import base64
import random

from msgspec.structs import replace

from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.job_kinds import controlled_by, template
from tests.support.kubernetes.placed_tenant import IN_A_RACK, uids
from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods.pod import gate_names
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, NODES, PODS, SECRETS, WORKLOADS
from tidegate.adapters.kubernetes.kube.signer import SIGNING_KEY_SECRET, Signer
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.compact_assignments import compact, read_assignment
from tidegate.engine.protocol.kueue_view import condition
from tidegate.engine.protocol.records import Admission, DomainCount, PodSetAssignment, TopologyAssignment
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.installation import NAMESPACE
from tools.kubernetes.sample_manifests import HOST


def noted_hosts(obj):
    admission = StartNote.claimed_by(obj).whole_admission()
    return admission and " ".join(host[-2:] for host in admission.pod_sets[0].hosts)


def test_moved_places_outlive_a_restart_and_an_emptied_redis(tenant, installed):
    tenant.racks("a0 a1 a2 b0 b1 b2").gang("job", 2)
    _, lost = tenant.wait_hosts("job", "a0 a1")
    for name in ("group-0", "group-1"):
        tenant.member(name, total=2, annotations=IN_A_RACK)
    eventually_equal(lambda: sorted(tenant.hosts("group").split()), ["b0", "b1"])
    on_b1, on_b0 = sorted(tenant.live_pods("group"), key=lambda pod: pod["spec"]["nodeName"], reverse=True)

    installed.adapter.stop()
    for host, pod in (("a1", lost), ("b1", on_b1)):
        tenant.delete(NODES, tenant.host(host))
        tenant.set_pod(pod, "Failed")
    installed.adapter = installed.start_adapter()
    survivor, replacement = tenant.wait_hosts("job", "a0 a2")
    eventually_equal(lambda: noted_hosts(tenant.get(JOBS, "job")), "a0 a2")
    eventually_equal(lambda: noted_hosts(tenant.get(PODS, on_b0["metadata"]["name"])), "b0 b2")

    with down_and_emptied(installed):
        tenant.add_nodes("a1 b1")
        tenant.set_pod(replacement, "Failed")
    assert uids(tenant.wait_hosts("job", "a0 a2"))[0] == survivor["metadata"]["uid"]
    tenant.member("group-2", total=2, annotations=IN_A_RACK)
    assert uids(tenant.wait_hosts("group", "b0 b2"))[0] == on_b0["metadata"]["uid"]
    tenant.gang("later", 2, asks={})
    tenant.wait_hosts("later", "a1 b1")


def admitted_by_kueue(tenant, job, place):
    metadata = {"name": tenant.workload_name(job["metadata"]["name"]), "ownerReferences": controlled_by(job)}
    count = sum(each.count for each in place.domains)
    pod_set = {"name": "main", "count": count, "template": {"metadata": {"annotations": IN_A_RACK}, **template()}}
    manifest = samples.kueue_object("Workload", "", spec={"queueName": QUEUE, "podSets": [pod_set]})
    created = tenant.unreviewed("POST", WORKLOADS.path(tenant.name), manifest | {"metadata": metadata})
    assigned = {"name": "main", "count": count, "flavors": {"cpu": tenant.name}, "resourceUsage": {"cpu": str(count)}}
    pod_sets = [assigned | {"topologyAssignment": compact(place)}]
    conditions = [condition(each, True, each, "", 1000) for each in ("QuotaReserved", "Admitted")]
    status = {"conditions": conditions, "admission": {"clusterQueue": tenant.name, "podSetAssignments": pod_sets}}
    return tenant.unreviewed("PATCH", WORKLOADS.path_of(created, "status"), {"status": status})


def place_on(hosts):
    return TopologyAssignment((HOST,), tuple(DomainCount((host,), 1) for host in hosts))


def test_the_gated_pods_of_a_job_that_kueue_placed_are_released_to_its_place(tenant, installed):
    tenant.racks("a0 a1 b0 b1 b2")
    with down_and_emptied(installed):
        manifest = tenant.job_manifest("job", parallelism=2, completions=2, completionMode="Indexed", suspend=True)
        job = tenant.unreviewed("POST", JOBS.path(tenant.name), manifest)
        marks = {
            "labels": {labels.POD_SET: "main"},
            "annotations": IN_A_RACK | {labels.WORKLOAD: tenant.workload_name("job")},
        }
        pod = {"schedulingGates": [{"name": TOPOLOGY_GATE}], "tolerations": [tenant.taint]}
        start = {"spec": {"suspend": False, "template": {"metadata": marks, "spec": pod}}}
        tenant.unreviewed("PATCH", JOBS.path_of(job), start)
        admitted_by_kueue(tenant, job, place_on(map(tenant.host, ("b1", "b2"))))
        before = tenant.wait_hosts("job", "- -")
    assert uids(tenant.wait_hosts("job", "b1 b2")) == uids(before)
    tenant.gang("next", 3, asks={})
    tenant.wait_hosts("next", "a0 a1 b0")
    tenant.set_active(tenant.workload_name("job"), False)
    for each in before:
        tenant.set_pod(each, "Failed")
    eventually(lambda: not gate_names(tenant.get(JOBS, "job")["spec"]["template"]))


def test_a_place_that_no_note_holds_comes_from_the_workload(tenant):
    tenant.racks("a0 b0 b1")
    tenant.gang("job", 2)
    tenant.wait_hosts("job", "b0 b1")
    tenant.wait_condition("job", "Admitted")
    before, signer = uids(tenant.live_pods()), Signer()
    secret = tenant.plane.request("GET", SECRETS.path(NAMESPACE, SIGNING_KEY_SECRET))
    signer.use(base64.b64decode(secret["data"]["key"]))
    with down_and_emptied(tenant.installed):
        job = tenant.get(JOBS, "job")
        bare = replace(StartNote.on(job, signer), places="").encode(signer)
        tenant.unreviewed("PATCH", JOBS.path_of(job), {"metadata": {"annotations": {names.ADMISSION: bare}}})
    eventually(lambda: StartNote.on(tenant.get(JOBS, "job"), signer).places)
    assert uids(tenant.live_pods()) == before
    assert tenant.get(JOBS, "job")["metadata"]["generation"] == job["metadata"]["generation"]


def test_a_place_of_5000_hosts_fits_in_the_workload_and_in_the_note(tenant):
    rng, signer = random.Random(1), Signer()
    signer.use(b"key")
    pools = [f"gke-training-europe-west4-a3-ultragpu-pool-{n:02}-{rng.getrandbits(32):08x}" for n in range(50)]
    place = place_on(f"{rng.choice(pools)}-{rng.getrandbits(32):08x}" for _ in range(5000))
    admission = Admission(1, "queue", (PodSetAssignment("main", 5000, {}, {}, topology_assignment=place),))
    job = tenant.job("job", queue=None, suspend=True)
    note = StartNote(job["metadata"]["uid"], admission).under(admission).encode(signer)
    job = tenant.unreviewed("PATCH", JOBS.path_of(job), {"metadata": {"annotations": {names.ADMISSION: note}}})
    assert StartNote.on(job, signer).whole_admission() == admission
    tenant.installed.adapter.stop()
    try:
        stored = admitted_by_kueue(tenant, job, place)
        assert read_assignment(stored["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]) == place
        tenant.delete(JOBS, "job")
    finally:
        tenant.installed.adapter = tenant.installed.start_adapter()
