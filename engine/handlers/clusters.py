"""Commands about the one cluster to which an instance belongs."""

from collections.abc import Collection

from tidegate.engine.fold.decision import Decision
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.commands import Attach, Detach


def attach(decision: Decision, command: Attach) -> None:
    clusters = decision.state.base.clusters
    refuse_another_cluster(clusters, command.cluster)
    # A log of format 1 may name several. The first of them to come back keeps the instance.
    for other in [each for each in clusters if each != command.cluster]:
        decision.emit(facts.ClusterDetached(other))
    if clusters.get(command.cluster) != command.synced:
        decision.emit(facts.ClusterAttached(command.cluster, command.synced))


def detach(decision: Decision, command: Detach) -> None:
    clusters = decision.state.base.clusters
    refuse_another_cluster(clusters, command.cluster)
    if clusters:
        decision.emit(facts.ClusterDetached(command.cluster))


def refuse_another_cluster(attached: Collection[str], cluster: str) -> None:
    if attached and cluster not in attached:
        raise InvalidError(
            "cluster",
            f"this instance belongs to the cluster {' or '.join(attached)}, not to {cluster} (the UIDs of their "
            "kube-system namespaces). Check the kubeconfig and the Redis URL. Give a second cluster its own "
            "--instance; to move this instance, run `tidegate detach` first",
        )
