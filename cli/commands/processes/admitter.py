"""`tidegate admitter`."""

from pathlib import Path

import click

from tidegate.cli.shared.options import config_option, log_level_option, target


@click.command()
@config_option
@click.option(
    "--secure-metrics",
    is_flag=True,
    help="Serve /metrics over HTTPS, to tokens that the cluster allows.  [default: in a pod, except on loopback]",
)
@log_level_option
def admitter(config_path: Path | None, secure_metrics: bool) -> None:
    """Decide which workloads may start.

    Run two or more: one leads, and the others follow the log, ready to take over. The leader's configuration applies.

    \b
    Examples:
      tidegate admitter
      tidegate admitter --config kueue-config.yaml
    """
    from tidegate.workers.admitter.process import run_admitter

    run_admitter(*target(), config_path, secure_metrics)
