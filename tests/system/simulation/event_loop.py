"""An asyncio loop for one simulated process. Its time is the scheduler's, and its threads are greenlets."""

import asyncio
import math
from collections import deque


class EventLoop(asyncio.AbstractEventLoop):
    def __init__(self, scheduler, process):
        self._scheduler, self._process = scheduler, process
        self._ready = deque()
        self._tasks = []
        self._has_turn = self._is_closing = False

    def time(self):
        return self._scheduler.now / 1000

    def get_debug(self):
        return False

    def is_closed(self):
        return False

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coroutine, **options):
        self._tasks.append(asyncio.Task(coroutine, loop=self, **options))
        return self._tasks[-1]

    def call_soon(self, callback, *args, context=None):
        return self._enqueue(asyncio.Handle(callback, args, self, context))

    call_soon_threadsafe = call_soon

    def call_later(self, delay, callback, *args, context=None):
        handle = asyncio.Handle(callback, args, self, context)
        self._scheduler.after(max(1, math.ceil(delay * 1000)), lambda: self._enqueue(handle))
        return handle

    def run_in_executor(self, _executor, work):
        future = self.create_future()

        def run():
            try:
                settle, outcome = future.set_result, work()
            except Exception as error:
                settle, outcome = future.set_exception, error
            self.call_soon(lambda: future.done() or settle(outcome))

        if self._is_closing:
            future.cancel()
        else:
            self._scheduler.spawn(self._process, run)
        return future

    def call_exception_handler(self, context):
        if not self._is_closing:
            self._scheduler.fail(context.get("exception") or RuntimeError(context["message"]))

    def _enqueue(self, handle):
        self._ready.append(handle)
        if not self._has_turn:
            self._has_turn = True
            self._scheduler.after(0, self._take_turn)
        return handle

    def _take_turn(self):
        if (frozen_ms := self._process.frozen_until - self._scheduler.now) > 0:
            self._scheduler.after(frozen_ms, self._take_turn)
        elif not self._process.is_dead:
            self._run_ready()
            self._has_turn = False

    def _run_ready(self):
        asyncio._set_running_loop(self)
        try:
            while self._ready:
                if not (handle := self._ready.popleft()).cancelled():
                    handle._run()
        finally:
            asyncio._set_running_loop(None)

    def close(self):
        """Ends every task now, or the garbage collector would, in the midst of another seed."""
        self._is_closing = True
        while unfinished := [task for task in self._tasks if not task.done()]:
            for task in unfinished:
                task.cancel()
            self._run_ready()
