"""`tidegate detach`: free an instance from its Kubernetes cluster."""

import click

from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import open_session


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def detach(yes: bool) -> None:
    """Forget the Kubernetes cluster, with its queues and jobs.

    Use it to move the instance to another cluster, or to go on without one. Stop the Kubernetes adapters first.
    Nothing in the cluster changes, and the next adapter that starts attaches its own.

    \b
    Examples:
      kubectl -n tidegate-system scale deployment tidegate-adapter --replicas=0
      tidegate detach
    """
    from tidegate.adapters.kubernetes import attachment

    session = open_session()
    attachment.refuse_while_an_adapter_runs(session)
    clusters, objects, workloads = attachment.belongings(session)
    if not clusters:
        echo("No cluster is attached.")
        return
    running = sum(each.holds_quota for each in workloads)
    echo(f"Cluster: {', '.join(clusters)}")
    echo(f"Queues and other objects to forget: {len(objects)}")
    echo(f"Workloads to forget: {len(workloads)}, of which {running} hold quota. Their jobs are not stopped.")
    if not yes:
        click.confirm("Detach it?", abort=True)
    attachment.detach(session)
    echo("Detached.")
