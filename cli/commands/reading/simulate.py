"""`tidegate simulate`: recorded work, or a trace, under changed queues or nodes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import files_option, optional_namespace_option, output_option, recursive_option
from tidegate.cli.shared.output import echo, format_time, print_data, print_table
from tidegate.cli.shared.targets import collect_less_garbage, open_session
from tidegate.cli.shared.times import archive_option, check_period, time_option

if TYPE_CHECKING:
    from tidegate.engine.answers.simulation.measures import Figures
    from tidegate.engine.answers.simulation.what_if import Comparison

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@files_option(required=False)
@recursive_option
@optional_namespace_option
@click.option("--config", "config_path", type=_FILE, help="A changed Configuration to try.")
@click.option("--remove-node", multiple=True, metavar="NAME", help="Try it without this node. May be repeated.")
@click.option("--remove-nodes", metavar="SELECTOR", help="Try it without the nodes that have these labels.")
@click.option("--trace", type=_FILE, help="Play these workloads, one JSON object a line, instead of the log.")
@click.option(
    "--baseline",
    multiple=True,
    type=click.Path(),
    metavar="FILE|DIR",
    help="With --trace: the queues and nodes to compare with, instead of those in Redis. May be repeated.",
)
@time_option("--since", "Replay from this time, such as 2025-03-01 or 6h.  [default: the oldest event]")
@time_option("--until", "Replay up to this time.  [default: now]")
@archive_option
@click.option(
    "--by",
    type=click.Choice(["clusterqueue", "localqueue"], case_sensitive=False),
    default="clusterqueue",
    help="The rows of the table.  [default: clusterqueue]",
)
@output_option("json", "yaml")
def simulate(
    files: tuple[str, ...],
    recursive: bool,
    namespace: str | None,
    config_path: Path | None,
    remove_node: tuple[str, ...],
    remove_nodes: str | None,
    trace: Path | None,
    baseline: tuple[str, ...],
    since: int | None,
    until: int | None,
    archive: Path | None,
    by: str,
    output: str | None,
) -> None:
    """Replay the recorded work under changed queues or nodes, and compare.

    It runs the real policy in virtual time, and writes nothing.

    \b
    Examples:
      tidegate simulate -f changed-queues.yaml --since 6h
      tidegate simulate --config fair-sharing.yaml
      tidegate simulate -f new-rack.yaml --remove-nodes example.com/rack=r1
      tidegate simulate --trace work.jsonl --baseline queues.yaml -f backfill.yaml
    """
    from tidegate.engine.answers.simulation.trace import read_trace
    from tidegate.engine.client import answers
    from tidegate.engine.client.reading.selectors import parse_selector

    check_period(since, until)
    if baseline and not trace:
        raise click.UsageError("--baseline goes with --trace")
    if trace and (since, until, archive) != (None, None, None):
        raise click.UsageError("--since, --until and --archive are for the log, not for --trace")
    change = answers.read_change(files, config_path, namespace, recursive=recursive)
    selector = parse_selector(remove_nodes) if remove_nodes else None
    change = change._replace(removed_nodes=remove_node, removed_by_label=selector)
    if trace:
        collect_less_garbage()
        arrivals = read_trace(trace)
        given = answers.read_change(baseline, None, namespace, recursive=recursive)
        queues = given if baseline else answers.present_queues(open_session())
        comparison = answers.simulate_trace(queues, arrivals, change, in_parallel=True)
    else:
        comparison = answers.simulate_log(open_session(), change, since, until, archive)
    if output:
        print_data(comparison, output)
    else:
        _print(comparison, by)


def _print(comparison: Comparison, by: str) -> None:
    from tidegate.engine.answers import words

    work = words.counted(comparison.workloads, "workload")
    if comparison.since is not None and comparison.until is not None:
        work += f", recorded from {format_time(comparison.since)} to {format_time(comparison.until)}"
    echo(f"{work}. Changed: {words.listed(comparison.changed, 5) or 'nothing'}.")
    if not comparison.workloads:
        return
    click.echo()
    headers = [by, "Run", "Admitted", "Waiting", "Preempted", "Wait-mean", "Wait-p50", "Wait-p90", "Wait-max"]
    print_table([*headers, "Utilisation"], _rows(comparison, by))
    order = "the same" if comparison.same_order else "another"
    spans = f"{words.span(comparison.after.span_ms)}, against {words.span(comparison.before.span_ms)}"
    echo("\n".join([f"\nAdmissions come in {order} order, over {spans}.", *comparison.notes]))


def _rows(comparison: Comparison, by: str) -> Iterator[list[object]]:
    from tidegate.engine.answers.simulation.measures import Figures

    names = ("recorded", "simulated") if comparison.source == "log" else ("baseline", "changed")
    outcomes = comparison.before, comparison.after
    sides = [each.cluster_queues if by == "clusterqueue" else each.local_queues for each in outcomes]
    queues = {queue: [side.get(queue, Figures()) for side in sides] for queue in sorted({*sides[0], *sides[1]})}
    totals = [("total", [outcome.total for outcome in outcomes])] if len(queues) > 1 else []
    for queue, both in (*queues.items(), *totals):
        yield from ([queue, name, *_cells(figures)] for name, figures in zip(names, both, strict=True))


def _cells(figures: Figures) -> list[object]:
    from tidegate.engine.answers.words import span

    waits = figures.mean_wait_ms, figures.p50_wait_ms, figures.p90_wait_ms, figures.max_wait_ms
    utilisation = ", ".join(f"{resource} {part:.0%}" for resource, part in figures.utilisation.items())
    return [figures.admissions, figures.still_waiting, figures.preemptions, *map(span, waits), utilisation]
