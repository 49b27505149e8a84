"""Where a client looks when it is told nothing. The CLI imports this at start-up, so it imports next to nothing."""

import os
from pathlib import Path

DEFAULT_INSTANCE = "tidegate"
DEFAULT_NAMESPACE = "default"
DEV_FOLDER = Path(".tidegate")
DEV_URL_FILE = "redis-url"


def default_redis_url() -> str:
    """TIDEGATE_REDIS_URL, else the server of a `tidegate dev` that runs in this folder, else Redis's own default."""
    if url := os.environ.get("TIDEGATE_REDIS_URL"):
        return url
    try:
        return (DEV_FOLDER / DEV_URL_FILE).read_text().strip()
    except OSError:
        return "redis://127.0.0.1:6379/0"


def unix_user() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return str(os.getuid())


def default_instance() -> str:
    return os.environ.get("TIDEGATE_INSTANCE") or DEFAULT_INSTANCE
