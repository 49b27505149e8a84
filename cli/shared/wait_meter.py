"""How far a wait for several workloads has come: a bar on a terminal, and otherwise a plain line now and then."""

import contextlib
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from tidegate.cli.shared.output import echo, safe_text
from tidegate.engine.client.session import Session
from tidegate.engine.errors import TidegateError
from tidegate.engine.protocol.arrays import Array, Work

REDRAW_S = 0.5
PLAIN_LINE_S = 10.0


class WaitMeter:
    """Arrays are counted from their records, and other workloads as they are seen to end."""

    def __init__(self, session: Session, work: Sequence[Work]) -> None:
        self._session = session
        self._arrays = {each.key: each for each in work if isinstance(each, Array)}
        self._others = {each.uid: each.outcome for each in work if not isinstance(each, Array)}
        self._total = len(self._others) + sum(each.size for each in self._arrays.values())
        self._print_above_bar: Callable[[str], None] | None = None

    def tell_end(self, ended: Work, line: str) -> None:
        if ended.uid in self._others:
            self._others[ended.uid] = ended.outcome
        is_array = isinstance(ended, Array)
        if not (self._print_above_bar and (is_array or sys.stdout.isatty())):
            echo(line, err=is_array)
        elif is_array or ended.uid in self._others or ended.outcome != "Succeeded":
            # Members that succeed would scroll the failures away.
            self._print_above_bar(line)

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        if self._total < 2:
            yield
        elif sys.stderr.isatty():
            with self._bar() as draw, _repeated(draw, REDRAW_S):
                yield
        else:
            with _repeated(self._plain_lines(), PLAIN_LINE_S):
                yield

    @contextlib.contextmanager
    def _bar(self) -> Iterator[Callable[[], None]]:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
        with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
            task = bar.add_task("", total=self._total)

            def draw() -> None:
                ended, counts = self._measure()
                bar.update(task, completed=ended, description=counts, refresh=True)

            self._print_above_bar = lambda line: console.print(safe_text(line), soft_wrap=True)
            draw()
            yield draw

    def _plain_lines(self) -> Callable[[], None]:
        last = ""

        def tell() -> None:
            nonlocal last
            ended, counts = self._measure()
            if (line := f"{ended:,} of {self._total:,} finished" + (f": {counts}" if counts else "")) != last:
                echo(last := line, err=True)

        return tell

    def _measure(self) -> tuple[int, str]:
        found = self._session.call(lambda: self._session.store.views.arrays(list(self._arrays)))
        self._arrays.update((key, each) for key, each in found.items() if each.uid == self._arrays[key].uid)
        counts = Counter(dict.fromkeys(("succeeded", "failed", "cancelled"), 0))
        counts.update(outcome.lower() for outcome in list(self._others.values()) if outcome)
        for array in self._arrays.values():
            counts.update(succeeded=array.succeeded, failed=array.failed, cancelled=array.cancelled)
        ended = counts.total()
        for array in self._arrays.values():
            counts.update(running=array.running, waiting=array.waiting)
        return ended, ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


@contextlib.contextmanager
def _repeated(step: Callable[[], None], pause_s: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(pause_s):
            with contextlib.suppress(TidegateError):  # The wait itself reports an outage.
                step()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(REDRAW_S)  # No longer, as it may be waiting for Redis.
