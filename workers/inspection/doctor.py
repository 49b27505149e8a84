"""`tidegate doctor`: the store's checks, the attached cluster, and a trial of the webhook as a user meets it."""

import asyncio
import contextlib

from tidegate.adapters.kubernetes.attachment import LEASE, read_cluster_uid
from tidegate.adapters.kubernetes.kube.api import Api, ApiError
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


def examine(
    redis_url: str, instance: str, kubeconfig: str | None, context: str | None, namespace: str
) -> list[Diagnosis]:
    store = Store.open(redis_url, instance)
    clusters: dict[str, bool] = {}
    try:
        store.redis_ms()
        findings = [Diagnosis("connection", "ok", without_password(redis_url)), *check_store(store)]
        if clusters := store.views.clusters():
            findings.append(Diagnosis("cluster", *_check_attachment(clusters, store.lease(LEASE).holder())))
    except RedisError as error:
        finding, _, remedy = explain_failure(error, redis_url).partition("\n")
        findings = [Diagnosis("connection", "failed", finding, remedy)]
    if clusters or kubeconfig or context:
        api = Api.from_kubeconfig(kubeconfig, context)
        return [*findings, Diagnosis("webhook", *asyncio.run(_try_webhook(api, clusters, namespace)))]
    return [*findings, Diagnosis("webhook", "skipped", "no cluster is attached")]


def _check_attachment(clusters: dict[str, bool], adapter: str | None) -> Verdict:
    named = ", ".join(clusters)
    if len(clusters) > 1:
        remedy = "Start only the adapter of the right one: the first to attach keeps the instance."
        return "failed", f"several clusters are attached: {named}", remedy
    remedy = "Start `tidegate adapter kubernetes` for that cluster. If it is gone for good, run `tidegate detach`."
    if not adapter and not all(clusters.values()):
        return "failed", f"nothing is admitted: the adapter of {named} stopped while it was attaching", remedy
    if not adapter:
        return "failed", f"no adapter runs for {named}, so none of its jobs starts or stops", remedy
    if not all(clusters.values()):
        remedy = f"It ends when the adapter has sent every queue and job. If it lasts, see the log of {adapter}."
        return "warning", f"nothing is admitted while {named} is attaching", remedy
    return "ok", f"{named}, through the adapter at {adapter}", ""


async def _try_webhook(api: Api, clusters: dict[str, bool], namespace: str) -> Verdict:
    # The webhook lets the adapter's own field manager pass.
    query = {"dryRun": "All", "fieldManager": "tidegate-doctor"}
    try:
        async with api:
            with contextlib.suppress(ApiError):  # A user who may create Jobs need not be allowed to read namespaces.
                if clusters and (uid := await read_cluster_uid(api)) not in clusters:
                    finding = f"{api.credentials.server} is the cluster {uid}, to which this instance does not belong"
                    remedy = "Check --kubeconfig, --context and the Redis URL. To move, run `tidegate detach`."
                    return "failed", finding, remedy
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
