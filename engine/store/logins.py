"""People's logins, and the Redis ACL users that enforce them.

Redis neither persists nor replicates its users along with its data. So the logins are data, from which the leading
admitter makes the users again on whichever server it finds.
"""

import contextlib
import hashlib
import re
import secrets
from collections.abc import Iterable

import msgspec
import redis

from tidegate.engine.model.basics.errors import shown
from tidegate.engine.protocol.users import Login, Role, user_inbox
from tidegate.engine.store.redis.connection import Connection, StoreError, load_script
from tidegate.engine.store.redis.keys import Keys

MAX_LOGINS = 500
"""The leader looks at every login's inbox in each read."""

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}")
_READING = ["+@read", "-@dangerous", "-scan", "-randomkey", "+select", "+time", "+info", "+ping", "+cluster|slots"]
_RUNNING_WORK = (
    "evalsha script|load del hset hdel hincrby set xadd xtrim expire zadd zrem blpop lpush multi exec discard wait"
)
_decode = msgspec.json.Decoder(Login).decode


class Logins:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._redis = connection
        self._keys = keys

    def all(self) -> list[Login]:
        """By name, with the deleted ones."""
        return sorted(map(_decode, self._redis.hgetall(self._keys.logins).values()), key=lambda login: login.name)

    def version(self) -> str:
        """Empty if there has never been a login."""
        return str((self._redis.hget(self._keys.head, "logins") or b"").decode())

    def living(self) -> list[Login]:
        return [login for login in self.all() if not login.is_deleted]

    def create(self, name: str, role: Role, now_ms: int) -> str:
        """Returns the password, of which only a hash is kept."""
        if not _NAME.fullmatch(name):
            raise StoreError(f"user {shown(name)}: use 1 to 63 letters, digits and _ . -, with no . or - first")
        living = self.living()
        self._require_closed()
        if name in (each.name for each in living) or self._redis.acl_getuser(self._keys.redis_user(name)):
            raise StoreError(f"user {name} exists. For a new password or role, delete the user and create it again")
        if len(living) >= MAX_LOGINS:
            raise StoreError(f"an instance may have at most {MAX_LOGINS} users")
        password = secrets.token_hex(24)
        self._change(Login(name, role, hashlib.sha256(password.encode()).hexdigest(), now_ms))
        return password

    def delete(self, login: Login) -> None:
        """Ends the user's connections. Their work goes on, and their unread commands are still read."""
        self._change(msgspec.structs.replace(login, is_deleted=True))

    def store(self, logins: Iterable[Login]) -> None:
        """The new version tells the leader to read them again."""
        pipe = self._redis.pipeline()
        for login in logins:
            pipe.hset(self._keys.logins, login.name, msgspec.json.encode(login))
        pipe.hset(self._keys.head, "logins", secrets.token_hex(8)).execute()

    def enforce(self, logins: Iterable[Login]) -> None:
        """Makes this server's ACL users match."""
        pipe = self._redis.pipeline(transaction=False)
        for login in logins:
            user = self._keys.redis_user(login.name)
            if login.is_deleted:
                pipe.acl_deluser(user)
            else:
                pipe.execute_command("ACL SETUSER", user, "reset", "on", f"#{login.password_hash}", *self._rules(login))
        # Users may run it, but load no script of their own.
        pipe.script_load(load_script(self._redis, "send").script).execute()
        with contextlib.suppress(redis.ResponseError):  # The server has no `aclfile`.
            self._redis.acl_save()

    def _change(self, login: Login) -> None:
        self.store([login])
        self.enforce([login])

    def _rules(self, login: Login) -> list[str]:
        keys = self._keys
        if login.role == "admin":
            return ["~*", "&*", "+@all"]
        rules = [*_READING, *(f"%R~{pattern}" for pattern in keys.public)]
        if login.role == "user":
            rules += f"%R~{keys.own_prefix(login.name)}*", "+multi", "+exec", "+discard", "+wait"
            rules += f"(+xadd +evalsha ~{keys.inbox(user_inbox(login.name))})", f"(+set ~{keys.mark(login.name)})"
        if login.role == "machine":
            rules += self._machines_rules(login.name)
        return rules

    def _machines_rules(self, name: str) -> list[str]:
        """It can neither write a payload nor put a job on another machine's queue, so it cannot have anything run."""
        keys = self._keys
        runs, owners = f"~{keys.prefix}rq:run:*", (keys.own_prefix(""), keys.own_prefix("*"))
        return [
            *(f"+{command}" for command in _RUNNING_WORK.split()),
            *(f"%R~{prefix}payloads" for prefix in owners),
            *(f"~{prefix}rq:{kind}:*" for prefix in owners for kind in ("output", "result")),
            runs,
            f"~{keys.prefix}rq:tails:*",
            f"~{keys.machine(name)}",
            f"~{keys.mark(name)}",
            f"%R~{keys.settled_of(user_inbox(name))}",
            f"~rq:queue:{keys.machine_queue(name)}",
            f"~rq:job:{keys.job_prefix}*",
            f"(+evalsha +sadd ~{keys.machines} ~{keys.machine(name)})",
            f"(+evalsha +xadd ~{keys.inbox(user_inbox(name))} {runs})",
        ]

    def _require_closed(self) -> None:
        try:
            flags = (self._redis.acl_getuser("default") or {}).get("flags", ())
            self._redis.info("server")
        except redis.exceptions.NoPermissionError:
            raise
        except redis.ResponseError:
            raise StoreError("this server has no ACL users to give. The embedded one, for one, has none") from None
        if "on" in flags and "nopass" in flags:
            raise StoreError(
                "this Redis gives full access without a password, so logins would keep nobody apart. "
                "Set `requirepass` in its configuration, and put that password in Tidegate's own Redis URL"
            )
