"""`tidegate wait`, `logs`, `cancel`, `finish` and `release`: following submitted work to its end."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import click

from tidegate.cli.options import all_namespaces_option, namespace_option, selector_option, to_seconds
from tidegate.cli.output import echo, safe_text
from tidegate.cli.targets import all_option, chosen_workloads, handle_of, one_workload, open_session, workloads_argument

if TYPE_CHECKING:
    from tidegate.engine.client.handle import WorkloadHandle
    from tidegate.engine.client.session import Session
    from tidegate.engine.protocol.records import Workload
    from tidegate.engine.protocol.views import Waiting


def status_line(workload: Workload, waiting: Waiting | None = None) -> str:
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


def exit_code_of(workload: Workload) -> int:
    if workload.outcome == "Succeeded":
        return 0
    return workload.exit_code if workload.exit_code and 0 < workload.exit_code < 256 else 1


def report_ends(session: Session, workloads: Sequence[Workload], timeout_s: float | None = None) -> int:
    """Print each as it ends. Returns the exit code of the first that did not succeed."""
    from tidegate.engine.client.waiting import as_they_meet

    exit_code = 0
    for ended in as_they_meet(session, workloads, "finished", timeout_s):
        echo(status_line(ended))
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


@click.command()
@workloads_argument
@namespace_option
@all_namespaces_option
@selector_option
@all_option
@click.option(
    "--for",
    "condition",
    metavar="CONDITION",
    help="admitted, quotareserved, finished, succeeded, failed or delete; also as condition=Admitted.",
)
@click.option("--timeout", "timeout_s", callback=to_seconds, metavar="DURATION", help="Give up after so long.")
def wait(
    names: tuple[str, ...],
    namespace: str,
    all_namespaces: bool,
    selector: str | None,
    everything: bool,
    condition: str | None,
    timeout_s: int | None,
) -> None:
    """Wait for workloads to finish, or to meet a condition.

    It exits with the exit code of the first that fails. With --for, it exits 0 once all have met the condition, and 1
    as soon as one no longer can.

    \b
    Examples:
      tidegate wait train-1
      tidegate wait train-1 --for admitted --timeout 10m
      tidegate wait --all -n vision
    """
    from tidegate.engine.client.waiting import CONDITIONS, as_they_meet

    wanted = condition and condition.lower().removeprefix("condition=").removesuffix("=true")
    if wanted is not None and wanted not in CONDITIONS:
        raise click.BadParameter(f"use one of {', '.join(CONDITIONS)}", param_hint="--for")
    session = open_session()
    if wanted == "delete" and not (selector or everything):
        workloads = _those_that_exist(session, names, namespace)
    else:
        workloads = chosen_workloads(session, names, None if all_namespaces else namespace, selector, everything)
    if not workloads and wanted != "delete":
        echo("No workload matches, so there is nothing to wait for.", err=True)
    if not wanted:
        raise click.exceptions.Exit(report_ends(session, workloads, timeout_s))
    for workload in as_they_meet(session, workloads, wanted, timeout_s):
        echo(f"workload/{workload.name} condition met")


def _those_that_exist(session: Session, names: Sequence[str], namespace: str) -> list[Workload]:
    from tidegate.cli.targets import workload_names
    from tidegate.engine.client.lookup import workloads_called

    return [found for name in workload_names(names) for found in workloads_called(session, namespace, name)]


@click.command()
@workloads_argument
@namespace_option
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the workload has finished.")
@click.option("--attempt", type=click.IntRange(1), metavar="N", help="An earlier attempt.  [default: the last]")
@click.option("--tail", type=click.IntRange(0), metavar="N", help="Only the last N lines.")
def logs(names: tuple[str, ...], namespace: str, follow: bool, attempt: int | None, tail: int | None) -> None:
    """Print the output of a command or function that a worker ran.

    Standard output and standard error are merged. The last 1 MiB of each attempt is kept, by default for a day.

    \b
    Examples:
      tidegate logs train-1
      tidegate logs -f train-1
      tidegate logs train-1 --attempt 1 --tail 20
    """
    if follow and tail is not None:
        raise click.UsageError("--follow cannot be given together with --tail")
    session = open_session()
    workload = one_workload(session, names, namespace)
    if workload.executor != "rq":
        where = "use `kubectl logs`" if workload.executor == "kubernetes" else "its own client runs it"
        raise click.ClickException(f"only the output of work on a worker is kept; for {workload.name}, {where}")
    if attempt and attempt > workload.attempt:
        raise click.ClickException(f"workload {workload.name} has no attempt {attempt}")
    if not workload.attempt or workload.reason == "FailedToStart":
        waiting = session.call(lambda: session.store.views.waiting([workload]))
        echo(status_line(workload, waiting.get(workload.key)), err=True)
    handle = handle_of(session, workload)
    if follow:
        copy_output(handle.follow_logs(attempt, announce_attempt))
    elif tail != 0:
        copy_output([b"".join(handle.logs(attempt).splitlines(keepends=True)[-(tail or 0) :])])


@click.command()
@workloads_argument
@namespace_option
@selector_option
@all_option
def cancel(names: tuple[str, ...], namespace: str, selector: str | None, everything: bool) -> None:
    """End workloads, stopping them if they run.

    A command gets SIGTERM, then SIGKILL after its grace period, and holds its quota until it has gone.

    \b
    Examples:
      tidegate cancel train-1
      tidegate cancel -l team=vision
    """
    from tidegate.engine.protocol.commands import Cancel

    session = open_session()
    chosen = chosen_workloads(session, names, namespace, selector, everything)
    # The waiting ones first, or the quota that the running ones free would start them.
    unfinished = sorted((w for w in chosen if not w.outcome), key=lambda workload: workload.holds_quota)
    rejections = session.send([Cancel(name=w.name, namespace=w.namespace, uid=w.uid) for w in unfinished])
    for position, workload in enumerate(unfinished):
        refusal = rejections.get(position)
        echo(f"workload/{workload.name}" + (f": {refusal}" if refusal else " cancelled"), err=bool(refusal))
    if not unfinished:
        echo(f"Nothing to cancel: {status_line(chosen[0]) if len(chosen) == 1 else 'none is unfinished'}", err=True)
    if rejections:
        raise click.exceptions.Exit(1)


@click.command()
@workloads_argument
@namespace_option
@click.option("--outcome", type=click.Choice(["Succeeded", "Failed"], case_sensitive=False), default="Succeeded")
@click.option("--message", default="", help="Why it ended so.")
def finish(names: tuple[str, ...], namespace: str, outcome: Literal["Succeeded", "Failed"], message: str) -> None:
    """Report the end of work that you ran yourself, and free its quota.

    \b
    Examples:
      tidegate finish sample-job
      tidegate finish sample-job --outcome failed --message 'out of disk'
    """
    for handle in _run_by_hand(names, namespace):
        handle.finish(outcome, message)
        echo(status_line(handle.status()))


@click.command()
@workloads_argument
@namespace_option
def release(names: tuple[str, ...], namespace: str) -> None:
    """Report that you have stopped evicted work, so that it waits again.

    \b
    Example:
      tidegate release sample-job
    """
    handles = _run_by_hand(names, namespace)
    if other := next((handle for handle in handles if handle.status().state != "Evicting"), None):
        raise click.ClickException(f"{other.name} has not been evicted; `tidegate finish` ends work that is done")
    for handle in handles:
        handle.release()
        echo(f"workload/{handle.name} released")


def _run_by_hand(names: tuple[str, ...], namespace: str) -> list[WorkloadHandle]:
    session = open_session()
    workloads = chosen_workloads(session, names, namespace, None, False)
    if other := next((workload for workload in workloads if workload.executor != "external"), None):
        raise click.ClickException(f"{other.executor} runs {other.name}, and reports its end; use `tidegate cancel`")
    session.require_admitter()
    return [handle_of(session, workload) for workload in workloads]
