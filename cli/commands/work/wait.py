"""`tidegate wait`: wait for workloads to finish, or to meet a condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import Seconds, all_namespaces_option, namespace_option, selector_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.progress import report_ends, status_line
from tidegate.cli.shared.targets import (
    all_option,
    chosen_work,
    open_session,
    workloads_argument,
)
from tidegate.engine.errors import TidegateError

if TYPE_CHECKING:
    from tidegate.engine.client.session import Session
    from tidegate.engine.protocol.arrays import Work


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
@click.option("--timeout", "timeout_s", type=Seconds(), help="Give up after so long.")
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
    from tidegate.engine.client.reading.waiting import CONDITIONS, wait_for
    from tidegate.engine.protocol.records import Workload

    wanted = condition and condition.lower().removeprefix("condition=").removesuffix("=true")
    if wanted is not None and wanted not in CONDITIONS:
        raise click.BadParameter(f"use one of {', '.join(CONDITIONS)}", param_hint="--for")
    session = open_session()
    if wanted == "delete" and not (selector or everything):
        work = _those_that_exist(session, names, namespace)
    else:
        work = chosen_work(session, names, None if all_namespaces else namespace, selector, everything)
    if not work and wanted != "delete":
        place = "any namespace" if all_namespaces else f"namespace {namespace}"
        raise TidegateError(f"no workload {f'matches {selector}' if selector else 'was found'} in {place}")
    if len(work) == 1 and isinstance(only := work[0], Workload) and only.state == "Pending" and wanted != "delete":
        echo(status_line(only, session.call(lambda: session.store.views.waiting([only])).get(only.key)), err=True)
    if not wanted:
        raise click.exceptions.Exit(report_ends(session, work, timeout_s))
    for met in wait_for(session, work, wanted, timeout_s):
        if isinstance(met, Workload):
            echo(f"workload/{met.name} condition met")


def _those_that_exist(session: Session, names: Sequence[str], namespace: str) -> Sequence[Work]:
    from tidegate.cli.shared.targets import workload_names
    from tidegate.engine.client.reading.lookup import find_work

    return [found for name in workload_names(names) if (found := find_work(session, namespace, name))]
