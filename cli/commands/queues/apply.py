"""`tidegate apply`: create or change objects from manifests."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.changes import print_changes
from tidegate.cli.shared.dry_run import kubectl_dry_run_option, preview_changes
from tidegate.cli.shared.options import (
    files_option,
    optional_namespace_option,
    output_option,
    recursive_option,
)
from tidegate.cli.shared.output import echo, safe_text
from tidegate.cli.shared.targets import open_session
from tidegate.engine.defaults import DEFAULT_NAMESPACE

if TYPE_CHECKING:
    pass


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
    from tidegate.engine.client.objects.budget_warnings import budget_warnings
    from tidegate.engine.client.objects.changes import plan_changes, send_changes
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
