"""The warning for an object whose queue label does nothing, because its kind is not queued."""

from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS, MAKERS, unqueued_kinds
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.resources import dig
from tidegate.engine.model.basics import labels
from tidegate.engine.model.config.configuration import Configuration


async def warn_of_unqueued_kind(config: Configuration, review: Review) -> None:
    kind = review.obj["kind"]
    if (maker := next((each for each in MAKERS if each.kind == kind), None)) is None:
        review.warnings.append(f"the queue label has no effect, so this {kind} runs without quota: {_turned_off(kind)}")
        return
    made, field = MAKERS[maker]
    advice = []
    if not dig(review.obj, *field.split("."), labels.QUEUE_NAME):
        advice.append(f"to queue its {made.kind}s, put it in {field}")
    if made in unqueued_kinds(config):
        advice.append(_turned_off(made.kind))
    if advice:
        review.warnings.append(f"the queue label has no effect on a {kind}: {'; '.join(advice)}")


def _turned_off(kind: str) -> str:
    name = next(name for name, each in INTEGRATIONS.items() if each.resource.kind == kind)
    return f"{name} is not in Tidegate's integrations.frameworks"
