"""Logins, and the names of what each has to itself."""

from typing import Literal

from tidegate.engine.protocol.records import Inbox, Record

Role = Literal["viewer", "user", "machine", "admin"]

_USER_INBOX = "user:"


class Login(Record):
    """A Redis user that `tidegate create user` made. Its JSON is the entry in the `logins` hash."""

    name: str
    role: Role
    password_hash: str
    created_at: int
    is_deleted: bool = False
    """The entry stays, so that a server which was away at the time drops the user too."""


def user_inbox(login: str) -> Inbox:
    return _USER_INBOX + login


def login_of_inbox(inbox: Inbox) -> str:
    """Empty for the two inboxes that are nobody's own."""
    return inbox.removeprefix(_USER_INBOX) if inbox.startswith(_USER_INBOX) else ""


def payload_reference(login: str, digest: str) -> str:
    return f"{login}/{digest}" if login else digest


def login_of_payload(reference: str) -> str:
    return reference.rpartition("/")[0]
