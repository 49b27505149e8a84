"""`tidegate dashboard`."""

import os
from pathlib import Path

import click

from tidegate.cli.shared.options import log_level_option, target
from tidegate.cli.shared.output import echo


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen; empty for every address, IPv4 and IPv6.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="[default: a free one]")
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Ask visitors for the token in this file.  [env, the token itself: TIDEGATE_DASHBOARD_TOKEN]",
)
@click.option("--no-token", is_flag=True, help="Listen off loopback and let anyone in.")
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="Without a token, answer to this host name too, besides localhost and IP addresses. May be repeated.",
)
@click.option("--all-output", is_flag=True, help="Show the end of everyone's failed commands, and not only of yours.")
@log_level_option
def dashboard(
    host: str, port: int, token_file: Path | None, no_token: bool, allowed_hosts: tuple[str, ...], all_output: bool
) -> None:
    """Serve a live, read-only web page of queues and workloads.

    \b
    Examples:
      tidegate dashboard --port 8080
      tidegate dashboard --host 0.0.0.0 --port 8080 --token-file token.txt
    """
    from tidegate.engine.store.store import Store
    from tidegate.workers.dashboard.access import Access
    from tidegate.workers.dashboard.server import run_dashboard

    token = token_file.read_text("utf-8-sig", "replace") if token_file else os.environ.get("TIDEGATE_DASHBOARD_TOKEN")
    access = Access(token and token.strip(), no_token, allowed_hosts, all_output)
    run_dashboard(Store.open(*target()), host, port, access, lambda url: echo(f"Dashboard: {url}"))
