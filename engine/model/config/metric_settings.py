"""The `metrics` section of the configuration. Its limits keep the number of series bounded."""

import re
from collections import Counter
from typing import Literal

from tidegate.engine.model.basics.errors import InvalidError, check_distinct, shown
from tidegate.engine.model.basics.meta import LabelSelector
from tidegate.engine.model.basics.names import check_label_key
from tidegate.engine.model.config.process_settings import Address
from tidegate.engine.model.config.settings import Section

_MAX_LABELS = 20


class CustomLabel(Section, frozen=True, kw_only=True):
    name: str
    source_kind: Literal["ClusterQueue", "LocalQueue", "Cohort", "Workload"] = "ClusterQueue"
    source_label_key: str = ""
    source_annotation_key: str = ""
    tracked_values: tuple[str, ...] = ()

    def validate(self) -> None:
        if not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]*", self.name):
            raise InvalidError("name", "must be a letter, then letters, digits and '_'")
        if self.source_label_key and self.source_annotation_key:
            raise InvalidError("sourceAnnotationKey", "cannot be set together with sourceLabelKey")
        if self.source_annotation_key:
            check_label_key(self.source_annotation_key, "sourceAnnotationKey")
        else:
            check_label_key(self.source_label_key or self.name, "sourceLabelKey" if self.source_label_key else "name")
        check_distinct(self.tracked_values, "trackedValues[{}]")
        if self.source_kind == "Workload" and not self.tracked_values:
            raise InvalidError("trackedValues", "required for sourceKind Workload")
        if len(self.tracked_values) > (most := 12 if self.source_kind == "Workload" else 16):
            raise InvalidError("trackedValues", f"at most {most} are allowed for sourceKind {self.source_kind}")


class LocalQueueMetrics(Section, frozen=True, kw_only=True):
    enable: bool = False  # as in Kueue: on if the block is left out, but off if it is given without this
    local_queue_selector: LabelSelector | None = None


class Metrics(Section, frozen=True, kw_only=True):
    bind_address: Address | None = None
    enable_cluster_queue_resources: bool = False
    local_queue_metrics: LocalQueueMetrics = LocalQueueMetrics(enable=True)
    custom_labels: tuple[CustomLabel, ...] = ()

    def validate(self) -> None:
        if (selector := self.local_queue_metrics.local_queue_selector) is not None:
            selector.validate("metrics.localQueueMetrics.localQueueSelector")
        if len(self.custom_labels) > _MAX_LABELS:
            raise InvalidError("metrics.customLabels", f"at most {_MAX_LABELS} are allowed")
        check_distinct((label.name for label in self.custom_labels), "metrics.customLabels[{}].name")
        counts: Counter[str] = Counter()
        for index, label in enumerate(self.custom_labels):
            counts[label.source_kind] += 1
            try:
                label.validate()
                if counts[label.source_kind] > (most := 2 if label.source_kind == "Workload" else 6):
                    raise InvalidError("sourceKind", f"at most {most} labels may have sourceKind {label.source_kind}")
            except InvalidError as error:
                field = f"metrics.customLabels[{index}].{error.field}"
                raise InvalidError(field, f"{error.problem} (in the entry {shown(label.name)})") from None
