"""One seed: a storm of faults over the real processes, then a calm in which everything must finish."""

import contextlib
import logging
import random
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

from tests.support.work import counted_calls
from tests.system.simulation.actors import rq_workers
from tests.system.simulation.actors.kubernetes import Kubernetes, NoWebhook
from tests.system.simulation.auditor import Auditor, ViolationError
from tests.system.simulation.scenario import Users
from tests.system.simulation.scheduler import NETWORK_FAULTS, PROCESS_FAULTS, Process, Scheduler
from tests.system.simulation.wire import Client, Wire
from tidegate.adapters.rq.adapter import RQAdapter
from tidegate.engine.core import decide
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.store.admin.verify import verify
from tidegate.engine.store.redis.keys import Keys
from tidegate.engine.store.store import Store
from tidegate.workers.adapters.runner import run_adapter
from tidegate.workers.admitter.admitter import Admitter

STORM_MS = 6000
CALM_MS = 100_000
"""Less than the Kubernetes adapter's period of resynchronisation, so that nothing may wait for that."""
CALLS_PER_DECISION = 100_000
"""Function calls, for a dozen workloads at most."""
_CLOCK_STEPS_MS = (-3_600_000, -5000, -300, 300, 5000, 3_600_000)
_REPEATABLE = ("submit", "finish", "release", "check", "cancel", "ready")


class Running:
    """Stands in for the `threading.Event` that would stop a process."""

    def __init__(self, scheduler):
        self._scheduler = scheduler
        self._is_set = False

    def set(self):
        self._is_set = True

    def is_set(self):
        return self._is_set

    def wait(self, timeout_s):
        self._scheduler.sleep(round(timeout_s * 1000))


class _Complaints(logging.Handler):
    """The product survives its own faults, so they show only in its log."""

    def __init__(self, scheduler):
        super().__init__()
        self._scheduler = scheduler

    def emit(self, record):
        message = record.getMessage()
        self._scheduler.note(f"log: {message}")
        self._scheduler.counts["refused leaders"] += "no longer leading" in message
        self._scheduler.counts["reloads after trimming"] += "no longer goes on" in message
        if record.exc_info:
            self._scheduler.fail(record.exc_info[1])
        elif record.levelno >= logging.ERROR or "refused (quota)" in message or "refused (place)" in message:
            self._scheduler.fail(ViolationError(message))


class World:
    def __init__(self, seed, link, trace=None):
        self.random = random.Random(seed)
        self.scheduler = Scheduler(self.random)
        self.scheduler.trace = trace
        self.auditor = Auditor(self.scheduler, with_backfill=seed % 8 != 6)
        self.wire = Wire(self.scheduler, link, Keys(), self.auditor.see)
        self.has_rq, self.has_kubernetes = seed % 8 not in (1, 3, 6), seed % 4 == 3
        self.is_mixed = seed % 8 == 1
        self.has_nodes = seed % 8 == 6
        self.is_crowded = seed % 8 == 5
        """Every queue backfills, and work of all sizes competes for four CPUs."""
        retention = {"events": self.random.choice(("0s", "2s"))} if self.random.random() < 0.6 else {}
        kubernetes = {"mirrorWorkloads": self.random.random() < 0.3, "events": False}
        fair = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare"]}}
        shortcuts = seed // 8 % 2 == 0  # So that every kind of seed runs both ways.
        self.configuration = parse_configuration(
            {
                "tidegate": {"retention": retention, "kubernetes": kubernetes, "scheduler": {"shortcuts": shortcuts}},
                **(fair if self.random.random() < 0.25 else {}),
            }
        )
        self.most_calls = 0
        self.users = Users(self)
        self._kubernetes = Kubernetes(self)

    def store(self):
        return Store(Client(self.wire))

    def run(self):
        """Raises if the auditor finds a fault, or if any process meets an error that it does not expect."""
        with self.started():
            self._storm()
            self._calm()
            self._final_audit()
        return self

    @contextlib.contextmanager
    def started(self):
        with self._virtual_surroundings(), contextlib.closing(self._kubernetes), contextlib.closing(self.scheduler):
            self._start()
            yield

    @contextlib.contextmanager
    def _virtual_surroundings(self):
        scheduler, logger = self.scheduler, logging.getLogger("tidegate")
        replacements = {
            "time.monotonic": lambda: scheduler.now / 1000,
            "tidegate.adapters.rq.worker.attempt.lease_clock": lambda: scheduler.now / 1000,
            "time.time": lambda: scheduler.now / 1000,
            "time.time_ns": lambda: scheduler.now * 1_000_000,
            "time.sleep": lambda seconds: scheduler.sleep(round(seconds * 1000)),
            "secrets.token_hex": lambda size: self.random.randbytes(size).hex(),
            "tidegate.adapters.kubernetes.kube.informer.random": self.random,
            "tidegate.workers.adapters.kubernetes.WebhookServer": NoWebhook,
            "tidegate.workers.admitter.admitter.decide": self._bounded_decide,
            "tidegate.workers.adapters.kubernetes.threading": SimpleNamespace(Event=partial(Running, scheduler)),
        }
        if self.random.random() < 0.3:
            # Batches so small that these few users keep the leader busy, and it decides while it commits.
            replacements["tidegate.workers.admitter.admitter.COMMANDS_PER_READ"] = 2
            replacements["tidegate.workers.admitter.admitter._BUSY_EVENTS"] = 1
        if self.is_mixed or self.random.random() < 0.2:
            # Batches that are soon full, and commits that go in pieces.
            replacements["tidegate.engine.fold.decision.BYTE_BUDGET"] = self.random.choice((500, 100_000))
            replacements["tidegate.engine.store.commit.sections.MAX_SECTION_BYTES"] = self.random.choice((2000, 50_000))
        with contextlib.ExitStack() as stack:
            for target, replacement in replacements.items():
                stack.enter_context(patch(target, replacement))
            stack.enter_context(patch.multiple(logger, handlers=[_Complaints(scheduler)], propagate=False))
            yield

    def _bounded_decide(self, *arguments):
        with counted_calls(CALLS_PER_DECISION) as work:
            decision = decide(*arguments)
        self.most_calls = max(self.most_calls, work.calls)
        self.scheduler.counts["batches cut short"] += bool(decision.unread)
        return decision

    def _step_clock(self, step_ms):
        self.scheduler.note(f"Redis's clock steps by {step_ms} ms")
        self.scheduler.counts["clock steps"] += 1
        self.wire.clock_error_ms += step_ms

    def _take_redis_away(self, length_ms):
        self.scheduler.note(f"Redis is away for {length_ms} ms")
        self.scheduler.counts["outages"] += 1
        self.wire.away_until = self.scheduler.now + length_ms

    def _start(self):
        scheduler, running = self.scheduler, Running(self.scheduler)
        for number in range(2):
            scheduler.supervise(f"admitter {number}", lambda: Admitter(self.store(), self.configuration)._run(running))
        if self.has_rq:
            for number in range(self.random.randint(1, 2)):
                scheduler.supervise(f"RQ adapter {number}", self._run_rq_adapter)
            for number in range(3):
                scheduler.supervise(f"worker {number}", partial(rq_workers.work, self))
        if self.has_kubernetes:
            self._kubernetes.begin(STORM_MS)
        self.users.begin(STORM_MS)

    def _run_rq_adapter(self):
        store = self.store()
        run_adapter(store, RQAdapter(store, put_back_after_s=1), Running(self.scheduler))

    def _storm(self):
        """Each seed has its own mix: a fault that is always common would hide what needs a quiet stretch."""
        rates = (0, 0.002, 0.006, 0.02)
        self.scheduler.fault_rates = {fault: self.random.choice(rates) for fault in PROCESS_FAULTS + NETWORK_FAULTS}
        for _ in range(self.random.randint(0, 2)):
            step = partial(self._step_clock, self.random.choice(_CLOCK_STEPS_MS))
            self.scheduler.after(self.random.randrange(STORM_MS), step)
        if self.has_rq and self.random.random() < 0.3:
            self.scheduler.after(
                self.random.randrange(100, STORM_MS // 3), partial(self._take_redis_away, STORM_MS // 2)
            )
        self.auditor.listeners.append(self._echo)
        self.scheduler.run(lambda: False, self.scheduler.now + STORM_MS)
        self.auditor.listeners.remove(self._echo)
        self.scheduler.fault_rates = {}

    def _echo(self, kind, life):
        """Sends an old command about this workload again, just when it has moved on."""
        if life and self.random.random() < 0.3:
            uid = f'"{life.spec["uid"]}"'
            if old := [each for each in self.wire.commands_sent if each[4] in _REPEATABLE and uid in str(each[6])]:
                self.scheduler.counts["repeated commands"] += 1
                self.scheduler.after(self.random.randint(0, 600), partial(self.wire.deliver, [self.random.choice(old)]))

    def _calm(self):
        auditor, users = self.auditor, self.users

        def unheard():
            sent = users.acknowledged.items()
            return [uid for uid, entry in sent if uid not in auditor.lives and entry not in auditor.rejected]

        def is_done():
            return not (users.busy or auditor.unfinished() or unheard())

        if not self.scheduler.run(is_done, self.scheduler.now + CALM_MS):
            raise ViolationError(f"no progress: lost {unheard()}, unfinished {auditor.unfinished()}")

    def _final_audit(self):
        store, done = self.store(), []

        def audit():
            is_idle = not self.auditor.unfinished()
            events, usage = len(self.auditor.history), store.connection.hgetall(store.keys.usage)
            usage |= store.connection.hgetall(store.keys.placed) if self.has_nodes else {}
            if is_idle and events == len(self.auditor.history):  # A late copy of a rejected submit may still get in.
                self.auditor.require(not usage, f"quota has leaked: {usage}")
            with patch.object(self.scheduler, "sleep"):  # In one instant, so that no trimming gets in its way.
                differences = verify(store).differences
            self.auditor.require(not differences, f"verify disagrees: {differences}")
            self.scheduler.counts["trimmed logs"] += store.log.first_seq() != 1
            done.append(True)

        self.scheduler.spawn(Process("the auditor", faults=()), audit)
        self.scheduler.run(lambda: done, self.scheduler.now + CALM_MS)
