"""`tidegate top`."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from itertools import compress, groupby, islice
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import Seconds, all_namespaces_option, namespace_option, output_option
from tidegate.cli.shared.output import Table, echo, format_age, print_data, safe_text
from tidegate.cli.shared.tables.listings import warn_if_leaderless
from tidegate.cli.shared.targets import completer, kinds_and_names, open_session

if TYPE_CHECKING:
    from tidegate.workers.inspection.top import ResourceUse, Top, TopReport

_MOST_UNDERUSED = 10
_BYTE_UNITS = "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"


@click.command()
@click.argument("resources", nargs=-1, metavar="[KIND [NAME...]]", shell_complete=completer())
@namespace_option
@all_namespaces_option
@output_option("json", "yaml")
@click.option("-w", "--watch", is_flag=True, help="Keep the figures up to date.")
@click.option("--interval", type=Seconds(1, 3600), default=2, help="For --watch.  [default: 2s]")
@click.option("--kubeconfig", metavar="FILE", help="Where to ask what pods use.  [default: as for kubectl]")
@click.option("--context", metavar="NAME", help="The context in the kubeconfig.")
def top(
    resources: tuple[str, ...],
    namespace: str,
    all_namespaces: bool,
    output: str | None,
    watch: bool,
    interval: int,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    """Show quota, reserved and actual use by queue.

    KIND is localqueues (the default) or clusterqueues. Actual use comes from metrics-server for pods, and from the
    workers for RQ commands. Workloads that use under a quarter of what they hold are pointed out.

    \b
    Examples:
      tidegate top -A
      tidegate top lq team-a --watch
      tidegate top clusterqueues -o json
    """
    from tidegate.workers.inspection.top import Top, TopScope

    (kind, names), *others = kinds_and_names(resources or ["localqueues"])
    if others or kind.kind not in ("LocalQueue", "ClusterQueue"):
        raise click.UsageError("top shows either localqueues or clusterqueues")
    scope = TopScope(kind.kind, namespace if kind.namespaced and not all_namespaces else "", names)
    session = open_session()
    warn_if_leaderless(session)
    with Top(session, scope, kubeconfig, context) as source:
        reports = _every(interval, source) if watch else iter([source.report()])
        if watch and not output and sys.stdout.isatty():
            _show_live(reports, scope.namespace)
        for number, report in enumerate(reports):
            if number and output != "json":
                click.echo("---" if output else "")
            _print(report, scope.namespace, output)


def _every(interval_s: int, source: Top) -> Iterator[TopReport]:
    while True:
        yield source.report()
        time.sleep(interval_s)


def _print(report: TopReport, namespace: str, output: str | None) -> None:
    if output:
        print_data(report, output)
        return
    echo("\n".join(_lines(report, namespace)), err=not report.items)
    for note in report.notes:
        echo(f"Note: {note}", err=True)


def _show_live(reports: Iterator[TopReport], namespace: str) -> None:
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False) as live:
        for report in reports:
            lines = [*_lines(report, namespace), *(f"\nNote: {safe_text(note)}" for note in report.notes)]
            live.update(Text("\n".join(lines)), refresh=True)


def _lines(report: TopReport, namespace: str) -> list[str]:
    if not report.items:
        return [f"No resources found{f' in {namespace} namespace' if namespace else ''}."]
    with_namespace = report.kind == "LocalQueue" and not namespace
    rows = [
        [
            queue.namespace,
            queue.name,
            queue.cluster_queue,
            queue.workloads,
            *_cells(figures, queue.unmeasured_workloads),
        ]
        for queue in report.items
        for figures in (*queue.resources,) or (None,)
    ]
    workloads = sum(queue.workloads for queue in report.items)
    unmeasured = sum(queue.unmeasured_workloads for queue in report.items)
    rows += [["", "TOTAL", "", workloads, *_cells(figures, unmeasured)] for figures in report.total]
    headers = "namespace", "name", "clusterqueue", "workloads", "resource", "quota", "reserved", "used", "used%"
    shown = [with_namespace, True, report.kind == "LocalQueue", *[True] * 6]
    lines = Table(list(compress(headers, shown))).lines(list(compress(row, shown)) for row in rows)
    return lines + _underused_lines(report)


def _cells(figures: ResourceUse | None, unmeasured: int) -> Sequence[str]:
    if figures is None:
        return ["-"] * 5
    resource, used = figures.resource, figures.used
    held = resource, _amount(resource, figures.quota), _amount(resource, figures.reserved)
    if used is None:
        return *held, "-", "-"
    at_least = ">=" if unmeasured else ""
    share = f"{at_least}{100 * used // figures.reserved}%" if figures.reserved else "-"
    return *held, at_least + _amount(resource, used), share


def _underused_lines(report: TopReport) -> list[str]:
    rows: list[Sequence[str]] = []
    for resource, found in groupby(report.underused, key=lambda each: each.resource):
        for each in islice(found, _MOST_UNDERUSED):
            amounts = _amount(resource, each.reserved), _amount(resource, each.used)
            rows.append([each.namespace, each.name, each.queue, resource, *amounts, format_age(each.running_seconds)])
    if not rows:
        return []
    table = Table(("namespace", "workload", "queue", "resource", "reserved", "used", "running")).lines(rows)
    more = len(report.underused) - len(rows)
    return ["", "Holding much more than they use:", *table, *([f"and {more} more in -o json"] if more else [])]


def _amount(resource: str, amount: int) -> str:
    """Rounded, so that neighbouring columns can be compared at a glance."""
    from tidegate.engine.model.basics.quantity import is_bytes

    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount < 1024 or not is_bytes(resource):
        return str(amount)
    power = min((amount.bit_length() - 1) // 10, len(_BYTE_UNITS))
    return f"{amount / 1024**power:.1f}".removesuffix(".0") + _BYTE_UNITS[power - 1]
