"""Builds the cohort trees and their quota from the queue objects."""

from collections.abc import Iterator, Mapping
from copy import copy

from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.quantity import CEILING, Quantity, amount_of, parse_quantity
from tidegate.engine.model.objects.manifests import QueueObject
from tidegate.engine.model.objects.queues import AdmissionCheck, ClusterQueue, Cohort, ResourceFlavor
from tidegate.engine.state.queues import CohortState, Inactive, QueueState, QuotaScope, ResourceGroup, Tree
from tidegate.engine.state.quota import Cell, Cells, Pair

Objects = Mapping[str, QueueObject]

_UNSUPPORTED_CONTROLLERS = {
    labels.MULTIKUEUE: "MultiKueue",
    "kueue.x-k8s.io/provisioning-request": "ProvisioningRequest",
}


def build_trees(objects: Objects, queues: Mapping[str, QueueState]) -> dict[str, CohortState]:
    """Links the queues into trees, carrying their usage over. Returns the cohorts."""
    cohorts = _Cohorts(objects)
    for found in objects.values():
        if isinstance(found, Cohort):
            cohorts.scope(found.metadata.name)
    for queue in queues.values():
        cohort_name = queue.object.spec.cohort_name if queue.object else ""
        queue.parent = cohorts.scope(cohort_name) if cohort_name else None
        if queue.parent:
            queue.parent.queues.append(queue)
        if queue.object:
            _define(queue, objects, in_cycle=bool(cohort_name) and queue.parent is None)
        else:
            queue.inactive = Inactive.missing(queue.name)
    trees = {queue.tree.root.key: queue.tree for queue in queues.values()}
    for root in (*cohorts.scopes.values(), *queues.values()):
        if root.parent is None:
            _build_tree(root, trees.get(root.key) or Tree(root), objects)
    return cohorts.scopes


def top_down(scope: QuotaScope) -> Iterator[QuotaScope]:
    yield scope
    if isinstance(scope, CohortState):
        yield from scope.queues
        for cohort in scope.cohorts:
            yield from top_down(cohort)


def cohort_path(objects: Objects, name: str) -> list[str] | None:
    """The names from a cohort up to its root, or None if they run in a circle."""
    path: list[str] = []
    while name:
        if name in path:
            return None
        path.append(name)
        found = objects.get(f"Cohort/{name}")
        name = found.spec.parent_name if isinstance(found, Cohort) else ""
    return path


class _Cohorts:
    """A cohort exists once something names it. One in or under a cycle is left out."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.scopes: dict[str, CohortState] = {}

    def scope(self, name: str) -> CohortState | None:
        if name not in self.scopes:
            path = cohort_path(self._objects, name)
            if path is None:
                return None
            cohort = self.scopes[name] = CohortState(name)
            if len(path) > 1 and (parent := self.scope(path[1])):
                cohort.parent = parent
                parent.cohorts.append(cohort)
        return self.scopes[name]


def _define(queue: QueueState, objects: Objects, in_cycle: bool) -> None:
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
        groups.append(ResourceGroup(group.covered_resources, tuple(flavors)))
    queue.groups = tuple(groups)
    queue.inactive = next(_reasons_to_be_inactive(queue, objects, missing, in_cycle), None)


def _reasons_to_be_inactive(
    queue: QueueState, objects: Objects, missing_flavors: list[str], in_cycle: bool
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
        if feature := _UNSUPPORTED_CONTROLLERS.get(check.spec.controller_name):
            yield Inactive("AdmissionCheckInactive", f"AdmissionCheck {name} needs {feature}, which is not supported")
        if not check.active:
            yield Inactive("AdmissionCheckInactive", f"AdmissionCheck {name} is not active")
    for flavor in (flavor for group in queue.groups for flavor in group.flavors if flavor.spec.topology_name):
        message = f"ResourceFlavor {flavor.metadata.name} needs topology-aware scheduling, which is not supported"
        yield Inactive("TopologyNotFound", message)
    if in_cycle:
        yield Inactive("CohortCycle", f"the parents of Cohort {spec.cohort_name} form a cycle")


def _build_tree(root: QuotaScope, tree: Tree, objects: Objects) -> None:
    scopes = list(top_down(root))
    tree.root = root
    tree.queues = [scope for scope in scopes if isinstance(scope, QueueState)]
    tree.with_ready = dict.fromkeys(queue for queue in tree.queues if queue.ready or queue.open_shelves)
    tree.with_parked = dict.fromkeys(queue for queue in tree.queues if queue.parked or queue.shelves)
    tree.with_claims = dict.fromkeys(queue for queue in tree.queues if queue.claims)
    tree.with_backfill = [queue for queue in tree.queues if queue.options.backfill_after_ms is not None]
    before = [(queue, queue.planned, queue.held) for queue in tree.queues]

    _gather_quota(root, objects)
    for scope in scopes:
        scope.tree = tree
        _finish_cells(scope)
    for queue, planned, held in before:
        queue.planned.take({pair: cell.used for pair, cell in planned.items() if cell.used})
        queue.held.take({pair: cell.used for pair, cell in held.items() if cell.used})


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
        scope.lendable = {}
        for pair in scope.tree.root.planned:
            # Where a cohort has no cell for a pair, it passes on all that the nearest one above can lend.
            nearest = next(above.planned[pair] for above in (scope, *scope.ancestors()) if pair in above.planned)
            scope.lendable[pair[1]] = scope.lendable.get(pair[1], 0) + nearest.capacity
