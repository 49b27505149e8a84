"""A trace file: one JSON object on each line, a `submit` command with the time that it comes and how long it runs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from tidegate.engine.model.basics.errors import InvalidError, decode
from tidegate.engine.model.files import FileError
from tidegate.engine.protocol.commands import MAX_COMMAND_BYTES, Name, Submit
from tidegate.engine.protocol.submit_forms import check_submit

MAX_TRACE_BYTES = 256 * 1024 * 1024

_Seconds = Annotated[float, Meta(ge=0, le=10**10)]


class Arrival(Submit, kw_only=True):
    name: Name = ""
    at_seconds: _Seconds
    run_seconds: _Seconds


def read_trace(path: Path) -> list[Arrival]:
    """A workload that has no name is called after its line."""
    arrivals = []
    for number, line in _lines(path):
        try:
            if len(line) > MAX_COMMAND_BYTES:
                raise InvalidError("", f"is over the limit of {MAX_COMMAND_BYTES} bytes")
            arrival = decode(line, Arrival)
            arrival.name = arrival.name or f"line-{number}"
            check_submit(arrival)
        except InvalidError as error:
            raise FileError(f"{path}, line {number}", error.field, error.problem) from None
        arrivals.append(arrival)
    if not arrivals:
        raise FileError(str(path), "", "no workloads found")
    return arrivals


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TRACE_BYTES + 1) if path.stat().st_size <= MAX_TRACE_BYTES else None
    except OSError as error:
        raise FileError(str(path), "", f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FileError(str(path), "", "is not UTF-8 text: save it as UTF-8") from None
    if text is None or len(text) > MAX_TRACE_BYTES:
        raise FileError(str(path), "", f"is larger than {MAX_TRACE_BYTES >> 20} MiB")
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
