"""`tidegate adapter`: the table of adapters."""

import click

from tidegate.cli.shared.group import LazyGroup

ADAPTERS: dict[str, str] = {
    "kubernetes": "processes.adapter_kubernetes",
    "rq": "processes.adapter_rq",
}


@click.group(cls=LazyGroup, sections={"Adapters": ADAPTERS})
def adapter() -> None:
    """Turn admissions into running work, and report back."""
