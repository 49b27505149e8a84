"""`tidegate create queue`: a first queue with no YAML to write."""

import click

from tidegate.cli.apply import print_changes
from tidegate.cli.options import namespace_option, output_option
from tidegate.cli.output import print_data
from tidegate.cli.targets import open_session


@click.group()
def create() -> None:
    """Create a queue without writing manifests."""


@create.command()
@click.argument("name")
@namespace_option
@click.option("--cpu", required=True, metavar="QUANTITY", help="Its quota of CPUs.")
@click.option("--memory", default="1Ei", metavar="QUANTITY", help="Its quota of memory.  [default: no limit]")
@click.option("--gpu", metavar="QUANTITY", help="Its quota of nvidia.com/gpu.")
@output_option("yaml", "json")
def queue(name: str, namespace: str, cpu: str, memory: str, gpu: str | None, output: str | None) -> None:
    """Create a ClusterQueue and a LocalQueue called NAME, on the flavor `default`.

    With -o it only prints the manifests, to edit and apply.

    \b
    Examples:
      tidegate create queue team-a --cpu 8 --memory 32Gi
      tidegate create queue team-a --cpu 8 --gpu 2 -o yaml > queues.yaml
    """
    from tidegate.engine.client.changes import create_objects, simple_queue

    documents = simple_queue(name, namespace, {"cpu": cpu, "memory": memory} | ({"nvidia.com/gpu": gpu} if gpu else {}))
    if output:
        print_data({"apiVersion": "v1", "kind": "List", "items": [document.data for document in documents]}, output)
    else:
        print_changes(create_objects(open_session(), documents))
