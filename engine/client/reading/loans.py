"""Adds to queues' and cohorts' statuses what they lend. Kueue's status has no such field, so it is worked out here."""

from collections.abc import Sequence
from functools import cache

from tidegate.engine.answers.quota_use import QuotaUse, measure_tree
from tidegate.engine.client.reading.lookup import Json
from tidegate.engine.client.session import Session
from tidegate.engine.fold.evolve import restore
from tidegate.engine.model.basics.quantity import amount_of, format_amount
from tidegate.engine.state.state import Base, State


def add_loans(session: Session, shown: Sequence[Json]) -> None:
    """Each of these ClusterQueues or Cohorts that borrows or lends gets `status.loans`."""
    state = _quotas_in_use(session)
    measure = cache(lambda root: measure_tree(state, root))
    for found in shown:
        scope = (state.cohorts if found["kind"] == "Cohort" else state.queues).get(found["metadata"]["name"])
        loans = [loan for use in measure(scope.tree.root)[scope].values() if (loan := _loan(use))] if scope else []
        if loans:
            found["status"] = {**found.get("status", {}), "loans": loans}


def _quotas_in_use(session: Session) -> State:
    """A state with no workloads, whose queues hold what their statuses say."""
    views = session.store.views
    objects, statuses = session.call(lambda: (views.objects(), views.statuses("ClusterQueue")))
    state = restore(Base(objects=objects), [])
    for queue in state.queues.values():
        for flavor in statuses[queue.key].flavors_reservation if queue.key in statuses else ():
            for each in flavor.resources:
                if cell := queue.held.get((flavor.name, each.name)):
                    cell.add(amount_of(each.name, each.total))
    return state


def _loan(use: QuotaUse) -> Json:
    amounts = {"borrowed": use.borrowed, "lent": use.lent, "lentOfItsOwn": use.own_lent}
    figures = {name: format_amount(use.resource, amount) for name, amount in amounts.items() if amount}
    return {"name": use.resource, "flavor": use.flavor, **figures} if figures else {}
