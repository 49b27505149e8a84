"""The options about workers that `worker`, `dev` and `submit` share."""

import re
from collections.abc import Callable

import click

from tidegate.cli.shared.options import F


def check_pool(_: click.Context, __: click.Parameter, pool: str | None) -> str | None:
    from tidegate.engine.protocol.workers.task import POOL_PATTERN

    if pool is not None and not re.match(POOL_PATTERN, pool):
        raise click.BadParameter("use 1 to 63 lower-case letters, digits and dashes")
    return pool


def concurrency_option(default: str) -> Callable[[F], F]:
    text = f"How many workloads can run at once.  [default: {default}]"
    return click.option("-c", "--concurrency", type=click.IntRange(1, 1024), metavar="N", help=text)


allow_module_option = click.option(
    "--allow-module",
    "allowed_modules",
    multiple=True,
    metavar="NAME",
    help="Call the public functions of this module or package. May be repeated.",
)
