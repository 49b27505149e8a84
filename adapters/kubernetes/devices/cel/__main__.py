"""The process that evaluates selectors. Tenants write them, so the kernel ends it if one takes too much."""

import os
import resource
import signal
import sys

import msgspec

from tidegate.adapters.kubernetes.devices.cel.evaluation import answer
from tidegate.adapters.kubernetes.devices.cel.messages import MAX_CPU_S, MAX_MEMORY_BYTES, OUT_OF_MEMORY, Question


def serve() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends with its input, when the adapter does.
    for line in sys.stdin.buffer:
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_S)
        try:
            reply = answer(msgspec.json.decode(line, type=Question))
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
