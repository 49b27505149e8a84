"""Choosing workloads by who owns them."""

from typing import NamedTuple

from tidegate.engine.client.session import Session
from tidegate.engine.defaults import unix_user
from tidegate.engine.protocol.arrays import Work


class OwnerFilter(NamedTuple):
    user: str
    is_proven: bool | None = None
    """None takes both a login and a Unix user of that name."""

    def matches(self, work: Work) -> bool:
        return work.user == self.user and self.is_proven in (None, work.user_proven)


def own_work(session: Session) -> OwnerFilter:
    """What this session's own submissions look like."""
    return OwnerFilter(session.store.login or unix_user(), bool(session.store.login))
