"""`tidegate cancel`: end workloads."""

from __future__ import annotations

import click

from tidegate.cli.shared.options import namespace_option, selector_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.people import all_users_option, note_others_work, owner_filter
from tidegate.cli.shared.progress import status_line
from tidegate.cli.shared.targets import (
    chosen_work,
    open_session,
    workloads_argument,
)


@click.command()
@workloads_argument
@namespace_option
@selector_option
@click.option("--all", "all_mine", is_flag=True, help="All of your own in the namespace.")
@click.option("--user", metavar="NAME", help="All of this user's in the namespace, or those that match -l.")
@all_users_option
def cancel(
    names: tuple[str, ...], namespace: str, selector: str | None, all_mine: bool, user: str | None, all_users: bool
) -> None:
    """End workloads, stopping them if they run.

    A command gets SIGTERM, then SIGKILL after its grace period, and holds its quota until it has gone.

    \b
    Examples:
      tidegate cancel train-1
      tidegate cancel -l team=vision
      tidegate cancel --all
    """
    from tidegate.engine.client.reading.lookup import workloads_in
    from tidegate.engine.client.work.cancelling import cancel_work

    if all_users and user is not None:
        raise click.UsageError("give either --user or --all-users")
    session = open_session()
    chosen = chosen_work(session, names, namespace, selector, all_mine or all_users or user is not None)
    if selector and not chosen:
        raise click.ClickException(f"no workload matches {selector} in namespace {namespace}")
    if owner := owner_filter(session, all_mine and not all_users and user is None, user):
        unfinished = [each for each in workloads_in(session, chosen) if not each.outcome]
        chosen = [each for each in unfinished if owner.matches(each)]
        if user is None:
            note_others_work(len(unfinished) - len(chosen))
    results = cancel_work(session, chosen)
    for workload, refusal in results:
        echo(f"workload/{workload.name}" + (f": {refusal}" if refusal else " cancelled"), err=bool(refusal))
    if not results:
        echo(f"Nothing to cancel: {status_line(chosen[0]) if len(chosen) == 1 else 'none is unfinished'}", err=True)
    if any(refusal for _, refusal in results):
        raise click.exceptions.Exit(1)
