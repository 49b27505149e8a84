"""`tidegate stop`: stop a queue, or deactivate a workload."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import click

from tidegate.cli.shared.options import namespace_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import kinds_and_names, objects_argument, open_session

if TYPE_CHECKING:
    pass


@click.command()
@objects_argument
@namespace_option
@click.option("--keep-already-running", is_flag=True, help="Only hold new work (Hold), instead of HoldAndDrain.")
def stop(resources: tuple[str, ...], namespace: str, keep_already_running: bool) -> None:
    """Stop a queue from admitting, or deactivate a workload.

    Running work is evicted and waits for `resume`, unless --keep-already-running is given.

    \b
    Examples:
      tidegate stop clusterqueue shared --keep-already-running
      tidegate stop localqueue team-a -n vision
      tidegate stop workload train-1
    """
    set_policy(resources, namespace, "Hold" if keep_already_running else "HoldAndDrain")


def set_policy(
    resources: Sequence[str],
    namespace: str,
    policy: Literal["None", "Hold", "HoldAndDrain"],
    max_time_s: int | None = None,
) -> None:
    from tidegate.engine.client.objects.stopping import STOPPABLE_KINDS, set_stop_policy

    asked = kinds_and_names(resources)
    if not all(names and kind.kind in STOPPABLE_KINDS for kind, names in asked):
        raise click.UsageError("name a clusterqueue, localqueue or workload")
    if max_time_s is not None and any(kind.kind != "Workload" for kind, _ in asked):
        raise click.UsageError("--max-time is for workloads")
    session = open_session()
    for kind, names in asked:
        for name in names:
            set_stop_policy(session, kind, namespace, name, policy, max_time_s)
            echo(f"{kind.kind.lower()}/{name} {'resumed' if policy == 'None' else 'stopped'}")
