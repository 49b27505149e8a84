"""The names of an instance's keys. They share one hash tag, so that a script may touch them all in a cluster."""

from collections.abc import Iterable

from tidegate.engine.protocol.records import Inbox
from tidegate.engine.protocol.users import login_of_payload, user_inbox

FORMAT = 2
"""The version of everything stored. Data of a later version is refused untouched."""

DEFAULT_INSTANCE = "tidegate"


class Keys:
    def __init__(self, instance: str = DEFAULT_INSTANCE) -> None:
        self._instance = instance
        self.prefix = prefix = f"{{{instance}}}:"
        self.inboxes = {"submissions": prefix + "submissions", "control": prefix + "control"}
        self.settled = {"submissions": prefix + "settled", "control": prefix + "settled:control"}
        self.log = prefix + "admissions"
        self.head = prefix + "head"
        """Hash: `format`, `tail` (last event), `commit` (last batch), `archive`, each inbox's last entry read,
        `logins` (their version) and `clock_offset` (the log's time minus Redis's, in ms)."""
        self.staged = prefix + "staged"
        """Hash: the pieces of a batch that is too large for one request, until it is committed."""
        self.quota = prefix + "quota"
        """Hash: quota cell to its limits and parent, as `commit.lua` reads them."""
        self.usage = prefix + "usage"
        """Hash: quota cell to the amount reserved, which only `commit.lua` computes."""
        self.capacity = prefix + "capacity"
        """Hash: each leaf to the amounts that placed pods can have there."""
        self.placed = prefix + "placed"
        """Hash: each leaf to the amounts reserved there, which only `commit.lua` computes."""
        self.nodes = prefix + "nodes"
        self.workloads = prefix + "workloads"
        self.holders = prefix + "holders"
        """Hash: each workload that holds quota to its executor."""
        self.aliases = prefix + "aliases"
        """Hash: `namespace/name` of a Job, or another owner, to its workload."""
        self.arrays = prefix + "arrays"
        """Hash: `namespace/name` to the array that the name means."""
        self.members = prefix + "members"
        """Hash: `<array's uid>/<position>` to that member's workload."""
        self.payloads = prefix + "payloads"
        """Hash: the payloads of work that no login owns."""
        self.logins = prefix + "logins"
        self.objects = prefix + "objects"
        self.statuses = prefix + "statuses"
        self.waiting = prefix + "waiting"
        self.clusters = prefix + "clusters"
        """Hash: each attached cluster to `synced` or `syncing`."""
        self.snapshots = prefix + "snapshots"
        """Hash: the last event of each complete snapshot to its number of chunks."""
        self.chunks = prefix + "snapshots:chunks"
        """Hash: `<last event>:<number>` to that chunk of a snapshot."""
        self.timings = prefix + "timings"
        """Hash: `<series>:<position>` to that number of a histogram of the admitters' own durations."""

    @property
    def of_engine(self) -> list[str]:
        """All of the above but `head`."""
        single = {key for name, key in vars(self).items() if isinstance(key, str) and not name.startswith("_")}
        return [*sorted(single - {self.prefix, self.head}), *self.inboxes.values(), *self.settled.values()]

    @property
    def public(self) -> list[str]:
        """The patterns of what every login may read. It holds nobody's arguments, environment or output."""
        private = {self.payloads, self.logins, self.staged, *self.inboxes.values()}
        of_rq = (f"{self.prefix}rq:{name}" for name in ("runs", "run:*", "adapter", "pool:*", "machines", "machine:*"))
        return [self.head, *(key for key in self.of_engine if key not in private), self.lease("*"), *of_rq]

    @property
    def machines(self) -> str:
        """Set: the names of the machines that have a heartbeat."""
        return f"{self.prefix}rq:machines"

    def machine(self, name: str) -> str:
        return f"{self.prefix}rq:machine:{name}"

    def machine_queue(self, name: str) -> str:
        """As RQ names it. No pool's queue has an @."""
        return f"{self._instance}@{name}"

    @property
    def job_prefix(self) -> str:
        """Of the IDs of RQ's jobs, whose keys are shared by every instance on a server."""
        return self._instance.replace(".", "_") + "_"

    def own_prefix(self, login: str) -> str:
        """Of the keys that only this login and administrators can read. With no login, the instance's prefix."""
        return f"{self.prefix}{user_inbox(login)}:" if login else self.prefix

    def inbox(self, inbox: Inbox) -> str:
        return self.inboxes.get(inbox) or f"{self.prefix}{inbox}:inbox"

    def settled_of(self, inbox: Inbox) -> str:
        return self.settled.get(inbox) or f"{self.prefix}{inbox}:settled"

    def payloads_of(self, login: str) -> str:
        return self.own_prefix(login) + "payloads"

    def by_payload_hash(self, references: Iterable[str]) -> dict[str, list[str]]:
        """Workloads' `payload` values, by the hash that holds them."""
        hashes: dict[str, list[str]] = {}
        for reference in references:
            hashes.setdefault(self.payloads_of(login_of_payload(reference)), []).append(reference)
        return hashes

    def mark(self, login: str) -> str:
        """Written only so that WAIT has something to wait for."""
        return self.own_prefix(login) + "mark"

    def redis_user(self, login: str) -> str:
        """A server's users are shared by its instances, and by other programs."""
        return f"{self._instance}+{login}"

    def login_of(self, redis_user: str) -> str:
        """Empty for a Redis user that is not one of this instance's logins."""
        return redis_user.partition("+")[2] if redis_user.startswith(self.redis_user("")) else ""

    def lease(self, role: str) -> str:
        return f"{self.prefix}lease:{role}"
