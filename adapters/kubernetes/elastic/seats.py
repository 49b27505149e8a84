"""Which of a pod set's Pods get the seats that are free, for a job of fixed size whose Pods a tenant can multiply."""

from collections.abc import Sequence

from tidegate.adapters.kubernetes.elastic.pods import ElasticPod
from tidegate.adapters.kubernetes.kube import names


def next_in_line(pods: Sequence[ElasticPod], seats: int) -> list[ElasticPod]:
    """Of the live `pods`, those that may lose their gate.

    The lowest versions come first. A release names its Pod's version, and any newer Pod or edit has a higher one. So a
    release that may still be on its way, even a former leader's, is chosen again, and its seat goes to no other Pod.
    """
    taken = sum(names.SEAT not in pod.gates for pod in pods)
    waiting = (pod for pod in pods if pod.size is not None and not pod.deleting)
    return sorted(waiting, key=lambda pod: int(pod.metadata["resourceVersion"]))[: max(0, seats - taken)]


def displaced(pods: Sequence[ElasticPod], seats: int) -> list[ElasticPod]:
    """The newest of the seated, if the job's operator has since made pods of its own or given quota back."""
    running = [pod for pod in pods if names.SEAT not in pod.gates and not pod.deleting]
    return [pod for pod in reversed(running) if pod.needs_a_seat][: max(0, len(running) - seats)]
