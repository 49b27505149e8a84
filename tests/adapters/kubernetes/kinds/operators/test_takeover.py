"""What Kueue has started of these kinds runs on, and can then be stopped and restored."""

from tests.adapters.kubernetes.kinds.operators.test_app_wrapper import component
from tests.adapters.kubernetes.kinds.operators.test_train_job import runtime, stage
from tests.adapters.kubernetes.kinds.test_recovery import MANAGED, down_and_emptied, leave_workload, members, pod_uids
from tests.support.kubernetes.job_kinds import (
    CUSTOM,
    controlled_by,
    leader_worker_set,
    ray_cluster,
    stateful_set_of_group,
    template,
)
from tests.support.kubernetes.kinds_tenant import workload_of
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.kinds.apps.leader_worker_set import FRAMEWORK, group_workload_name
from tidegate.adapters.kubernetes.kinds.pods import pod as marks
from tidegate.adapters.kubernetes.kube import names
from tidegate.adapters.kubernetes.kube.resources import CLUSTER_QUEUES, JOBS, PODS, STATEFUL_SETS
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.installation import install, uninstall

FLAVOR = {"nodeSelector": {"pool": "spot"}}
PATCHED = {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": {"spec": FLAVOR}}}}]}
PATCH = {"manager": "kueue.x-k8s.io/manager", "trainingRuntimeSpec": {"template": {"spec": PATCHED}}}
STARTED = {
    "AppWrapper": (
        {"components": [component(JOBS, {"template": template()}) | {"podSetInfos": [FLAVOR]}]},
        {"job-0": 1},
    ),
    "RayService": (
        {"rayClusterConfig": ray_cluster() | {"headGroupSpec": {"template": template(**FLAVOR)}}},
        {"head": 1},
    ),
    "TrainJob": ({"runtimeRef": {"name": "own", "kind": "TrainingRuntime"}, "runtimePatches": [PATCH]}, {"node": 1}),
    "SparkApplication": ({"driver": FLAVOR, "executor": {"instances": 1}}, {"driver": 1, "executor": 1}),
}


def test_they_are_adopted_without_a_restart(tenant):
    tenant.queue()
    groups = samples.resource_groups({tenant.name: {"cpu": 6, "memory": "9Gi"}})
    tenant.patch(CLUSTER_QUEUES, tenant.name, {"spec": {"resourceGroups": groups}})
    with down_and_emptied(tenant.installed):
        uninstall(tenant.plane)
        tenant.add(CUSTOM["TrainingRuntime"], "own", runtime(stage("node", "trainer")), queue=None)
        jobs = {kind: tenant.add(CUSTOM[kind], "job", spec) for kind, (spec, _) in STARTED.items()}
        for kind, job in jobs.items():
            leave_workload(tenant, workload_of(job), controlled_by(job), STARTED[kind][1])

        spec = leader_worker_set(1, 1)
        marked = {"labels": MANAGED, "annotations": {marks.SUSPENDING_PARENT: FRAMEWORK}}
        spec["leaderWorkerTemplate"]["leaderTemplate"]["metadata"] = marked
        serving = tenant.add(CUSTOM["LeaderWorkerSet"], "llm", spec)
        tenant.add(STATEFUL_SETS, "llm", stateful_set_of_group(serving), ownerReferences=controlled_by(serving))
        eventually(lambda: tenant.get(PODS, "llm-0"))
        group = group_workload_name(serving, 0)
        tenant.patch(PODS, "llm-0", {"metadata": {"annotations": {marks.GROUP_NAME: group, marks.ROLE_HASH: "leader"}}})
        leave_workload(tenant, group, members(serving), {"leader": 1, "worker": 0})
        before = pod_uids(tenant, "llm-0")
        install(tenant.plane, tenant.installed.config_path)

    tenant.wait_counts(pending=0, admitted=5)
    eventually(lambda: marks.annotation(tenant.get(PODS, "llm-0"), names.ADMISSION))
    assert pod_uids(tenant, "llm-0") == before
    for kind, job in jobs.items():
        eventually(lambda kind=kind: marks.annotation(tenant.get(CUSTOM[kind], "job"), names.ADMISSION))
        assert tenant.get(CUSTOM[kind], "job")["metadata"]["generation"] == 1
        tenant.set_active(workload_of(job), False)
    tenant.wait_used(1)
    assert not [kind for kind in jobs if "spot" in str(tenant.get(CUSTOM[kind], "job")["spec"])]
