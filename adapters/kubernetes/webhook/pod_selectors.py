"""Selectors that a pod can leave by getting a label. Its Job would then replace it, and both would run."""

from collections.abc import Iterator

from tidegate.adapters.kubernetes.kinds.children.owners import QUEUED_AS_PODS
from tidegate.adapters.kubernetes.kinds.reviewing.job import ReviewContext
from tidegate.adapters.kubernetes.kinds.topology import JOB_INDEX
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.objects import controller_of
from tidegate.adapters.kubernetes.kube.resources import dig
from tidegate.engine.model.basics.errors import InvalidError

_COUNTED_BY_POD = [each.kind for each in QUEUED_AS_PODS]


def refuse_unsafe_selectors(context: ReviewContext, review: Review) -> None:
    """In a job that is queued, and in any template that it holds. One that it was queued with may stay."""
    old = review.old
    was_queued = old is not None and (context.scope.asks_to_be_queued(old) or controller_of(old))
    before = list(_unsafe_selectors(old)) if was_queued else []
    for field, problem in _unsafe_selectors(review.obj):
        if (field, problem) not in before:
            raise InvalidError(field, f"{problem}: a pod that it stops matching is replaced, and runs without quota")


def _unsafe_selectors(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unsafe_selectors(item, f"{path.removesuffix('.')}[{index}].")
    elif isinstance(value, dict) and value.get("kind") not in _COUNTED_BY_POD:
        if dig(value, "template", "spec", "containers") and isinstance(selector := value.get("selector"), dict):
            expressions = dig(selector, "matchExpressions", default=())
            if any(dig(each, "operator") in ("NotIn", "DoesNotExist") for each in expressions):
                yield f"{path}selector", "cannot use NotIn or DoesNotExist"
            if JOB_INDEX in (*dig(selector, "matchLabels", default=()), *(dig(each, "key") for each in expressions)):
                yield f"{path}selector", f"cannot use {JOB_INDEX}, which Kubernetes sets"
        for name, item in value.items():
            if name not in ("metadata", "status"):
                yield from _unsafe_selectors(item, f"{path}{name}.")
