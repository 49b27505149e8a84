"""What the webhook does to jobs and queue objects, behind the real API server and under the adapter's own token."""

import pytest

from tests.support.kubernetes.job_kinds import CUSTOM, crd, manifest, replicated_pods
from tests.support.kubernetes.objects import create, dry_run, patch, path_of, refusal, wait_until_accepted
from tests.support.kubernetes.webhook import RunningWebhook
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.children.owners import REPLICA_SETS
from tidegate.adapters.kubernetes.kinds.registry import CRON_JOBS
from tidegate.adapters.kubernetes.kube.names import ADAPTER_ANNOTATIONS, ADMISSION
from tidegate.adapters.kubernetes.kube.resources import DEPLOYMENTS, PODS, STATEFUL_SETS
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.labels import OLD_API_VERSION, QUEUE_NAME
from tools.kubernetes.sample_manifests import cluster_queue, job, kueue_object, local_queue, pod_template
from tools.processes import free_port

CPU = {"cpu": "1"}
QUOTA = {"default": {"cpu": 4}}
AS_ADAPTER = "?fieldManager=tidegate"


@pytest.fixture(scope="module")
def plane(control_plane, adapter_kubeconfig):
    control_plane.tokens["adapter"] = control_plane.kubectl(
        "create", "token", "tidegate", "-n", "tidegate-system"
    ).strip()
    with RunningWebhook(adapter_kubeconfig, f"https://127.0.0.1:{free_port()}"):
        old = cluster_queue("probe", QUOTA) | {"apiVersion": OLD_API_VERSION}
        wait_until_accepted(control_plane, job("probe", "default", "q", CPU), old)
        yield control_plane


def with_metadata(obj, **metadata):
    for part, entries in metadata.items():
        obj["metadata"][part] = obj["metadata"].get(part, {}) | entries
    return obj


def started(plane, obj):
    """As the adapter leaves a Job that it has started."""
    changes = {"spec": {"suspend": False}, "metadata": {"annotations": {ADMISSION: "note"}}}
    return patch(plane, create(plane, obj), changes, AS_ADAPTER, user="adapter")


def relabel(plane, obj, key, value, **spec):
    return patch(plane, obj, {"metadata": {"labels": {key: value}}, "spec": spec})


def test_only_a_labelled_job_is_suspended(plane, namespace):
    generated = job("", namespace, "q", CPU, suspend=False)
    generated["metadata"]["generateName"] = "train-"
    assert dry_run(plane, generated)["spec"]["suspend"]
    assert not dry_run(plane, job("j", namespace, None, CPU))["spec"]["suspend"]


def test_a_labelled_job_in_an_unmanaged_namespace_is_left_alone_with_a_warning(plane):
    def is_warned_of():
        arguments = "create", "--dry-run=server", "-o", "jsonpath={.spec.suspend}", "-f", "-"
        result = plane.try_kubectl(*arguments, stdin=job("j", "kube-system", "q", CPU))
        assert result.stdout == "false"
        return "does not manage the namespace kube-system" in result.stderr

    eventually(is_warned_of)  # the API server gives a warning one second, which a loaded machine can miss


def test_a_user_cannot_unsuspend_a_waiting_job(plane, namespace):
    waiting = create(plane, job("j", namespace, "q", CPU))
    result = plane.try_kubectl("patch", "job", "j", "-n", namespace, "-p", '{"spec": {"suspend": false}}')
    assert "starts when its queue admits it" in result.stderr
    assert patch(plane, waiting, {"spec": {"suspend": False}}, AS_ADAPTER)["spec"]["suspend"]
    assert patch(plane, waiting, {"spec": {"suspend": False}}, user="adapter")["spec"]["suspend"]
    assert relabel(plane, waiting, QUEUE_NAME, None, suspend=False)["spec"]["suspend"]


@pytest.mark.parametrize("key", ADAPTER_ANNOTATIONS)
def test_a_user_cannot_write_the_adapters_annotations(plane, namespace, key):
    forged = {"annotations": {key: "forged"}}
    copied = create(plane, with_metadata(job("copied", namespace, "q", CPU), **forged))
    assert key not in copied["metadata"].get("annotations", {})
    assert "only Tidegate" in refusal(patch, plane, copied, {"metadata": forged})
    prepared = create(plane, with_metadata(job("prepared", namespace, None, CPU, suspend=True), **forged))
    assert key not in relabel(plane, prepared, QUEUE_NAME, "q")["metadata"].get("annotations", {})


def test_edits_of_a_running_job(plane, namespace):
    partial = with_metadata(job("j", namespace, "q", CPU, parallelism=3), annotations={labels.MIN_PARALLELISM: "2"})
    running = patch(plane, started(plane, partial), {"spec": {"parallelism": 2}}, AS_ADAPTER, user="adapter")
    assert not relabel(plane, running, "team", "a")["spec"]["suspend"]
    for key, value in [
        (QUEUE_NAME, "r"),
        (QUEUE_NAME, None),
        (labels.PRIORITY_CLASS, "p"),
        (labels.MAX_EXEC_TIME, "5"),
    ]:
        assert f"metadata.labels[{key}]" in refusal(relabel, plane, running, key, value)
    assert "spec.parallelism" in refusal(patch, plane, running, {"spec": {"parallelism": 3}})
    for key, value in [(ADMISSION, None), (labels.ADMISSION_GATED_BY, "example.com/late")]:
        assert key in refusal(patch, plane, running, {"metadata": {"annotations": {key: value}}})
    assert relabel(plane, running, QUEUE_NAME, "r", suspend=True)["metadata"]["labels"][QUEUE_NAME] == "r"


def test_a_priority_class_can_be_swapped_but_not_removed(plane, namespace):
    running = started(plane, with_metadata(job("j", namespace, "q", CPU), labels={labels.PRIORITY_CLASS: "low"}))
    assert not refusal(relabel, plane, running, labels.PRIORITY_CLASS, "high")
    assert "cannot be removed" in refusal(relabel, plane, running, labels.PRIORITY_CLASS, None)


def test_invalid_labels_and_annotations_are_named(plane, namespace):
    assert QUEUE_NAME in refusal(dry_run, plane, job("j", namespace, "Not_A_Name", CPU))
    too_high = with_metadata(job("j", namespace, "q", CPU), annotations={labels.MIN_PARALLELISM: "1"})
    assert labels.MIN_PARALLELISM in refusal(dry_run, plane, too_high)


@pytest.mark.parametrize(
    ("annotation", "advice"),
    [
        ("tidegate/aftr", "metadata.annotations[tidegate/aftr]: unknown; did you mean tidegate/after?"),
        ("tidegate/retries", "spec.backoffLimit"),
    ],
)
def test_an_annotation_that_would_do_nothing_is_refused(plane, namespace, annotation, advice):
    given = {"annotations": {annotation: "2"}}
    assert advice in refusal(dry_run, plane, with_metadata(job("j", namespace, "q", CPU), **given))
    assert advice in refusal(dry_run, plane, with_metadata(workload(namespace), **given))
    waiting = create(plane, job("j", namespace, "q", CPU))
    assert advice in refusal(patch, plane, waiting, {"metadata": given})
    patch(plane, waiting, {"metadata": given}, AS_ADAPTER, user="adapter")  # As an earlier release let it in.
    assert not refusal(relabel, plane, waiting, "team", "a")


@pytest.mark.parametrize("stop_policy", ["None", "Hold", "HoldAndDrain"])
def test_the_default_queue_takes_unlabelled_jobs_for_as_long_as_it_exists(plane, namespace, stop_policy):
    queue = local_queue("default", namespace, "any")
    queue["metadata"]["finalizers"] = [labels.RESOURCE_IN_USE]
    queue = create(plane, queue | {"spec": queue["spec"] | {"stopPolicy": stop_policy}})
    hooks = plane.request("GET", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/tidegate")
    assert f"'{namespace}'" in str(hooks["webhooks"]), "registered before the queue was stored"
    eventually(lambda: dry_run(plane, job("j", namespace, None, CPU))["spec"]["suspend"])
    defaulted = create(plane, job("j", namespace, None, CPU))
    assert defaulted["metadata"]["labels"][QUEUE_NAME] == "default"
    assert "cannot be removed" in refusal(relabel, plane, defaulted, QUEUE_NAME, None)
    plane.request("DELETE", path_of(queue))
    assert dry_run(plane, job("k", namespace, None, CPU))["spec"]["suspend"]
    patch(plane, queue, {"metadata": {"finalizers": None}})
    eventually(lambda: not dry_run(plane, job("k", namespace, None, CPU))["spec"]["suspend"])


@pytest.mark.parametrize(
    ("resource", "spec", "cause"),
    [
        (PODS, pod_template(CPU)["spec"], "pod is not in Tidegate's integrations.frameworks"),
        (DEPLOYMENTS, replicated_pods(1), "deployment is not in"),
        (STATEFUL_SETS, replicated_pods(1), "statefulset is not in"),
        (CUSTOM["JobSet"], {}, "jobset.x-k8s.io/jobset is not in"),
        (REPLICA_SETS, replicated_pods(1), "put it in spec.template.metadata.labels; pod is not in"),
    ],
)
def test_a_labelled_object_of_a_kind_that_is_not_queued_gets_a_warning(plane, namespace, resource, spec, cause):
    if "." in resource.group:
        plane.kubectl("apply", "--server-side", "-f", "-", stdin=crd(resource))

    def warnings(queue):
        arguments = "create", "--dry-run=server", "--validate=false", "-n", namespace, "-f", "-"
        result = plane.try_kubectl(*arguments, stdin=manifest(resource, "x", spec, queue))
        assert result.returncode == 0, result.stderr
        return result.stderr

    eventually(lambda: cause in warnings("q"))
    assert not warnings(None)


def test_a_cron_job_gets_no_warning_once_its_jobs_have_the_label(plane, namespace):
    def warnings(job_labels):
        template = {"metadata": {"labels": job_labels}, "spec": {"template": pod_template(CPU)}}
        spec = {"schedule": "@daily", "jobTemplate": template}
        arguments = "create", "--dry-run=server", "-n", namespace, "-f", "-"
        return plane.try_kubectl(*arguments, stdin=manifest(CRON_JOBS, "x", spec, "q")).stderr

    eventually(lambda: warnings({}).endswith("to queue its Jobs, put it in spec.jobTemplate.metadata.labels\n"))
    assert not warnings({QUEUE_NAME: "q"})


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"queueingStrategy": "FIFO"}, "spec.queueingStrategy"),
        ({"cohort": "all"}, "spec.cohort"),
        ({"fairSharing": {"weight": "heavy"}}, "spec.fairSharing.weight"),
        ({"fairSharing": {"weight": True}}, "spec.fairSharing.weight"),
        ({"fairSharing": {"weight": -1}}, "spec.fairSharing.weight"),
        (
            {"preemption": {"borrowWithinCohort": {"policy": "LowerPriority"}}},
            "spec.preemption.borrowWithinCohort.policy",
        ),
    ],
)
def test_an_invalid_queue_is_refused_with_the_field_named(plane, spec, field):
    assert field in refusal(create, plane, cluster_queue("q", QUOTA, **spec), "?dryRun=All&fieldValidation=Strict")


def test_defaults_are_filled_in_and_a_bare_fraction_is_a_quantity(plane):
    spec = dry_run(plane, cluster_queue("q", QUOTA, fairSharing={"weight": 0.75}))["spec"]
    assert (spec["fairSharing"], spec["queueingStrategy"]) == ({"weight": 0.75}, "BestEffortFIFO")
    assert spec["preemption"]["borrowWithinCohort"] == {"policy": "Never"}


def test_a_local_queue_keeps_its_cluster_queue(plane, namespace):
    queue = create(plane, local_queue("q", namespace, "a"))
    assert "spec.clusterQueue: cannot be changed" in refusal(patch, plane, queue, {"spec": {"clusterQueue": "b"}})


def workload(namespace, count=2, **spec):
    pod_sets = [{"count": count, "template": pod_template(CPU, hostname="kept")}]
    return kueue_object("Workload", "w", namespace, spec={"queueName": "q", "podSets": pod_sets, **spec})


def test_a_workload_that_holds_quota_can_only_shrink(plane, namespace):
    assert "spec.podSets" in refusal(dry_run, plane, workload(namespace, podSets=[]))
    stored = create(plane, workload(namespace))
    assert stored["spec"]["podSets"][0]["template"]["spec"]["hostname"] == "kept"
    status = {"conditions": [{"type": "QuotaReserved", "status": "True"}], "admission": {"clusterQueue": "c"}}
    patch(plane, stored, {"status": status}, "/status")
    assert "spec.podSets" in refusal(patch, plane, stored, {"spec": workload(namespace, count=3)["spec"]})
    assert "spec.queueName" in refusal(patch, plane, stored, {"spec": {"queueName": "r"}})
    assert not refusal(patch, plane, stored, {"spec": workload(namespace, count=1, active=False, priority=5)["spec"]})
    table = plane.kubectl("get", "kwl", "-n", namespace, "--field-selector=status.admission.clusterQueue=c").split()
    assert table[:10] == ["NAME", "QUEUE", "RESERVED", "IN", "ADMITTED", "FINISHED", "AGE", "w", "q", "c"]


def test_a_v1beta1_cluster_queue_is_stored_as_v1beta2_and_read_back(plane, namespace):
    spec = {"cohort": "all", "admissionChecks": ["c"], "flavorFungibility": {"whenCanBorrow": "Borrow"}}
    old = cluster_queue(namespace, QUOTA, **spec) | {"apiVersion": OLD_API_VERSION}
    assert "deprecated" in plane.try_kubectl("apply", "-f", "-", stdin=old).stderr
    stored = plane.request("GET", path_of(cluster_queue(namespace, QUOTA)))
    read_back = plane.request("GET", path_of(old))
    plane.request("DELETE", path_of(stored))
    assert stored["spec"]["cohortName"] == read_back["spec"]["cohort"] == "all"
    assert stored["spec"]["admissionChecksStrategy"] == {"admissionChecks": [{"name": "c"}]}
    assert stored["spec"]["flavorFungibility"]["whenCanBorrow"] == "MayStopSearch"


def test_a_v1beta1_workload_keeps_its_priority_class_and_status(plane, namespace):
    source = "kueue.x-k8s.io/workloadpriorityclass"
    old = workload(namespace, priority=7, priorityClassName="high", priorityClassSource=source)
    old["apiVersion"] = OLD_API_VERSION
    eventually(lambda: not refusal(create, plane, old))
    read_back = patch(plane, old, {"status": {"accumulatedPastExexcutionTimeSeconds": 9}}, "/status")
    stored = plane.request("GET", path_of(workload(namespace)))
    assert (read_back["spec"]["priorityClassName"], read_back["spec"]["priorityClassSource"]) == ("high", source)
    assert stored["spec"]["priorityClassRef"] == {
        "group": labels.GROUP,
        "kind": "WorkloadPriorityClass",
        "name": "high",
    }
    assert stored["status"] == {"accumulatedPastExecutionTimeSeconds": 9}


def test_a_batch_user_can_submit_but_not_admit_or_edit_quota(plane, namespace):
    for user, role in (("alice", "kueue-batch-user-role"), ("bob", "kueue-batch-admin-role")):
        plane.kubectl("create", "clusterrolebinding", f"{namespace}-{user}", f"--clusterrole={role}", f"--user={user}")
    try:
        eventually(lambda: not refusal(dry_run, plane, job("j", namespace, "q", CPU), user="alice"))
        eventually(lambda: not refusal(dry_run, plane, cluster_queue(namespace, QUOTA), user="bob"))
        mine = create(plane, job("j", namespace, "q", CPU), user="alice")
        queue, held = create(plane, local_queue("q", namespace, "c")), create(plane, workload(namespace))
        eventually(
            lambda: not any(refusal(plane.request, "GET", path_of(each), user="alice") for each in (queue, held))
        )

        assert patch(plane, mine, {"spec": {"suspend": False}}, AS_ADAPTER, user="alice")["spec"]["suspend"]
        admitted = {"status": {"admission": {"clusterQueue": "c"}}}
        attempts = [
            (patch, mine, {"metadata": {"annotations": {ADMISSION: "{}"}}}, AS_ADAPTER),
            (patch, mine, {"status": {"succeeded": 1}}, "/status"),
            (patch, held, admitted, "/status"),
            (patch, held, {"spec": {"priority": 1000}}),
            (patch, queue, {"spec": {"stopPolicy": "Hold"}}),
            (patch, cluster_queue("c", QUOTA), {"spec": {"cohortName": "rich"}}),
            (dry_run, cluster_queue("c", QUOTA)),
            (dry_run, kueue_object("WorkloadPriorityClass", "mine", value=1000)),
        ]
        for action, *arguments in attempts:
            assert refusal(action, plane, *arguments, user="alice").startswith("403"), arguments
        assert refusal(patch, plane, held, admitted, "/status", user="bob").startswith("403")
    finally:
        plane.kubectl("delete", "clusterrolebinding", f"{namespace}-alice", f"{namespace}-bob")
