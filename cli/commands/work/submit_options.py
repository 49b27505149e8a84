"""The many options of `submit`. Each is passed under the name that the Python client gives it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.options import F, Seconds, is_bare_number, optional_namespace_option
from tidegate.cli.shared.targets import completer
from tidegate.cli.shared.worker_options import check_pool

if TYPE_CHECKING:
    from tidegate.engine.client.work.arrays import ArrayRequest

_FORMATS = ("name", "json", "yaml")


def _pairs(_: click.Context, __: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    for value in values:
        if "=" not in value[1:]:
            raise click.BadParameter(f"{value!r} is not of the form NAME=VALUE")
    return dict(value.split("=", 1) for value in values)


def _variables(ctx: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    if unset := next((value for value in values if "=" not in value and value not in os.environ), None):
        raise click.BadParameter(f"{unset!r} is not set here; set it, or give NAME=VALUE")
    return _pairs(ctx, parameter, [f"{each}={os.environ[each]}" if each in os.environ else each for each in values])


def _slurm_time(ctx: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is not None and is_bare_number(text):
        raise click.BadParameter(f"{text} is minutes to Slurm, and seconds elsewhere: write {text}m or {text}s")
    return None if text is None else Seconds(1).convert(text, parameter, ctx)


def _array(_: click.Context, __: click.Parameter, text: str | None) -> ArrayRequest | None:
    if text is None:
        return None

    from tidegate.engine.client.work.arrays import parse_array
    from tidegate.engine.model.basics.errors import InvalidError

    try:
        return parse_array(text)
    except InvalidError as error:
        raise click.BadParameter(str(error)) from None


def _pairs_option(*names: str, help: str) -> Callable[[F], F]:
    return click.option(*names, multiple=True, callback=_pairs, metavar="NAME=VALUE", help=f"{help} May be repeated.")


def _duration_option(*names: str, least: int = 1, help: str) -> Callable[[F], F]:
    return click.option(*names, type=Seconds(least), help=help)


def _parent_option(name: str, help: str) -> Callable[[F], F]:
    return click.option(name, multiple=True, metavar="NAME", shell_complete=completer("workload"), help=help)


def _apply_all(command: F, options: Sequence[Callable[[F], F]]) -> F:
    for option in reversed(options):
        command = option(command)
    return command


def workload_options(command: F) -> F:
    options = [
        click.option("-q", "--queue", metavar="NAME", shell_complete=completer("lq"), help="The LocalQueue."),
        optional_namespace_option,
        click.option("--name", metavar="NAME", help="The workload's name.  [default: generated]"),
        click.option("--cpu", "--cpus", metavar="QUANTITY", help="CPUs, such as 2 or 500m.  [default: 1]"),
        click.option("--memory", "--mem", metavar="SIZE", help="Memory, such as 512Mi or 16GB."),
        click.option("--gpu", "--gpus", metavar="QUANTITY", help="GPUs, as the resource nvidia.com/gpu."),
        _pairs_option("--request", "requests", help="Any other resource."),
        click.option("--count", type=click.IntRange(1), metavar="N", help="Reserve N times the requests."),
        click.option("--priority", type=int, metavar="N", help="Higher goes first."),
        click.option(
            "--priority-class", metavar="NAME", shell_complete=completer("wpc"), help="A WorkloadPriorityClass."
        ),
        _pairs_option("--label", "labels", help="A label."),
        _pairs_option("--annotation", "annotations", help="An annotation."),
        _pairs_option("--node-selector", help="Use only flavors and machines that agree with this node label."),
        click.option("--require-topology", metavar="LEVEL", help="Keep all its pods in one domain of this node label."),
        click.option("--prefer-topology", metavar="LEVEL", help="The same if possible, and else as close as they fit."),
        _duration_option("--max-time", "max_execution_seconds", help="Stop it after running so long, such as 2h."),
        click.option("--time", callback=_slurm_time, metavar="DURATION", help="The same, such as 01:30:00."),
        _duration_option("--lease", "lease_seconds", help="Fail external work that is not renewed this often."),
        _parent_option("--after", "Wait until this workload or array has succeeded. May be repeated."),
        _parent_option("--after-any", "Wait until this workload or array has ended, in any way. May be repeated."),
        click.option("--retries", type=click.IntRange(0), metavar="N", help="Queue again after a failure, N times."),
    ]
    return _apply_all(command, options)


def command_options(command: F) -> F:
    options = [
        click.option(
            "-e",
            "--env",
            multiple=True,
            callback=_variables,
            metavar="NAME[=VALUE]",
            help="A variable for the command; by default, with its value here. May be repeated.",
        ),
        click.option(
            "--workdir",
            "working_dir",
            metavar="DIR",
            help="The folder to run in, which the worker must have.  [default: this one]",
        ),
        click.option(
            "--nodes",
            type=click.IntRange(1),
            metavar="N",
            help="Start it on N machines together, with the requests on each.",
        ),
        click.option("--pool", callback=check_pool, metavar="NAME", help="The pool of workers to run on."),
        _duration_option(
            "--grace", "grace_seconds", least=0, help="From SIGTERM to SIGKILL when stopped.  [default: 30s]"
        ),
    ]
    return _apply_all(command, options)


def _outputs(context: click.Context, _: click.Parameter, values: Sequence[str]) -> str | None:
    """Returns the format, and passes the file as `output_file`."""
    formats, files = [each for each in values if each in _FORMATS], [each for each in values if each not in _FORMATS]
    if len(files) > 1:
        raise click.BadParameter("give one file")
    if files and not set(files[0]) & set("./%"):
        raise click.BadParameter(f"{files[0]!r} is not one of {', '.join(_FORMATS)}. For a file, write ./{files[0]}")
    context.params["output_file"] = files[0] if files else None
    return formats[-1] if formats else None


output_option = click.option(
    "-o",
    "--output",
    multiple=True,
    callback=_outputs,
    metavar="FILE|name|json|yaml",
    help="A file for all that the command prints, with %x for its name, %a its index and %t its rank. "
    "Or the format of this command's own answer. Both may be given.",
)

array_option = click.option(
    "--array",
    callback=_array,
    metavar="INDEXES[%N]",
    help="One workload for each index of 0-999, 1,5,9 or 0-99:10, found in $TIDEGATE_ARRAY_INDEX. %8 runs 8 at a time.",
)
