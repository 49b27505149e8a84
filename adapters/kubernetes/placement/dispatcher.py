"""The placement part of a workload's next step: releasing its pods, and reporting what they and its nodes do."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice

from tidegate.adapters.kubernetes.jobs.announcer import Notice
from tidegate.adapters.kubernetes.jobs.deferred import postponement
from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.plan import Plan
from tidegate.adapters.kubernetes.jobs.request import naming
from tidegate.adapters.kubernetes.kinds.base import GenericJob, Write
from tidegate.adapters.kubernetes.kinds.topology import TOPOLOGY_GATE
from tidegate.adapters.kubernetes.kinds.writes import failing, together
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.resources import PODS
from tidegate.adapters.kubernetes.placement.health import failed_hosts
from tidegate.adapters.kubernetes.placement.inventory import Inventory, Load
from tidegate.adapters.kubernetes.placement.pods import Member
from tidegate.adapters.kubernetes.placement.seating import Leaf, Ranking, Seating
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.basics.labels import HOSTNAME
from tidegate.engine.model.basics.quantity import amount_of
from tidegate.engine.protocol.commands import Adopt, Delete, Finish, Unhealthy
from tidegate.engine.protocol.records import Admission, Workload

_WRITES_IN_ONE_STEP = 256  # So that an eviction does not wait for a large job's release.


class Dispatcher:
    def __init__(self, api: Api, inventory: Inventory) -> None:
        self._api = api
        self._inventory = inventory
        self._hosts: dict[str, list[str]] = {}
        self._workloads: dict[str, set[str]] = defaultdict(set)
        self._promised: dict[str, dict[str, Leaf]] = {}  # By workload, then by the uid of a pod that still shows gated.
        self._known_strays: dict[str, set[str]] = {}
        self._known_misfits: dict[str, list[str]] = {}

    def workloads_on(self, host: str) -> Collection[str]:
        return self._workloads.get(host, ())

    def add_to(self, plan: Plan, observed: Observation) -> None:
        key, record, job = observed.key, observed.record, observed.job
        pods, admission = self._inventory.members(key), _admission_after(plan, record)
        seatings = {
            each.name: Seating(place, [pod for pod in pods if pod.pod_set == each.name], self._inventory.nodes)
            for each in (admission.pod_sets if admission else ())
            if (place := each.topology_assignment)
        }
        seated = {uid for seating in seatings.values() for uid in seating.seated()}
        self._inventory.set_excess(key, _excess(pods, seated, admission))
        self._file(key, record.hosts if record and record.admission else [])
        promised, known_strays = self._promised.pop(key, {}), self._known_strays.pop(key, set())
        known_misfits = self._known_misfits.pop(key, [])
        is_over = any(isinstance(each, Finish | Delete) for each in plan.commands)
        if is_over or not (seatings and job and record and record.state == "Admitted"):
            return
        self._promised[key] = {pod.uid: promised[pod.uid] for pod in pods if pod.is_gated and pod.uid in promised}
        self._known_strays[key] = known_strays
        failed = failed_hosts(record, pods, self._inventory.hosts)
        plan.sending(*(Unhealthy(**naming(record), attempt=record.attempt, host=host) for host in failed))
        if not plan.write:
            writes = self._writes(job, record, seatings, closed={*failed, *record.unhealthy_nodes})
            plan.write = together(islice(writes, _WRITES_IN_ONE_STEP))
        if not (plan.write or plan.notice or plan.commands):
            strays = [pod for pod in pods if pod.pod_set in seatings and pod.uid not in seated]
            plan.notice = self._notice_of(key, strays)
        if misfits := _misfits([pod for pod in pods if pod.uid in seated], record):
            self._report_misfits(plan, record, misfits, known_misfits)
        if any(seating.waiting for seating in seatings.values()):
            plan.look_again_in(pod.grace_ends_at - time.time() for pod in pods if pod.grace_ends_at)

    def _report_misfits(self, plan: Plan, record: Workload, misfits: list[str], known: list[str]) -> None:
        """It is placed anew once that stops no pod. Until then it is unready, which has its own time limit."""
        message = f"With what the cluster adds, these pods do not fit in its place: {', '.join(misfits[:10])}"
        if not any(pod.node for pod in self._inventory.members(record.key)):
            plan.sending(postponement(record, message))
        elif misfits == known or not (plan.write or plan.notice or plan.commands):
            self._known_misfits[record.key] = misfits
        if misfits != known:
            plan.notice = plan.notice or Notice("LargerPods", message, "Warning")

    def _file(self, key: str, hosts: Collection[str]) -> None:
        for host in self._hosts.pop(key, ()):
            self._workloads[host].discard(key)
            if not self._workloads[host]:
                del self._workloads[host]
        if hosts:
            self._hosts[key] = list(hosts)
        for host in hosts:
            self._workloads[host].add(key)

    def _writes(
        self, job: GenericJob, record: Workload, seatings: dict[str, Seating], closed: Collection[str]
    ) -> Iterator[Write]:
        promised = self._promised[record.key]
        rankings = _rankings(job) if any(seating.waiting for seating in seatings.values()) else {}
        for name, seating in seatings.items():
            for pod, leaf in seating.ungated if seating.levels[-1] == HOSTNAME else ():
                is_lost = leaf[-1] in record.unhealthy_nodes or leaf not in seating.counts
                if is_lost and leaf[-1] and not (pod.node or pod.deleting):
                    yield failing(self._api, pod.metadata, f"the node {leaf[-1]} is no longer part of its place")
            if seating.waiting:
                for pod, leaf in seating.deal(rankings.get(name, Ranking()), promised, closed, time.time()):
                    yield partial(self._release, pod, seating.levels, leaf, promised)

    async def _release(self, pod: Member, levels: Sequence[str], leaf: Leaf, promised: dict[str, Leaf]) -> None:
        """The pod's version is in the patch, so it fails if anyone has changed the pod meanwhile."""
        promised[pod.uid] = leaf
        gates = [{"name": name} for name in pod.gates if name != TOPOLOGY_GATE]
        spec = {"schedulingGates": gates or None, "nodeSelector": dict(zip(levels, leaf, strict=True))}
        patch = {"metadata": pod.metadata, "spec": spec}
        self._inventory.observe(await self._api.patch(PODS, patch, patch))

    def _notice_of(self, key: str, strays: list[Member]) -> Notice | None:
        """Pods that are left on a lost node are nobody's fault."""
        nodes = self._inventory.nodes
        names = {pod.name for pod in strays if not pod.deleting and pod.node in nodes and nodes[pod.node].is_ready}
        new, self._known_strays[key] = names - self._known_strays[key], names
        message = f"These pods run outside its place, and take room from other work: {', '.join(sorted(names)[:10])}"
        return Notice("MisplacedPods", message, "Warning") if new else None


def _admission_after(plan: Plan, record: Workload | None) -> Admission | None:
    """Pods that are being adopted must not count twice meanwhile, or others would be preempted for no reason."""
    adopted = next((each.admission for each in plan.commands if isinstance(each, Adopt)), None)
    return adopted or (record.admission if record and record.holds_quota else None)


def _excess(pods: Sequence[Member], seated: Collection[str], admission: Admission | None) -> Load:
    """All that a stray takes, and what a seated pod takes beyond its share, as when a webhook adds a container."""
    shares = {
        each.name: Counter({name: amount_of(name, value) for name, value in each.pod_requests.items()} | {"pods": 1})
        for each in (admission.pod_sets if admission else ())
        if each.node_set  # Kueue records no shares, and the engine has yet to work them out.
    }
    load: Load = {}
    for pod in (pod for pod in pods if pod.node):
        extra = Counter(pod.requests)
        if pod.uid in seated:
            extra -= shares.get(pod.pod_set, extra.copy())
        if extra:
            load.setdefault(pod.node, Counter()).update(extra)
    return load


def _misfits(seated: Sequence[Member], record: Workload) -> list[str]:
    """The names of those that were granted quota for more than their share of a node, and find no room there."""
    enlarged = {each.name for each in record.pod_sets if each.real_requests}
    assigned = record.admission.pod_sets if record.admission else ()
    shares = {each.name: {"cpu": "0", "memory": "0"} | each.pod_requests for each in assigned if each.node_set}
    return sorted(
        pod.name
        for pod in seated
        if pod.is_unschedulable
        and pod.pod_set in enlarged
        and not (pod.node or pod.deleting)
        and any(pod.requests.get(name, 0) > amount_of(name, each) for name, each in shares.get(pod.pod_set, {}).items())
    )


def _rankings(job: GenericJob) -> dict[str, Ranking]:
    with contextlib.suppress(InvalidError):
        return {each.get("name", "main"): Ranking.of(each) for each in job.pod_sets() or ()}
    return {}
