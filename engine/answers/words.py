"""Numbers, times and lists as they read in a sentence."""

import difflib
from collections.abc import Iterable, Mapping, Sequence

from tidegate.engine.model.basics.labels import HOSTNAME
from tidegate.engine.model.basics.quantity import format_amount, is_bytes
from tidegate.engine.protocol.records import Admission, Check, Eviction, PodSetAssignment

_UNITS_S = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))
_BYTE_UNITS = (("Pi", 2**50), ("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
_PREEMPTION_RULES = {
    "InClusterQueue": "which outranks it in the same ClusterQueue",
    "InCohortReclamation": "whose ClusterQueue {} took back quota that it had lent",
    "InCohortFairSharing": "whose ClusterQueue {} had a smaller share of the cohort",
    "InCohortReclaimWhileBorrowing": "which has a higher priority, and whose ClusterQueue {} may preempt to borrow",
}


def span(length_ms: float) -> str:
    """In its two largest units: `250ms`, `45s`, `3m8s`, `2d4h`."""
    if length_ms < 1000:
        return f"{int(length_ms + 0.5)}ms" if length_ms >= 1 else "0s"
    left = int(length_ms / 1000 + 0.5)  # halves go up, as in the dashboard
    parts: list[str] = []
    for unit, seconds in _UNITS_S:
        count, left = divmod(left, seconds)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2])


def ago(length_ms: int) -> str:
    return f"{span(length_ms)} ago" if length_ms >= 1000 else "just now"


def number(resource: str, amount: int) -> str:
    """`2.5` for 2500 millicores, `1.5Gi` for bytes. Bytes are rounded, and nothing else is."""
    if resource == "cpu":
        return f"{amount // 1000}.{amount % 1000:03}".rstrip("0").rstrip(".")
    if not is_bytes(resource):
        return str(amount)
    exact = format_amount(resource, amount)
    unit, size = next((each for each in _BYTE_UNITS if amount >= each[1]), ("", 1))
    return exact if len(exact) <= 5 else f"{amount / size:.4g}{unit}"


def amounts(by_resource: Mapping[str, int]) -> str:
    return listed([f"{number(name, amount)} {name}" for name, amount in by_resource.items() if amount], 8) or "nothing"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ordinal(position: int) -> str:
    suffix = "th" if position % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(position % 10, "th")
    return f"{position:,}{suffix}"


def listed(items: Sequence[str], limit: int = 3, last: str = "and") -> str:
    shown = [*items[:limit], f"{len(items) - limit:,} more"] if len(items) > limit else list(items)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def stand_in(number: int) -> str:
    """What takes the place of a name that is withheld. No real name has this form."""
    return f"#{number}"


def is_withheld(name_or_key: str) -> bool:
    return name_or_key.startswith("#")


def seen_from(namespace: str, key: str) -> str:
    """A workload's name, with its namespace only if that is another."""
    if is_withheld(key):
        return f"other workload {key.partition('/')[2]}"
    return key.removeprefix(f"{namespace}/")


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(name, list(known), n=1, cutoff=likeness)), None)


def besides_exit_code(message: str, exit_code: int | None) -> str:
    """A worker's message may only repeat the exit code."""
    return "" if exit_code and message == f"exit code {exit_code}" else message


def level(label: str) -> str:
    """`rack` for `example.com/topology-rack`."""
    return "node" if label == HOSTNAME else label.rpartition("/")[2].removeprefix("topology-")


def in_one(label: str) -> str:
    return "on one node" if label == HOSTNAME else f"in one {level(label)}"


def leaves(pod_sets: Iterable[PodSetAssignment]) -> list[str]:
    """The hosts, or wider domains, that the pods are placed on."""
    places = (each.topology_assignment for each in pod_sets if each.topology_assignment)
    return list(dict.fromkeys("/".join(domain.values) for place in places for domain in place.domains))


def move(host: str, before: Iterable[PodSetAssignment], after: Iterable[PodSetAssignment]) -> str:
    """Such as `from h1 to h4`."""
    gained = []
    for old, new in zip(before, after, strict=True):
        if old.topology_assignment and new.topology_assignment:
            had = {each.values: each.count for each in old.topology_assignment.domains}
            domains = new.topology_assignment.domains
            gained += [each.values[-1] for each in domains if each.count > had.get(each.values, 0)]
    return f"from {host} to {listed(list(dict.fromkeys(gained)), 4)}"


def granted(admission: Admission) -> str:
    """Such as `ClusterQueue gpu, flavor spot, on h1 and h2`."""
    flavors = sorted({flavor for pod_set in admission.pod_sets for flavor in pod_set.flavors.values()})
    on = f", flavor{'s' if len(flavors) > 1 else ''} {listed(flavors, 8)}" if flavors else ""
    place = listed(leaves(admission.pod_sets), 4)
    return f"ClusterQueue {admission.cluster_queue}{on}{place and f', on {place}'}"


def check_state(check: Check) -> str:
    """Provisioning takes several steps while it is Pending, which only its message tells apart."""
    said = f" ({check.message})" if check.is_provisioning and check.message else ""
    return f"{check.name} is {check.state}{said}"


def resize(before: Mapping[str, int], after: Mapping[str, int]) -> str:
    """Such as `from 3 to 5 pods`, with the pod sets' names if there are several."""
    changes = [
        f"{f'{name} ' * (len(before) > 1)}from {before[name]:,} to {counted(count, 'pod')}"
        for name, count in after.items()
        if before.get(name, count) != count
    ]
    return listed(changes, 8)


def why_evicted(namespace: str, eviction: Eviction) -> str:
    if eviction.reason != "Preempted":
        return f"{eviction.message} ({eviction.reason})"
    rule = _PREEMPTION_RULES.get(eviction.cause, "of ClusterQueue {}").format(eviction.preemptor_queue)
    return f"preempted by {seen_from(namespace, eviction.preemptor)}, {rule} ({eviction.cause})"
