"""`tidegate worker`: run admitted commands and functions on this machine."""

import os
from pathlib import Path

import click

from tidegate.cli.shared.options import Seconds, config_option, log_level_option, target
from tidegate.cli.shared.worker_options import allow_module_option, check_pool, concurrency_option


@click.command()
@click.option("--allow-commands", is_flag=True, help="Run any command that is submitted, as this user.")
@allow_module_option
@concurrency_option("the number of CPUs")
@click.option(
    "--pool", default="default", show_default=True, callback=check_pool, metavar="NAME", help="The pool to serve."
)
@click.option(
    "--lease",
    "lease_s",
    type=Seconds(2, 86_400),
    default=45,
    help="Running work fails when Redis has not heard from this worker for so long.  [default: 45s]",
)
@click.option(
    "--keep-output",
    "output_ttl_s",
    type=Seconds(60, 365 * 86_400),
    default=86_400,
    help="How long output and results are kept after an attempt.  [default: 1d]",
)
@config_option
@log_level_option
def worker(
    allow_commands: bool,
    allowed_modules: tuple[str, ...],
    concurrency: int | None,
    pool: str,
    lease_s: int,
    output_ttl_s: int,
    config_path: Path | None,
) -> None:
    """Run admitted commands and functions on this machine.

    It runs only what its options allow; anything else fails, saying why. The first SIGTERM or Ctrl-C lets running
    work finish, and the second kills it. --config is only checked, as no setting in it concerns RQ.

    \b
    Examples:
      tidegate worker --allow-commands --concurrency 8
      tidegate worker --allow-module myproject.tasks --pool gpu
    """
    if not (allow_commands or allowed_modules):
        raise click.UsageError("say what this worker may run: --allow-commands, --allow-module NAME, or both")

    from tidegate.adapters.rq.settings import WorkerSettings
    from tidegate.engine.model.files import load_configuration
    from tidegate.workers.adapters.rq_worker import run_workers

    load_configuration(config_path)
    settings = WorkerSettings(
        allow_commands=allow_commands,
        allowed_modules=allowed_modules,
        pool=pool,
        lease_s=lease_s,
        output_ttl_s=output_ttl_s,
    )
    run_workers(*target(), settings, concurrency or os.cpu_count() or 1)
