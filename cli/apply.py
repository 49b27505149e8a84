"""`tidegate apply`, `delete`, `stop` and `resume`: the commands that change queues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import click

from tidegate.cli.dry_run import kubectl_dry_run_option, preview_changes
from tidegate.cli.options import (
    files_option,
    namespace_option,
    optional_namespace_option,
    output_option,
    selector_option,
)
from tidegate.cli.output import echo, safe_text
from tidegate.cli.targets import all_option, completer, kinds_and_names, open_session
from tidegate.engine.defaults import DEFAULT_NAMESPACE

if TYPE_CHECKING:
    from tidegate.engine.client.changes import Change

recursive_option = click.option("-R", "--recursive", is_flag=True, help="Read folders within the folders of -f too.")
_resources = click.argument("resources", nargs=-1, metavar="KIND NAME...", shell_complete=completer())


def print_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        echo(f"{change.kind.lower()}/{change.name} {change.result}")


@click.command()
@files_option()
@recursive_option
@optional_namespace_option
@kubectl_dry_run_option
@output_option("json", "yaml")
def apply(files: tuple[str, ...], recursive: bool, namespace: str | None, dry_run: bool, output: str | None) -> None:
    """Create or change queues and other objects from manifests.

    Every object is checked first, so an invalid file changes nothing. A Job or Workload among them is submitted,
    unless it exists.

    \b
    Examples:
      tidegate apply -f queues.yaml
      tidegate apply -f queues.yaml --dry-run     # what would start or be evicted
      kubectl get rf,cq,lq -A -o yaml | tidegate apply -f -
    """
    from tidegate.engine.client.budget_warnings import budget_warnings
    from tidegate.engine.client.changes import plan_changes, send_changes
    from tidegate.engine.model.files import read_documents

    if output and not dry_run:
        raise click.UsageError("-o goes with --dry-run")
    session = open_session()
    documents = read_documents(files, recursive=recursive)
    changes = plan_changes(session, documents, namespace)
    for warning in budget_warnings(session, documents, namespace):
        echo(f"Warning: {safe_text(warning)}", err=True)
    if dry_run:
        preview_changes(session, changes, namespace or DEFAULT_NAMESPACE, output)
        return
    send_changes(session, changes)
    print_changes(changes)


@click.command()
@_resources
@files_option(required=False)
@recursive_option
@optional_namespace_option
@selector_option
@all_option
@click.option("--ignore-not-found", is_flag=True, help="Do not fail for what does not exist.")
def delete(
    resources: tuple[str, ...],
    files: tuple[str, ...],
    recursive: bool,
    namespace: str | None,
    selector: str | None,
    everything: bool,
    ignore_not_found: bool,
) -> None:
    """Delete queues, workloads and other objects.

    A queue or flavor that is in use goes once it is not. A running workload is stopped first.

    \b
    Examples:
      tidegate delete -f queues.yaml
      tidegate delete localqueue team-a -n vision
      tidegate delete workloads --all
    """
    from tidegate.engine.client.deletion import delete_objects, queries_for_documents
    from tidegate.engine.client.query import Query
    from tidegate.engine.client.selectors import parse_selector
    from tidegate.engine.model.files import read_documents

    if files and (resources or selector or everything):
        raise click.UsageError("-f cannot be given together with a kind, -l or --all")
    if files:
        queries = queries_for_documents(read_documents(files, recursive=recursive), namespace)
    else:
        asked = kinds_and_names(resources)
        if any(bool(names) == bool(selector or everything) for _, names in asked):
            raise click.UsageError("give either names, or -l or --all")
        scope, labels = namespace or DEFAULT_NAMESPACE, parse_selector(selector)
        queries = [Query(kind, each, scope, labels) for kind, names in asked for each in [[n] for n in names] or [[]]]
    for line in delete_objects(open_session(), queries, ignore_not_found=ignore_not_found):
        echo(line)


@click.command()
@_resources
@namespace_option
@click.option("--keep-already-running", is_flag=True, help="Only hold new work (Hold), instead of HoldAndDrain.")
def stop(resources: tuple[str, ...], namespace: str, keep_already_running: bool) -> None:
    """Stop a queue from admitting, or deactivate a workload.

    Running work is evicted and waits for `resume`, unless --keep-already-running is given.

    \b
    Examples:
      tidegate stop clusterqueue shared --keep-already-running
      tidegate stop localqueue team-a -n vision
      tidegate stop workload train-1
    """
    _set_policy(resources, namespace, "Hold" if keep_already_running else "HoldAndDrain")


@click.command()
@_resources
@namespace_option
def resume(resources: tuple[str, ...], namespace: str) -> None:
    """Let a stopped queue admit again, or activate a workload.

    \b
    Examples:
      tidegate resume clusterqueue shared
      tidegate resume workload train-1
    """
    _set_policy(resources, namespace, "None")


def _set_policy(resources: Sequence[str], namespace: str, policy: Literal["None", "Hold", "HoldAndDrain"]) -> None:
    from tidegate.engine.client.stopping import STOPPABLE_KINDS, set_stop_policy

    asked = kinds_and_names(resources)
    if not all(names and kind.kind in STOPPABLE_KINDS for kind, names in asked):
        raise click.UsageError("name a clusterqueue, localqueue or workload")
    session = open_session()
    for kind, names in asked:
        for name in names:
            set_stop_policy(session, kind, namespace, name, policy)
            echo(f"{kind.kind.lower()}/{name} {'resumed' if policy == 'None' else 'stopped'}")
