"""A job is charged for what the cluster adds to its pods, and none of them is created beyond its quota."""

import json

import pytest

from tests.adapters.kubernetes.kinds.test_children import JOB_SETS
from tests.adapters.kubernetes.kinds.test_lost_log import note_on
from tests.adapters.kubernetes.kinds.test_notes import annotate_unreviewed
from tests.adapters.kubernetes.kinds.test_recovery import down_and_emptied
from tests.support.kubernetes.injector import PROXY_CPU, injecting, raised_to, sidecar, with_proxy
from tests.support.kubernetes.job_kinds import controlled_by, manifest, replicated_job, template
from tests.support.kubernetes.kinds_tenant import refusal, workload_of
from tests.support.kubernetes.tenant import QUEUE
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.kinds.pods.pod import MANAGED, SUSPENDING_PARENT, gate_names
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import JOBS, LIMIT_RANGES, PODS, WORKLOADS, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.protocol.kueue_view import GROWTH_PENDING, condition
from tools.kubernetes.control_plane import ApiError


def container(name, cpu, **more):
    return {"name": name, "image": "image", "resources": {"requests": {"cpu": cpu}}, **more}


def make_child(tenant, job_set, index):
    """As JobSet's controller does."""
    made = tenant.get(JOB_SETS, job_set)
    each = made["spec"]["replicatedJobs"][index]
    tenant.add(JOBS, each["name"], each["template"]["spec"], queue=None, ownerReferences=controlled_by(made))


def in_two_stages():
    """It is ready once the first is."""
    later = replicated_job("meshed", template=with_proxy("2")) | {
        "dependsOn": [{"name": "plain", "status": "Complete"}]
    }
    return [replicated_job("plain"), later]


def report_ready(tenant, job_set, stage):
    tenant.patch(JOB_SETS, job_set, {"status": {"replicatedJobsStatus": [{"name": stage, "ready": 1}]}}, "status")


def started_template(tenant, job):
    return tenant.get(JOBS, job)["spec"]["template"]


def test_a_job_in_a_mesh_runs_and_is_charged_for_its_sidecars(tenant):
    tenant.queue(cpu=3)  # It has no quota for the sidecars' memory, which is then not counted.
    with injecting(tenant, sidecar("250m")):
        tenant.job("a", parallelism=2, completions=2)
        first, second = tenant.wait_pods("a", 2)
        tenant.wait_used("2500m")
        tenant.job("next")
        with down_and_emptied(tenant.installed):
            pass
        tenant.wait_state("next", "Pending")
        assert tenant.record("a")["admission"]["podSets"][0]["usage"] == {"cpu": "2500m"}
        tenant.set_pod(first, "Succeeded")
        tenant.wait_pods("next")
        tenant.wait_used("2500m")
        tenant.set_pod(second, "Succeeded")
        tenant.wait_state("a", "Finished")
        assert tenant.record("a")["attempt"] == 1


def test_a_job_that_does_not_fit_at_its_true_size_waits_and_holds_no_quota(tenant):
    tenant.queue(cpu=1)
    with injecting(tenant, sidecar()):
        tenant.job("a", template=with_proxy("49"))
        tenant.wait_event("LargerPods", "cpu=49, memory=64Mi more in pod set main")
        eventually(lambda: "50" in tenant.wait_condition("a", "QuotaReserved", "False")["message"])
        tenant.job("b")
        tenant.finish("b")
        tenant.wait_state("b", "Finished")
        assert (tenant.record("a")["attempt"], tenant.pods("a")) == (1, [])
        erased = {"metadata": {"annotations": {names.LARGER_PODS: None}}}
        assert "only Tidegate" in refusal(tenant.patch, JOBS, "a", erased)

        tenant.patch(JOBS, "a", {"spec": {"template": {"metadata": {"annotations": {PROXY_CPU: None}}}}})
        tenant.wait_pods("a")
        tenant.wait_used(1)


def test_jobs_that_fit_only_one_at_a_time_do_not_wait_for_each_other(tenant):
    tenant.queue(cpu=0)
    with injecting(tenant, sidecar("500m")):
        for name in "ab":
            tenant.job(name)
        tenant.wait_counts(2, 0)
        tenant.set_quota(2)
        [first] = eventually(lambda: [name for name in "ab" if tenant.pods(name)])
        tenant.wait_used("1500m")
        tenant.finish(first)
        tenant.wait_pods("b" if first == "a" else "a")


def test_a_later_pod_that_is_larger_waits_while_the_others_run(tenant):
    tenant.queue(cpu=2)
    jobs = in_two_stages()
    with injecting(tenant, sidecar()):
        workload = workload_of(tenant.add(JOB_SETS, "set", {"replicatedJobs": jobs}))
        tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
        make_child(tenant, "set", 0)
        [plain] = tenant.wait_pods("plain")
        report_ready(tenant, "set", "plain")
        tenant.wait_workload_condition(workload, "PodsReady")
        make_child(tenant, "set", 1)
        tenant.wait_event("LargerPods", "cpu=2, memory=64Mi more in pod set meshed")
        tenant.wait_event("FailedCreate", "requests cpu=3, memory=64Mi, and can be created once its job has quota")
        assert tenant.pods("meshed") == []
        with tenant.outage():
            pass
        tenant.set_quota(4)
        tenant.wait_used(4)
        tenant.patch(JOBS, "meshed", {"spec": {"backoffLimit": 9}})  # It spares the test the controller's backoff.
        tenant.wait_pods("meshed")
        assert (tenant.pods("plain"), tenant.record_named(workload)["attempt"]) == ([plain], 1)


def test_a_limit_range_is_charged_as_it_is_when_a_pod_is_made(tenant):
    tenant.queue(cpu=3)
    spec = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]}
    tenant.add(LIMIT_RANGES, "defaults", spec, queue=None)
    tenant.job("a", pod={"containers": [{"name": "main", "image": "image"}]}, completions=2)
    [first] = tenant.wait_pods("a")
    spec["limits"][0]["defaultRequest"]["cpu"] = "3"
    tenant.patch(LIMIT_RANGES, "defaults", {"spec": spec})
    probe = "POST", f"{PODS.path(tenant.name)}?dryRun=All", manifest(PODS, "p", started_template(tenant, "a")["spec"])
    eventually(lambda: tenant.plane.request(*probe)["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "3")
    tenant.set_pod(first, "Succeeded")
    tenant.wait_used(3)
    tenant.wait_pods("a")


def test_an_edit_cannot_take_the_charge_off_a_template(tenant):
    """Not even one that its tenant had copied there from an earlier start."""
    tenant.queue(cpu=1)
    workload = workload_of(tenant.add(JOB_SETS, "set", {"replicatedJobs": [replicated_job("a")]}))
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    started = tenant.get(JOB_SETS, "set")["spec"]["replicatedJobs"]
    tenant.set_active(workload, False)
    eventually(lambda: names.ADMISSION not in tenant.get(JOB_SETS, "set")["metadata"]["annotations"])
    tenant.patch(JOB_SETS, "set", {"spec": {"replicatedJobs": started}})
    tenant.set_active(workload, True)
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    edited = tenant.patch(JOB_SETS, "set", {"spec": {"replicatedJobs": [replicated_job("a")]}})
    marks = edited["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["metadata"]
    assert labels.POD_SET in marks["labels"] and {names.CHARGE, labels.WORKLOAD} <= marks["annotations"].keys()


def test_a_note_that_the_adapter_did_not_sign_grants_no_larger_pods(tenant):
    tenant.queue(cpu=1)
    tenant.job("a")
    tenant.wait_pods("a")
    note = json.loads(note_on(tenant, JOBS, "a")) | {"realRequests": {"main": {"cpu": "50"}}}
    del note["signature"]
    annotate_unreviewed(tenant, JOBS, "a", {names.ADMISSION: json.dumps(note)})
    eventually(lambda: "signature" in note_on(tenant, JOBS, "a"))
    assert "realRequests" not in note_on(tenant, JOBS, "a")


def test_only_a_pod_that_is_larger_than_its_charge_needs_the_webhook(tenant):
    tenant.queue(cpu="300m")
    tenant.job("a", cpu="300m")
    tenant.wait_running("a")
    marks, always = started_template(tenant, "a")["metadata"], {"restartPolicy": "Always"}
    small, medium, whole = container("a", "100m"), container("b", "200m"), container("c", "300m")

    def needs_it(spec):
        pod = manifest(PODS, "probe", {"containers": [small], **spec}, None, **marks)
        try:
            tenant.plane.request("POST", f"{PODS.path(tenant.name)}?dryRun=All", pod)
        except ApiError as error:
            assert "failed calling webhook" in str(error) and "larger-pods.tidegate" in str(error)
            return True
        return False

    def other(**requests):
        return {"containers": [small, {"name": "other", "image": "image", "resources": {"requests": requests}}]}

    with tenant.outage():
        for spec, is_larger in [
            ({"containers": [small, medium]}, False),
            ({"containers": [small, container("b", "201m")]}, True),
            ({"containers": [small, {"name": "b", "image": "image", "resources": {"limits": {"cpu": "1"}}}]}, True),
            ({"containers": [container(f"c{n}", "3m") for n in range(100)]}, False),
            ({"initContainers": [whole]}, False),
            ({"initContainers": [container("c", "301m")]}, True),
            ({"initContainers": [medium | always]}, False),
            ({"initContainers": [whole | always]}, True),
            ({"initContainers": [whole, medium | always]}, False),
            ({"initContainers": [medium | always, whole]}, True),
            ({"initContainers": [container(f"i{n}", "2m") | always for n in range(100)]}, False),
            ({"initContainers": [container(f"i{n}", "3m") | always for n in range(100)]}, True),
            ({"initContainers": [container(f"i{n}", "300m") for n in range(1000)]}, False),
            ({"initContainers": [*(container(f"i{n}", "1m") | always for n in range(30)), whole]}, True),
            ({"containers": [container(f"c{n}", "0") for n in range(2001)]}, True),
            ({"resources": {"requests": {"cpu": "300m"}}}, False),
            ({"resources": {"requests": {"cpu": "1"}}}, True),
            (other(memory="0"), False),
            (other(memory="1"), True),
        ]:
            assert needs_it(spec) == is_larger, spec


def test_a_copy_of_a_started_template_is_not_charged_to_the_job(tenant):
    tenant.queue(cpu=9)
    tenant.job("a")
    tenant.wait_pods("a")
    marks = started_template(tenant, "a")["metadata"]
    marks["labels"] = {labels.POD_SET: marks["labels"][labels.POD_SET]}
    tenant.job("copy", queue=None, template={"metadata": marks, **template(2)})
    tenant.wait_pods("copy")
    assert names.LARGER_PODS not in tenant.get(JOBS, "a")["metadata"]["annotations"]


def test_plain_pods_and_groups_are_charged_as_they_were_created(tenant):
    tenant.queue(cpu=9)
    with injecting(tenant, raised_to("1500m")):
        tenant.pod("alone")
        for name in ("first", "second"):
            tenant.member(name, 2)
        tenant.wait_used("4500m")


def test_an_elastic_job_grows_at_its_true_size(tenant):
    tenant.queue(cpu=4)
    with injecting(tenant, sidecar("1")):
        tenant.job("a", annotations={labels.ELASTIC_JOB: "true"}, completions=9)
        tenant.wait_used(2)
        tenant.patch(JOBS, "a", {"spec": {"parallelism": 3}})
        tenant.wait_condition("a", GROWTH_PENDING)
        eventually_equal(lambda: sorted(bool(gate_names(pod)) for pod in tenant.pods("a")), [False, True, True])
        tenant.set_quota(6)
        tenant.wait_used(6)
        eventually_equal(lambda: [gate_names(pod) for pod in tenant.pods("a")], [[], [], []])


def test_an_orphan_stays_charged_for_its_sidecar_when_redis_is_emptied(tenant):
    tenant.queue(cpu=2)
    with injecting(tenant, sidecar("1")):
        tenant.job("a")
        tenant.wait_pods("a")
    workload = tenant.workload_name("a")
    eventually(lambda: "'cpu': '2'" in str(dig(tenant.get(WORKLOADS, workload), "status", "admission")))
    with down_and_emptied(tenant.installed):
        # The garbage collector would do this, but takes half a minute to learn of a new CRD.
        tenant.unreviewed("PATCH", WORKLOADS.path(tenant.name, workload), {"metadata": {"ownerReferences": None}})
        tenant.delete(JOBS, "a", "Orphan")
        eventually(lambda: tenant.get(JOBS, "a") is None)
    assert eventually(lambda: tenant.record_named(workload))["admission"]["podSets"][0]["usage"] == {"cpu": "2"}


def test_a_job_that_is_only_starting_gives_its_quota_back_rather_than_wait_for_a_pod_set(tenant):
    """Two such jobs would each hold what the other lacks."""
    tenant.queue(cpu=2)
    jobs = [replicated_job("plain"), replicated_job("meshed", template=with_proxy("2"))]
    with injecting(tenant, sidecar()):
        tenant.add(JOB_SETS, "set", {"replicatedJobs": jobs})
        tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
        make_child(tenant, "set", 0)
        tenant.wait_pods("plain")
        make_child(tenant, "set", 1)
        tenant.wait_event("LargerPods", "so it queues again")
        tenant.wait_used(0)


def test_a_pod_cannot_take_the_size_of_another_pod_set_by_its_label(tenant):
    tenant.queue(cpu=5)
    jobs = [replicated_job("small"), replicated_job("large", template=template(4))]
    job_set = tenant.add(JOB_SETS, "set", {"replicatedJobs": jobs})
    tenant.wait_field(JOB_SETS, "set", "spec.suspend", False)
    marks = tenant.get(JOB_SETS, "set")["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["metadata"]
    marks["labels"][labels.POD_SET] = "large"
    raised = manifest(PODS, "p", template(3)["spec"], None, ownerReferences=controlled_by(job_set), **marks)
    assert "once its job has quota" in refusal(tenant.create, raised)


@pytest.mark.parametrize("down", [lambda tenant: tenant.outage(), lambda tenant: down_and_emptied(tenant.installed)])
def test_pods_that_no_webhook_saw_are_charged_when_the_adapter_starts(tenant, down):
    tenant.queue(cpu=2)
    tenant.job("a", completions=2)
    [first] = tenant.wait_pods("a")
    with injecting(tenant, sidecar("2")), down(tenant):
        tenant.unregister_checks()
        tenant.set_pod(first, "Succeeded")
        [second] = eventually(lambda: [pod for pod in tenant.pods("a") if len(pod["spec"]["containers"]) == 2])
        tenant.schedule(second["metadata"]["name"])
    tenant.wait_used(3)
    eventually(lambda: "realRequests" in note_on(tenant, JOBS, "a"))
    assert [pod["metadata"]["uid"] for pod in tenant.pods("a")] == [second["metadata"]["uid"]]
    assert tenant.record("a")["attempt"] == 1
    tenant.set_pod(second, "Succeeded")


@pytest.mark.parametrize("marks", [{"labels": {MANAGED: "true"}}, {"annotations": {SUSPENDING_PARENT: "deployment"}}])
def test_the_marks_of_a_queued_pod_on_a_template_do_not_make_a_sidecar_free(tenant, marks):
    tenant.queue(cpu=3)
    with injecting(tenant, sidecar("1")):
        tenant.job("a", template={"metadata": marks, **template()})
        tenant.wait_pods("a")
    assert tenant.record("a")["admission"]["podSets"][0]["usage"] == {"cpu": "2"}


def test_a_job_that_kueue_started_is_charged_for_its_sidecar_when_it_is_adopted(tenant):
    tenant.queue(cpu=2)
    with injecting(tenant, sidecar("1")), down_and_emptied(tenant.installed):
        tenant.unregister_checks()
        job = tenant.unreviewed("POST", JOBS.path(tenant.name), tenant.job_manifest("a", suspend=True))
        spec = {"queueName": QUEUE, "podSets": [{"name": "main", "template": template()}]}
        workload = manifest(WORKLOADS, workload_of(job), spec, None, ownerReferences=controlled_by(job))
        created = tenant.unreviewed("POST", WORKLOADS.path(tenant.name), workload)
        assigned = {"name": "main", "count": 1, "flavors": {"cpu": tenant.name}, "resourceUsage": {"cpu": "1"}}
        status = {
            "conditions": [condition(each, True, each, "", 1000) for each in ("QuotaReserved", "Admitted")],
            "admission": {"clusterQueue": tenant.name, "podSetAssignments": [assigned]},
        }
        tenant.unreviewed("PATCH", WORKLOADS.path_of(created, "status"), {"status": status})
        marks = {"labels": {labels.POD_SET: "main"}, "annotations": {labels.WORKLOAD: workload_of(job)}}
        tenant.unreviewed("PATCH", JOBS.path_of(job), {"spec": {"suspend": False, "template": {"metadata": marks}}})
        [pod] = tenant.wait_pods("a")
        tenant.schedule(pod["metadata"]["name"])
        tenant.unreviewed("POST", JOBS.path(tenant.name), tenant.job_manifest("next", suspend=True))
    eventually(lambda: "realRequests" in note_on(tenant, JOBS, "a"))
    assert (tenant.record("next")["state"], tenant.record("next").get("attempt", 0)) == ("Pending", 0)
    assert [each["metadata"]["uid"] for each in tenant.pods("a")] == [pod["metadata"]["uid"]]
    tenant.set_pod(pod, "Succeeded")
    tenant.wait_state("next", "Admitted")
