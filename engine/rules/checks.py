"""Admission checks: controllers that must agree before a workload that holds quota may start."""

from msgspec.structs import replace

from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.labels import PROVISIONING_CONTROLLER
from tidegate.engine.model.basics.names import check_annotations, check_labels
from tidegate.engine.model.objects.queues import AdmissionCheck, ClusterQueue
from tidegate.engine.protocol.executors import EXECUTORS
from tidegate.engine.protocol.records import Admission, Check, PodSetUpdate, Workload
from tidegate.engine.state.state import State


def covering_checks(queue: ClusterQueue, admission: Admission | None) -> list[str]:
    """Those that cover an assigned flavor; before a reservation, those that cover all."""
    strategy = queue.spec.admission_checks_strategy
    if strategy is None:
        return []
    if admission:
        assigned = {flavor for pod_set in admission.pod_sets for flavor in pod_set.flavors.values()}
        rules = (rule for rule in strategy.admission_checks if not rule.on_flavors or assigned & set(rule.on_flavors))
    else:
        every = {flavor.name for group in queue.spec.resource_groups for flavor in group.flavors}
        rules = (rule for rule in strategy.admission_checks if not rule.on_flavors or every <= set(rule.on_flavors))
    return [rule.name for rule in rules]


def required_checks(
    state: State, queue: ClusterQueue, workload: Workload, admission: Admission | None
) -> tuple[Check, ...]:
    """Known ones keep their state. Work that runs no pods has no use for provisioned nodes."""
    if queue.spec.admission_checks_strategy is None:
        return ()
    known = {(check.name, check.is_provisioning): check for check in workload.checks}
    return tuple(
        known.get((name, is_provisioning)) or Check(name, "Pending", state.now, is_provisioning=is_provisioning)
        for name in covering_checks(queue, admission)
        if not (is_provisioning := _is_provisioning(state, name)) or EXECUTORS[workload.executor].runs_pods
    )


def provisions_nodes(state: State, queue: ClusterQueue, workload: Workload, flavor: str) -> bool:
    """Whether the workload gets the nodes of this flavor only after it has quota."""
    strategy = queue.spec.admission_checks_strategy
    if strategy is None or not EXECUTORS[workload.executor].runs_pods:
        return False
    rules = (rule for rule in strategy.admission_checks if not rule.on_flavors or flavor in rule.on_flavors)
    return any(_is_provisioning(state, rule.name) for rule in rules)


def _is_provisioning(state: State, name: str) -> bool:
    check = state.objects.get(f"AdmissionCheck/{name}")
    return isinstance(check, AdmissionCheck) and check.spec.controller_name == PROVISIONING_CONTROLLER


def check_pod_set_updates(updates: tuple[PodSetUpdate, ...], workload: Workload) -> None:
    for index, update in enumerate(updates):
        field = f"podSetUpdates[{index}]"
        if all(pod_set.name != update.name for pod_set in workload.pod_sets):
            raise InvalidError(f"{field}.name", f"the workload has no pod set {shown(update.name)}")
        check_labels(update.labels, f"{field}.labels")
        check_annotations(update.annotations, f"{field}.annotations")
        check_labels(update.node_selector, f"{field}.nodeSelector")
        for position, toleration in enumerate(update.tolerations):
            toleration.validate(f"{field}.tolerations[{position}]")


def reset_checks(checks: tuple[Check, ...], now: int, cause: str = "an eviction") -> tuple[Check, ...]:
    """An eviction or a growth voids every answer."""
    if not checks:
        return checks
    return tuple(
        check
        if check.state == "Pending"
        else replace(
            Check(check.name, "Pending", now, f"reset from {check.state} by {cause}"),
            retry_count=check.retry_count + 1 if check.state == "Retry" else 0,
            is_provisioning=check.is_provisioning,
        )
        for check in checks
    )


def retry_at(checks: tuple[Check, ...], now: int) -> int:
    """The latest time for which a check that says Retry asks, or 0 if that has passed."""
    asked = (check.changed_at + 1000 * (check.requeue_after_seconds or 0) for check in checks if check.state == "Retry")
    latest = max(asked, default=0)
    return latest if latest > now else 0
