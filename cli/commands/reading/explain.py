"""`tidegate explain`: why a workload stands where it does."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.explanations import print_explanation
from tidegate.cli.shared.options import namespace_option, output_option
from tidegate.cli.shared.output import print_data
from tidegate.cli.shared.tables.listings import warn_if_leaderless
from tidegate.cli.shared.targets import name_argument, one_name, open_session

if TYPE_CHECKING:
    pass


@click.command()
@name_argument
@namespace_option
@output_option("json", "yaml")
def explain(names: tuple[str, ...], namespace: str, output: str | None) -> None:
    """Say why a workload waits, and what would let it start.

    \b
    Examples:
      tidegate explain train-1 -n vision
      tidegate explain job/nightly -o json
    """
    from tidegate.engine.client.answers import explain_named

    name, session = one_name(names), open_session()
    explanation = explain_named(session, namespace, name)
    warn_if_leaderless(session)
    if output:
        print_data(explanation, output)
    else:
        print_explanation(explanation)
