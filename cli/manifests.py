"""`tidegate manifests`: the objects that install Tidegate in a cluster."""

import click


@click.group(invoke_without_command=True)
def manifests() -> None:
    """Print the manifests that install Tidegate in a cluster."""


@manifests.command()
@click.option("--webhook-url", metavar="URL", help="To upgrade CRDs whose adapter runs with this same option.")
def crds(webhook_url: str | None) -> None:
    """Print the CRDs alone, for an adapter that runs outside the cluster.

    \b
    Examples:
      tidegate manifests crds | kubectl apply --server-side -f -
    """
    from tidegate.adapters.kubernetes.install.crds import crds
    from tidegate.adapters.kubernetes.install.render import as_yaml
    from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
    from tidegate.engine.model.configuration import Configuration

    click.echo(as_yaml(crds(Endpoint.of(Configuration(), webhook_url))), nl=False)
