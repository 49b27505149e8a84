"""`tidegate create`: objects that must not exist yet, and a first queue with no YAML to write."""

import click

from tidegate.cli.shared.changes import print_changes
from tidegate.cli.shared.options import (
    files_option,
    namespace_option,
    optional_namespace_option,
    output_option,
    recursive_option,
)
from tidegate.cli.shared.output import print_data
from tidegate.cli.shared.targets import open_session


@click.group(invoke_without_command=True, no_args_is_help=True)
@files_option(required=False)
@recursive_option
@optional_namespace_option
@click.pass_context
def create(ctx: click.Context, files: tuple[str, ...], recursive: bool, namespace: str | None) -> None:
    """Create a simple queue, or new objects from manifests.

    Unlike `apply`, it changes nothing if one of them exists.

    \b
    Examples:
      tidegate create queue team-a --cpu 8
      tidegate create -f job.yaml
    """
    if bool(files) == bool(ctx.invoked_subcommand):
        raise click.UsageError("give either -f or `queue NAME`")
    if files:
        from tidegate.engine.client.objects.changes import create_objects
        from tidegate.engine.model.files import read_documents

        print_changes(create_objects(open_session(), read_documents(files, recursive=recursive), namespace))
    elif namespace:
        ctx.meta["tidegate.namespace"] = namespace


@create.command()
@click.argument("name")
@namespace_option
@click.option("--cpu", "--cpus", required=True, metavar="QUANTITY", help="Its quota of CPUs.")
@click.option("--memory", "--mem", default="1Ei", metavar="SIZE", help="Its quota of memory.  [default: no limit]")
@click.option("--gpu", "--gpus", metavar="QUANTITY", help="Its quota of nvidia.com/gpu.")
@output_option("yaml", "json")
def queue(name: str, namespace: str, cpu: str, memory: str, gpu: str | None, output: str | None) -> None:
    """Create a ClusterQueue and a LocalQueue called NAME, on the flavor `default`.

    With -o it only prints the manifests, to edit and apply.

    \b
    Examples:
      tidegate create queue team-a --cpu 8 --memory 32Gi
      tidegate create queue team-a --cpu 8 --gpu 2 -o yaml > queues.yaml
    """
    from tidegate.engine.client.objects.changes import create_objects, simple_queue

    documents = simple_queue(name, namespace, {"cpu": cpu, "memory": memory} | ({"nvidia.com/gpu": gpu} if gpu else {}))
    if output:
        print_data({"apiVersion": "v1", "kind": "List", "items": [document.data for document in documents]}, output)
    else:
        session = open_session()
        has_flavor = session.call(lambda: session.store.views.object("ResourceFlavor/default"))
        print_changes(create_objects(session, documents[1:] if has_flavor else documents, None))
