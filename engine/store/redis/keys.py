"""The names of an instance's keys. They share one hash tag, so that a script may touch them all in a cluster."""

FORMAT = 2
"""The version of everything stored. Data of a later version is refused untouched."""

DEFAULT_INSTANCE = "tidegate"


class Keys:
    def __init__(self, instance: str = DEFAULT_INSTANCE) -> None:
        self.prefix = prefix = f"{{{instance}}}:"
        self.inboxes = {"submissions": prefix + "submissions", "control": prefix + "control"}
        self.settled = {"submissions": prefix + "settled", "control": prefix + "settled:control"}
        self.log = prefix + "admissions"
        self.head = prefix + "head"
        """Hash: `format`, `tail` (last event), `commit` (last batch), `archive`, each inbox's last entry read, and
        `clock_offset` (the log's time minus Redis's, in ms)."""
        self.staged = prefix + "staged"
        """Hash: the pieces of a batch that is too large for one request, until it is committed."""
        self.quota = prefix + "quota"
        """Hash: quota cell to its limits and parent, as `commit.lua` reads them."""
        self.usage = prefix + "usage"
        """Hash: quota cell to the amount reserved, which only `commit.lua` computes."""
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
        single = (key for key in vars(self).values() if isinstance(key, str) and key not in (self.prefix, self.head))
        return [*single, *self.inboxes.values(), *self.settled.values()]

    def lease(self, role: str) -> str:
        return f"{self.prefix}lease:{role}"
