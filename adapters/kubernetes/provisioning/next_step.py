"""Given a workload's record and its requests: what its checks should say, and what to create and delete.

Nothing here waits or writes. Answers come from the requests alone, never from the Workload object's status.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.adapters.kubernetes.jobs.request import Request, naming
from tidegate.adapters.kubernetes.kinds.start import StartNote
from tidegate.adapters.kubernetes.kube.resources import Json, dig
from tidegate.adapters.kubernetes.provisioning.answers import (
    CONSUMES,
    NOT_ACTIVE,
    NOT_NEEDED,
    Answer,
    progress,
    setback,
)
from tidegate.adapters.kubernetes.provisioning.inventory import Inventory, is_controlled_by
from tidegate.adapters.kubernetes.provisioning.objects import (
    GROWTH_OF,
    RESERVATION,
    Order,
    needs_of,
    request_name,
)
from tidegate.engine.model.basics.errors import InvalidError
from tidegate.engine.model.objects.provisioning import ProvisioningRequestConfigSpec, RetryStrategy
from tidegate.engine.protocol.commands import SetCheck
from tidegate.engine.protocol.records import Check, Workload

_MAX_MESSAGE = 4096
_NUMBERS_TRIED = 100  # A shortened name does not show its number.
_RUNS_ALREADY = Answer("Ready", "the workload was admitted without a provisioning request")


@dataclass
class Steps:
    answers: list[SetCheck] = field(default_factory=list)
    deletions: list[Json] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    hand_overs: list[tuple[Json, Json]] = field(default_factory=list)
    """Each is a PodTemplate, and the request that is to own it."""

    @property
    def has_writes(self) -> bool:
        return bool(self.deletions or self.orders or self.hand_overs)


class Requester:
    """A workload that holds quota and is not being evicted."""

    def __init__(
        self,
        inventory: Inventory,
        observed: Observation,
        record: Workload,
        stored: Json,
        refusal: str,
        in_use: Callable[[], Collection[str]],
    ) -> None:
        """`refusal` is why the last writes for it failed, if they did. `in_use` gives what its pods consume."""
        self._in_use = in_use
        self._inventory = inventory
        self._observed = observed
        self._record = record
        self._stored = stored
        self._refusal = refusal
        self._is_admitted = record.state == "Admitted"
        self._unclaimed = inventory.requests_of(stored)
        self._steps = Steps()

    def steps(self, config_of: Callable[[str], ProvisioningRequestConfigSpec | None]) -> Steps:
        """A request is never deleted under running pods, as the autoscaler might take their nodes back."""
        for check in (each for each in self._record.checks if each.is_provisioning):
            number, request = self._claim_latest(check)
            if answer := self._answer(check, number, request, config_of(check.name)):
                self._report(check, number, answer._replace(message=answer.message[:_MAX_MESSAGE]))
        if not self._is_admitted:
            self._steps.deletions += self._unclaimed.values()
        return self._steps

    def _claim_latest(self, check: Check) -> tuple[int, Json | None]:
        """Kueue, or a log that has been lost, may have come further than the record shows."""
        first = check.retry_count + 1
        for number in reversed(range(first, first + _NUMBERS_TRIED)) if self._unclaimed else ():
            request = self._unclaimed.get(name := request_name(self._record.name, check.name, number))
            if request and not self._is_from_before_an_eviction(request):
                return number, self._unclaimed.pop(name)
        return first, None

    def _is_from_before_an_eviction(self, request: Json) -> bool:
        made_for = dig(request, "metadata", "annotations", RESERVATION)
        return self._record.evicted_seq > 0 and made_for != str(self._record.reserved_seq)

    def _answer(
        self, check: Check, number: int, request: Json | None, config: ProvisioningRequestConfigSpec | None
    ) -> Answer | None:
        """None leaves the check as it is."""
        retries = config.retry_strategy if config else RetryStrategy()
        growths = self._growth_requests(check)
        for each in filter(None, (request, *growths.values())):
            if bad_news := setback(each, number, retries, is_admitted=self._is_admitted):
                return bad_news
        if check.state == "Ready" and (request or self._is_admitted or not check.pod_set_updates):
            return None
        if config is None or not self._inventory.has_api:
            return NOT_ACTIVE
        name, note = request_name(self._record.name, check.name, number), self._elastic_note
        if note and self._record.resized_at >= self._record.admitted_at:
            return self._grow(check, note, config, growths, request)
        if (order := self._order(name, config, {})) is None:
            return None
        if self._is_admitted:
            return progress(request, order.pod_sets, config) if request else _RUNS_ALREADY
        return self._follow(check, order, request)

    @property
    def _elastic_note(self) -> StartNote | None:
        """Its counts are those that the checks have agreed to."""
        note = self._observed.job.note if self._observed.job and self._is_admitted else None
        return note if note and note.size else None

    def _growth_name(self, check: Check) -> str:
        """Of the request for the pods that the note does not have yet."""
        size = self._elastic_note.size if self._elastic_note else None
        return request_name(self._record.name, f"{check.name}-more", size.changes + 1) if size else ""

    def _grow(
        self,
        check: Check,
        note: StartNote,
        config: ProvisioningRequestConfigSpec,
        growths: dict[str, Json],
        first: Json | None,
    ) -> Answer | None:
        """Nodes that an earlier request brought may have gone with their pods, so every growth asks afresh."""
        if (order := self._order(self._growth_name(check), config, note.admission.counts)) is None:
            return None
        order.marks[GROWTH_OF] = check.name
        if (answer := self._follow(check, order, growths.get(order.name))) is None:
            return None
        earlier = check.pod_set_updates
        if first and not earlier and (whole := self._order("", config, {})):  # Redis has been emptied.
            earlier = progress(first, whole.pod_sets, config).pod_set_updates
        updates = {each.name: each for each in (*earlier, *answer.pod_set_updates)}
        return answer._replace(pod_set_updates=tuple(updates.values()))

    def _growth_requests(self, check: Check) -> dict[str, Json]:
        """Those that still matter. The others are deleted, or a job that is scaled all day would pile them up."""
        unclaimed = self._unclaimed.items() if self._elastic_note else ()
        found = {
            name: each
            for name, each in unclaimed
            if dig(each, "metadata", "annotations", GROWTH_OF) == check.name
            and not self._is_from_before_an_eviction(each)
        }
        spent = found.keys() - {self._growth_name(check), *(x.annotations.get(CONSUMES) for x in check.pod_set_updates)}
        self._steps.deletions += (found.pop(name) for name in (spent - set(self._in_use()) if spent else ()))
        return found

    def _follow(self, check: Check, order: Order, request: Json | None) -> Answer | None:
        """For pods that have not started."""
        templates = self._inventory.templates_of(request) if request else {}
        if request and order.is_met_by(request, templates):
            self._steps.hand_overs += ((each, request) for each in templates.values() if self._still_owns(each))
            return progress(request, order.pod_sets, order.config)
        self._steps.deletions += [request] if request else []
        if not order.needs:
            return NOT_NEEDED
        self._steps.orders.append(order)
        if self._refusal:
            return Answer("Pending", f"ProvisioningRequest {order.name} cannot be created: {self._refusal}")
        return Answer("Pending", "") if check.state == "Ready" else None

    def _still_owns(self, template: Json) -> bool:
        return is_controlled_by(template, self._stored)

    def _order(self, name: str, config: ProvisioningRequestConfigSpec, provided: Mapping[str, int]) -> Order | None:
        """For its pods beyond those that are `provided` for.

        None unless the job is still what was given quota: a smaller one might pass for needing no request.
        """
        job, record = self._observed.asked, self._record
        try:
            asked = Request.of(job) if job else None
        except InvalidError:
            return None
        if not (job and asked and record.admission and asked.is_covered_by(record, running=self._is_admitted)):
            return None
        extra = (replace(x, count=max(0, x.count - provided.get(x.name, 0))) for x in record.admission.pod_sets)
        needs = needs_of(job.pod_sets() or (), replace(record.admission, pod_sets=tuple(extra)), config)
        annotations = record.annotations | job.metadata.annotations
        return Order(name, self._stored, needs, config, annotations, {RESERVATION: str(record.reserved_seq)})

    def _report(self, check: Check, number: int, answer: Answer) -> None:
        told = Answer(check.state, check.message, check.requeue_after_seconds, check.pod_set_updates)
        if (answer, number - 1) != (told, check.retry_count):
            subject = {**naming(self._record), "attempt": self._record.attempt, "check": check.name}
            subject["revision"] = self._record.revision
            self._steps.answers.append(SetCheck(**subject, **answer._asdict(), retry_count=number - 1))
