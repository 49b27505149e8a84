"""What each machine's worker last said of it. Heartbeats stay out of the log, which gets only their changes."""

import contextlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from tidegate.engine.protocol.commands import MachineState, ReportMachine
from tidegate.engine.store.redis.connection import load_script
from tidegate.engine.store.store import Store


class Heartbeat(msgspec.Struct, frozen=True):
    report: ReportMachine
    worker: str
    token: str
    lease_s: float
    renewals: int = 0

    @property
    def is_held(self) -> bool:
        return self.report.state in ("Serving", "Leaving")


class Heartbeats:
    def __init__(self, store: Store) -> None:
        self._redis, self._keys = store.connection, store.keys
        self._beat = load_script(self._redis, "rq/machine_beat")
        self._silent = load_script(self._redis, "rq/machine_silent")

    def send(self, beat: Heartbeat, dead_token: str = "") -> bool:
        """False if the name is that of another worker than the one with `dead_token`."""
        name, report = beat.report.name, msgspec.json.encode(beat.report)
        fields = "report", report, "state", beat.report.state, "worker", beat.worker, "lease_s", beat.lease_s
        return bool(self._beat(keys=self._keys_of(name), args=[name, beat.token, dead_token, *fields]))

    def names(self) -> list[str]:
        return sorted(name.decode(errors="replace") for name in self._redis.smembers(self._keys.machines))

    def get(self, names: Sequence[str]) -> dict[str, Heartbeat]:
        """A machine's login writes its own, so one that cannot be read is left out, and none can name another."""
        pipe, beats = self._redis.pipeline(transaction=False), {}
        for name in names:
            pipe.hgetall(self._keys.machine(name))
        for name, stored in zip(names, pipe.execute(), strict=True):
            with contextlib.suppress(KeyError, ValueError):
                fields = {field.decode(): value.decode() for field, value in stored.items()}
                state: MachineState = msgspec.convert(fields["state"], MachineState)
                report = replace(msgspec.json.decode(fields["report"], type=ReportMachine), name=name, state=state)
                beats[name] = msgspec.convert({**fields, "report": report}, Heartbeat, strict=False)
        return beats

    def mark_lost(self, seen: Heartbeat) -> bool:
        """Like `forget`, it does nothing if the worker has been heard since."""
        return self._unless_heard(seen, "lose")

    def forget(self, seen: Heartbeat) -> bool:
        return self._unless_heard(seen, "forget")

    def _unless_heard(self, seen: Heartbeat, action: str) -> bool:
        name = seen.report.name
        return bool(self._silent(keys=self._keys_of(name), args=[name, seen.renewals, action]))

    def _keys_of(self, name: str) -> list[str]:
        return [self._keys.machine(name), self._keys.machines]
