"""`Client`: apply queues, submit work, and hold quota, from Python."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, Unpack

from tidegate.engine.client.array_handle import ArrayHandle
from tidegate.engine.client.errors import NotFoundError
from tidegate.engine.client.futures.executor import FunctionExecutor
from tidegate.engine.client.handle import WorkloadHandle
from tidegate.engine.client.objects.changes import plan_changes, send_changes
from tidegate.engine.client.reading.lookup import list_workloads, named_work
from tidegate.engine.client.reading.selectors import parse_selector
from tidegate.engine.client.reservation import Reservation
from tidegate.engine.client.session import OUTAGE_S, Session
from tidegate.engine.client.work.arrays import ArrayRequest, array_members
from tidegate.engine.client.work.calls import Function, function_task
from tidegate.engine.client.work.guards import require_queues
from tidegate.engine.client.work.sending import send_submits
from tidegate.engine.client.work.submissions import SubmitOptions, manifest_submit, short_submit
from tidegate.engine.defaults import DEFAULT_NAMESPACE, default_instance, default_redis_url
from tidegate.engine.model.files import Document, read_documents
from tidegate.engine.protocol.arrays import Array
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.protocol.executors import DEFAULT_EXECUTOR, Executor
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.workers.task import DEFAULT_GRACE_SECONDS, DEFAULT_POOL

_DEFAULT_LEASE_S = 60


class Client:
    """Safe to share between threads. It connects at its first call.

    Once Redis has answered, a call rides out up to `outage_s` without it, or without an admitter while waiting.
    """

    def __init__(
        self,
        redis_url: str | None = None,
        *,
        instance: str | None = None,
        namespace: str | None = None,
        outage_s: float = OUTAGE_S,
    ) -> None:
        self._session = Session(redis_url or default_redis_url(), instance or default_instance(), outage_s)
        self._namespace = namespace

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.store.close()

    def apply(self, *manifests: str | Path | Mapping[str, Any]) -> None:
        """Create or change objects, given as files, folders or plain data. If one is invalid, none is applied."""
        documents = [
            document
            for number, each in enumerate(manifests, 1)
            for document in (
                [Document(dict(each), f"manifest {number}")] if isinstance(each, Mapping) else read_documents([each])
            )
        ]
        send_changes(self._session, plan_changes(self._session, documents, self._namespace))

    def submit(self, **options: Unpack[SubmitOptions]) -> WorkloadHandle:
        """Queue work that you run yourself once it is admitted, and then `finish`. See also `reserve`."""
        return self._send(short_submit(self._options(options)))

    def submit_manifest(
        self, manifest: Mapping[str, Any], *, executor: Executor = DEFAULT_EXECUTOR, **options: Unpack[SubmitOptions]
    ) -> WorkloadHandle:
        """Queue a Job or Workload. With the `kubernetes` executor, the Job is created when it is admitted."""
        return self._send(manifest_submit(Document(dict(manifest), "manifest"), self._options(options), executor))

    def submit_command(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str] | None = None,
        working_dir: str | os.PathLike[str] | None = None,
        output: str | os.PathLike[str] | None = None,
        pool: str = DEFAULT_POOL,
        grace_seconds: int = DEFAULT_GRACE_SECONDS,
        **options: Unpack[SubmitOptions],
    ) -> WorkloadHandle:
        """Queue a program and its arguments for a worker. No shell is involved."""
        task = _command_task(command, env, working_dir, output, pool, grace_seconds)
        return self._send(short_submit(self._options(options), task))

    def submit_array(
        self,
        command: Sequence[str | os.PathLike[str]],
        indexes: Iterable[int],
        *,
        max_running: int | None = None,
        env: Mapping[str, str] | None = None,
        working_dir: str | os.PathLike[str] | None = None,
        output: str | os.PathLike[str] | None = None,
        pool: str = DEFAULT_POOL,
        grace_seconds: int = DEFAULT_GRACE_SECONDS,
        **options: Unpack[SubmitOptions],
    ) -> ArrayHandle:
        """Queue a command once for each index, which it finds in `TIDEGATE_ARRAY_INDEX`, `max_running` at a time."""
        submit = short_submit(
            self._options(options), _command_task(command, env, working_dir, output, pool, grace_seconds)
        )
        members = array_members(submit, ArrayRequest(indexes, max_running))
        require_queues(self._session, [submit])
        send_submits(self._session, members)
        return self.array(submit.name, submit.namespace)

    def submit_function(
        self,
        function: Function,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        pool: str = DEFAULT_POOL,
        grace_seconds: int = DEFAULT_GRACE_SECONDS,
        **options: Unpack[SubmitOptions],
    ) -> WorkloadHandle:
        """Queue a call, for a worker that can import the function (or `"module:name"`). Nothing is pickled."""
        task = function_task(function, args, kwargs) | {"pool": pool, "graceSeconds": grace_seconds}
        return self._send(short_submit(self._options(options), task))

    def executor(
        self, *, pool: str = DEFAULT_POOL, grace_seconds: int = DEFAULT_GRACE_SECONDS, **options: Unpack[SubmitOptions]
    ) -> FunctionExecutor:
        """A `concurrent.futures.Executor`. The options hold for each of its calls, and `name` begins their names."""
        return FunctionExecutor(self._session, self._options(options), {"pool": pool, "graceSeconds": grace_seconds})

    @contextlib.contextmanager
    def reserve(self, *, timeout_s: float | None = None, **options: Unpack[SubmitOptions]) -> Iterator[Reservation]:
        """Wait for admission, hold the quota while the block runs, and finish as the block does.

        The quota is on a lease, which a thread renews: if this process dies, it comes back within `lease_seconds`.
        """
        if options.get("retries"):
            raise TypeError("reserve takes no retries: a block cannot be run again, so loop around it instead")
        lease_s = options.setdefault("lease_seconds", _DEFAULT_LEASE_S)
        reservation = Reservation(self._session, self.submit(**options), lease_s)
        try:
            reservation._open(timeout_s)
            yield reservation
        except BaseException as error:
            reservation._close(error)
            raise
        reservation._close(None)

    def workload(self, name: str, namespace: str | None = None) -> WorkloadHandle:
        """An existing workload, by its own name or by its Job's."""
        found = named_work(self._session, namespace or self._namespace or DEFAULT_NAMESPACE, name)
        if isinstance(found, Array):
            raise NotFoundError(f"{found.key} is an array: use `array`, or name one of its members")
        return WorkloadHandle(self._session, found.namespace, found.name, found.uid)

    def array(self, name: str, namespace: str | None = None) -> ArrayHandle:
        """An existing array."""
        found = named_work(self._session, namespace or self._namespace or DEFAULT_NAMESPACE, name)
        if not isinstance(found, Array):
            raise NotFoundError(f"{found.key} is not an array: use `workload`")
        return ArrayHandle(self._session, found)

    def workloads(self, selector: str | None = None, *, all_namespaces: bool = False) -> list[Workload]:
        """The records of the workloads whose labels match, as with `-l`."""
        namespace = None if all_namespaces else self._namespace or DEFAULT_NAMESPACE
        return list_workloads(self._session, namespace, parse_selector(selector))

    def _options(self, options: SubmitOptions) -> SubmitOptions:
        return {"namespace": self._namespace, **options} if self._namespace else options

    def _send(self, submit: Submit) -> WorkloadHandle:
        require_queues(self._session, [submit])
        self._session.ask(submit)
        return WorkloadHandle(self._session, submit.namespace, submit.name, submit.uid)


def _command_task(
    command: Sequence[str | os.PathLike[str]],
    env: Mapping[str, str] | None,
    working_dir: str | os.PathLike[str] | None,
    output: str | os.PathLike[str] | None,
    pool: str,
    grace_seconds: int,
) -> dict[str, Any]:
    if isinstance(command, str):
        raise TypeError("a command is a list of arguments, such as ['python', 'train.py']")
    words = [os.fspath(word) for word in command]
    task = {"command": words, "env": dict(env or {}), "output": output and os.fspath(output)}
    return task | {"workingDir": working_dir and os.fspath(working_dir), "pool": pool, "graceSeconds": grace_seconds}
