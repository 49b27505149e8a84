"""Plain tables, JSON and YAML in the manner of kubectl. What users wrote is shown, never obeyed by a terminal."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import click

# Control characters, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLUMN_GAP = "   "


def safe_text(text: str, *, keep_lines: bool = False) -> str:
    """`text` with every control character written as its escape."""
    if text.isprintable():
        return text
    kept = "\n\t" if keep_lines else ""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in kept else ascii(found[0])[1:-1], text)


def echo(text: str, *, err: bool = False) -> None:
    """Print lines that may hold users' text."""
    click.echo(safe_text(text, keep_lines=True), err=err)


class Table:
    """Aligned columns. They only ever widen, so that rows printed later by a watch line up too."""

    def __init__(self, headers: Sequence[str], *, show_headers: bool = True) -> None:
        self._widths = [0] * len(headers)
        self._unprinted = [[header.upper() for header in headers]] if show_headers else []

    def lines(self, rows: Iterable[Sequence[object]]) -> list[str]:
        cells = [*self._unprinted, *(["" if cell is None else safe_text(str(cell)) for cell in row] for row in rows)]
        self._unprinted = []
        for index, column in enumerate(zip(*cells, strict=True)):
            self._widths[index] = max(self._widths[index], *map(len, column))
        return [_COLUMN_GAP.join(map(str.ljust, row, self._widths)).rstrip() for row in cells]

    def print(self, rows: Iterable[Sequence[object]]) -> None:
        if lines := self.lines(rows):
            click.echo("\n".join(lines))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table with upper-case headers. None is an empty cell."""
    Table(headers).print(rows)


def print_data(data: object, output: str) -> None:
    """Print plain data or msgspec structs as `json` or `yaml`."""
    import msgspec

    if output == "json":
        import json

        # `json.dumps` with an indent gives the same, in ten times as long.
        text = re.sub("[^ -~]+", lambda found: json.dumps(found[0])[1:-1], msgspec.json.encode(data).decode())
        click.echo(msgspec.json.format(text, indent=4))
    else:
        from tidegate.engine.model.yaml_output import as_yaml

        click.echo(as_yaml([msgspec.to_builtins(data, str_keys=True)]), nl=False)


def format_age(seconds: float) -> str:
    """A duration as in kubectl's AGE column: `45s`, `3m8s`, `25m`, `5h10m`, `20h`, `3d4h`, `12d`."""
    whole = max(0, int(seconds))
    minutes, hours, days = whole // 60, whole // 3600, whole // 86400
    if whole < 120:
        return f"{whole}s"
    if minutes < 180:
        return f"{minutes}m" + (f"{whole % 60}s" if minutes < 10 and whole % 60 else "")
    if hours < 48:
        return f"{hours}h" + (f"{minutes % 60}m" if hours < 8 and minutes % 60 else "")
    return f"{days}d" + (f"{hours % 24}h" if days < 8 and hours % 24 else "")


def format_time(time_ms: int) -> str:
    """Milliseconds since the epoch, as Kubernetes writes a time."""
    return datetime.fromtimestamp(time_ms // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
