"""How a process that runs on threads learns that it must stop."""

import queue
import signal
import threading


def stop_on_signal() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets.

    A handler must not set it itself: that takes a lock, which the code that it interrupts may hold. That code can be
    the handler too, since the death of a parent sends one signal for each of its threads.
    """
    stop = threading.Event()
    received: queue.SimpleQueue[int] = queue.SimpleQueue()  # Its `put` is reentrant.

    def pass_on() -> None:
        received.get()
        stop.set()

    threading.Thread(target=pass_on, name="signals", daemon=True).start()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: received.put(number))
    return stop
