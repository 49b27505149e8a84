"""Who waits for which name, and whose name that is, by the records that the adapter has read."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tidegate.adapters.kubernetes.jobs.observing.observation import Observation
from tidegate.engine.protocol.records import Dependency, Owner, Workload, workload_key


class Bearer(NamedTuple):
    """The workload of a job in the cluster. Its names are its key and its alias."""

    key: str
    alias: str
    seq: int
    uid: str
    owner: Owner


def alias_of(observed: Observation) -> str:
    return workload_key(observed.asked.metadata.namespace, observed.asked.metadata.name) if observed.asked else ""


class ParentIndex:
    def __init__(self) -> None:
        self.dependents: dict[str, set[str]] = {}
        self.bearers: dict[str, Bearer] = {}
        self._parents: dict[str, list[str]] = {}

    def filled_from(self, records: Iterable[Workload]) -> Iterator[Workload]:
        for record in records:
            self.note_parents(record.key, () if record.outcome else record.after)
            self.note_bearer(record.key, record)
            yield record

    def note_parents(self, key: str, parents: Iterable[Dependency]) -> list[str]:
        """Returns the names that have got their first dependent, or lost their last."""
        before, namespace = set(self._parents.pop(key, ())), key.partition("/")[0]
        if after := [workload_key(namespace, each.name) for each in parents if not each.array]:
            self._parents[key] = after
        changed = [name for name in after if name not in self.dependents]
        for name in after:
            self.dependents.setdefault(name, set()).add(key)
        for name in before.difference(after):
            self.dependents[name].remove(key)
            if not self.dependents[name]:
                del self.dependents[name]
                changed.append(name)
        return changed

    def note_bearer(self, key: str, record: Workload | None) -> list[str]:
        """Returns the names that have changed hands. As in the engine, an alias is its newest workload's."""
        old = self.bearers.get(key)
        old = old if old and old.key == key else None
        new = Bearer(key, record.alias, record.seq, record.uid, record.owner) if record and record.owner else None
        if old == new:
            return []
        changed = [name for name in {key, old.alias} if self.bearers.get(name) == old] if old else []
        for name in changed:
            del self.bearers[name]
        for name in (key, new.alias) if new else ():
            other = self.bearers.get(name)
            if new and (name == key or not other or (other.key != name and other.seq < new.seq)):
                self.bearers[name] = new
                changed.append(name)
        return changed
