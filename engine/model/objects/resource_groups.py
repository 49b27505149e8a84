"""Resource groups: the quota that a ClusterQueue or a Cohort brings, by flavor and resource."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from tidegate.engine.model.basics.base import Strict
from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.basics.names import Name, check_resource_name
from tidegate.engine.model.basics.quantity import Quantity, check_quantity, parse_quantity

_MAX_FLAVORS = _MAX_RESOURCES = 256
_MAX_PAIRS_PER_GROUP = 512
_BY_NAME = Meta(min_length=1, max_length=64, extra={"keys": ["name"]})


class ResourceQuota(Strict, frozen=True, kw_only=True):
    name: str
    nominal_quota: Quantity
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None


class FlavorQuotas(Strict, frozen=True, kw_only=True):
    name: Name
    resources: Annotated[tuple[ResourceQuota, ...], _BY_NAME]


class ResourceGroup(Strict, frozen=True, kw_only=True):
    covered_resources: Annotated[tuple[str, ...], Meta(min_length=1, max_length=64)]
    flavors: Annotated[tuple[FlavorQuotas, ...], _BY_NAME]


ResourceGroups = Annotated[tuple[ResourceGroup, ...], Meta(max_length=16)]


def check_groups(groups: Sequence[ResourceGroup], parent: str, parent_field: str) -> None:
    """The rules for both kinds. `parent` is the cohort above, without which there is nobody to borrow from."""
    resources: set[str] = set()
    flavors: set[str] = set()
    for g, group in enumerate(groups):
        at = f"spec.resourceGroups[{g}]"
        check_distinct(group.covered_resources, at + ".coveredResources[{}]")
        for r, resource in enumerate(group.covered_resources):
            check_resource_name(resource, f"{at}.coveredResources[{r}]")
            if resource in resources:
                raise InvalidError(f"{at}.coveredResources[{r}]", f"{resource} is covered by an earlier group")
        resources.update(group.covered_resources)
        for f, flavor in enumerate(group.flavors):
            if flavor.name in flavors:
                raise InvalidError(f"{at}.flavors[{f}].name", f"{flavor.name} is given twice: a flavor has one group")
            flavors.add(flavor.name)
            _check_flavor(flavor, group.covered_resources, f"{at}.flavors[{f}].resources", parent, parent_field)


def _check_flavor(flavor: FlavorQuotas, covered: Sequence[str], field: str, parent: str, parent_field: str) -> None:
    if len(flavor.resources) != len(covered):
        raise InvalidError(field, f"must list exactly the covered resources: {', '.join(covered)}")
    for index, (quota, expected) in enumerate(zip(flavor.resources, covered, strict=True)):
        at = f"{field}[{index}]"
        if quota.name != expected:
            raise InvalidError(f"{at}.name", f"{shown(quota.name)} must be {expected}, as in coveredResources' order")
        check_quantity(quota.nominal_quota, f"{at}.nominalQuota")
        for name, limit in (("borrowingLimit", quota.borrowing_limit), ("lendingLimit", quota.lending_limit)):
            if limit is not None:
                check_quantity(limit, f"{at}.{name}")
                if not parent:
                    raise InvalidError(f"{at}.{name}", f"needs {parent_field} to be set")


def check_queue_groups(groups: Sequence[ResourceGroup]) -> None:
    """The further rules for a ClusterQueue. A Cohort may lend more than its own quota: its children's."""
    if sum(len(group.flavors) for group in groups) > _MAX_FLAVORS:
        raise InvalidError("spec.resourceGroups", f"may have at most {_MAX_FLAVORS} flavors in all")
    if sum(len(group.covered_resources) for group in groups) > _MAX_RESOURCES:
        raise InvalidError("spec.resourceGroups", f"may cover at most {_MAX_RESOURCES} resources in all")
    for g, group in enumerate(groups):
        at = f"spec.resourceGroups[{g}]"
        if len(group.flavors) * len(group.covered_resources) > _MAX_PAIRS_PER_GROUP:
            raise InvalidError(at, f"may have at most {_MAX_PAIRS_PER_GROUP} pairs of flavor and resource")
        for f, flavor in enumerate(group.flavors):
            for r, quota in enumerate(flavor.resources):
                if parse_quantity(quota.lending_limit or 0) > parse_quantity(quota.nominal_quota):
                    raise InvalidError(f"{at}.flavors[{f}].resources[{r}].lendingLimit", "must not exceed nominalQuota")
