"""`--as-owner`: which Unix user a command runs as, and what it gets in place of root's environment."""

import os
import pwd
from collections.abc import Mapping
from typing import NamedTuple

from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import InvalidTaskError

_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "LANG", "TZ", "OMP_NUM_THREADS")
_KEPT_PREFIXES = ("LC_", "NCCL_", "GLOO_")


class UnixUser(NamedTuple):
    uid: int
    gids: list[int]
    """The primary group comes first."""
    env: dict[str, str]


def unix_owner(workload: Workload, workers_env: Mapping[str, str]) -> UnixUser:
    """A name that the sender only claims counts for nothing."""
    if not workload.login:
        raise InvalidTaskError(
            "this worker runs commands as their owners, and no Redis login proves who owns this one. "
            "Submit with the URL from `tidegate create user NAME`"
        )
    try:
        user = pwd.getpwnam(workload.login)
    except KeyError:
        raise InvalidTaskError(f"{os.uname().nodename} has no Unix user {workload.login}") from None
    if user.pw_uid == 0:
        raise InvalidTaskError("--as-owner runs nothing as root")
    env = {
        name: text for name, text in workers_env.items() if name in _KEPT_VARIABLES or name.startswith(_KEPT_PREFIXES)
    }
    env |= {"HOME": user.pw_dir, "USER": user.pw_name, "LOGNAME": user.pw_name, "SHELL": user.pw_shell}
    return UnixUser(user.pw_uid, list(dict.fromkeys((user.pw_gid, *os.getgrouplist(user.pw_name, user.pw_gid)))), env)
