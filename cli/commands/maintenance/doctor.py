"""`tidegate doctor`: check an installation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import namespace_option, output_option, target
from tidegate.cli.shared.output import echo, print_data, print_table

if TYPE_CHECKING:
    pass


@click.command()
@click.option("--kubeconfig", metavar="FILE", help="The cluster whose webhook to try.  [default: as for kubectl]")
@click.option("--context", metavar="NAME", help="The context in the kubeconfig.")
@namespace_option
@output_option("json", "yaml")
def doctor(kubeconfig: str | None, context: str | None, namespace: str, output: str | None) -> None:
    """Check Redis, the admitter, the cluster and the webhook, and say how to mend what is wrong.

    Exits 1 if a check fails; warnings do not count. The webhook is tried with a dry run of a Job in the namespace,
    if a cluster is attached or --kubeconfig is given.
    """
    from tidegate.workers.inspection.doctor import examine

    findings = examine(*target(), kubeconfig, context, namespace)
    if output:
        print_data({"items": findings}, output)
    else:
        print_table(["check", "status", "finding"], [(each.check, each.status, each.finding) for each in findings])
        for each in findings:
            if each.remedy:
                echo(f"\n{each.check}: {each.remedy}")
    if any(each.status == "failed" for each in findings):
        raise click.exceptions.Exit(1)
