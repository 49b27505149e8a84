"""Counts of workloads that only the metrics need, kept as workloads are filed so that a scrape never walks them."""

from copy import copy
from typing import TypeVar

from tidegate.engine.model.basics.meta import ObjectMeta
from tidegate.engine.model.config.configuration import Configuration
from tidegate.engine.model.config.metric_settings import CustomLabel
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.queues import Holder
from tidegate.engine.state.totals.custom_labels import custom_labels, custom_values

K = TypeVar("K")
LabelledQueue = tuple[str, tuple[str, ...]]


class Census:
    def __init__(self) -> None:
        self.finished: dict[tuple[str, str], int] = {}
        """By namespace and LocalQueue."""
        self.admitted: dict[LabelledQueue, int] = {}
        """By ClusterQueue and the workloads' custom label values, if there are such labels."""
        self._admitted_as: dict[str, LabelledQueue] = {}
        self._configuration: Configuration | None = None
        self._custom_labels: list[CustomLabel] = []
        self._unlabelled: tuple[str, ...] = ()
        self.sidelined: dict[str, int] = {}
        """By shape, the workloads that count as pending but are in no line, as during a backoff."""
        self.samples: dict[str, Workload] = {}
        """A copy of one workload of each shape in `sidelined`."""

    def count_finished(self, workload: Workload, sign: int) -> None:
        _add(self.finished, (workload.namespace, workload.queue), sign)

    def count_holder(self, configuration: Configuration, holder: Holder, sign: int) -> None:
        if sign < 0:
            # Remembered, not worked out again: the configuration may have changed since.
            if series := self._admitted_as.pop(holder.key, None):
                _add(self.admitted, series, -1)
            return
        if configuration is not self._configuration:
            self._configuration, self._custom_labels = configuration, custom_labels(configuration, "Workload")
            self._unlabelled = custom_values(self._custom_labels, ObjectMeta())
        workload = holder.workload
        if workload.admitted_at and self._custom_labels:
            is_labelled = workload.labels or workload.annotations
            values = custom_values(self._custom_labels, workload) if is_labelled else self._unlabelled
            series = self._admitted_as[holder.key] = holder.queue.name, values
            _add(self.admitted, series, 1)

    def count_sidelined(self, workload: Workload, sign: int) -> None:
        _add(self.sidelined, workload.shape, sign)
        if workload.shape not in self.sidelined:
            del self.samples[workload.shape]
        elif workload.shape not in self.samples:
            self.samples[workload.shape] = copy(workload)


def _add(counts: dict[K, int], key: K, amount: int) -> None:
    if total := counts.get(key, 0) + amount:
        counts[key] = total
    else:
        del counts[key]
