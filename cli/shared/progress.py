"""Following work to its end: status lines, output and exit codes."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.output import echo, safe_text

if TYPE_CHECKING:
    from tidegate.engine.client.session import Session
    from tidegate.engine.protocol.arrays import Work
    from tidegate.engine.protocol.views import Waiting


def status_line(workload: Work, waiting: Waiting | None = None) -> str:
    from tidegate.engine.protocol.arrays import Array

    if isinstance(workload, Array):
        return f"array {workload.name} {(workload.outcome or 'goes on').lower()}: {workload.message}"
    name, admission = f"workload/{workload.name}", workload.admission
    if workload.outcome:
        return f"{name} {workload.outcome.lower()}" + (f": {workload.message}" if workload.message else "")
    if not admission:
        return f"{name} is waiting in queue {workload.queue}" + (f": {waiting.message}" if waiting else "")
    if workload.state == "Reserved":
        return f"{name} has quota in ClusterQueue {admission.cluster_queue}, and is waiting for admission checks"
    if workload.state == "Evicting":
        return f"{name} is being stopped"
    return f"{name} admitted by ClusterQueue {admission.cluster_queue}"


def exit_code_of(workload: Work) -> int:
    if workload.outcome == "Succeeded":
        return 0
    return workload.exit_code if workload.exit_code and 0 < workload.exit_code < 256 else 1


def report_ends(session: Session, work: Sequence[Work], timeout_s: float | None = None) -> int:
    """Print each as it ends. Returns the exit code of the first that did not succeed."""
    from tidegate.cli.shared.wait_meter import WaitMeter
    from tidegate.engine.client.reading.waiting import wait_for

    exit_code, meter, named = 0, WaitMeter(session, work), {each.uid for each in work}
    with meter.shown():
        for ended in wait_for(session, work, "finished", timeout_s):
            meter.tell_end(ended, status_line(ended))
            # An array answers for its members, as one that failed may have been run again.
            if ended.uid in named:
                exit_code = exit_code or exit_code_of(ended)
    return exit_code


def announce_attempt(attempt: int) -> None:
    echo(f"tidegate: it starts again, as attempt {attempt}", err=True)


def copy_output(pieces: Iterable[bytes]) -> None:
    """Byte for byte into a pipe or file. A terminal gets text, with a command's control sequences disarmed."""
    if not sys.stdout.isatty():
        for piece in pieces:
            click.echo(piece, nl=False)
        return
    for text in codecs.iterdecode(pieces, "utf-8", errors="replace"):
        # Carriage returns stay, for progress bars.
        click.echo("\r".join(safe_text(part, keep_lines=True) for part in click.unstyle(text).split("\r")), nl=False)
