"""`tidegate drain`: take a machine out of use, and put it back."""

import click

from tidegate.cli.shared.output import echo
from tidegate.cli.shared.targets import completer, open_session


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="MACHINE...", shell_complete=completer("node"))
@click.option("--keep-already-running", is_flag=True, help="Only keep new work off it, as Slurm's DRAIN does.")
@click.option("--undo", is_flag=True, help="Let it take work again.")
def drain(names: tuple[str, ...], keep_already_running: bool, undo: bool) -> None:
    """Move a machine's work elsewhere, and keep new work off it.

    Its commands get SIGTERM and their grace period, and queue again without using up a retry. It stays drained
    through restarts, until --undo.

    \b
    Examples:
      tidegate drain gpu1
      tidegate drain gpu1 --keep-already-running
      tidegate drain gpu1 --undo
    """
    from tidegate.engine.protocol.commands import Drain

    if undo and keep_already_running:
        raise click.UsageError("give either --undo or --keep-already-running")
    session = open_session()
    for name in (each.removeprefix("node/") for each in names):
        command = Drain(name=name, policy="None" if undo else "Hold" if keep_already_running else "HoldAndDrain")
        session.ask(command, session.inbox_for_objects)
        if undo:
            echo(f"node/{name} is no longer drained")
        elif name in session.call(session.store.views.placed):
            ending = "finishes" if keep_already_running else "is being stopped"
            echo(f"node/{name} takes no new work, and what runs there {ending}: see `tidegate get node {name}`")
        else:
            echo(f"node/{name} drained")
