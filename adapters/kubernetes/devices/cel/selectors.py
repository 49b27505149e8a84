"""Has selectors evaluated in a child process, so that none can hold up the adapter, and remembers the verdicts."""

import asyncio
import signal
import sys
import time
from collections.abc import Sequence

import msgspec

from tidegate.adapters.kubernetes.devices.cel.messages import (
    MAX_CPU_S,
    MAX_MEMORY_BYTES,
    OUT_OF_MEMORY,
    Answer,
    Question,
    Verdict,
)
from tidegate.adapters.kubernetes.devices.slices import Published, Selection, Slice

_REMEMBERED_SELECTORS = 256
_TURN_S = 1
_IDLE_S = 60
_MAX_LINE_BYTES = 2**20
_PAST_THE_BOUNDS = -signal.SIGPROF, OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGSEGV  # C code has no MemoryError
_TOO_COSTLY = f"it needs more than {MAX_CPU_S} s or {MAX_MEMORY_BYTES // 2**20} MiB for one ResourceSlice"


class Selectors:
    """Callers take turns, so a slow selector cannot keep the process from the others."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._selections: dict[str, dict[bytes, Selection] | None] = {}
        """By selector and then by a slice's digest, the last used last. None if the selector is too costly."""

    async def select(self, expression: str, published: Published) -> Selection:
        """Every device passes a selector that we cannot read, which can only raise a charge."""
        known = self._selections.get(expression, {})
        if known is not None:
            known = await self._on_each(expression, published.slices, known)
        self._selections.pop(expression, None)
        self._selections[expression] = known
        if len(self._selections) > _REMEMBERED_SELECTORS:
            del self._selections[next(iter(self._selections))]
        if known is None:
            return Selection(failed=published.everything, failure=_TOO_COSTLY)
        passed, failed, failure = Selection()
        for each in reversed(published.slices):
            part, width = known[each.digest], len(each.devices)
            passed, failed, failure = (
                passed << width | part.passed,
                failed << width | part.failed,
                part.failure or failure,
            )
        return Selection(passed, failed, failure)

    async def _on_each(
        self, expression: str, slices: Sequence[Slice], known: dict[bytes, Selection]
    ) -> dict[bytes, Selection] | None:
        current = {each.digest: known[each.digest] for each in slices if each.digest in known}
        missing = list({each.digest: each for each in slices if each.digest not in known}.values())
        while missing:
            async with self._turn:
                turn_ends_at = time.monotonic() + _TURN_S
                while missing and time.monotonic() < turn_ends_at:
                    each = missing.pop()
                    if (answer := await self._ask(Question(expression, each.selector_input()))) is None:
                        return None
                    current[each.digest] = _selection(answer.verdicts or [True] * len(each.devices))
        return current

    async def why_unreadable(self, expression: str) -> str:
        async with self._turn:
            answer = await self._ask(Question(expression, []))
        return _TOO_COSTLY if answer is None else answer.unknown

    async def _ask(self, question: Question) -> Answer | None:
        """None if it is too costly."""
        if self._idle:
            self._idle.cancel()
        if self._process is None or self._process.returncode is not None:
            self._process = await _start()
        process = self._process
        assert process.stdin and process.stdout
        try:
            process.stdin.write(msgspec.json.encode(question) + b"\n")
            line = await process.stdout.readline()
        except asyncio.CancelledError:  # Its answer would be taken for the next question's.
            self._let_go()
            raise
        if line:
            self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self._let_go)
            return msgspec.json.decode(line, type=Answer)
        if (status := await process.wait()) in _PAST_THE_BOUNDS:
            return None
        raise ChildProcessError(f"the process that evaluates device selectors ended with status {status}")

    def _let_go(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()

    async def aclose(self) -> None:
        process = self._process
        self._let_go()
        if process:
            await process.wait()


async def _start() -> asyncio.subprocess.Process:
    pipe = asyncio.subprocess.PIPE
    command = sys.executable, "-P", "-m", str(__package__)
    return await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=_MAX_LINE_BYTES)


def _selection(verdicts: list[Verdict]) -> Selection:
    failures = {index: each for index, each in enumerate(verdicts) if isinstance(each, str)}
    passed = sum(1 << index for index, each in enumerate(verdicts) if each is True)
    return Selection(passed, sum(1 << index for index in failures), next(iter(failures.values()), ""))
