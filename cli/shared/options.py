"""Options that several commands share, spelled as kubectl spells them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from tidegate.engine.defaults import DEFAULT_NAMESPACE, default_instance, default_redis_url

F = TypeVar("F", bound=Callable[..., Any])


class Target(NamedTuple):
    """The Redis server and the instance on it that a command works with."""

    redis_url: str
    instance: str


def target() -> Target:
    """What the running command's global options and the environment name."""
    return target_of(click.get_current_context())


def given_redis_url() -> str | None:
    """`--redis-url`, if it was given."""
    return click.get_current_context().meta.get("tidegate.redis_url")


def target_of(ctx: click.Context) -> Target:
    given = ctx.meta
    return Target(
        given.get("tidegate.redis_url") or default_redis_url(),
        given.get("tidegate.instance") or default_instance(),
    )


def remember(ctx: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None:
        ctx.meta[f"tidegate.{parameter.name}"] = value


def _global_option(*names: str, metavar: str, help: str) -> click.Option:
    return click.Option(names, metavar=metavar, help=help, expose_value=False, is_eager=True, callback=remember)


CONNECTION_OPTIONS = [
    _global_option("--redis-url", metavar="URL", help="The Redis server.  [env: TIDEGATE_REDIS_URL]"),
    _global_option("--instance", metavar="NAME", help="The instance on that server.  [env: TIDEGATE_INSTANCE]"),
]


def connection_options(command: F) -> F:
    """`--redis-url` and `--instance` on the root command. `LazyGroup` adds them to the others."""
    vars(command).setdefault("__click_params__", []).extend(reversed(CONNECTION_OPTIONS))
    return command


def _given_namespace(ctx: click.Context, _: click.Parameter, value: str | None) -> str | None:
    return value or ctx.meta.get("tidegate.namespace")


def _namespace(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str:
    return _given_namespace(ctx, parameter, value) or DEFAULT_NAMESPACE


# `tidegate -n team-a get ...`, which kubectl allows too.
default_namespace_option = click.option(
    "-n", "--namespace", metavar="NAME", expose_value=False, callback=remember, help="The command's namespace."
)
namespace_option = click.option(
    "-n", "--namespace", metavar="NAME", callback=_namespace, help="The namespace.  [default: default]"
)
# For commands that must tell "not given" (None) from `default`.
optional_namespace_option = click.option(
    "-n", "--namespace", metavar="NAME", callback=_given_namespace, help="The namespace."
)
all_namespaces_option = click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")
selector_option = click.option(
    "-l", "--selector", metavar="SELECTOR", help="Filter by labels: team=a, team!=a, 'team in (a,b)', team, '!team'."
)
config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="TIDEGATE_CONFIG",
    help="A file in the format of Kueue's Configuration.  [env: TIDEGATE_CONFIG]",
)


def output_option(*formats: str) -> Callable[[F], F]:
    """`-o`, passed as `output`: one of `formats`, or None for the plain table."""
    return click.option("-o", "--output", type=click.Choice(formats), help="The output format.")


def files_option(*, required: bool = True) -> Callable[[F], F]:
    """`-f`, passed as `files`: a tuple of files, folders and `-`."""
    return click.option(
        "-f",
        "--filename",
        "files",
        multiple=True,
        required=required,
        type=click.Path(allow_dash=True),
        metavar="FILE|DIR|-",
        help="YAML or JSON manifests. May be repeated.",
    )


class Seconds(click.ParamType[int]):
    """A duration, passed as whole seconds and rounded up. A bare number is seconds."""

    name = "duration"

    def __init__(self, least: int = 0, most: int = 2**31 - 1) -> None:
        self._least, self._most = least, most

    def convert(self, value: str | int, param: click.Parameter | None, ctx: click.Context | None) -> int:
        from tidegate.engine.model.basics.duration import duration_ms

        text = str(value).strip()
        try:
            seconds = -(-duration_ms(f"{text}s" if is_bare_number(text) else text) // 1000)
        except ValueError as error:
            self.fail(str(error), param, ctx)
        if not self._least <= seconds <= self._most:
            self.fail(f"must be from {self._least} to {self._most:,} seconds", param, ctx)
        return seconds


def is_bare_number(text: str) -> bool:
    return text.strip().replace(".", "", 1).isdecimal()


def _start_logging(_: click.Context, __: click.Parameter, level: str) -> None:
    import logging

    logging.basicConfig(level=level.upper(), format="%(asctime)s %(levelname)-7s %(name)s: %(message)s")


# For long-running processes: sets up logging to standard error, and passes no argument.
log_level_option = click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    envvar="TIDEGATE_LOG_LEVEL",
    expose_value=False,
    callback=_start_logging,
    help="How much to log.  [default: info; env: TIDEGATE_LOG_LEVEL]",
)


recursive_option = click.option("-R", "--recursive", is_flag=True, help="Read folders within the folders of -f too.")
