"""Files that only their owner can read."""

import os
import secrets
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    """Made anew, so that it keeps neither the mode nor the readers of an older file."""
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(text)


def kept_secret(path: Path) -> str:
    """Kept, so that an earlier URL or link still holds. One that others could read is replaced."""
    if path.exists() and not path.stat().st_mode & 0o077 and (kept := path.read_text().strip()):
        return kept
    write_private(path, secret := secrets.token_hex(24))
    return secret
