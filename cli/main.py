"""The `tidegate` command: its table of subcommands and the options that they share.

A subcommand's module is imported only when it runs, so that start-up pays for nothing else.
"""

import click

from tidegate.cli.group import LazyGroup
from tidegate.cli.options import connection_options, default_namespace_option

# One line per command: its name, then `module:attribute` under `tidegate.cli`.
COMMANDS: dict[str, dict[str, str]] = {
    "Commands for users": {
        "submit": "submit:submit",
        "get": "get:get",
        "inspect": "inspect:inspect",
        "explain": "explain:explain",
        "history": "explain:history",
        "logs": "follow:logs",
        "wait": "follow:wait",
        "cancel": "follow:cancel",
        "finish": "follow:finish",
        "release": "follow:release",
    },
    "Commands for administrators": {
        "apply": "apply:apply",
        "create": "create:create",
        "delete": "apply:delete",
        "stop": "apply:stop",
        "resume": "apply:resume",
        "events": "events:events",
        "doctor": "maintenance:doctor",
        "verify": "maintenance:verify",
        "backup": "maintenance:backup",
        "restore": "maintenance:restore",
        "top": "top:top",
        "usage": "usage:usage",
        "simulate": "simulate:simulate",
    },
    "Processes": {
        "admitter": "admitter:admitter",
        "adapter": "main:adapter",
        "worker": "rq:worker",
        "dashboard": "dashboard:dashboard",
        "dev": "dev:dev",
    },
    "Installing": {
        "manifests": "manifests:manifests",
        "completion": "completion:completion",
    },
}

ADAPTERS: dict[str, str] = {
    "kubernetes": "adapter_kubernetes:kubernetes",
    "rq": "rq:adapter",
}


@click.group(cls=LazyGroup, sections={"Adapters": ADAPTERS})
def adapter() -> None:
    """Turn admissions into running work, and report back."""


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
