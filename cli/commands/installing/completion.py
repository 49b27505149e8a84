"""`tidegate completion`: the script that teaches a shell our commands, kinds and names."""

import click
from click.shell_completion import shell_complete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    Examples:
      source <(tidegate completion bash)      # in ~/.bashrc
      source <(tidegate completion zsh)       # in ~/.zshrc
      tidegate completion fish | source       # in ~/.config/fish/config.fish
    """
    ctx.exit(shell_complete(ctx.find_root().command, {}, "tidegate", "_TIDEGATE_COMPLETE", f"{shell}_source"))
