"""`tidegate rerun`: run a workload, or an array's members, again."""

import click

from tidegate.cli.shared.options import namespace_option
from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import chosen_work, open_session, workloads_argument

_DEPENDENTS_NAMED = 10


@click.command()
@workloads_argument
@namespace_option
@click.option("--failed", is_flag=True, help="Only what failed, was cancelled or ran out of time.")
def rerun(names: tuple[str, ...], namespace: str, failed: bool) -> None:
    """Run a workload, or an array's members, again.

    The new run has the same name, command, requests and owner, and joins the back of the line. Name a parent before
    the work that comes after it. It exits 1 if some members could not be queued, as they were deleted or have expired.

    \b
    Examples:
      tidegate rerun train-1
      tidegate rerun sweep report --failed
    """
    from tidegate.engine.client.work.rerunning import failed_dependents, rerun_work
    from tidegate.engine.protocol.arrays import Array

    if not names:
        raise click.UsageError("give a name")
    session = open_session()
    chosen = {each.name: each for each in chosen_work(session, names, namespace, None, everything=False)}
    is_short = False
    for name, work in chosen.items():
        queued, missing = rerun_work(session, work, failed=failed)
        if not queued:
            echo(f"Nothing to run again: {name} has no failure", err=True)
            continue
        is_array = isinstance(work, Array)
        echo(f"array {name}: {queued:,} queued again" if is_array else f"workload/{name} queued again")
        if missing:
            is_short = True
            echo(f"Warning: {missing:,} more were deleted or have expired. They count as they ended.", err=True)
        if children := [each for each in failed_dependents(session, work) if each not in chosen]:
            listed = " ".join(children[:_DEPENDENTS_NAMED])
            more = f" (and {len(children) - _DEPENDENTS_NAMED:,} more)" if len(children) > _DEPENDENTS_NAMED else ""
            echo(f"Note: work that came after it failed too{more}: tidegate rerun {listed} -n {namespace}", err=True)
    if is_short:
        raise click.exceptions.Exit(1)
