"""Virtual time, and processes as greenlets on one thread. Only the seed decides what happens next."""

import heapq
import itertools
from collections import Counter

from greenlet import GreenletExit, getcurrent, greenlet

# In 2100, so that the real Redis expires nothing by itself.
EPOCH_MS = 4_102_444_800_000
PROCESS_FAULTS = ("crash", "freeze")
NETWORK_FAULTS = ("lost request", "late request", "lost reply")


class Crash(BaseException):
    """Ends a process where it stands. Its cleanups reach nothing, as every later step raises this again."""


class Process:
    def __init__(self, name, faults=PROCESS_FAULTS + NETWORK_FAULTS, on_crash=None):
        self.name = name
        self.faults = faults
        self.on_crash = on_crash
        self.is_dead = False
        self.frozen_until = 0


class Scheduler:
    def __init__(self, random):
        self.random = random
        self.now = EPOCH_MS
        self.fault_rates = {}
        self.counts = Counter()
        self.failure = None
        self.trace = None
        self._main = getcurrent()
        self._due = []
        self._order = itertools.count()
        self._waiting = {}
        self._threads = {}

    @property
    def process(self):
        return self._threads[getcurrent()]

    def note(self, text):
        if self.trace:
            self.trace(f"{(self.now - EPOCH_MS) / 1000:8.3f} {text}")

    def fail(self, error):
        """Recorded, not raised: the code under test might catch it."""
        self.failure = self.failure or error

    def after(self, delay_ms, action):
        heapq.heappush(self._due, (self.now + delay_ms, next(self._order), action))

    def spawn(self, process, work, delay_ms=0):
        def run():
            try:
                self._stay_frozen()
                work()
            except (Crash, GreenletExit):
                pass
            except Exception as error:
                self.fail(error)
            finally:
                del self._threads[thread]

        thread = greenlet(run, self._main)
        self._threads[thread] = process
        self.after(delay_ms, thread.switch)

    def supervise(self, name, work, delay_ms=0):
        """Runs `work` as a process, and as a new one after each crash."""
        process = Process(name, on_crash=lambda: self.supervise(name, work, self.random.randint(10, 2000)))
        self.spawn(process, work, delay_ms)

    def sleep(self, delay_ms):
        self.after(delay_ms, getcurrent().switch)
        self._main.switch()
        self._stay_frozen()

    def wait(self, condition, timeout_ms):
        """Returns whether the condition came to hold."""
        if not condition():
            thread, entry = getcurrent(), object()
            self._waiting[entry] = condition, thread
            self.after(timeout_ms, lambda: self._waiting.pop(entry, None) and thread.switch())
            self._main.switch()
            self._stay_frozen()
        return condition()

    def _stay_frozen(self):
        process = self.process
        if process.is_dead:
            raise Crash
        if process.frozen_until > self.now:
            self.sleep(process.frozen_until - self.now)

    def exchange(self, request, error, what, weight=1):
        """One request to a server and its reply. Any fault may come before, between or after the two."""
        self.sleep(self.random.randrange(3))
        fault = self._draw_fault(what, weight)
        if fault is None:
            return request()
        if fault in PROCESS_FAULTS:
            if self.random.random() < 0.5:
                self._strike(fault)
                return request()
            reply = request()
            self._strike(fault)
            return reply
        if fault == "lost reply":
            request()
        elif fault == "late request":
            self.after(round(5000 ** self.random.uniform(0.4, 1)), lambda: self.fault_rates and request())
        raise error

    def _draw_fault(self, what, weight):
        draw = self.random.random() / weight
        for fault, rate in self.fault_rates.items():
            if (draw := draw - rate) < 0:
                if fault not in self.process.faults:
                    return None
                self.counts[fault] += 1
                self.note(f"{self.process.name}: {fault} at {what}")
                return fault
        return None

    def _strike(self, fault):
        process = self.process
        if fault == "freeze":
            process.frozen_until = self.now + self.random.choice((20, 300, 3500, 6000))
        else:
            process.is_dead = True
            process.on_crash()
        self._stay_frozen()

    def run(self, is_done, until):
        """Returns whether it was done in time."""
        while not (self.failure or is_done()):
            if self._due[0][0] > until:
                return False
            self.now, _, action = heapq.heappop(self._due)
            action()
            for entry in [entry for entry, (condition, _) in self._waiting.items() if condition()]:
                self.after(0, self._waiting.pop(entry)[1].switch)
        if self.failure:
            raise self.failure
        return True

    def close(self):
        for process in self._threads.values():
            process.is_dead = True
        for thread in list(self._threads):
            thread.throw()
