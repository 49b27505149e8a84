"""A `concurrent.futures.Executor` whose calls are workloads."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from itertools import islice
from typing import Any, TypeVar

from tidegate.engine.client.futures.tracker import CallFuture, Tracker
from tidegate.engine.client.session import Session, require_sendable
from tidegate.engine.client.work.calls import Function, function_task
from tidegate.engine.client.work.guards import require_queues
from tidegate.engine.client.work.sending import missing_worker
from tidegate.engine.client.work.submissions import SubmitOptions, generated_name, short_submit
from tidegate.engine.protocol.commands import Submit

T = TypeVar("T")

log = logging.getLogger(__name__)


class FunctionExecutor(Executor):
    """Each call is a workload of its own, so the queue's quota decides how many run at once. See `Client.executor`."""

    def __init__(self, session: Session, options: SubmitOptions, task_fields: Mapping[str, Any]) -> None:
        require_queues(session, [short_submit(options)])
        if warning := missing_worker(session, task_fields["pool"], "--allow-module MODULE"):
            log.warning(warning)
        self._options = options
        self._task_fields = task_fields
        self._tracker = Tracker(session)
        self._lock = threading.Lock()
        self._is_shut_down = False

    def submit(self, fn: Function, /, *args: Any, **kwargs: Any) -> CallFuture:
        """Returns at once. A function or an argument that cannot be sent raises here."""
        return self._queue([self._call(function_task(fn, args, kwargs))])[0]

    def map(
        self, fn: Callable[..., T] | str, *iterables: Iterable[Any], timeout: float | None = None, chunksize: int = 1
    ) -> Iterator[T]:
        """As the standard library's. Each `chunksize` calls are one workload, and run in turn in one process."""
        if chunksize < 1:
            raise ValueError("chunksize must be >= 1.")
        deadline = None if timeout is None else time.monotonic() + timeout
        rows = zip(*iterables, strict=False)
        chunks = iter(lambda: list(islice(rows, chunksize)), [])
        # All are checked before the first is sent, so an argument that cannot be sent leaves nothing running.
        futures = self._queue([self._call(function_task(fn, chunk=chunk)) for chunk in chunks])
        return self._results(deque(futures), deadline)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._is_shut_down = True
        if cancel_futures:
            self._tracker.cancel_all()
        if wait:
            self._tracker.join()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After Ctrl-C, waiting for every queued call could take days."""
        is_interrupted = kind is not None and issubclass(kind, KeyboardInterrupt)
        try:
            self.shutdown(wait=not is_interrupted, cancel_futures=is_interrupted)
        except KeyboardInterrupt:
            self._tracker.cancel_all()
            raise

    def _call(self, task: dict[str, Any]) -> Submit:
        options = self._options.copy()
        if "name" in options:
            options["name"] = generated_name(f"{options['name']}-")
        submit = short_submit(options, {**task, **self._task_fields})
        require_sendable(submit)
        return submit

    def _queue(self, submits: list[Submit]) -> list[CallFuture]:
        with self._lock:
            if self._is_shut_down:
                raise RuntimeError("cannot schedule new futures after shutdown")
            return [self._tracker.add(each) for each in submits]

    def _results(self, futures: deque[CallFuture], deadline: float | None) -> Iterator[Any]:
        try:
            while futures:
                yield from futures[0].result(None if deadline is None else deadline - time.monotonic())
                futures.popleft()
        finally:
            self._tracker.cancel(futures)
