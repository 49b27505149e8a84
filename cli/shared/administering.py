"""For the commands that change a cluster's installation with an administrator's kubeconfig."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import Seconds
from tidegate.cli.shared.output import echo

if TYPE_CHECKING:
    from tidegate.adapters.kubernetes.switch.administrator import Administrator


def administrator_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--context", metavar="NAME", help="The context in the kubeconfig."),
        click.option("--kubeconfig", metavar="FILE", help="The kubeconfig.  [default: as for kubectl]"),
        click.option(
            "--timeout", type=Seconds(1), default="5m", show_default=True, help="The longest wait for a step."
        ),
        click.option("--yes", is_flag=True, help="Do not ask for confirmation."),
        click.option("--check", is_flag=True, help="Only list what would happen, and change nothing."),
    ):
        command = option(command)
    return command


def administer(
    work: "Callable[[Administrator], Awaitable[None]]", kubeconfig: str | None, context: str | None, timeout_s: int
) -> None:
    import asyncio

    from tidegate.adapters.kubernetes.kube.api import Api
    from tidegate.adapters.kubernetes.switch.administrator import Administrator

    async def run() -> None:
        async with Api.from_kubeconfig(kubeconfig, context) as api:
            echo(f"Cluster: {api.credentials.server}")
            await work(Administrator(api, echo, timeout_s))

    # Unlike `asyncio.run`, this leaves Ctrl-C as it is, so that it also ends the wait for a confirmation.
    asyncio.new_event_loop().run_until_complete(run())
