"""Works out what each pod's devices are charged, and says when that has changed."""

import asyncio
import logging
from collections.abc import Callable

from tidegate.adapters.kubernetes.devices.catalog import Catalog
from tidegate.adapters.kubernetes.devices.charges import Charge, ClaimSpec, UncountableError, extended_charge
from tidegate.adapters.kubernetes.devices.slices import Published
from tidegate.adapters.kubernetes.kube.resources import Json, dig, key_of
from tidegate.engine.model.basics.quantity import CEILING, format_amount, to_amount
from tidegate.engine.model.objects.pods import PodSpec, ResourceClaim
from tidegate.engine.model.requests import Requests, pod_requests
from tidegate.engine.protocol.records import MAX_PROBLEM, DeviceCharge

log = logging.getLogger(__name__)

_BEING_EVALUATED = "its selectors are being evaluated"


class Meter:
    """A template's charge is kept for as long as a workload uses it. Only one with selectors takes time."""

    def __init__(self, catalog: Catalog, template_at: Callable[[str], Json | None]) -> None:
        self.changed: Callable[..., None] = lambda *keys: None
        """Called with the keys of the workloads whose charge may have changed."""
        self._catalog = catalog
        self._template_at = template_at
        self._charges: dict[str, Charge | str] = {}
        """By template. A string says why there is none."""
        self._users: dict[str, dict[str, None]] = {}
        self._templates: dict[str, set[str]] = {}
        self._due: dict[str, dict[str, None]] = {}
        """The templates to work out, by namespace."""
        self._woken = asyncio.Event()

    def charge(self, key: str, pod: PodSpec) -> DeviceCharge | None:
        """For a pod of the workload with this key. None if it has no devices."""
        classes = self._catalog.classes
        extended: Requests = {}
        if _names_any(pod, classes.by_resource):
            extended = {
                name: value for name, value in pod_requests(pod).items() if value and name in classes.by_resource
            }
        if not (extended or pod.resource_claims):
            return None
        try:
            claims = [self._of_claim(key, each) for each in pod.resource_claims]
            if problem := next((each for each in claims if isinstance(each, str)), ""):
                raise UncountableError(problem)
            total = Charge.combined([extended_charge(extended, classes), *(x for x in claims if isinstance(x, Charge))])
        except UncountableError as error:
            return DeviceCharge(problem=str(error)[:MAX_PROBLEM])
        requests, on_node = _quantities(total.quota), _quantities(total.on_node)
        return DeviceCharge(requests, tuple(sorted(extended)), on_node, counted_as=total.counted_as)

    def is_evaluating(self, key: str) -> bool:
        """Whether the last charge given for this workload only says that it is not known yet."""
        return any(self._charges.get(each) == _BEING_EVALUATED for each in self._templates.get(key, ()))

    @property
    def is_busy(self) -> bool:
        return bool(self._due)

    def forget(self, key: str) -> None:
        for template in self._templates.pop(key, ()):
            del self._users[template][key]
            if not self._users[template]:
                del self._users[template]
                self._charges.pop(template, None)

    def _of_claim(self, key: str, claim: ResourceClaim) -> Charge | str:
        if not (name := claim.resource_claim_template_name):
            named = f"ResourceClaim {claim.resource_claim_name}"
            return f"{named} may be shared, so it cannot be charged to one job: name a ResourceClaimTemplate instead"
        if not self._catalog.mappings:
            return "the configuration has no resources.deviceClassMappings"
        template = f"{key.partition('/')[0]}/{name}"
        self._users.setdefault(template, {})[key] = None
        self._templates.setdefault(key, set()).add(template)
        if template not in self._charges:
            self._charges[template] = self._at_once(template)
        found = self._charges[template]
        return f"ResourceClaimTemplate {name}: {found}" if isinstance(found, str) else found

    def _claim_in(self, template: str) -> ClaimSpec:
        if (obj := self._template_at(template)) is None:
            raise UncountableError("it does not exist")
        return ClaimSpec(dig(obj, "spec", "spec", default={}), self._catalog.classes)

    def _at_once(self, template: str) -> Charge | str:
        try:
            claim = self._claim_in(template)
            if not claim.expressions():
                return claim.charge(Published(()), {})
        except UncountableError as error:
            return str(error)
        self._make_due(template)
        return _BEING_EVALUATED

    def _make_due(self, template: str) -> None:
        self._due.setdefault(template.partition("/")[0], {})[template] = None
        self._woken.set()

    def on_template(self, old: Json | None, new: Json | None) -> None:
        template = key_of(new or old or {})
        if dig(old, "spec") != dig(new, "spec") and template in self._users:
            self._charges.pop(template, None)
            self.changed(*self._users[template])

    async def run(self) -> None:
        """Each namespace has one task, so that a tenant's many selectors get no more turns than another's few."""
        working: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow_catalog())
            while True:
                await self._woken.wait()
                self._woken.clear()
                working = {namespace: task for namespace, task in working.items() if not task.done()}
                for namespace in self._due.keys() - working.keys():
                    working[namespace] = tasks.create_task(self._work_through(namespace))

    async def _follow_catalog(self) -> None:
        async for _ in self._catalog.changes():
            for template in self._charges:
                self._make_due(template)

    async def _work_through(self, namespace: str) -> None:
        due = self._due[namespace]
        while due:
            del due[template := next(iter(due))]
            try:
                await self._renew(template)
            except Exception:  # One malformed template must not hold up the others.
                log.exception("cannot count the devices of %s", template)
            await asyncio.sleep(0)
        del self._due[namespace]

    async def _renew(self, template: str) -> None:
        """The former charge stands meanwhile."""
        read, published = dig(self._template_at(template), "spec"), self._catalog.published
        charge: Charge | str
        try:
            claim = self._claim_in(template)
            charge = claim.charge(published, await self._catalog.select(claim.expressions(), published))
        except UncountableError as error:
            charge = str(error)
        if read == dig(self._template_at(template), "spec") and self._charges.get(template, charge) != charge:
            self._charges[template] = charge
            self.changed(*self._users[template])


def _names_any(pod: PodSpec, resources: dict[str, str]) -> bool:
    asked = (each.resources for each in (*pod.containers, *pod.init_containers))
    return any(name in resources for each in asked for name in (*each.requests, *each.limits))


def _quantities(amounts: Requests) -> dict[str, str]:
    """No quota covers more than the ceiling, and the engine would refuse a count that is far above it."""
    return {name: format_amount(name, min(to_amount(name, value), CEILING + 1)) for name, value in amounts.items()}
