"""`tidegate switch`: hand a cluster from Kueue to Tidegate, or back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tidegate.cli.shared.administering import administer, administrator_options
from tidegate.cli.shared.options import optional_namespace_option
from tidegate.cli.shared.output import echo

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MOST_FINDINGS = 200


def _switch_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        administrator_options,
        click.option(
            "--probe-namespace", metavar="NAME", help="Where to prove an admission.  [default: one with queues]"
        ),
        click.option("--accept-losses", "accepts_losses", is_flag=True, help="Switch although the check finds losses."),
    ):
        command = option(command)
    return command


@click.group()
def switch() -> None:
    """Hand a cluster from Kueue to Tidegate, or back.

    It lists what would not carry over, switches without restarting a job, and proves that the new controller admits.
    After an interruption, run it again, in either direction.

    \b
    Examples:
      tidegate switch to-tidegate --image example.com/tidegate:1 --check
      tidegate switch to-kueue
    """


@switch.command("to-tidegate")
@click.option("--image", metavar="IMAGE", help="Install Tidegate from this image, with Kueue's configuration.")
@optional_namespace_option
@click.option("--manifests", type=_FILE, help="Install these instead, as from `tidegate manifests` or `helm template`.")
@_switch_options
def to_tidegate(**options: Any) -> None:
    """Install Tidegate, stop Kueue, and take over its jobs.

    Without --image or --manifests, the Tidegate that is installed takes over again.

    \b
    Examples:
      tidegate switch to-tidegate --image example.com/tidegate:1 --check
      tidegate switch to-tidegate --image example.com/tidegate:1
    """
    _switch("Tidegate", **options)


@switch.command("to-kueue")
@click.option("--manifests", type=_FILE, help="Kueue's manifests, if it was not `tidegate switch` that stopped it.")
@_switch_options
def to_kueue(**options: Any) -> None:
    """Stop Tidegate, and give its jobs back to Kueue.

    \b
    Examples:
      tidegate switch to-kueue --check
      tidegate switch to-kueue
    """
    _switch("Kueue", **options)


def _switch(
    to: str, check: bool, yes: bool, kubeconfig: str | None, context: str | None, timeout: int, **wishes: Any
) -> None:
    from tidegate.adapters.kubernetes.switch.administrator import Administrator, SwitchError
    from tidegate.adapters.kubernetes.switch.directions import Manifests, ToKueue, ToTidegate, Wishes
    from tidegate.engine.errors import TidegateError

    wishes["manifests"] = wishes["manifests"] and Manifests(wishes["manifests"])

    async def run(admin: Administrator) -> None:
        way = await (ToKueue if to == "Kueue" else ToTidegate).find(admin, Wishes(**wishes))
        findings = sorted(await way.check(), key=lambda each: each.weight)
        echo(f"Kueue: the Deployment {way.kueue.namespace}/{way.kueue.manager.name}")
        echo(f"Jobs: {way.before.summary()}")
        for each in findings if check else findings[:_MOST_FINDINGS]:
            echo(f"{each.weight}: {each.text}")
        losses = sum(each.weight == "loss" for each in findings)
        if losses and not way.wishes.accepts_losses:
            raise SwitchError(f"losses: {losses}. Nothing was changed. Mend them, or give --accept-losses")
        if not losses:
            echo("Every job and queue carries over.")
        if check or not (yes or click.confirm(f"Switch to {to}?", abort=True)):
            return
        try:
            await way.go()
        except TidegateError as error:
            raise SwitchError(f"{error}\nThe switch is not finished. Run it again, or switch the other way.") from None

    administer(run, kubeconfig, context, timeout)
