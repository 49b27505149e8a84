"""Builds the cohort trees and their quota from the queue objects."""

from collections.abc import Collection, Iterator, Mapping
from copy import copy

from tidegate.engine.fold.references import MAX_COHORT_DEPTH, parent_key
from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.quantity import CEILING, Quantity, amount_of, parse_quantity
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.queues import AdmissionCheck, ClusterQueue, Cohort, ResourceFlavor
from tidegate.engine.state.queues import CohortState, FlavorGroup, Inactive, QueueState, QuotaScope, Tree
from tidegate.engine.state.quota import Cell, Cells, Pair
from tidegate.engine.state.state import State

Objects = Mapping[str, QueueObject]


def build_trees(state: State, keys: Collection[str]) -> list[QuotaScope]:
    """Links these ClusterQueues and cohorts into trees, carrying their usage over. `keys` must cover whole trees.

    A cohort exists once something names it. One that is in or under a cycle is left out. So is one that lies too deep,
    as it may in an old log, or once a cycle above it is broken.
    """
    objects = state.objects
    queues = [queue for key in keys if isinstance(queue := state.scope(key), QueueState)]
    for queue in queues:
        queue.parent = None
    roots: list[QuotaScope] = []
    too_deep: list[str] = []
    cohort_keys = [key for key in keys if key.startswith("Cohort/")]
    for key in cohort_keys:
        state.cohorts.pop(key.partition("/")[2], None)
    for key in cohort_keys:
        if (key in objects or key in state.referrers) and not parent_key(objects.get(key)):
            roots.append(_link(state, key, 1, too_deep))
    for key in too_deep:
        too_deep += state.referrers.get(key, ())
    cut_off = set(too_deep)
    for queue in queues:
        if queue.object:
            _define(queue, objects, is_too_deep=queue.key in cut_off)
        else:
            queue.inactive = Inactive.missing(queue.name)
    roots += (queue for queue in queues if queue.parent is None)
    trees = {queue.tree.root.key: queue.tree for queue in queues}
    for root in roots:
        _build_tree(root, trees.get(root.key) or Tree(root), objects)
    return [scope for root in roots for scope in top_down(root)]


def top_down(scope: QuotaScope) -> Iterator[QuotaScope]:
    yield scope
    if isinstance(scope, CohortState):
        yield from scope.queues
        for cohort in scope.cohorts:
            yield from top_down(cohort)


def _link(state: State, key: str, depth: int, too_deep: list[str]) -> CohortState:
    """Makes the cohort and those below it. Adds to `too_deep` the keys at which it stopped."""
    name = key.partition("/")[2]
    cohort = state.cohorts[name] = CohortState(name)
    for child_key in state.referrers.get(key, ()):
        if isinstance(queue := state.scope(child_key), QueueState):
            queue.parent = cohort
            cohort.queues.append(queue)
        elif depth < MAX_COHORT_DEPTH:
            child = _link(state, child_key, depth + 1, too_deep)
            child.parent = cohort
            cohort.cohorts.append(child)
        else:
            too_deep.append(child_key)
    return cohort


def _define(queue: QueueState, objects: Objects, is_too_deep: bool) -> None:
    spec = queue.definition.spec
    groups, missing = [], []
    for group in spec.resource_groups:
        flavors = []
        for quotas in group.flavors:
            flavor = objects.get(f"ResourceFlavor/{quotas.name}")
            if isinstance(flavor, ResourceFlavor):
                flavors.append(flavor)
            else:
                missing.append(quotas.name)
        groups.append(FlavorGroup(group.covered_resources, tuple(flavors)))
    queue.groups = tuple(groups)
    queue.inactive = next(_reasons_to_be_inactive(queue, objects, missing, is_too_deep), None)


def _reasons_to_be_inactive(
    queue: QueueState, objects: Objects, missing_flavors: list[str], is_too_deep: bool
) -> Iterator[Inactive]:
    spec = queue.definition.spec
    if queue.definition.metadata.deletion_timestamp:
        yield Inactive("Terminating", "it is being deleted")
    if spec.stop_policy != "None":
        yield Inactive("Stopped", f"it is stopped ({spec.stop_policy})")
    if missing_flavors:
        yield Inactive("FlavorNotFound", f"ResourceFlavor {', '.join(missing_flavors)} does not exist")
    rules = spec.admission_checks_strategy.admission_checks if spec.admission_checks_strategy else ()
    checks = {rule.name: objects.get(f"AdmissionCheck/{rule.name}") for rule in rules}
    if missing := [name for name, check in checks.items() if check is None]:
        yield Inactive("AdmissionCheckNotFound", f"AdmissionCheck {', '.join(missing)} does not exist")
    for name, check in checks.items():
        assert isinstance(check, AdmissionCheck)
        if check.spec.controller_name == labels.MULTIKUEUE:
            yield Inactive("AdmissionCheckInactive", f"AdmissionCheck {name} needs MultiKueue, which is not supported")
        if not check.active:
            why = "".join(f": {c.message}" for c in check.status.conditions if c.type == "Active" and c.message)
            yield Inactive("AdmissionCheckInactive", f"AdmissionCheck {name} is not active{why}")
    for flavor in (flavor for group in queue.groups for flavor in group.flavors if flavor.spec.topology_name):
        if f"Topology/{flavor.spec.topology_name}" not in objects:
            message = f"Topology {flavor.spec.topology_name} of ResourceFlavor {flavor.metadata.name} does not exist"
            yield Inactive("TopologyNotFound", message)
    if is_too_deep:
        yield Inactive("CohortTooDeep", f"Cohort {spec.cohort_name} lies more than {MAX_COHORT_DEPTH} Cohorts deep")
    if spec.cohort_name and queue.parent is None:
        yield Inactive("CohortCycle", f"the parents of Cohort {spec.cohort_name} form a cycle")


def _build_tree(root: QuotaScope, tree: Tree, objects: Objects) -> None:
    scopes = list(top_down(root))
    tree.root = root
    tree.queues = [scope for scope in scopes if isinstance(scope, QueueState)]
    tree.with_ready = dict.fromkeys(queue for queue in tree.queues if queue.waitlists)
    tree.with_parked = dict(tree.with_ready)
    tree.with_claims = dict.fromkeys(queue for queue in tree.queues if queue.claims)
    tree.with_backfill = [queue for queue in tree.queues if queue.options.backfill_after_ms is not None]
    tree.with_min_run = [queue for queue in tree.queues if queue.options.min_run_ms]
    tree.budgets_checked_at = -1
    before = [(queue, queue.planned, queue.held) for queue in tree.queues]

    _gather_quota(root, objects)
    for scope in scopes:
        scope.tree = tree
        _finish_cells(scope)
    for queue, planned, held in before:
        queue.planned.add({pair: cell.used for pair, cell in planned.items() if cell.used})
        queue.held.add({pair: cell.used for pair, cell in held.items() if cell.used})


def _gather_quota(scope: QuotaScope, objects: Objects) -> None:
    """Gives the scope new `planned` cells that hold its own quota and what its children lend."""
    children: list[QuotaScope] = []
    height = 0
    if isinstance(scope, CohortState):
        children = [*scope.queues, *scope.cohorts]
        for child in children:
            _gather_quota(child, objects)
        height = scope.height = max([int(bool(children)), *(cohort.height + 1 for cohort in scope.cohorts)])

    # Quota that is in use keeps its cell after it leaves the queue's list.
    cells = Cells({pair: Cell() for old in (scope.planned, scope.held) for pair, cell in old.items() if cell.used})
    lending_limits: dict[Pair, int | None] = {}
    definition = objects.get(scope.key)
    if isinstance(definition, ClusterQueue | Cohort):
        scope.weight = parse_quantity(definition.spec.fair_sharing.weight)
        for flavor in (flavor for group in definition.spec.resource_groups for flavor in group.flavors):
            for quota in flavor.resources:
                pair = flavor.name, quota.name
                nominal = _limit(quota.name, quota.nominal_quota) or 0
                cells[pair] = Cell(nominal, _limit(quota.name, quota.borrowing_limit), height)
                lending_limits[pair] = _limit(quota.name, quota.lending_limit)
    for child in children:
        for pair, cell in child.planned.items():
            cell.join(cells.setdefault(pair, Cell(height=height)))
    for pair, lending_limit in lending_limits.items():
        cells[pair].withhold(lending_limit)
    scope.planned = cells


def _limit(resource: str, quantity: Quantity | None) -> int | None:
    return None if quantity is None else min(CEILING, amount_of(resource, quantity))


def _finish_cells(scope: QuotaScope) -> None:
    """Measures capacities and makes the `held` twins. The parent's must be finished."""
    scope.held = Cells()
    for pair, cell in scope.planned.items():
        cell.measure_capacity()
        twin = scope.held[pair] = copy(cell)
        twin.parent = scope.parent.held[pair] if scope.parent else None
    if isinstance(scope, CohortState):
        # Where a cohort has no cell for a pair, it passes on all that its parent can lend.
        parent = scope.parent
        scope.lendable = dict(parent.lendable) if parent else {}
        for pair, cell in scope.planned.items():
            inherited = parent.planned[pair].capacity if parent else 0
            scope.lendable[pair[1]] = scope.lendable.get(pair[1], 0) + cell.capacity - inherited
