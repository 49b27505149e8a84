"""For a workload that is not even tried. The policy says why; this adds what to do about it."""

from collections.abc import Iterator

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.explanation import Explanation
from tidegate.engine.model.basics.labels import MULTIKUEUE, NAMESPACE_NAME, PROVISIONING_CONTROLLER
from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.queues import AdmissionCheck
from tidegate.engine.protocol.views import Waiting
from tidegate.engine.state.queues import Line, LocalQueueState, QueueState
from tidegate.engine.state.state import State


def explain_barrier(answer: Explanation, state: State, line: Line, reason: Waiting) -> None:
    answer.conclude("Blocked", f"cannot start: {reason.message if line.sample.queue else 'it names no LocalQueue'}")
    answer.add("To start", *_remedies(state, line))


def _remedies(state: State, line: Line) -> Iterator[str]:
    workload, local, queue = line.sample, line.local_queue, line.local_queue.queue
    if local.object is None or queue is None:
        yield from _missing_local_queue(state, local)
    elif local.stopped:
        yield _resumption(local.object)
    elif queue.object is None:
        yield _missing(state, "ClusterQueue", queue.name, f"in LocalQueue {local.name}")
    elif queue.inactive:
        yield from _reactivation(state, queue)
    elif workload.priority is None:
        yield _missing(state, workload.priority_kind, workload.priority_class, "in the workload")
    elif any(pod_set.unsupported for pod_set in workload.pod_sets):
        yield "submit it without that feature"
    elif any(pod_set.device_problem for pod_set in workload.pod_sets):
        yield "mend that: it is counted again whenever its templates, the DeviceClasses or the ResourceSlices change"
    elif (selector := queue.object.spec.namespace_selector) is None:
        yield f"give ClusterQueue {queue.name} `namespaceSelector: {{}}`, which selects every namespace"
    elif _rejects_by_name(selector, local.namespace):
        yield f"have the namespaceSelector of ClusterQueue {queue.name} select {local.namespace}, or use another queue"
    else:
        unmet = words.listed(list(_unmet(selector, state.namespace_labels(local.namespace))))
        yield f"label namespace {local.namespace} so that {unmet}, or use a queue that selects it"


def _missing_local_queue(state: State, local: LocalQueueState) -> Iterator[str]:
    real = sorted(key for key, other in state.local_queues.items() if other.object)
    here = [name for namespace, name in real if namespace == local.namespace]
    elsewhere = [namespace for namespace, name in real if name == local.name]
    if close := words.nearest(local.name, here):
        yield f"did you mean {close}? Submit to that, or create LocalQueue {local.name}"
    elif here:
        yield f"submit to a LocalQueue that the namespace has: {words.listed(here, 5, 'or')}"
    else:
        yield f"create a LocalQueue: namespace {local.namespace} has none"
    if elsewhere:
        yield f"or submit in namespace {words.listed(elsewhere, last='or')}, which has a LocalQueue {local.name}"


def _missing(state: State, kind: str, name: str, where: str) -> str:
    names = (found.metadata.name for found in state.objects.values() if found.kind == kind)
    real = sorted(each for each in names if not words.is_withheld(each))
    if close := words.nearest(name, real):
        return f"did you mean {close}? Correct the name {where}, or create {kind} {name}"
    return f"create {kind} {name}" + (f", or name {words.listed(real, 5, 'or')} {where}" if real else "")


def _reactivation(state: State, queue: QueueState) -> Iterator[str]:
    spec = queue.definition.spec
    if spec.stop_policy != "None":
        yield _resumption(queue.definition)
    checks = spec.admission_checks_strategy.admission_checks if spec.admission_checks_strategy else ()
    used = [("ResourceFlavor", flavor.name) for group in spec.resource_groups for flavor in group.flavors]
    for kind, name in (*used, *(("AdmissionCheck", check.name) for check in checks)):
        if f"{kind}/{name}" not in state.objects:
            yield _missing(state, kind, name, f"in ClusterQueue {queue.name}")
        elif isinstance(check := state.objects[f"{kind}/{name}"], AdmissionCheck) and not check.active:
            yield _activation(check)


def _activation(check: AdmissionCheck) -> str:
    name, controller, parameters = check.metadata.name, check.spec.controller_name, check.spec.parameters
    if controller == MULTIKUEUE:
        return f"take AdmissionCheck {name} out of the ClusterQueue"
    if controller == PROVISIONING_CONTROLLER:
        return f"the Kubernetes adapter activates AdmissionCheck {name} once it has its config and the autoscaler's API"
    advice = f"run the controller of AdmissionCheck {name}, {controller}"
    if parameters and parameters.kind == "ProvisioningRequestConfig":
        advice += f", or create the check again with controllerName {PROVISIONING_CONTROLLER}"
    return advice


def _resumption(stopped: QueueObject) -> str:
    metadata = stopped.metadata
    what = f"{stopped.kind.lower()} {metadata.name}" + (f" -n {metadata.namespace}" if metadata.namespace else "")
    if metadata.uid:
        return f"""kubectl patch {what} --type merge -p '{{"spec":{{"stopPolicy":"None"}}}}'"""
    return f"tidegate resume {what}"


def _rejects_by_name(selector: LabelSelector, namespace: str) -> bool:
    """That label cannot be changed."""
    by_name = (each for each in selector.match_expressions if each.key == NAMESPACE_NAME)
    is_other = selector.match_labels.get(NAMESPACE_NAME, namespace) != namespace
    return is_other or not all(each.matches({NAMESPACE_NAME: namespace}) for each in by_name)


def _unmet(selector: LabelSelector, labels: dict[str, str]) -> Iterator[str]:
    yield from (f"{key}={value}" for key, value in selector.match_labels.items() if labels.get(key) != value)
    for each in selector.match_expressions:
        if not each.matches(labels):
            yield f"{each.key} {each.operator}" + (f" ({', '.join(each.values)})" if each.values else "")
