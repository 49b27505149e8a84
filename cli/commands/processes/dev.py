"""`tidegate dev`: a whole installation on this machine, in one command."""

import contextlib
import os
import shlex
from pathlib import Path

import click

from tidegate.cli.shared.changes import print_changes
from tidegate.cli.shared.options import config_option, files_option, given_redis_url, target
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.worker_options import allow_module_option, concurrency_option
from tidegate.engine.defaults import DEV_FOLDER, DEV_URL_FILE, default_redis_url

_FEWEST_WORKERS = 10


@click.command()
@files_option(required=False)
@config_option
@concurrency_option(f"the number of CPUs, but at least {_FEWEST_WORKERS}")
@allow_module_option
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEV_FOLDER,
    show_default=True,
    help="Where data and logs are kept.",
)
@click.option("--redis-port", type=click.IntRange(1, 65535), metavar="PORT", help="[default: a free one]")
@click.option("--dashboard-port", type=click.IntRange(1, 65535), metavar="PORT", help="[default: a free one]")
@click.option("--no-dashboard", is_flag=True, help="Leave the dashboard out.")
def dev(
    files: tuple[str, ...],
    config_path: Path | None,
    concurrency: int | None,
    allowed_modules: tuple[str, ...],
    folder: Path,
    redis_port: int | None,
    dashboard_port: int | None,
    no_dashboard: bool,
) -> None:
    """Run Redis, the admitter, the RQ adapter, workers and the dashboard.

    Redis is a private redis-server if one is on PATH, else the embedded fakeredis; --redis-url names your own instead.
    The workers run any command as you, so Redis and the dashboard get passwords, in files that only you can read.

    \b
    Examples:
      tidegate dev -f queues.yaml
      tidegate dev --allow-module myproject.tasks --concurrency 4
    """
    from tidegate.engine.client.objects.changes import parse_in_namespace, plan_changes, send_changes
    from tidegate.engine.client.session import Session
    from tidegate.engine.model.files import load_configuration, read_documents
    from tidegate.workers.dev.supervisor import dev_stack

    load_configuration(config_path)
    documents = read_documents(files)
    for document in documents:
        parse_in_namespace(document, None)
    concurrency = concurrency or max(os.cpu_count() or 1, _FEWEST_WORKERS)
    modules = [f"--allow-module={module}" for module in allowed_modules]
    commands = {
        "admitter": ["admitter", *([f"--config={config_path}"] if config_path else [])],
        "adapter": ["adapter", "rq"],
        "worker": ["worker", "--allow-commands", f"--concurrency={concurrency}", *modules],
    }
    if not no_dashboard:
        commands["dashboard"] = ["dashboard", f"--port={dashboard_port or 0}"]
    instance = target().instance
    stack = dev_stack(folder, commands, instance, given_redis_url(), redis_port or 0)
    with contextlib.suppress(KeyboardInterrupt), stack as running:
        echo(f"Redis:      {running.redis.description}")
        echo(f"Processes:  the admitter, the RQ adapter and {concurrency} workers, with logs in {folder}")
        if not no_dashboard:
            echo(f"Dashboard:  {running.dashboard_link()}")
        session = Session(running.redis.url, instance)
        changes = plan_changes(session, documents, None)
        send_changes(session, changes)
        print_changes(changes)
        if not given_redis_url():
            is_found = default_redis_url() == running.redis.url
            where = "Commands in this folder find it by themselves. Elsewhere" if is_found else "To use it"
            url_file = shlex.quote(str((folder / DEV_URL_FILE).absolute()))
            echo(f'\n{where}:\n  export TIDEGATE_REDIS_URL="$(cat {url_file})"')
        if not session.store.views.objects("LocalQueue"):
            echo("\nThere are no queues yet. In another terminal, try:")
            echo("  tidegate create queue team-a --cpu 4\n  tidegate submit -q team-a --wait -- echo hello")
        echo("\nReady. Press Ctrl-C to stop.")
        running.serve()
