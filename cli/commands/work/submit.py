"""`tidegate submit`: queue a command, a Job or a Workload, and say what became of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import click

from tidegate.cli.commands.work import submit_options
from tidegate.cli.shared.dry_run import dry_run_option, preview_submits
from tidegate.cli.shared.options import files_option, recursive_option
from tidegate.cli.shared.output import echo, print_data
from tidegate.cli.shared.progress import announce_attempt, copy_output, exit_code_of, report_ends, status_line
from tidegate.cli.shared.targets import handle_of, open_session
from tidegate.engine.protocol.executors import DEFAULT_EXECUTOR, EXECUTORS, TASK_EXECUTOR

if TYPE_CHECKING:
    from tidegate.engine.client.session import Session
    from tidegate.engine.client.work.arrays import ArrayRequest
    from tidegate.engine.client.work.submissions import SubmitOptions
    from tidegate.engine.protocol.arrays import Work
    from tidegate.engine.protocol.commands import Submit
    from tidegate.engine.protocol.executors import Executor
    from tidegate.engine.protocol.records import Workload

_TASK_FIELDS = {
    "env": "env",
    "working_dir": "workingDir",
    "pool": "pool",
    "grace_seconds": "graceSeconds",
    "output_file": "output",
}
_RESOURCE_FLAGS = {"cpu": "cpu", "memory": "memory", "gpu": "nvidia.com/gpu"}


# Options end at the command's first word, so `submit -q a python train.py -n 3` leaves `-n` to Python.
@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, metavar="[-- COMMAND [ARGUMENT...]]")
@files_option(required=False)
@recursive_option
@submit_options.workload_options
@submit_options.command_options
@click.option(
    "--executor",
    type=click.Choice(list(EXECUTORS)),
    help="Who runs it: you, the cluster or a worker.  [default: rq for a command, else external]",
)
@submit_options.array_option
@click.option("--wait", is_flag=True, help="Show the output, and exit with the command's exit code.")
@dry_run_option
@submit_options.output_option
def submit(
    command: tuple[str, ...],
    files: tuple[str, ...],
    recursive: bool,
    executor: Executor | None,
    array: ArrayRequest | None,
    wait: bool,
    dry_run: bool,
    output: str | None,
    **flags: Any,
) -> None:
    """Queue a command for a worker, or a Job or Workload from a file.

    It exits 0 once the workload is accepted, started or not. A command is never passed through a shell.

    \b
    Examples:
      tidegate submit -q team-a --cpu 2 --memory 1Gi -- python train.py
      tidegate submit -q team-a --gpus 1 --mem 16GB --time 2d train.sh
      tidegate submit -q team-a --wait -- sh -c 'make test | tail'
      tidegate submit -q team-a --name sweep --array 0-99%8 -o logs/%x-%a.out -- python fit.py
      tidegate submit -q team-a --nodes 2 --gpu 4 -- torchrun train.py
      tidegate submit -q team-a --after sweep -- python report.py
      tidegate submit -f job.yaml --executor kubernetes
    """
    from tidegate.engine.client.reading.lookup import workloads_in
    from tidegate.engine.client.work.arrays import array_members
    from tidegate.engine.client.work.guards import NoQueueError, require_queues
    from tidegate.engine.client.work.sending import send_submits

    if dry_run and (wait or output == "name"):
        raise click.UsageError("--dry-run cannot be given with --wait or -o name")
    if time_s := flags.pop("time"):
        if flags["max_execution_seconds"]:
            raise click.UsageError("--time is another name for --max-time: give one")
        flags["max_execution_seconds"] = time_s
    given = {name: value for name, value in flags.items() if value not in (None, (), {})}
    submits = _submits(command, files, recursive, executor, given)
    session = open_session()
    try:
        require_queues(session, submits, "-q")
    except NoQueueError as error:
        raise click.UsageError(str(error)) from None
    members = [member for each in submits for member in array_members(each, array)] if array else submits
    if dry_run:
        preview_submits(session, members, output)
        return
    work = send_submits(session, members)
    workloads = workloads_in(session, work)
    _announce(session, workloads, submits if array else None, output, to_stderr=wait)
    if wait:
        raise click.exceptions.Exit(_follow(session, work, workloads, show_output=not output))


def _submits(
    command: Sequence[str], files: Sequence[str], recursive: bool, executor: Executor | None, given: dict[str, Any]
) -> list[Submit]:
    from tidegate.engine.client.work.submissions import manifest_submit, short_submit
    from tidegate.engine.model.files import read_documents

    task = {field: given.pop(flag) for flag, field in _TASK_FIELDS.items() if flag in given}
    if requests := {name: given.pop(flag) for flag, name in _RESOURCE_FLAGS.items() if flag in given}:
        given["requests"] = requests | given.get("requests", {})
    options = cast("SubmitOptions", given)
    _refuse_mixtures(bool(command), bool(files), executor, bool(task), given)
    if files:
        documents = read_documents(files, recursive=recursive)
        if "name" in given and len(documents) > 1:
            raise click.UsageError(f"--name is for one workload, but -f gave {len(documents)}")
        return [manifest_submit(document, options, executor or DEFAULT_EXECUTOR) for document in documents]
    return [short_submit(options, {"command": list(command), **task} if command else None)]


def _refuse_mixtures(command: bool, files: bool, executor: Executor | None, task: bool, given: dict[str, Any]) -> None:
    traits = EXECUTORS[executor or (TASK_EXECUTOR if command else DEFAULT_EXECUTOR)]
    problems = {
        "give a command after --, or a manifest with -f": not (command or files or "queue" in given),
        "give either a command or -f, not both": command and files,
        f"a command runs on the {TASK_EXECUTOR} executor, which runs nothing else": command != traits.runs_tasks,
        f"--executor {executor} needs a Job, given with -f": traits.runs_pods and not files,
        "--env, --workdir, --output FILE, --pool and --grace go with a command": task and not command,
        "--nodes goes with a command": "nodes" in given and not command,
        "a command runs once: for copies, use --array instead of --count": command and "count" in given,
        "give --require-topology or --prefer-topology, not both": given.keys()
        >= {"require_topology", "prefer_topology"},
        "--lease is for work that you run yourself": "lease_seconds" in given and not traits.run_by_submitter,
        "a manifest gives its own requests, count, node selector and topology": files
        and given.keys() & {"requests", "count", "node_selector", "require_topology", "prefer_topology"},
    }
    if problem := next((text for text, applies in problems.items() if applies), None):
        raise click.UsageError(problem)


def _announce(
    session: Session, workloads: list[Workload], arrays: list[Submit] | None, output: str | None, *, to_stderr: bool
) -> None:
    from tidegate.engine.client.reading.lookup import workload_objects
    from tidegate.engine.client.work.sending import missing_runner

    if output == "name":
        echo("\n".join(f"workload/{workload.name}" for workload in workloads))
    elif output:
        items = workload_objects(session, workloads)
        print_data(items[0] if len(items) == 1 else {"apiVersion": "v1", "kind": "List", "items": items}, output)
    elif arrays:
        states = Counter(workload.outcome or workload.state for workload in workloads)
        counts = ", ".join(f"{count} {state.lower()}" for state, count in states.items())
        echo(f"array {', '.join(each.name for each in arrays)} submitted: {counts}", err=to_stderr)
    else:
        waiting = session.call(lambda: session.store.views.waiting(workloads))
        echo("\n".join(status_line(workload, waiting.get(workload.key)) for workload in workloads), err=to_stderr)
    if workloads and (advice := missing_runner(session, workloads[0])) and not output:
        echo(advice, err=True)


def _follow(session: Session, work: list[Work], workloads: list[Workload], *, show_output: bool) -> int:
    try:
        if len(workloads) != 1:
            return report_ends(session, work)
        handle = handle_of(session, workloads[0])
        if show_output and EXECUTORS[workloads[0].executor].runs_tasks:
            copy_output(handle.follow_logs(1, announce_attempt))
        ended = handle.wait()
        if ended.outcome != "Succeeded":
            echo(status_line(ended), err=True)
        return exit_code_of(ended)
    except KeyboardInterrupt:
        echo(f"\nThe work goes on. To stop it: tidegate cancel {work[0].name} -n {work[0].namespace}", err=True)
        raise
