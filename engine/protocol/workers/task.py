"""What an RQ worker is asked to run. It is a submission's `payload`, of which the admitter reads only `pool`."""

import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from tidegate.engine.errors import TidegateError
from tidegate.engine.model.basics.errors import InvalidError, convert
from tidegate.engine.protocol.records import Workload, WorkloadSpec

DEFAULT_POOL = "default"
DEFAULT_GRACE_SECONDS = 30
POOL_PATTERN = r"\A[a-z0-9][-a-z0-9]{0,62}\Z"

_Argument = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z", extra={"rule": "text without NUL"})]
_VariableName = Annotated[str, msgspec.Meta(pattern=r"\A[^=\x00]+\Z", extra={"rule": "a name without ="})]
_FunctionName = Annotated[str, msgspec.Meta(pattern=r"\A\w+(\.\w+)*:\w+\Z", extra={"rule": "module:name"})]
_OutputPattern = Annotated[
    str,
    msgspec.Meta(
        pattern=r"\A([^%\x00]|%[xjat%])+\Z",
        extra={"rule": "a file's name, in which % is followed by x (name), j (member), a (index), t (rank) or %"},
    ),
]


class InvalidTaskError(TidegateError):
    """A payload that no worker could run."""


class Task(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    """Either a `command`, with its environment and folder, or a `function` as `module:name`, with JSON arguments."""

    command: list[_Argument] = []
    env: dict[_VariableName, _Argument] = {}
    working_dir: _Argument | None = None
    submit_dir: _Argument | None = None
    """The folder to run in, unless `working_dir` is given."""
    path: _Argument | None = None
    """The submitter's PATH."""
    program: _Argument | None = None
    """Where that found the command's first word. A worker that shares no files ignores these three."""
    output: _OutputPattern | None = None
    """A file for all that it prints."""
    function: _FunctionName | None = None
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    chunk: list[list[Any]] = []
    """If given, the function is called with each of these after `args`, and the result is the list of its results."""
    pool: Annotated[str, msgspec.Meta(pattern=POOL_PATTERN)] = DEFAULT_POOL
    grace_seconds: Annotated[int, msgspec.Meta(ge=0, le=86_400)] = DEFAULT_GRACE_SECONDS

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.function):
            raise ValueError("give either `command` or `function`")
        if self.command and (self.args or self.kwargs or self.chunk):
            raise ValueError("`args`, `kwargs` and `chunk` are for a function")
        # PYTHONPATH or another folder would swap the code behind a module name that a worker allows.
        if self.function and any((self.env, self.working_dir, self.submit_dir, self.path, self.program, self.output)):
            raise ValueError("`env`, `workingDir`, `submitDir`, `path`, `program` and `output` are for a command")


def read_task(payload: object) -> Task:
    if payload is None:
        raise InvalidTaskError("payload: the rq executor needs a `command` or a `function`")
    try:
        return convert(payload, Task)
    except InvalidError as error:
        raise InvalidTaskError(str(error.under("payload"))) from None


def pool_named(payload: Mapping[str, Any] | None) -> str:
    """A payload with a faulty `pool` fails when it is to start, like any other that is faulty."""
    pool = (payload or {}).get("pool")
    return pool if isinstance(pool, str) and re.match(POOL_PATTERN, pool) else DEFAULT_POOL


def rank_count(workload: WorkloadSpec) -> int:
    first = workload.pod_sets[0]
    return first.count if first.one_per_node else 1


def output_path(pattern: str, workload: WorkloadSpec, rank: int = 0) -> tuple[str, bool]:
    """The file that `Task.output` names, and whether other ranks, or members of its array, write there too."""
    member = workload.array
    name, index = (member.name, member.index) if member else (workload.name, 0)
    values = {"%x": name, "%j": workload.name, "%a": str(index), "%t": str(rank), "%%": "%"}
    used = set(re.findall("%.", pattern))
    is_shared = (bool(member) and not {"%j", "%a"} & used) or (rank_count(workload) > 1 and "%t" not in used)
    return re.sub("%.", lambda found: values[found[0]], pattern), is_shared


def run_id(workload_key: str, uid: str, attempt: int, rank: int = 0) -> str:
    """Names one rank of an attempt. A digest, as clients choose uids and RQ allows few characters in a job's ID."""
    digest = hashlib.blake2b(f"{workload_key}/{uid}".encode(), digest_size=12).hexdigest()
    return f"{digest}r{rank}-{attempt}" if rank else f"{digest}-{attempt}"


def run_ids(workload: Workload) -> list[str]:
    """Of its present attempt, by rank."""
    ranks = len(workload.hosts) if workload.pod_sets[0].one_per_node else 1
    return [run_id(workload.key, workload.uid, workload.attempt, rank) for rank in range(ranks or 1)]
