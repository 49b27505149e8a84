"""`tidegate adapter kubernetes`."""

from pathlib import Path

import click

from tidegate.cli.shared.options import config_option, log_level_option, target


@click.command()
@config_option
@click.option("--kubeconfig", metavar="FILE", help="The kubeconfig.  [default: as for kubectl, else the pod's account]")
@click.option("--context", metavar="NAME", help="The context in the kubeconfig.")
@click.option(
    "--webhook-url",
    metavar="URL",
    help="Run outside the cluster: serve the webhook at https://HOST:PORT, and register it there.",
)
@log_level_option
def kubernetes(config_path: Path | None, kubeconfig: str | None, context: str | None, webhook_url: str | None) -> None:
    """Queue a cluster's Jobs, and start them when they are admitted.

    Run two or more: all serve the webhook, and one reconciles.

    \b
    Examples:
      tidegate manifests crds | kubectl apply --server-side -f -
      tidegate adapter kubernetes --webhook-url https://127.0.0.1:9443
    """
    from tidegate.engine.store.store import Store
    from tidegate.workers.adapters.kubernetes import run_kubernetes_adapter

    run_kubernetes_adapter(Store.open(*target()), config_path, kubeconfig, context, webhook_url)
