"""Starting a script as people expect, and saying why one cannot start."""

import codecs
import contextlib
import os
import shutil
from pathlib import Path

_FIRST_LINE_BYTES = 256


def _first_line(path: str) -> bytes:
    """Of a regular file that can be read."""
    with contextlib.suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.readline(_FIRST_LINE_BYTES)
    return b""


def with_script_found(argv: list[str], search_path: str | None) -> tuple[list[str], bytes]:
    """The command to start, and its program's first line.

    As with sbatch, a script in the folder needs neither `./` nor the execute permission. PATH still comes first.
    """
    found = shutil.which(argv[0], path=search_path)
    path = found or (argv[0] if "/" in argv[0] else f"./{argv[0]}")
    line = _first_line(path)
    if line.startswith(b"#!"):
        if found or os.access(path, os.X_OK):
            return [argv[0] if found else path, *argv[1:]], line
        interpreter = os.fsdecode(line[2:]).strip(" \t\n").replace("\t", " ").split(" ", 1)
        return [*(word.lstrip(" ") for word in interpreter), path, *argv[1:]], line
    if line and path.endswith(".sh") and not line.startswith(codecs.BOM_UTF8):
        return ["/bin/sh", path, *argv[1:]], line
    return (argv if found or not line else [path, *argv[1:]]), line


def script_fault(line: bytes, error: OSError | None) -> str:
    """What the system's own message leaves out about a script that failed, going by its first line."""
    if line.startswith(codecs.BOM_UTF8):
        return "it starts with a byte order mark, which hides any #! line; save it without one"
    if line.endswith(b"\r\n") and b"\0" not in line:
        return "its first line ends in CRLF, as on Windows; save it with LF line endings, or run dos2unix on it"
    if error and line.startswith(b"#!"):
        return f"its first line is {os.fsdecode(line).strip()!r}, and that cannot be run: {error.strerror}"
    if error and line and b"\0" not in line:
        return "it has no #! line; add one, or put its interpreter before it"
    return ""
