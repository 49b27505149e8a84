"""Printing an explanation, for `explain` and `--dry-run`."""

from __future__ import annotations

import shutil
import sys
import textwrap
from typing import TYPE_CHECKING

import click

from tidegate.cli.shared.output import safe_text

if TYPE_CHECKING:
    from tidegate.engine.answers.explain import Explanation

_TOPIC_WIDTH = 14


def print_explanation(explanation: Explanation) -> None:
    """Long lines are folded only on a terminal."""
    width = max(60, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize
    click.echo(textwrap.fill(safe_text(explanation.summary), width, break_on_hyphens=False))
    last_topic = None
    for finding in explanation.findings:
        if last_topic is None:
            click.echo()
        heading = f"  {finding.topic if finding.topic != last_topic else ''}".ljust(_TOPIC_WIDTH)
        click.echo(
            textwrap.fill(
                safe_text(finding.text),
                width,
                break_on_hyphens=False,
                initial_indent=heading,
                subsequent_indent=" " * (_TOPIC_WIDTH + 2),
            )
        )
        last_topic = finding.topic
