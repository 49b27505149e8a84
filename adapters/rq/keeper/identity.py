"""Acting as a command's owner, in a keeper that runs as root."""

import contextlib
import os
from collections.abc import Iterator

from tidegate.adapters.rq.keeper.channel import Launch
from tidegate.adapters.rq.keeper.process_tree import forbid_inspection


@contextlib.contextmanager
def acting_as_owner(launch: Launch) -> Iterator[None]:
    """Inside, files are opened with the owner's rights alone. Starting a program drops the saved ID of root too."""
    if launch.uid is None:
        yield
        return
    group, groups = os.getgid(), os.getgroups()
    try:
        os.setgroups(launch.gids)
        os.setresgid(launch.gids[0], launch.gids[0], launch.gids[0])
        os.setresuid(launch.uid, launch.uid, 0)
        forbid_inspection()  # Each change of user resets that.
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(group, group, group)
        os.setgroups(groups)
        forbid_inspection()
