"""A click group that imports its commands on demand, and is the one place where errors become messages."""

import importlib
from collections.abc import Mapping
from typing import Any

import click

from tidegate.cli.shared.options import CONNECTION_OPTIONS, target_of
from tidegate.cli.shared.output import safe_text
from tidegate.engine.errors import TidegateError

INTERRUPTED_EXIT_CODE = 130
_KUBECTL_NAMES = {"describe": "inspect"}


class LazyGroup(click.Group):
    """`sections` maps a heading of `--help` to its commands, each with its module under `tidegate.cli.commands`."""

    def __init__(self, *args: Any, sections: Mapping[str, Mapping[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sections = sections
        self._places = {name: place for section in sections.values() for name, place in section.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._places)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        cmd_name = _KUBECTL_NAMES.get(cmd_name, cmd_name)
        if cmd_name not in self._places:
            return None
        module = importlib.import_module(f"tidegate.cli.commands.{self._places[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        # As with kubectl, the global options may also follow the command.
        for each in (command, *getattr(command, "commands", {}).values()):
            each.params.extend([option for option in CONNECTION_OPTIONS if option not in each.params])
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            raise click.NoSuchCommand(error.command_name, possibilities=list(self._places), ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._places), default=0)
        for heading, names in self._sections.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            rows = [(name.ljust(width), command.get_short_help_str(80)) for name, command in commands if command]
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone.
        except (TidegateError, OSError) as error:
            raise click.ClickException(safe_text(str(error), keep_lines=True)) from None
        except UnicodeEncodeError as error:
            raise click.ClickException(f"'{safe_text(error.object[:80])}' is not valid UTF-8") from None
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED_EXIT_CODE)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            from tidegate.engine.store.redis.connection import RedisError
            from tidegate.engine.store.redis.failures import explain_failure

            if not isinstance(error, RedisError):
                raise
            message = explain_failure(error, target_of(ctx).redis_url)
            raise click.ClickException(safe_text(message, keep_lines=True)) from None
