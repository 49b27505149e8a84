"""`tidegate manifests`: the objects that install Tidegate in a cluster."""

from pathlib import Path

import click

from tidegate.cli.shared.options import optional_namespace_option
from tidegate.cli.shared.output import echo


@click.group(invoke_without_command=True)
@click.option(
    "--image", metavar="IMAGE", help="Tidegate's image, built from the Dockerfile.  [default: tidegate:VERSION]"
)
@optional_namespace_option
@click.option(
    "--config",
    "config_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Configuration file to install. The webhooks and permissions follow it.",
)
@click.option("--redis-secret", metavar="NAME", default="", help="Use your own Redis: a Secret with the key `url`.")
@click.option("--redis-sentinel", is_flag=True, help="Install three Redis servers with Sentinel, instead of one.")
@click.option(
    "--redis-image", metavar="IMAGE", default="", help="Redis's image, whose user is not root.  [default: --image]"
)
@click.option(
    "--output-dir", type=click.Path(file_okay=False, path_type=Path), help="Write a kustomize base there instead."
)
@click.pass_context
def manifests(
    ctx: click.Context,
    image: str | None,
    namespace: str | None,
    config_path: Path | None,
    redis_secret: str,
    redis_sentinel: bool,
    redis_image: str,
    output_dir: Path | None,
) -> None:
    """Print the manifests that install Tidegate in a cluster.

    The namespace is tidegate-system unless given. The output holds no password, and is the same every time.

    \b
    Examples:
      tidegate manifests --image example.com/tidegate:1 | kubectl apply --server-side -f -
      tidegate manifests --config config.yaml --redis-secret my-redis
      tidegate manifests crds
    """
    from tidegate.adapters.kubernetes.install.installation import installation, write_kustomize_base
    from tidegate.adapters.kubernetes.install.options import choose
    from tidegate.engine.model.config.configuration import unsupported_settings
    from tidegate.engine.model.yaml_output import as_yaml

    ctx.obj = options = choose(
        namespace, config_path, image, redis_secret, redis_sentinel=redis_sentinel, redis_image=redis_image
    )
    if ctx.invoked_subcommand:
        return
    for warning in unsupported_settings(options.config):
        echo(f"warning: {warning}", err=True)
    if output_dir:
        write_kustomize_base(options, output_dir)
    else:
        click.echo(as_yaml(installation(options)), nl=False)


@manifests.command()
@click.pass_context
def crds(ctx: click.Context) -> None:
    """Print the CRDs alone, for an adapter that runs outside the cluster.

    \b
    Examples:
      tidegate manifests crds | kubectl apply --server-side -f -
    """
    from tidegate.adapters.kubernetes.install.crds.definitions import crds
    from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
    from tidegate.engine.model.yaml_output import as_yaml

    click.echo(as_yaml(crds(Endpoint.of(ctx.obj.config))), nl=False)


@manifests.command("fill-passwords", hidden=True)
@click.option("--namespace", required=True)
def fill_passwords(namespace: str) -> None:
    """Make the installation's passwords, if it has none yet. The adapter's pods run this as they start."""
    import asyncio

    from tidegate.adapters.kubernetes.install.passwords import fill_passwords
    from tidegate.adapters.kubernetes.kube.api import Api

    async def fill() -> None:
        async with Api.from_kubeconfig() as api:
            await fill_passwords(api, namespace)

    asyncio.run(fill())
