"""`tidegate uninstall`: take Tidegate off a cluster."""

import click

from tidegate.cli.shared.administering import administer, administrator_options
from tidegate.cli.shared.options import optional_namespace_option
from tidegate.cli.shared.output import echo


@click.command()
@optional_namespace_option
@click.option("--delete-queues", is_flag=True, help="Delete the CRDs too, and with them every queue and Workload.")
@administrator_options
def uninstall(
    namespace: str | None,
    delete_queues: bool,
    check: bool,
    yes: bool,
    kubeconfig: str | None,
    context: str | None,
    timeout: int,
) -> None:
    """Remove Tidegate from a cluster, with its Redis and that one's data.

    It deletes nothing that Kueue uses, and leaves no finalizer that nobody would remove. Running jobs run on, and
    without a Kueue the waiting ones stay suspended.

    \b
    Examples:
      tidegate uninstall --check
      tidegate uninstall --delete-queues
    """
    from tidegate.adapters.kubernetes.switch.administrator import Administrator, named
    from tidegate.adapters.kubernetes.switch.removal import plan_removal

    async def run(admin: Administrator) -> None:
        removal = await plan_removal(admin, namespace, deletes_queues=delete_queues)
        for obj in removal.doomed:
            echo(f"delete: {named(obj)}")
        for kept in removal.kept:
            echo(f"keep: {kept}")
        if not removal.doomed:
            echo("Nothing of Tidegate is left to delete.")
        elif not check and (yes or click.confirm("Remove Tidegate?", abort=True)):
            await removal.go()

    administer(run, kubeconfig, context, timeout)
