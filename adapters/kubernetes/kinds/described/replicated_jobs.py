"""The Jobs of a JobSet, which outlast its suspension.

The operator merges each start into their templates and takes none out, so they would ask for the nodes of every flavor
that they have run on, and keep a gate that nobody lifts.
"""

from functools import partial

from tidegate.adapters.kubernetes.kinds.base import Write, controller_of, true_condition
from tidegate.adapters.kubernetes.kinds.start import additions, remove_from_template
from tidegate.adapters.kubernetes.kinds.suspendable import SuspendableJob
from tidegate.adapters.kubernetes.kinds.writes import together
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.patches import copy_of, guarded_patch
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.names import is_label

SET_NAME = "jobset.sigs.k8s.io/jobset-name"
RESTORE_PERMISSIONS = {JOBS: "list patch", JOBS._replace(plural="jobs/status"): "patch"}


def with_jobs_restored(job: SuspendableJob, job_set: Json | None, stop: Write | None) -> Write | None:
    """If `stop` takes a start out of `job`, the Jobs of `job_set` lose it first, while the note still tells of it."""
    if stop is None or job.running or job.note is None or job_set is None:
        return stop
    try:
        before = {each["name"]: each["template"] for each in job.pod_sets_in(job.original)}
        added = {each["name"]: additions(before[each["name"]], each["template"]) for each in job.pod_sets_in(job.obj)}
    except InvalidError:
        return stop

    async def write() -> object:
        jobs = await _suspended_jobs(job.cluster.api, job_set)
        if restoration := together(partial(_restore, job.cluster.api, each, added) for each in jobs):
            await restoration()
        return await stop()

    return write


async def _suspended_jobs(api: Api, job_set: Json) -> list[Json]:
    metadata = job_set["metadata"]
    if not is_label(metadata["name"]):  # The operator can make no Jobs for it.
        return []
    selector = {"labelSelector": f"{SET_NAME}={metadata['name']}"}
    listed = await api.request("GET", JOBS.path(metadata["namespace"]), params=selector)
    own = (each for each in listed["items"] if dig(controller_of(each), "uid") == metadata["uid"])
    return [each for each in own if each["spec"].get("suspend") and not true_condition(each, "Complete", "Failed")]


async def _restore(api: Api, obj: Json, added: dict[str, Json]) -> None:
    restored = copy_of(obj)
    template = restored["spec"]["template"]
    remove_from_template(template, added.get(dig(template, "metadata", "labels", labels.POD_SET), {}))
    if restored == obj:
        return
    if dig(obj, "status", "startTime"):  # Kubernetes lets the template change only on a Job that has not started.
        await api.patch(JOBS, obj, {"status": {"startTime": None}}, "status")
    await api.patch(JOBS, obj, guarded_patch(obj, restored))
