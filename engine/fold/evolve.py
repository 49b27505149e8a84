"""The fold: `evolve` applies one event to the state. It never decides, so an old log opens under new policy."""

from collections.abc import Iterable
from copy import copy

from msgspec.structs import astuple

from tidegate.engine.fold import arrays, nodes, parents
from tidegate.engine.fold.index import add_workload, add_workloads, file, remove_workload, unfile
from tidegate.engine.fold.objects import reconsider_everything, refresh_trees, set_object
from tidegate.engine.fold.totals.accounting import LEDGER_ENTRIES
from tidegate.engine.fold.totals.metrics import TALLIES
from tidegate.engine.fold.transitions import TRANSITIONS, carry_on
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.objects.manifests import QueueObject, key_of, object_key
from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Admission, NodeRecord, Workload
from tidegate.engine.rules import budgets, usage_fairness
from tidegate.engine.rules.timers import follows_elections
from tidegate.engine.state.nodes.index import NodeIndex
from tidegate.engine.state.state import Base, State

_EARLIER_UIDS = 16

_OUTSIDE_CHANGES = frozenset(
    {
        facts.Updated,
        facts.Amended,
        facts.Reclaimed,
        facts.ResizeAsked,
        facts.Shrunk,
        facts.Retried,
        facts.BackoffFinished,
        facts.Deactivated,
        facts.Activated,
        facts.Unthrottled,
        facts.Finished,
        facts.Removed,
    }
)
"""After one of these, a submission or a change to an object, a preempted workload may be preempted again."""

_WAKE_UPS = _OUTSIDE_CHANGES | {facts.Released, facts.Unreserved, facts.Unclaimed, facts.Moved}
"""After these, a workload that failed to start might succeed."""

_RESIZING = frozenset({facts.Submitted, facts.Updated, facts.Amended, facts.Finished, facts.Removed, facts.Expired})

_MAY_STRAND = frozenset({facts.Adopted, facts.Grown, facts.NodeFailed})
"""As does `Admitted` after admission checks, during which a node may have failed."""


def evolve(state: State, event: Event) -> None:
    """Call `refresh_trees` before reading queues' quota or activity."""
    base, fact = state.base, event.fact
    base.at, base.seq = event.at, event.seq
    if state.keeps_totals and (tally := TALLIES.get(type(fact))):
        tally(state, event, fact)
    if type(fact) is facts.Submitted:
        _submit(state, event, fact)
    elif type(fact) is facts.Joined:
        arrays.join(state, event.workload, fact, event.at)
    elif event.workload:
        _change(state, event, state.workloads[event.workload])
    else:
        _evolve_base(state, event)
    if state.footprints and type(fact) in _RESIZING:
        for key in fact.workloads if type(fact) is facts.Expired else (event.workload,):
            state.footprints.put(key, state.workloads.get(key))


def fold(events: Iterable[Event], state: State | None = None) -> State:
    state = state or State()
    for event in events:
        evolve(state, event)
    refresh_trees(state)
    return state


def restore(base: Base, workloads: Iterable[Workload], nodes: Iterable[NodeRecord] | NodeIndex = ()) -> State:
    """The state that had this base, these workloads and these nodes. All become part of it.

    An index of nodes must be for the same flavors and Topologies, and have no work on it.
    """
    state = State()
    state.base = base
    for record in () if isinstance(nodes, NodeIndex) else nodes:
        state.nodes.set_node(record.node.metadata.name, record)
    objects, base.objects = base.objects, {}
    for key, stored in objects.items():
        set_object(state, key, stored)
    if isinstance(nodes, NodeIndex):
        state.nodes = nodes
    refresh_trees(state)
    add_workloads(state, workloads)
    for array in base.arrays.values():
        arrays.file_array(state, array)
    for key in sorted(state.finished, key=lambda key: state.workloads[key].kept_since):
        state.finished.move_to_end(key)
    refresh_trees(state)
    return state


def _submit(state: State, event: Event, fact: facts.Submitted) -> None:
    workload = Workload(*astuple(fact), state="Pending", attempt=0, seq=event.seq)
    if workload.array and workload.array.max_running:
        workload.is_throttled = True
    if fact.past:
        carry_on(workload, fact.past, event)
    if earlier := state.workloads.get(event.workload):
        remove_workload(state, event.workload)
        workload.earlier_uids = (earlier.uid, *earlier.earlier_uids)[:_EARLIER_UIDS]
    add_workload(state, event.workload, workload)
    if state.arrays.named and not workload.owner:
        arrays.supersede(state, event.workload)
    if workload.array and earlier and earlier.array == workload.array:
        arrays.count_rerun(state, earlier)
    elif workload.array:
        arrays.count_arrival(state, workload.array, event.at)
    if queue := state.queue_of(workload):
        queue.tree.disturb()


def _wake(state: State, event: Event, workload: Workload) -> None:
    if queue := state.queue_of(workload):
        state.agenda.woken[queue] = None
        if type(event.fact) in _OUTSIDE_CHANGES:
            queue.tree.disturb()
        queue.tree.stopping.discard(event.workload)
        if state.nodes.sets:
            nodes.wake_sharers(state, event.workload, workload, queue)
            state.agenda.retry_second_pass(event.workload)  # which forgets it if it has lost its quota


def _change(state: State, event: Event, workload: Workload) -> None:
    key, kind = event.workload, type(event.fact)
    if state.keeps_totals and (account := LEDGER_ENTRIES.get(kind)):
        account(state, event, workload, event.fact)
    # An evicted workload's growth leaves its line, or gives up its claim.
    if kind in _WAKE_UPS or (workload.growth and kind is facts.Evicted):
        _wake(state, event, workload)
    if state.base.spending and workload.state != "Finished":
        _accrue_for(state, event, workload)
    if kind is facts.Removed:
        remove_workload(state, key)
    else:
        if state.frozen and state.frozen.get(key) is workload:
            state.frozen[key] = copy(workload)
        bookings, listed = unfile(state, key, workload), () if workload.outcome else workload.after
        if workload.array:
            arrays.change_member(state, workload, TRANSITIONS[kind], event)
        else:
            TRANSITIONS[kind](workload, event.fact, event)
        file(state, key, workload, bookings)
        if listed is not (left := () if workload.outcome else workload.after):
            parents.relink(state, workload, listed, left)
    if state.nodes.rooms and (kind in _MAY_STRAND or (kind is facts.Admitted and workload.reserved_seq < event.seq)):
        state.agenda.stranded[key] = None
    if kind is facts.Finished or (kind is facts.Removed and not workload.outcome):
        if workload.array:
            arrays.count_end(state, workload, event.at)
        for name in (key, workload.alias) if state.dependents else ():
            state.agenda.review_children(state.dependents.get(name, {}), workload.outcome)
    elif kind is facts.Admitted and state.base.configuration.admission_fair_sharing:
        holder = state.holders[key]
        if holder.local_queue.object:
            usage_fairness.sample(state, holder.local_queue, event.at, holder.usage)


def _accrue_for(state: State, event: Event, workload: Workload) -> None:
    fact = event.fact
    queue = state.queues.get(fact.cluster_queue) if isinstance(fact, Admission) else state.queue_of(workload)
    for spender in (queue, state.local_queues[workload.namespace, workload.queue]):
        if spender:
            budgets.accrue(state, spender, event.at)


def _set_object(state: State, key: str, new: QueueObject | None, at: int) -> None:
    if isinstance(before := state.scope(key), budgets.Spender):
        budgets.accrue(state, before, at)
    set_object(state, key, new)
    # Spending is counted from when a budget is set, and forgotten with it.
    if isinstance(after := state.scope(key) or before, budgets.Spender):
        budgets.accrue(state, after, at)


def _evolve_base(state: State, event: Event) -> None:
    match event.fact:
        case facts.Applied(object=applied):
            _set_object(state, key_of(applied), applied, event.at)
        case facts.Deleted(kind=kind, namespace=namespace, name=name):
            _set_object(state, object_key(kind, namespace, name), None, event.at)
        case facts.NodeApplied(node=node):
            nodes.set_node(state, node.metadata.name, node)
        case facts.NodeDeleted(name=name):
            nodes.set_node(state, name, None)
        case facts.NodeOccupied(name=name, requests=requests):
            nodes.set_unplaced(state, name, requests)
        case facts.Expired(workloads=keys):
            for key in keys:
                remove_workload(state, key)
        case facts.ArraySubmitted() as submitted:
            arrays.submit_array(state, submitted, event.at)
        case facts.ArrayClosed(uid=uid):
            arrays.close_array(state, uid, event.at)
        case facts.ArrayExpired(uid=uid):
            arrays.forget_array(state, uid)
        case facts.ParentBound() as bound:
            parents.bind(state, bound, event.seq)
        case facts.LeaderElected():
            state.base.elected_at = event.at
            _refile(state, [key for key, holder in state.holders.items() if follows_elections(holder.workload)])
            reconsider_everything(state)
        case facts.Configured(configuration=configuration):
            _configure(state, configuration)
        case facts.ClusterAttached(cluster=cluster, synced=synced):
            state.base.clusters[cluster] = synced
            state.touched.clusters.add(cluster)
        case facts.ClusterDetached(cluster=cluster):
            del state.base.clusters[cluster]
            state.touched.clusters.add(cluster)
        case facts.UsageSampled():
            state.base.sampled_at = event.at
            for local in state.local_queues.values():
                if local.object:
                    usage_fairness.sample(state, local, event.at)
                    state.touched.queues.add(local)


def _configure(state: State, configuration: Configuration) -> None:
    affected = [*state.holders, *state.sidelined]
    # A new configuration comes with a new leader, whose start must not wait for a walk over the whole backlog.
    before, after = (each.wait_for_pods_ready.requeuing_strategy for each in (state.configuration, configuration))
    if before.timestamp != after.timestamp:
        affected += (key for line in state.lines.values() for key in line.members if state.workloads[key].eviction)
    state.base.configuration = configuration
    _refile(state, affected)
    reconsider_everything(state)


def _refile(state: State, keys: list[str]) -> None:
    """For workloads whose timers or place in line depend on what has just changed."""
    for key in keys:
        bookings = unfile(state, key, state.workloads[key])
        file(state, key, state.workloads[key], bookings)
