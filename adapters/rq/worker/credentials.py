"""Keeping a worker's access to Redis from the commands that it runs."""

import os
import re
import sys
from urllib.parse import unquote

from tidegate.adapters.rq.keeper.process_tree import forbid_inspection

_SECRET_VARIABLES = ("TIDEGATE_REDIS_URL", "TIDEGATE_DASHBOARD_TOKEN", "REDISCLI_AUTH", "VALKEYCLI_AUTH")
_PASSWORDS = re.compile(r"://[^/:@]*:([^@]+)@|password=([^&]+)")


def hide_credentials(redis_url: str) -> None:
    """Call before any command starts. Other processes can then find them in no part of this one, or of its forks."""
    passwords = {in_login or in_query for in_login, in_query in _PASSWORDS.findall(redis_url)}
    if passwords:
        _leave_command_line(redis_url)
    forbid_inspection()
    for name, value in list(os.environ.items()):
        if name in _SECRET_VARIABLES or any(_holds(value, password) for password in passwords):
            del os.environ[name]


def _holds(value: str, password: str) -> bool:
    """Alone or as part of a URL. A short password may also be an innocent part of a path."""
    return bool(re.search(rf"(^|[:=]){re.escape(unquote(password))}($|[@&])", unquote(value)))


def _leave_command_line(redis_url: str) -> None:
    """Anyone can read a command line, so the process starts again with the URL in its environment."""
    words = [word for word in sys.orig_argv if word not in ("--redis-url", redis_url, f"--redis-url={redis_url}")]
    if words != sys.orig_argv:
        os.execve(sys.executable, [sys.executable, *words[1:]], {**os.environ, "TIDEGATE_REDIS_URL": redis_url})
