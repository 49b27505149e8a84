"""The Jobs of a JobSet and the launcher of an MPIJob, which outlast their owner's suspension.

No operator takes all of a start out of their templates, so they would ask for the nodes of every flavor that they have
run on, or keep a gate that nobody lifts.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from tidegate.adapters.kubernetes.kinds.base import JOB_OUTCOMES, Write
from tidegate.adapters.kubernetes.kinds.start import additions, remove_from_template
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.objects import controller_of, true_condition
from tidegate.adapters.kubernetes.kube.patches import copy_of, guarded_patch
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import is_label

SET_NAME = "jobset.sigs.k8s.io/jobset-name"
RESTORE_PERMISSIONS = {JOBS: "list patch", JOBS._replace(plural="jobs/status"): "patch"}


def with_jobs_restored(
    job: SuspendableJob, kept_jobs: Callable[[], Awaitable[list[Json]]], stop: Write | None
) -> Write | None:
    """If `stop` takes a start out of `job`, its Jobs lose it first, while the note still tells of it."""
    if stop is None or job.running or job.note is None:
        return stop
    try:
        before = {each["name"]: each["template"] for each in job.pod_sets_in(job.original)}
        added = {each["name"]: additions(before[each["name"]], each["template"]) for each in job.pod_sets_in(job.obj)}
    except InvalidError:
        return stop

    async def write() -> object:
        jobs = await kept_jobs()
        if restoration := together(partial(_restore, job.cluster.api, each, added) for each in jobs):
            await restoration()
        return await stop()

    return write


async def suspended_jobs(api: Api, job_set: Json | None) -> list[Json]:
    if job_set is None or not is_label(job_set["metadata"]["name"]):  # The operator can make no Jobs for such a name.
        return []
    metadata = job_set["metadata"]
    selector = {"labelSelector": f"{SET_NAME}={metadata['name']}"}
    listed = await api.request("GET", JOBS.path(metadata["namespace"]), params=selector)
    own = (each for each in listed["items"] if dig(controller_of(each), "uid") == metadata["uid"])
    return [each for each in own if each["spec"].get("suspend") and not true_condition(each, *JOB_OUTCOMES)]


async def _restore(api: Api, obj: Json, added: dict[str, Json]) -> None:
    restored = copy_of(obj)
    template = restored["spec"]["template"]
    remove_from_template(template, added.get(dig(template, "metadata", "labels", labels.POD_SET), {}))
    if restored == obj:
        return
    await unlock_template(api, obj)
    await api.patch(JOBS, obj, guarded_patch(obj, restored))


async def unlock_template(api: Api, suspended_job: Json) -> None:
    """Kubernetes lets it change only on a Job that has not started."""
    if dig(suspended_job, "status", "startTime"):
        await api.patch(JOBS, suspended_job, {"status": {"startTime": None}}, "status")
