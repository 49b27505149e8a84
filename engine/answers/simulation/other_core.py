"""Plays one of two simulations on another core."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def in_another_process(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Yields a function that awaits the result. If that process fails, the work is done here, to raise its error."""

    def result() -> T:
        with suppress(EOFError):
            received: T = receiver.recv()
            return received
        return work()

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=_send_result, args=(work, receiver, sender), daemon=True)
    process.start()
    sender.close()
    try:
        yield result
    finally:
        process.kill()
        process.join()
        receiver.close()


def _send_result(work: Callable[[], object], receiver: Connection, sender: Connection) -> None:
    receiver.close()  # or else sending would wait for ever for a parent that was killed
    with suppress(BaseException):
        sender.send(work())
