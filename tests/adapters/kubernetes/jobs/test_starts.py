"""What makes a backlog of starts cheap: updates in place of patches, and delayed re-reads."""

import asyncio
import time
from contextlib import closing

import pytest

from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.jobs import rereads
from tidegate.adapters.kubernetes.jobs.next_step import Planner
from tidegate.adapters.kubernetes.jobs.observing.observation import Observer
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.kinds.batch.job import _AT_REST_AFTER_MS
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.adapters.kubernetes.reconciler import Reconciler
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.store.store import Store
from tools.kubernetes import sample_manifests as samples


@pytest.fixture
def started():
    reread_keys = []
    waiting = rereads.DelayedRereads(reread_keys.append)
    with waiting.delaying("a"):
        waiting.job_changed("a")
    waiting.catch_up(is_busy=True)
    assert reread_keys == []
    return waiting, reread_keys


@pytest.mark.parametrize("cause", ["the starts are done", "it is overdue", "the job changes again"])
def test_a_delayed_reread_is_made_once(started, monkeypatch, cause):
    waiting, reread_keys = started
    if cause == "it is overdue":
        monkeypatch.setattr(rereads, "_LONGEST_WAIT_S", 0)
    elif cause == "the job changes again":
        waiting.job_changed("a")
    waiting.catch_up(is_busy=cause != "the starts are done")
    assert reread_keys == ["a"]
    waiting.catch_up(is_busy=False)
    assert reread_keys == ["a"]


def test_the_first_writes_of_a_batch_do_not_wait_for_the_last_plans(redis_url, monkeypatch):
    keys, steps, all_written = [f"default/{number}" for number in range(20)], [], asyncio.Event()

    def plan(_, observed, **__):
        async def write():
            steps.append(f"write {observed.key}")
            if observed.key == keys[-1]:
                all_written.set()

        steps.append(f"plan {observed.key}")
        return Plan(write=write)

    async def reconcile(store):
        cluster = Cluster(Api.from_kubeconfig(), Configuration())  # It is never opened.
        scope = JobScope(cluster, [])
        scope.pods.informer.synced.set()
        reconciler = Reconciler(cluster, scope, Observer(cluster, scope), store)
        async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
            running = tasks.create_task(reconciler.run())
            reconciler.reconcile(keys)
            reconciler.resync()
            await all_written.wait()
            running.cancel()

    monkeypatch.setattr(Planner, "plan", plan)
    monkeypatch.setattr(Reconciler, "_attach", lambda *_: asyncio.sleep(0))  # No admitter runs to answer it.
    with closing(Store.open(redis_url)) as store:
        asyncio.run(reconcile(store))
    assert steps.index(f"write {keys[0]}") < steps.index(f"plan {keys[-1]}")


@pytest.mark.parametrize("meanwhile", ["nothing", "an annotation", "a label"])
def test_a_job_at_rest_is_changed_unless_what_was_judged_has_changed(tenant, meanwhile):
    tenant.plane.request("POST", JOBS.path(tenant.name), samples.job("j", tenant.name, None, {}, suspend=True))
    old = tenant.patch(JOBS, "j", {"metadata": {"annotations": {"a": "1"}}})
    if meanwhile != "nothing":
        tenant.patch(JOBS, "j", {"metadata": {f"{meanwhile.split()[1]}s": {"b": "2"}}})

    async def scale():
        async with Api.from_kubeconfig(str(tenant.plane.kubeconfig)) as api:
            new = {**old, "spec": {**old["spec"], "parallelism": 3}}
            return await Cluster(api, Configuration()).change_at_rest(JOBS, old, new)

    if meanwhile == "a label":
        with pytest.raises(ApiError):
            asyncio.run(scale())
    else:
        assert asyncio.run(scale())["spec"]["parallelism"] == 3


def test_a_job_that_has_waited_is_started_by_one_update_that_leaves_others_their_fields(tenant):
    tenant.queue(cpu=0, flavor_spec={"nodeLabels": {"pool": "spot"}})
    manifest = tenant.job_manifest("j", annotations={"team": "a"}, backoffLimit=2)
    tenant.plane.kubectl("apply", "--server-side", "--field-manager=gitops", "-f", "-", stdin=manifest)
    tenant.wait_state("j", "Pending")
    time.sleep(_AT_REST_AFTER_MS / 1000)
    before = tenant.get(JOBS, "j")
    tenant.set_quota(1)
    [pod] = tenant.wait_pods("j")
    after = tenant.get(JOBS, "j")

    def writes():
        subject = {"resource": "jobs", "namespace": tenant.name}
        events = [each for each in tenant.plane.audited_writes() if subject.items() <= each["objectRef"].items()]
        return [(each["verb"], each["responseStatus"]["code"]) for each in events]

    def owned_by(manager, job):
        return next(each["fieldsV1"] for each in job["metadata"]["managedFields"] if each["manager"] == manager)

    eventually_equal(writes, [("update", 200)])
    assert pod["spec"]["nodeSelector"] == {"pool": "spot"}
    assert owned_by("gitops", after) == owned_by("gitops", before)
    assert owned_by("tidegate", after)["f:spec"].keys() == {"f:suspend", "f:template"}
