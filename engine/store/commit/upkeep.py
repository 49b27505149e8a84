"""What a leader does between commits to keep Redis bounded: snapshots, archives and trimming.

The long jobs are generators that yield after a millisecond or two, so admission goes on throughout. Every write is
fenced, and any job may be abandoned at any step: the next round finds what is left to do from what Redis holds.
"""

import logging
from collections.abc import Generator, Iterator
from pathlib import Path

from tidegate.engine.state.state import State
from tidegate.engine.store.commit.login_keeper import LoginKeeper
from tidegate.engine.store.commit.writer import LAST_ID, Writer
from tidegate.engine.store.history.archive import Archive
from tidegate.engine.store.history.encoding import state_chunks
from tidegate.engine.store.history.retention import Window, is_snapshot_due, to_keep
from tidegate.engine.store.log import START
from tidegate.engine.store.redis.connection import StoreError, id_order
from tidegate.engine.store.snapshots import ORIGIN, Snapshot
from tidegate.engine.store.store import Store

_ROUND_MS = 1000
_IDLE_AFTER_MS = 2000
_ARCHIVE_RETRY_MS = 10_000
_KEEP_COMMANDS_MS = 10_000
_ENTRIES_PER_TRIM = 20_000
_CHUNKS_PER_DELETE = 200
# A busy leader spends about a fifth of its time on these steps, which is enough to keep up with the log's growth.
_EVENTS_PER_STEP = 150
_MS_PER_STEP = 25
_MOST_STEPS = 120

log = logging.getLogger(__name__)


class Upkeep:
    """Serves one term. Call `advance` only while everything that the state has folded is committed."""

    def __init__(self, store: Store, writer: Writer, state: State) -> None:
        self._store, self._writer, self._state = store, writer, state
        self._job: Generator[None, None, None] | None = None
        self._credit = 0.0
        self._now = self._round_at = self._inboxes_at = self._archive_retry_at = 0
        self._seq = state.base.seq
        self._is_tight = False
        self._trimmed_to: dict[str, str] = {}
        """For each inbox, the cursor up to which nothing is left."""
        self._login_keeper, self._logins_at = LoginKeeper(store), 0
        retention = state.configuration.tidegate.retention
        self._archive = Archive(Path(retention.archive).absolute()) if retention.archive else None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def advance(self, now: int, redis_ms: int, is_idle: bool, is_tight: bool) -> None:
        earned = (self._state.base.seq - self._seq) / _EVENTS_PER_STEP + max(0, now - self._now) / _MS_PER_STEP
        self._now, self._seq, self._is_tight = now, self._state.base.seq, is_tight
        if is_tight or abs(now - self._inboxes_at) >= _ROUND_MS or LAST_ID in self._writer.cursors.values():
            self._trim_inboxes(redis_ms)
        if abs(now - self._logins_at) >= _ROUND_MS:
            self._login_keeper.check(self._writer.logins_version)
            self._logins_at = now
        if self._job is None:
            if abs(now - self._round_at) < _ROUND_MS:
                return
            self._job, self._round_at, self._credit = self._round(), now, 1
        self._credit = 1 if is_idle else min(self._credit + earned, _MOST_STEPS)
        while self._job and self._credit >= 1:
            self._credit -= 1
            job, self._job = self._job, None  # If the step raises, the job is dropped.
            for _ in job:
                self._job = job
                break

    def close(self) -> None:
        if self._job:
            self._job.close()

    def _round(self) -> Generator[None, None, None]:
        state, snapshots = self._state, self._store.snapshots
        window = Window.of(state.configuration.tidegate.retention, self._is_tight)
        usable, present = snapshots.usable(), Snapshot(self._now, state.base.seq, 0)
        is_idle = self._now - state.base.at >= _IDLE_AFTER_MS
        if not usable or is_snapshot_due(window, usable[-1], present, len(state.workloads), is_idle):
            yield from self._take_snapshot()
            usable = snapshots.usable()
        if not usable:
            return
        kept = to_keep(window, usable, present)
        if self._archive and kept[0] != usable[0] and not (yield from self._save(self._archive, usable[0], kept[0])):
            kept = sorted({usable[0], kept[0], kept[-1]})
        yield from self._drop_all_but(kept)
        while kept[0] != ORIGIN and self._trim(self._store.keys.log, kept[0].id):
            yield

    def _take_snapshot(self) -> Iterator[None]:
        keys, name, count = self._store.keys, self._state.tail, 0
        for count, chunk in enumerate(state_chunks(self._state), start=1):
            self._writer.run_fenced("HSET", keys.chunks, f"{name}:{count - 1}", chunk)
            yield
        self._writer.run_fenced("HSET", keys.snapshots, name, count)
        log.debug("took a snapshot at event %s", name)

    def _save(self, archive: Archive, start: Snapshot, end: Snapshot) -> Generator[None, None, bool]:
        if self._now < self._archive_retry_at:
            return False
        try:
            yield from archive.save(self._store, start, end)
        except (OSError, StoreError) as error:
            log.error("the log is not trimmed, because it cannot be archived in %s: %s", archive.folder, error)
            self._archive_retry_at = self._now + _ARCHIVE_RETRY_MS
            return False
        self._writer.run_fenced("HSET", self._store.keys.head, "archive", str(archive.folder))
        return True

    def _drop_all_but(self, kept: list[Snapshot]) -> Iterator[None]:
        """Also the chunks of a snapshot that was never completed."""
        keys, redis = self._store.keys, self._store.connection
        if dropped := [each.id for each in self._store.snapshots.listed() if each not in kept]:
            self._writer.run_fenced("HDEL", keys.snapshots, *dropped)
        if redis.hlen(keys.chunks) == sum(each.chunks for each in kept):
            return
        wanted = {name for each in kept for name in each.chunk_names()}
        unwanted = [name for name in redis.hkeys(keys.chunks) if name.decode() not in wanted]
        for start in range(0, len(unwanted), _CHUNKS_PER_DELETE):
            self._writer.run_fenced("HDEL", keys.chunks, *unwanted[start : start + _CHUNKS_PER_DELETE])
            yield

    def _trim_inboxes(self, redis_ms: int) -> None:
        """Commands that were read are kept for a few seconds, only so that people can inspect them."""
        self._inboxes_at = self._now
        window = Window.of(self._state.configuration.tidegate.retention, self._is_tight)
        old_ms = redis_ms - min(window.ms, _KEEP_COMMANDS_MS)
        for inbox in self._writer.cursors:
            if self._writer.cursors[inbox] == LAST_ID:
                self._writer.reopen(inbox, redis_ms)
            if (cursor := self._writer.cursors[inbox]) == self._trimmed_to.get(inbox, START):
                continue
            time_ms, number = id_order(cursor)
            first_unread = f"{time_ms}-{number + 1}" if number + 1 < 2**64 else f"{time_ms + 1}-0"
            is_recent = old_ms <= time_ms <= redis_ms and not self._is_tight
            if self._trim(self._store.keys.inbox(inbox), f"{old_ms}-0" if is_recent else first_unread):
                self._inboxes_at = 0
            elif not is_recent:
                self._trimmed_to[inbox] = cursor

    def _trim(self, stream: str, first_kept: str) -> bool:
        """One bounded step. Returns whether there may be more to trim."""
        run = self._writer.run_fenced
        # Only an approximate trim takes a limit. It removes whole nodes, of up to 100 entries by default.
        if run("XTRIM", stream, "MINID", "~", first_kept, "LIMIT", _ENTRIES_PER_TRIM) > _ENTRIES_PER_TRIM // 2:
            return True
        run("XTRIM", stream, "MINID", first_kept)
        return False
