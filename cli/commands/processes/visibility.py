"""`tidegate visibility`."""

import click

from tidegate.cli.shared.options import log_level_option, target


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen; empty for every address, IPv4 and IPv6.",
)
@click.option("--port", type=click.IntRange(1, 65535), default=8082, show_default=True, metavar="PORT")
@click.option("--kubeconfig", metavar="FILE", help="The kubeconfig.  [default: as for kubectl, else the pod's account]")
@click.option("--context", metavar="NAME", help="The context in the kubeconfig.")
@log_level_option
def visibility(host: str, port: int, kubeconfig: str | None, context: str | None) -> None:
    """Serve the visibility API, and `kubectl tidegate`, behind the API server.

    \b
    Examples:
      tidegate visibility --port 8082
    """
    from tidegate.engine.store.store import Store
    from tidegate.workers.visibility.process import run_visibility

    run_visibility(Store.open(*target()), host, port, kubeconfig, context)
