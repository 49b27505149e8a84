"""`tidegate create`: objects that must not exist yet, and a first queue with no YAML to write."""

import click

from tidegate.cli.shared.changes import print_changes
from tidegate.cli.shared.options import (
    files_option,
    namespace_option,
    optional_namespace_option,
    output_option,
    recursive_option,
    target,
)
from tidegate.cli.shared.output import echo, print_data
from tidegate.cli.shared.targets import open_session


@click.group(invoke_without_command=True, no_args_is_help=True)
@files_option(required=False)
@recursive_option
@optional_namespace_option
@click.pass_context
def create(ctx: click.Context, files: tuple[str, ...], recursive: bool, namespace: str | None) -> None:
    """Create a simple queue, a user, or new objects from manifests.

    Unlike `apply`, it changes nothing if one of them exists.

    \b
    Examples:
      tidegate create queue team-a --cpu 8
      tidegate create user ada
      tidegate create -f job.yaml
    """
    if bool(files) == bool(ctx.invoked_subcommand):
        raise click.UsageError("give either -f, `queue NAME` or `user NAME`")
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


@create.command()
@click.argument("name")
@click.option("--viewer", is_flag=True, help="May only look, and sees nobody's arguments, environment or output.")
@click.option("--admin", is_flag=True, help="Has full access to the Redis server.")
@click.option("--machine", is_flag=True, help="Is for `worker --machine NAME`, and may do only what that takes.")
def user(name: str, viewer: bool, admin: bool, machine: bool) -> None:
    """Create a Redis login for a person or a machine, and print its URL.

    A user submits work, and can change and read the output of their own only. The password is shown this once.

    \b
    Examples:
      tidegate create user ada          # ada sets TIDEGATE_REDIS_URL to what this prints
      tidegate create user wall --viewer
      tidegate create user gpu1 --machine
    """
    from tidegate.engine.protocol.users import Role
    from tidegate.engine.store.redis.connection import with_login

    if viewer + admin + machine > 1:
        raise click.UsageError("give either --viewer, --admin or --machine")
    role: Role = "viewer" if viewer else "admin" if admin else "machine" if machine else "user"
    session = open_session()
    store, url = session.store, target().redis_url
    now = session.call(store.now_ms)
    with store.replicas.confirming():
        password = store.logins.create(name, role, now)
    echo(with_login(url, store.keys.redis_user(name), password))
    if "sentinel_password=" in url or "ssl_certfile=" in url:
        echo("Note: your own Sentinel login and client certificate are left out, so add this user's.", err=True)
