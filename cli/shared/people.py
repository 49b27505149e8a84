"""Users on the command line: choosing workloads by their owner, and listing and deleting logins."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.output import Table, echo, format_age, print_data
from tidegate.cli.shared.targets import names_of_kind, open_session

if TYPE_CHECKING:
    from tidegate.engine.client.reading.owners import OwnerFilter
    from tidegate.engine.client.session import Session

mine_option = click.option("--mine", is_flag=True, help="Only your own workloads.")
user_option = click.option("--user", metavar="NAME", help="Only this user's workloads.")
all_users_option = click.option("--all-users", is_flag=True, help="Everyone's in the namespace. For administrators.")


def note_others_work(count: int) -> None:
    if count:
        echo(f"Note: leaving {count:,} that you do not own; an administrator can add --all-users.", err=True)


def owner_filter(session: Session, mine: bool, user: str | None) -> OwnerFilter | None:
    from tidegate.engine.client.reading.owners import OwnerFilter, own_work

    if mine and user is not None:
        raise click.UsageError("give either --mine or --user")
    return own_work(session) if mine else None if user is None else OwnerFilter(user)


def user_names(arguments: Sequence[str]) -> list[str] | None:
    return names_of_kind("user", arguments)


def print_users(names: Sequence[str], output: str | None, *, show_headers: bool) -> None:
    from tidegate.engine.protocol.waiting import timestamp

    session = open_session()
    logins = {login.name: login for login in session.call(session.store.logins.living)}
    if missing := next((name for name in names if name not in logins), None):
        raise click.ClickException(f"user {missing!r} not found")
    chosen = [logins[name] for name in names or logins]
    if output in ("json", "yaml"):
        items = [{"name": each.name, "role": each.role, "createdAt": timestamp(each.created_at)} for each in chosen]
        print_data({"items": items}, output)
    elif not chosen:
        echo("No users yet. Make one with `tidegate create user NAME`.", err=True)
    elif output == "name":
        echo("\n".join(f"user/{each.name}" for each in chosen))
    else:
        now = session.call(session.store.now_ms)
        rows = [[each.name, each.role, format_age((now - each.created_at) / 1000)] for each in chosen]
        Table(["Name", "Role", "Age"], show_headers=show_headers).print(rows)


def delete_users(names: Sequence[str], *, ignore_not_found: bool) -> None:
    session = open_session()
    known = {login.name: login for login in session.call(session.store.logins.living)}
    if not ignore_not_found and (missing := next((name for name in names if name not in known), None)):
        raise click.ClickException(f"user {missing!r} not found")
    if session.store.login in names:
        raise click.ClickException("a user cannot delete their own login")
    for name in filter(known.__contains__, dict.fromkeys(names)):
        session.confirmed(partial(session.store.logins.delete, known[name]))
        echo(f"user/{name} deleted")
