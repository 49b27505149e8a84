"""`tidegate worker`: run admitted commands and functions on this machine."""

import os
from pathlib import Path
from typing import Any

import click

from tidegate.cli.shared.options import Seconds, config_option, log_level_option, target
from tidegate.cli.shared.worker_options import allow_module_option, check_pool, concurrency_option

_COMMANDS_ON_A_MACHINE = 256


def _labels(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if faulty := next((value for value in values if "=" not in value[1:]), None):
        raise click.BadParameter(f"{faulty!r} is not of the form NAME=VALUE")
    return dict(value.split("=", 1) for value in values)


def _to_bytes(_: click.Context, __: click.Parameter, text: str) -> int:
    from tidegate.engine.client.work.amounts import read_amount
    from tidegate.engine.model.basics.errors import InvalidError
    from tidegate.engine.model.basics.quantity import check_quantity, to_amount

    try:
        return to_amount("memory", check_quantity(read_amount("memory", text, ""), ""))
    except InvalidError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.option("--allow-commands", is_flag=True, help="Run any command that is submitted, as this user.")
@allow_module_option
@concurrency_option(f"the number of CPUs; {_COMMANDS_ON_A_MACHINE} on a machine")
@click.option("--machine", metavar="NAME", help="Be a node: take only work that fits, and give each its own GPUs.")
@click.option("--cpu", "--cpus", metavar="QUANTITY", help="The machine's CPUs.  [default: detected]")
@click.option("--memory", "--mem", metavar="SIZE", help="The machine's memory.  [default: detected]")
@click.option("--gpus", metavar="LIST", help="Which GPUs, such as 0,1,2,3, or UUIDs, or none.  [default: detected]")
@click.option(
    "--label",
    "labels",
    multiple=True,
    callback=_labels,
    metavar="NAME=VALUE",
    help="For flavors and --node-selector to choose the machine by. May be repeated.",
)
@click.option("--address", metavar="HOST", help="Where other machines reach this one.  [default: its host name]")
@click.option("--as-owner", is_flag=True, help="As root: run work as the Unix user named like its owner's login.")
@click.option(
    "--pool", default="default", show_default=True, callback=check_pool, metavar="NAME", help="The pool to serve."
)
@click.option(
    "--lease",
    "lease_s",
    type=Seconds(2, 86_400),
    default=45,
    help="It counts as lost when a Redis that is up has not heard from it for so long.  [default: 45s]",
)
@click.option(
    "--keep-output",
    "output_ttl_s",
    type=Seconds(60, 365 * 86_400),
    default=86_400,
    help="How long output and results are kept after an attempt.  [default: 1d]",
)
@click.option(
    "--output-budget",
    "output_budget_bytes",
    default="256Mi",
    show_default=True,
    callback=_to_bytes,
    metavar="SIZE",
    help="What the output of all workloads may take in Redis. It never gets more than an eighth of maxmemory.",
)
@click.option(
    "--shared-files/--no-shared-files",
    "shares_files",
    default=True,
    help="Run commands in the submitter's folder and with the submitter's PATH, or in the worker's.  [default: shared]",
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
    output_budget_bytes: int,
    shares_files: bool,
    config_path: Path | None,
    machine: str | None,
    as_owner: bool,
    **of_machine: Any,
) -> None:
    """Run admitted commands and functions on this machine.

    It runs only what its options allow; anything else fails, saying why. The first SIGTERM or Ctrl-C lets running
    work finish. The second, SIGHUP or a reboot stops it with its grace period, and it queues again.
    --config is only checked, as no setting in it concerns RQ.

    \b
    Examples:
      tidegate worker --allow-commands --concurrency 8
      tidegate worker --allow-module myproject.tasks --pool gpu
      tidegate worker --allow-commands --machine gpu1 --label room=lab --as-owner
    """
    if not (allow_commands or allowed_modules):
        raise click.UsageError("say what this worker may run: --allow-commands, --allow-module NAME, or both")
    if machine is None and any(value not in (None, {}) for value in of_machine.values()):
        raise click.UsageError("--cpu, --memory, --gpus, --label and --address go with --machine NAME")
    if as_owner and (os.getuid() or os.geteuid()):
        raise click.UsageError("--as-owner must be started as root")

    from tidegate.adapters.rq.machine.inventory import take_inventory
    from tidegate.adapters.rq.worker.settings import WorkerSettings
    from tidegate.engine.client.work.amounts import read_amount
    from tidegate.engine.model.files import load_configuration
    from tidegate.workers.adapters.rq_worker import run_worker

    load_configuration(config_path)
    settings = WorkerSettings(
        allow_commands=allow_commands,
        allowed_modules=allowed_modules,
        pool=pool,
        concurrency=concurrency or (_COMMANDS_ON_A_MACHINE if machine else os.cpu_count() or 1),
        shares_files=shares_files,
        lease_s=lease_s,
        output_budget_bytes=output_budget_bytes,
        output_ttl_s=output_ttl_s,
        as_owner=as_owner,
    )
    if of_machine["memory"]:
        of_machine["memory"] = read_amount("memory", of_machine["memory"], "--memory")
    inventory = None if machine is None else take_inventory(machine, pool, settings.concurrency, **of_machine)
    run_worker(*target(), settings, inventory)
