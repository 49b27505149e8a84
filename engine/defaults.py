"""Where a client looks when it is told nothing. The CLI imports this at start-up, so it imports next to nothing."""

import contextlib
import os
from pathlib import Path

DEFAULT_INSTANCE = "tidegate"
DEFAULT_NAMESPACE = "default"
DEV_FOLDER = Path(".tidegate")
DEV_URL_FILE = "redis-url"
COMPOSE_URL_FILE = "compose-url"


def default_redis_url() -> str:
    """TIDEGATE_REDIS_URL, else the server of this folder's `tidegate dev` or Compose, else Redis's own default."""
    if url := os.environ.get("TIDEGATE_REDIS_URL"):
        return url
    # A command on a worker does not get the worker's rights merely by running in its folder.
    for name in () if "TIDEGATE_ATTEMPT" in os.environ else (DEV_URL_FILE, COMPOSE_URL_FILE):
        with contextlib.suppress(OSError):
            return (DEV_FOLDER / name).read_text().strip()
    return "redis://127.0.0.1:6379/0"


def unix_user() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return str(os.getuid())


def default_instance() -> str:
    return os.environ.get("TIDEGATE_INSTANCE") or DEFAULT_INSTANCE
