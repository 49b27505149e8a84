"""A job's new child waits for the pods of the child that it replaces, as both need the same quota.

KubeRay, for one, waits only until the old object has gone. The creation is refused, and the operator tries again. It
would undo a suspension, or never end it.
"""

from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.pods.templates import pod_templates
from tidegate.adapters.kubernetes.kube.resources import JOBS, Json, dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol.records import Owner, workload_key


async def wait_for_earlier_pods(context: ReviewContext, review: Review) -> None:
    """For a new Job or RayCluster that has the marks of a start, and is not suspended."""
    await context.cluster.wait_until_synced()
    child = review.obj
    for _, template in pod_templates(child):
        workload = dig(template, "metadata", "annotations", labels.WORKLOAD, default="")
        pod_set = dig(template, "metadata", "labels", labels.POD_SET)
        pods = context.scope.pods.live(workload_key(child["metadata"]["namespace"], workload))
        one_per_maker = {pod.controller and pod.controller.uid: pod for pod in pods if pod.pod_set == pod_set}
        for pod in one_per_maker.values():
            if await _replaces(context, child, pod.controller):
                problem = f"its job's quota is still taken by pods that it would replace, such as {pod.name}"
                raise InvalidError("", f"{problem}: it can be created once they have stopped")


async def _replaces(context: ReviewContext, child: Json, maker: Owner | None) -> bool:
    """A pod set has one RayCluster at a time, but may have many Jobs."""
    if maker is None:
        return True
    if maker.kind != child["kind"]:
        return False
    if maker.kind != JOBS.kind or maker.name == child["metadata"].get("name"):
        return True
    namespace, finder = child["metadata"]["namespace"], context.scope.finder_for(maker.api_version, maker.kind)
    if finder is None or context.cluster.informer(JOBS).get(f"{namespace}/{maker.name}"):
        return False
    return await finder.is_gone(namespace, maker.name, maker.uid)
