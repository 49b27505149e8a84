"""`tidegate adapter rq`: hand admitted work to workers."""

from pathlib import Path

import click

from tidegate.cli.shared.options import config_option, log_level_option, target


@click.command()
@config_option
@log_level_option
def rq(config_path: Path | None) -> None:
    """Enqueue admitted commands and functions for `tidegate worker`.

    Any number may run. --config is only checked, as no setting in it concerns RQ.

    \b
    Example:
      tidegate adapter rq
    """
    from tidegate.engine.model.files import load_configuration
    from tidegate.workers.adapters.rq_adapter import run_rq_adapter

    load_configuration(config_path)
    run_rq_adapter(*target())
