"""`tidegate doctor`: the store's checks, and a trial of the webhook through the API server, as a user meets it."""

import asyncio

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.resources import JOBS
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics.labels import QUEUE_NAME
from tidegate.engine.store.admin.checkup import Diagnosis, Verdict, check_store
from tidegate.engine.store.redis.connection import RedisError, without_password
from tidegate.engine.store.redis.failures import explain_failure
from tidegate.engine.store.store import Store

_TRIAL_JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": {"generateName": "tidegate-doctor-", "labels": {QUEUE_NAME: "tidegate-doctor"}},
    "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "trial", "image": "none"}]}}},
}


def examine(redis_url: str, instance: str, kubeconfig: str | None, namespace: str) -> list[Diagnosis]:
    store, has_cluster = Store.open(redis_url, instance), False
    try:
        store.redis_ms()
        findings = [Diagnosis("connection", "ok", without_password(redis_url)), *check_store(store)]
        has_cluster = bool(store.views.clusters())
    except RedisError as error:
        finding, _, remedy = explain_failure(error, redis_url).partition("\n")
        findings = [Diagnosis("connection", "failed", finding, remedy)]
    if has_cluster or kubeconfig:
        return [*findings, Diagnosis("webhook", *asyncio.run(_try_webhook(kubeconfig, namespace)))]
    return [*findings, Diagnosis("webhook", "skipped", "no cluster is attached")]


async def _try_webhook(kubeconfig: str | None, namespace: str) -> Verdict:
    # The webhook lets the adapter's own field manager pass.
    query = {"dryRun": "All", "fieldManager": "tidegate-doctor"}
    try:
        async with Api.from_kubeconfig(kubeconfig) as api:
            job = await api.request("POST", JOBS.path(namespace), _TRIAL_JOB, query)
    except TidegateError as error:
        if "failed calling webhook" in str(error):
            remedy = "See that `tidegate adapter kubernetes` runs, and that the API server can reach its webhook port."
            return "failed", f"Jobs for a queue cannot be created: {error}", remedy
        return "warning", f"not tried: {error}", "Give --kubeconfig, and with -n a namespace where you may create Jobs."
    if job["spec"].get("suspend"):
        return "ok", f"suspends a new Job in namespace {namespace}", ""
    remedy = (
        "Run `tidegate adapter kubernetes` (with --webhook-url outside the cluster), and see that "
        "managedJobsNamespaceSelector matches the namespace and that integrations.frameworks has batch/job."
    )
    return "failed", f"a Job for a queue in namespace {namespace} would start without quota", remedy
