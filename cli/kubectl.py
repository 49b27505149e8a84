"""`kubectl tidegate`: the commands that need only a kubeconfig, as they ask the visibility API and not Redis."""

from typing import Any

import click

from tidegate.cli import main as tidegate
from tidegate.cli.shared.group import LazyGroup
from tidegate.cli.shared.options import F, output_option, remember
from tidegate.cli.shared.output import print_data
from tidegate.engine.defaults import DEFAULT_NAMESPACE
from tidegate.engine.errors import TidegateError

_PROGRAM = "kubectl tidegate"
_NEEDING_NO_REDIS = tidegate.COMMANDS["Installing"]


class _Plugin(LazyGroup):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        if cmd_name in _NEEDING_NO_REDIS:
            raise click.ClickException(f"`{cmd_name}` is not a part of the plugin: run `tidegate {cmd_name}`")
        if tidegate.main.get_command(ctx, cmd_name) is None:
            return None
        raise click.ClickException(
            f"`{cmd_name}` needs Redis's address and password: run `tidegate {cmd_name}` with --redis-url or "
            f"TIDEGATE_REDIS_URL. With only a kubeconfig there are `{_PROGRAM} explain` and `{_PROGRAM} history`, "
            "and kubectl's own commands for jobs, workloads and queues."
        )


def _cluster_options(command: F) -> F:
    """As with kubectl, they may come before the command or after it."""
    for names, metavar, text in (
        (["--kubeconfig"], "FILE", "The kubeconfig.  [default: as for kubectl]"),
        (["--context"], "NAME", "The context in the kubeconfig."),
        (["-n", "--namespace"], "NAME", "The namespace.  [default: the context's]"),
    ):
        command = click.option(*names, metavar=metavar, help=text, expose_value=False, callback=remember)(command)
    return command


@click.group(
    cls=_Plugin,
    sections={"Commands": dict.fromkeys(("explain", "history"), "")},
    context_settings={"help_option_names": ["-h", "--help"]},
)
@_cluster_options
@click.version_option(package_name="tidegate")
def plugin() -> None:
    """Ask about the jobs in your own namespaces. Names from other namespaces are withheld."""


@plugin.command()
@click.argument("names", nargs=-1, metavar="[KIND/]NAME")
@_cluster_options
@output_option("json", "yaml")
def explain(names: tuple[str, ...], output: str | None) -> None:
    """Say why a job waits, and what would let it start.

    \b
    Examples:
      kubectl tidegate explain train-1 -n vision
      kubectl tidegate explain rayjob/tune -o json
    """
    import msgspec

    from tidegate.cli.shared.explanations import print_explanation
    from tidegate.engine.answers.explain import Explanation

    explanation = _ask("explain", names)["explanation"]
    for finding in explanation["findings"]:  # Without `kubectl`, that command would need Redis.
        finding["text"] = finding["text"].replace("see `tidegate explain ", f"see `{_PROGRAM} explain ")
    if output:
        print_data(explanation, output)
    else:
        print_explanation(msgspec.convert(explanation, Explanation))


@plugin.command()
@click.argument("names", nargs=-1, metavar="[KIND/]NAME")
@_cluster_options
@output_option("json", "yaml")
def history(names: tuple[str, ...], output: str | None) -> None:
    """List every attempt of a job, even a deleted one.

    \b
    Examples:
      kubectl tidegate history job/nightly -n vision
    """
    import msgspec

    from tidegate.cli.shared.tables.lives import print_lives
    from tidegate.engine.answers.history import Life

    answer = _ask("history", names)
    if output:
        print_data({"items": answer["lives"]}, output)
    else:
        print_lives(msgspec.convert(answer["lives"], list[Life]), answer["now"])


def _kind_and_name(arguments: tuple[str, ...]) -> tuple[str, str]:
    """`NAME`, `KIND/NAME` or `KIND NAME`."""
    *kinds, name = "/".join(arguments).split("/")
    if len(kinds) > 1 or not all((*kinds, name.strip("."))):
        raise click.UsageError("name one job, as NAME or KIND/NAME; give a namespace with -n")
    return "".join(kinds), name


def _ask(command: str, arguments: tuple[str, ...]) -> dict[str, Any]:
    import asyncio

    from tidegate.adapters.kubernetes.kube.api import Api, ApiError
    from tidegate.adapters.kubernetes.kube.sign_in.kubeconfig import choose, kubeconfig_paths
    from tidegate.adapters.kubernetes.kube.visibility_api import EXPLANATIONS, HISTORIES
    from tidegate.engine.model.basics.names import check_label

    kind, name = _kind_and_name(arguments)
    given = click.get_current_context().meta
    if given.get("tidegate.namespace"):
        check_label(given["tidegate.namespace"], "--namespace")
    kubeconfig, context = given.get("tidegate.kubeconfig"), given.get("tidegate.context")
    resource = EXPLANATIONS if command == "explain" else HISTORIES

    async def ask() -> dict[str, Any]:
        async with Api.from_kubeconfig(kubeconfig, context) as api:
            choice = choose(kubeconfig_paths(kubeconfig), context)
            own = choice.namespace if choice else api.credentials.namespace
            namespace = given.get("tidegate.namespace") or own or DEFAULT_NAMESPACE
            return await api.request("GET", resource.path(namespace, name), params={"kind": kind} if kind else None)

    try:
        return asyncio.run(ask())
    except ApiError as error:
        raise TidegateError(f"{error}{_advice(error.status, str(error))}") from None


def _advice(status: int, message: str) -> str:
    """For what the API server says by itself, which does not name the cause."""
    if status == 401:
        return ": the cluster does not accept the kubeconfig's credentials"
    if status == 403:
        return ". Choose your namespace with -n, or ask for the role kueue-batch-user-role in this one"
    if status == 404 and "namespace" not in message:
        return ": Tidegate's visibility API is not installed in this cluster"
    if status == 503 and "Tidegate" not in message:
        return ": the Deployment tidegate-visibility does not answer. Jobs are admitted all the same"
    return ""


def main() -> None:
    plugin(prog_name=_PROGRAM)
