"""The `tidegate` command: its table of subcommands and the options that they share.

A subcommand's module is imported only when it runs, so that start-up pays for nothing else.
"""

import click

from tidegate.cli.shared.group import LazyGroup
from tidegate.cli.shared.options import connection_options, default_namespace_option

# One line per command: its name, then the module under `tidegate.cli.commands` that defines it by that name.
COMMANDS: dict[str, dict[str, str]] = {
    "Commands for users": {
        "submit": "work.submit",
        "get": "reading.get",
        "inspect": "reading.inspect",
        "explain": "reading.explain",
        "history": "reading.history",
        "logs": "work.logs",
        "wait": "work.wait",
        "update": "work.update",
        "rerun": "work.rerun",
        "cancel": "work.cancel",
        "finish": "work.finish",
        "release": "work.release",
    },
    "Commands for administrators": {
        "apply": "queues.apply",
        "create": "queues.create",
        "delete": "queues.delete",
        "stop": "queues.stop",
        "resume": "queues.resume",
        "drain": "queues.drain",
        "events": "reading.events",
        "doctor": "maintenance.doctor",
        "verify": "maintenance.verify",
        "backup": "maintenance.backup",
        "restore": "maintenance.restore",
        "detach": "maintenance.detach",
        "top": "reading.top",
        "usage": "reading.usage",
        "simulate": "reading.simulate",
    },
    "Processes": {
        "admitter": "processes.admitter",
        "adapter": "processes.adapter",
        "worker": "processes.worker",
        "dashboard": "processes.dashboard",
        "visibility": "processes.visibility",
        "dev": "processes.dev",
    },
    "Installing": {
        "manifests": "installing.manifests",
        "switch": "installing.switch",
        "uninstall": "installing.uninstall",
        "systemd": "installing.systemd",
        "completion": "installing.completion",
    },
}


@click.group("tidegate", cls=LazyGroup, sections=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@connection_options
@default_namespace_option
@click.version_option(package_name="tidegate")
def main() -> None:
    """Decide when batch work may start: Kueue's queues and quotas, on Redis.

    \b
    Examples:
      tidegate dev                       # everything, on this machine
      tidegate apply -f queues.yaml
      tidegate submit -q team-a --cpu 2 -- python train.py
      tidegate get localqueues -A
    """
