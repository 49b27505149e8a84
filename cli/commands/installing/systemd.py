"""`tidegate systemd`: print the unit that keeps one of Tidegate's processes running."""

import re
import sys

import click

from tidegate.cli.shared.options import target
from tidegate.cli.shared.output import echo
from tidegate.engine.defaults import DEFAULT_INSTANCE

_ENVIRONMENT_FILE = "/etc/tidegate/env"
_UNIT = """\
[Unit]
Description=Tidegate {process}
Wants=network-online.target
After=network-online.target remote-fs.target nss-user-lookup.target
# A Redis on this machine stops last, as commands are paused without it.
After=redis-server.service redis.service valkey-server.service valkey.service
StartLimitIntervalSec=0

[Service]
# It sets TIDEGATE_REDIS_URL, and only root may read it.
EnvironmentFile={environment_file}
ExecStart={command}
Restart=always
RestartSec=2
{settings}

[Install]
WantedBy=multi-user.target"""
_FOR_A_WORKER = """\
# Only the worker is signalled. It gives its commands their grace period, and they queue again.
KillMode=mixed
KillSignal=SIGHUP
TimeoutStopSec=10min
# One command that runs out of memory must not end the others.
OOMPolicy=continue
LimitNOFILE=65536
LimitMEMLOCK=infinity"""


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--user", metavar="NAME", help="The Unix user to run as.  [default: a temporary one]")
@click.argument("process", type=click.Choice(["admitter", "adapter", "worker", "dashboard"]))
@click.argument("options", nargs=-1, type=click.UNPROCESSED, metavar="[ITS OPTIONS...]")
@click.pass_context
def systemd(ctx: click.Context, user: str | None, process: str, options: tuple[str, ...]) -> None:
    """Print a systemd unit for the admitter, an adapter, a worker or the dashboard.

    The unit reads the Redis URL from /etc/tidegate/env, and holds no password.

    \b
    Examples:
      tidegate systemd admitter > /etc/systemd/system/tidegate-admitter.service
      tidegate systemd adapter rq
      tidegate systemd worker --machine gpu1 --as-owner --allow-commands
      tidegate systemd --user lab worker --machine gpu1 --allow-commands
    """
    if any(each.partition("=")[0] == "--redis-url" for each in options):
        raise click.UsageError(f"anyone can read a unit: put TIDEGATE_REDIS_URL in {_ENVIRONMENT_FILE} instead")
    if user is not None and not re.fullmatch(r"\w[\w.-]*", user, re.ASCII):
        raise click.UsageError(f"--user: {user!r} is not a Unix user's name")
    given = _parsed(ctx, process, options)
    if process == "worker" and not (given["allow_commands"] or given["allowed_modules"]):
        raise click.UsageError("say what the worker may run: --allow-commands, --allow-module NAME, or both")
    if process == "worker" and bool(user) == bool(given["as_owner"]):
        raise click.UsageError("a worker needs either --as-owner, or `tidegate systemd --user NAME worker ...`")
    settings = [f"User={user}"] if user else [] if process == "worker" else ["DynamicUser=yes"]
    instance = [] if target().instance == DEFAULT_INSTANCE else ["--instance", target().instance]
    command = [sys.executable, "-P", "-m", "tidegate.cli", *instance, process, *options]
    echo(
        _UNIT.format(
            process=process,
            environment_file=_ENVIRONMENT_FILE,
            command=" ".join(map(_quoted, command)),
            settings="\n".join([*settings, _FOR_A_WORKER] if process == "worker" else settings),
        )
    )


def _parsed(ctx: click.Context, process: str, options: tuple[str, ...]) -> dict[str, object]:
    """A mistake in the options shows now, and not in the journal."""
    root = ctx.find_root()
    assert isinstance(root.command, click.Group)
    command = root.command.get_command(root, process)
    assert command is not None
    if isinstance(command, click.Group):
        if not options:
            raise click.UsageError("name the adapter, as in: tidegate systemd adapter rq")
        _, command, rest = command.resolve_command(root, list(options))
        assert command is not None
        options = tuple(rest)
    return command.make_context(process, list(options), root).params


def _quoted(word: str) -> str:
    """systemd expands % and $ even inside quotes."""
    if re.fullmatch(r"[\w@+=:,./-]+", word):
        return word
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'
