"""Who has the quota that a workload lacks, and why it can neither borrow more nor take theirs."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from tidegate.engine.answers import words
from tidegate.engine.answers.explain.explanation import Explanation, Holding
from tidegate.engine.answers.explain.fit import Gap, measure
from tidegate.engine.answers.explain.subject import Subject
from tidegate.engine.model.basics.quantity import format_amount
from tidegate.engine.rules.fair_share import share_of
from tidegate.engine.scheduler.preemption.victims import Need, candidates, protected_until
from tidegate.engine.scheduler.trial import Trial, fits
from tidegate.engine.state.queues import Holder, QueueState, QuotaScope

_NAMED = 3
_IN_DATA = 20


def report_holders(answer: Explanation, subject: Subject) -> None:
    rivals = sorted(subject.rivals(), key=lambda holder: [-holder.usage.get(pair, 0) for pair in subject.contested])
    for holder in rivals[:_IN_DATA]:
        usage = {resource: format_amount(resource, amount) for resource, amount in _share(subject, [holder]).items()}
        answer.holders.append(
            Holding(holder.key, holder.queue.name, holder.priority, holder.workload.reserved_at, usage)
        )
    for holder in rivals[:_NAMED]:
        where = "" if holder.queue is subject.queue else f" in ClusterQueue {holder.queue.name}"
        held = f"priority {holder.priority}, for {words.span(subject.state.now - holder.workload.reserved_at)}"
        answer.add(
            "Held by", f"{subject.name_of(holder.key)}{where}: {words.amounts(_share(subject, [holder]))} ({held})"
        )
    if rest := rivals[_NAMED:]:
        answer.add("Held by", f"{len(rest):,} more: {words.amounts(_share(subject, rest))}")
    claims = (claim for queue in subject.queue.tree.with_claims for claim in queue.claims.items())
    if claimants := [
        subject.name_of(key) for key, each in claims if not each.usage.keys().isdisjoint(subject.contested)
    ]:
        answer.add("Held by", f"{words.listed(claimants)}, about to start in place of preempted work")


def _share(subject: Subject, holders: list[Holder]) -> Counter[str]:
    total: Counter[str] = Counter()
    for pair in subject.contested:
        total[pair[1]] += sum(holder.usage.get(pair, 0) for holder in holders)
    return +total


def report_borrowing(answer: Explanation, subject: Subject) -> None:
    if subject.fit.gaps and subject.queue.parent is None:
        answer.add("Borrowing", f"none: ClusterQueue {subject.queue.name} is in no cohort")
    elif subject.fit.gaps:
        answer.add("Borrowing", *dict.fromkeys(_why_no_loan(subject.queue, gap) for gap in subject.fit.gaps))


def _why_no_loan(queue: QueueState, gap: Gap) -> str:
    """Names the lowest borrowing limit that is in the way, or else what leaves the whole cohort short."""
    flavor, resource = pair = gap.pair
    number = partial(words.number, resource)
    scope: QuotaScope = queue
    amount = gap.needs
    while scope.parent:
        cell = scope.planned[pair]
        if cell.borrowing_limit is not None and cell.used + amount > cell.subtree + cell.borrowing_limit:
            limit = f"a borrowingLimit of {number(cell.borrowing_limit)} {resource} in {flavor}"
            uses = f", and borrows {number(cell.used - cell.subtree)} already" if cell.used > cell.subtree else ""
            return f"{scope.key.replace('/', ' ')} has {limit}{uses}"
        scope, amount = scope.parent, cell.beyond_guarantee(amount)
    spare = scope.planned[pair].available()
    parts = [
        f"Cohort {scope.name} has {f'only {number(spare)}' if spare > 0 else 'no'} {resource} to spare in {flavor}"
    ]
    if gap.is_for_ever:
        parts = [f"even when idle, Cohort {scope.name} has only {number(spare)} {resource} to share in {flavor}"]
    cells = {other.name: other.planned[pair] for other in queue.tree.queues if pair in other.planned}
    loans = {name: cell.used - cell.nominal for name, cell in cells.items() if cell.used > cell.nominal}
    if loans:
        parts.append(words.listed([f"{name} borrows {number(loan)}" for name, loan in loans.items()]))
    idle = {name: cell.guaranteed - cell.used for name, cell in cells.items() if name != queue.name}
    if kept := [f"{number(amount)} in {name}" for name, amount in idle.items() if amount > 0]:
        parts.append(f"a lendingLimit keeps back an idle {words.listed(kept)}")
    return "; ".join(parts)


def report_preemption(answer: Explanation, subject: Subject) -> None:
    preemption = subject.queue.preemption
    if not (subject.fit.gaps or subject.fit.without_place):
        return
    if preemption.within_cluster_queue == preemption.reclaim_within_cohort == "Never":
        answer.add("Preemption", f"none: ClusterQueue {subject.queue.name} does not preempt")
        return
    if not subject.fit.gaps:
        answer.add("Preemption", "evicting all that it may would leave no place for it, so it evicts nobody")
        return
    need = subject.need
    queues = dict.fromkeys(holder.queue for holder in subject.rivals())
    borrowers = [queue for queue in queues if queue is not subject.queue and queue.planned.borrowing(subject.contested)]
    allowed = [holder for queue in (subject.queue, *borrowers) for holder in candidates(need, queue)]
    reasons = [*_protections(subject, need, [subject.queue, *borrowers])]
    if subject.queue in queues:
        reasons += _ruled_out(subject, need, [subject.queue], "withinClusterQueue", preemption.within_cluster_queue)
    if borrowers:
        reasons += _ruled_out(subject, need, borrowers, "reclaimWithinCohort", preemption.reclaim_within_cohort)
    elif set(queues) - {subject.queue}:
        reasons.append("the other queues are within their own quota, so their work is safe")
    if allowed:
        reasons.append(_why_not_enough(subject, allowed))
    answer.add("Preemption", *reasons)


def _unprotected(need: Need, queue: QueueState) -> set[Holder]:
    """The candidates that there would be with no minimum run time."""
    options, queue.options = queue.options, queue.options._replace(min_run_ms=0)
    found = set(candidates(need, queue))
    queue.options = options
    return found


def _protections(subject: Subject, need: Need, queues: list[QueueState]) -> Iterator[str]:
    protected = [holder for queue in queues for holder in _unprotected(need, queue) - set(candidates(need, queue))]
    protected.sort(key=lambda holder: (protected_until(holder), holder.key))
    if protected:
        first = protected[0]
        left = words.span(protected_until(first) - subject.state.now)
        rule = f"the minimum run time of ClusterQueue {first.queue.name} ({words.span(first.queue.options.min_run_ms)})"
        more = f", and {len(protected) - 1:,} more for as long or longer" if protected[1:] else ""
        yield f"{rule} protects {subject.name_of(first.key)} for another {left}{more}"


def _ruled_out(subject: Subject, need: Need, queues: list[QueueState], setting: str, policy: str) -> Iterator[str]:
    whose = "its own queue" if queues == [subject.queue] else "the queues that borrow"
    if policy == "Never":
        yield f"cannot take from {whose}: {setting} is Never"
        return
    if inactive := [queue.name for queue in queues if queue.inactive]:
        yield f"cannot take from {words.listed(inactive)}: the work of an inactive ClusterQueue is left alone"
    safe = [
        h for queue in queues if not queue.inactive for h in set(subject.holders_in(queue)) - _unprotected(need, queue)
    ]
    if safe:
        names = words.listed(sorted(subject.name_of(holder.key) for holder in safe))
        own, lowest = subject.workload.priority, min(holder.priority for holder in safe)
        theirs = f"priority {lowest}{' or more' if any(holder.priority > lowest for holder in safe) else ''}"
        newer = f", and newer work at {own}" if policy == "LowerOrNewerEqualPriority" else ""
        yield f"cannot take {names} ({theirs}): {setting} takes only priorities below {own}{newer}"


def _why_not_enough(subject: Subject, allowed: list[Holder]) -> str:
    """There are workloads that it may preempt, and yet the policy found no victims."""
    queue, need = subject.queue, subject.need
    names = words.listed([subject.name_of(holder.key) for holder in allowed])
    with Trial() as trial:
        trial.free(*allowed)
        would_fit, would_borrow = fits(need), not fits(need, borrowing=False)
        gaps = measure(queue, subject.demand).gaps
        has_quota = queue.planned.have_room(need.usage)
    if has_quota and not would_fit:
        return f"evicting all that it may ({names}) would leave no place for it, so it evicts nobody"
    if not would_fit:
        short = words.amounts({gap.pair[1]: gap.needs - gap.free for gap in gaps or subject.fit.gaps})
        return f"evicting all that it may ({names}) would leave it short of {short}, so it evicts nobody"
    if subject.state.configuration.fair_sharing and (others := {holder.queue for holder in allowed} - {queue}):
        with Trial() as trial:
            trial.take(need)
            ours = share_of(queue).per_mille
        theirs, name = max((share_of(other).per_mille, other.name) for other in others)
        return f"fair sharing forbids it: its queue's share would be {ours:.0f}, against {theirs:.0f} for {name} now"
    if not would_borrow:
        return f"a queue gives up only what it borrows, and that part of {names} is too little"
    borrowing = queue.preemption.borrow_within_cohort
    if borrowing.policy == "Never":
        return f"it would go over the nominal quota of {queue.name}, and borrowWithinCohort is Never"
    limit = "" if borrowing.max_priority_threshold is None else f", up to {borrowing.max_priority_threshold},"
    return f"it would have to borrow, and too little borrowed work has a lower priority{limit} for borrowWithinCohort"
