"""`tidegate usage`: resource-hours, waits and lost work over a period."""

from __future__ import annotations

import csv
import sys
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import all_namespaces_option, optional_namespace_option, output_option
from tidegate.cli.shared.output import echo, format_time, print_data, print_table, safe_text
from tidegate.cli.shared.targets import open_session
from tidegate.cli.shared.times import check_period, time_option

if TYPE_CHECKING:
    from tidegate.engine.answers.usage import UsageReport, UsageRow

_SHORT_NAMES = {"cq": "clusterqueue", "lq": "localqueue", "ns": "namespace", "rf": "flavor", "resourceflavor": "flavor"}
_WAITS = "p50", "p90", "p99", "max"


@click.command()
@click.option(
    "--by",
    default="clusterqueue",
    metavar="WHAT",
    help="clusterqueue, localqueue, namespace, flavor, user or label:KEY.  [default: clusterqueue]",
)
@time_option("--since", "From this time, such as 2025-03-01 or 7d.  [default: the beginning]")
@time_option("--until", "Up to this time.  [default: now]")
@optional_namespace_option
@all_namespaces_option
@output_option("json", "yaml", "csv")
def usage(
    by: str, since: int | None, until: int | None, namespace: str | None, all_namespaces: bool, output: str | None
) -> None:
    """Total resource-hours, waits and work lost to preemption.

    It covers every namespace unless one is given. Memory is in GiB-hours.

    \b
    Examples:
      tidegate usage --by user --since 7d
      tidegate usage --by label:team --since 2025-03-01T00:00Z --until 2025-04-01T00:00Z -o csv
    """
    from tidegate.engine.answers.usage import usage as total_usage
    from tidegate.engine.client.answers import load_present

    check_period(since, until)
    if ":" not in by:
        by = _SHORT_NAMES.get(by.lower(), by.lower().removesuffix("s"))
    state, now = load_present(open_session())
    report = total_usage(state, by, since, until, now, None if all_namespaces else namespace)
    if output in ("json", "yaml"):
        print_data(report, output)
        return
    if output == "csv":
        _print_csv(report)
    elif report.rows:
        _print_table(report)
    period = f"from {format_time(report.since)} to {format_time(report.until)}"
    echo("\n".join([f"{'Usage' if report.rows else 'Nothing was admitted'} {period}.", *report.notes]), err=True)


def _unit(resource: str) -> str:
    from tidegate.engine.model.basics.quantity import is_bytes

    return f"{resource}-GiB-hours" if is_bytes(resource) else f"{resource}-hours"


def _waits_ms(row: UsageRow) -> list[int | None]:
    return [getattr(row.waits, f"{name}_ms") if row.waits else None for name in _WAITS]


def _print_table(report: UsageReport) -> None:
    from tidegate.engine.answers.words import span

    used, lost = list(report.total.hours), list(report.total.lost_hours)
    headers = [report.by.removeprefix("label:"), *map(_unit, used), "Admitted", *(f"Wait-{name}" for name in _WAITS)]
    rows = (
        [
            row.name,
            *(_hours(row.hours.get(resource, 0)) for resource in used),
            row.admissions,
            *("-" if wait_ms is None else span(wait_ms) for wait_ms in _waits_ms(row)),
            row.preemptions,
            *(_hours(row.lost_hours.get(resource, 0)) for resource in lost),
        ]
        for row in (report.rows if len(report.rows) == 1 else [*report.rows, report.total])
    )
    print_table([*headers, "Preempted", *(f"Lost-{_unit(resource)}" for resource in lost)], rows)


def _hours(hours: float) -> str:
    return f"{hours:.2f}" if hours >= 0.1 else f"{hours:.5f}" if hours else "0"


def _print_csv(report: UsageReport) -> None:
    resources = list(report.total.hours)
    headers = [report.by, "since", "until", *map(_unit, resources), *(f"lost-{_unit(name)}" for name in resources)]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_as_text, [*headers, "admissions", "preemptions", *(f"wait-{n}-seconds" for n in _WAITS)]))
    for row in report.rows:
        hours = [f"{each.get(name, 0):.6f}" for each in (row.hours, row.lost_hours) for name in resources]
        waits = [None if wait_ms is None else f"{wait_ms / 1000:.3f}" for wait_ms in _waits_ms(row)]
        period = format_time(report.since), format_time(report.until)
        writer.writerow([_as_text(row.name), *period, *hours, row.admissions, row.preemptions, *waits])


def _as_text(cell: str) -> str:
    """A spreadsheet would take these for the start of a formula."""
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + safe_text(cell)
