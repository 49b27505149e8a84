"""Runs: the record of each attempt on an RQ worker, from `queued` through `running` to `ended`.

RQ alone would run a job twice if it were enqueued twice, and cannot say promptly that a worker has died. So a run is
created in the transaction that enqueues its job, is acquired by one holder only, and stays that holder's by a lease.
"""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

import msgspec
import redis

from tidegate.engine.protocol.commands import Report, encode_command
from tidegate.engine.protocol.records import Inbox, Used
from tidegate.engine.store.redis.connection import load_script
from tidegate.engine.store.store import Store

_PRESENCE_S = 6


class RunEnding(msgspec.Struct, frozen=True, omit_defaults=True):
    outcome: Literal["Succeeded", "Failed", "Stopped", "Interrupted"]
    """`Stopped` is at the engine's wish. `Interrupted` is at the worker's, and the workload queues again."""
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    used: Used | None = None


STOPPED = RunEnding("Stopped")


class Run(msgspec.Struct, frozen=True, omit_defaults=True):
    workload: str
    uid: str
    attempt: int
    pool: str
    state: Literal["queued", "running", "ended"]
    machine: str = ""
    """The one that it was placed on. With none, any worker of the pool may take it."""
    rank: int = 0
    is_ready: bool = False
    """It has its GPUs, and waits only for the other ranks."""
    address: str = ""
    port: int = 0
    """Where the others find rank 0."""
    worker: str = ""
    token: str = ""
    """Its holder's."""
    lease_s: float = 45
    renewals: int = 0
    since_ms: int | None = None
    """How long before the last renewal its command started."""
    paused_ms: int = 0
    stop: bool = False
    """Its holder is asked to stop it."""
    worker_stops: bool = False
    millicores: int | None = None
    """What the command's process tree really uses, measured every second or so."""
    memory_bytes: int | None = None
    ending: RunEnding | None = None

    @property
    def is_held(self) -> bool:
        return self.state == "running"


def _ending(data: bytes | None) -> RunEnding | None:
    return msgspec.json.decode(data, type=RunEnding) if data else None


def _run(stored: dict[bytes, bytes]) -> Run:
    fields = {name.decode(): value.decode() for name, value in stored.items()}
    return msgspec.convert({**fields, "ending": _ending(stored.get(b"ending"))}, Run, strict=False)


class Runs:
    """Runs are named by `protocol.workers.task.run_id`, which ends their RQ job's ID."""

    def __init__(self, store: Store, inbox: Inbox = "control") -> None:
        self.inbox = inbox
        """Where reports go."""
        self._redis = store.connection
        self._keys = store.keys
        self._index = f"{store.keys.prefix}rq:runs"
        self._hold = load_script(self._redis, "rq/run_hold")
        self._end = load_script(self._redis, "rq/run_end")
        self._stop = load_script(self._redis, "rq/run_stop")

    def create(
        self,
        runs: Mapping[str, Run],
        still_wanted: Callable[[], Collection[str]],
        enqueue: Callable[[str, Any], object],
    ) -> None:
        """Record the runs and `enqueue` each on the same transaction, unless it exists or has come and gone."""
        while runs:
            with self._redis.pipeline() as pipe, contextlib.suppress(redis.WatchError):  # Another adapter made some.
                pipe.watch(*map(self._key, runs))
                existing, wanted = self.get(list(runs)), still_wanted()
                runs = {name: run for name, run in runs.items() if name in wanted and name not in existing}
                if runs:
                    pipe.multi()
                    for name, run in runs.items():
                        enqueue(name, pipe)
                        pipe.hset(self._key(name), mapping=msgspec.to_builtins(run))
                    pipe.sadd(self._index, *runs).execute()
                return

    def get(self, run_ids: Sequence[str]) -> dict[str, Run]:
        pipe = self._redis.pipeline(transaction=False)
        for run_id in run_ids:
            pipe.hgetall(self._key(run_id))
        return {run_id: _run(stored) for run_id, stored in zip(run_ids, pipe.execute(), strict=True) if stored}

    def all(self) -> dict[str, Run]:
        return self.get([run_id.decode() for run_id in self._redis.smembers(self._index)])

    def hold(
        self, run_id: str, job_key: str, token: str, worker: str, lease_s: float, **fields: int | str
    ) -> Run | None:
        """Acquire the run or renew the lease on it, and record these fields. None if it is not this token's to have."""
        pairs = [part for field in {"worker": worker, "lease_s": lease_s, **fields}.items() for part in field]
        stored = self._hold(keys=[self._key(run_id), job_key], args=[token, *pairs])
        return _run(dict(zip(stored[::2], stored[1::2], strict=True))) if stored else None

    def end(self, run_id: str, token: str, ending: RunEnding, report: Report | None = None) -> RunEnding | None:
        """Returns the ending that stands, if there is one. The report is sent in the same step, if this one does."""
        return self._end_with(run_id, ending, token, "", *((report.op, encode_command(report)) if report else ()))

    def end_unless_renewed(self, run_id: str, seen: Run, ending: RunEnding) -> RunEnding | None:
        return self._end_with(run_id, ending, seen.token, str(seen.renewals))

    def _end_with(self, run_id: str, ending: RunEnding, *arguments: str | bytes) -> RunEnding | None:
        keys = [self._key(run_id), self._keys.inbox(self.inbox)]
        return _ending(self._end(keys=keys, args=[msgspec.json.encode(ending), *arguments]))

    def stop(self, run_id: str) -> RunEnding | None:
        """Returns the ending once there is one."""
        return _ending(self._stop(keys=[self._key(run_id)], args=[msgspec.json.encode(STOPPED)]))

    def withdraw(self, run_id: str, ending: RunEnding) -> RunEnding | None:
        """Ends it only if no worker has acquired it."""
        return _ending(self._stop(keys=[self._key(run_id)], args=[msgspec.json.encode(ending), 1]))

    def forget(self, run_ids: Collection[str]) -> None:
        if run_ids:
            pipe = self._redis.pipeline(transaction=False)
            pipe.delete(*map(self._key, run_ids)).srem(self._index, *run_ids).execute()

    def mark_present(self, pool: str | None = None) -> None:
        """Say that a worker serves this pool or, with none, that an adapter runs. It is believed for a few seconds."""
        with contextlib.suppress(redis.exceptions.OutOfMemoryError):
            self._redis.set(self._presence_key(pool), 1, ex=_PRESENCE_S)

    def are_present(self, pool: str) -> tuple[bool, bool]:
        """Whether an adapter runs, and whether a worker serves the pool."""
        adapter, worker = self._redis.mget(self._presence_key(None), self._presence_key(pool))
        return bool(adapter), bool(worker)

    def _presence_key(self, pool: str | None) -> str:
        return f"{self._keys.prefix}rq:" + (f"pool:{pool}" if pool else "adapter")

    def _key(self, run_id: str) -> str:
        return f"{self._keys.prefix}rq:run:{run_id}"
