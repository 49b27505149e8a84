"""The values that an object's labels and annotations give to the custom metric labels."""

from collections.abc import Mapping, Sequence

from tidegate.engine.model.basics.meta import ObjectMeta
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.config.metric_settings import CustomLabel
from tidegate.engine.protocol.records import Workload

UNTRACKED = "kueue.x-k8s.io/_UNTRACKED_VALUE_"


def custom_labels(configuration: Configuration, kind: str) -> list[CustomLabel]:
    entries = configuration.metrics.custom_labels
    if not (entries and configuration.gate("CustomMetricLabels")):
        return []
    return [entry for entry in entries if entry.source_kind == kind]


def custom_values(entries: Sequence[CustomLabel], source: ObjectMeta | Workload | None) -> tuple[str, ...]:
    """All are empty for an object that does not exist."""
    if source is None:
        return ("",) * len(entries)
    return tuple(_value(entry, source.labels, source.annotations) for entry in entries)


def _value(entry: CustomLabel, labels: Mapping[str, str], annotations: Mapping[str, str]) -> str:
    if entry.source_annotation_key:
        value = annotations.get(entry.source_annotation_key, "")
    else:
        value = labels.get(entry.source_label_key or entry.name, "")
    return UNTRACKED if entry.tracked_values and value not in entry.tracked_values else value
