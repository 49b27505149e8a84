"""Turns what a user asks for into checked `submit` commands, before anything is sent."""

import os
import re
import secrets
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, TypedDict

import msgspec
from msgspec.structs import replace

from tidegate.engine.client.work.amounts import read_amount
from tidegate.engine.model.basics.errors import InvalidError, convert, shown
from tidegate.engine.model.basics.labels import QUEUE_NAME
from tidegate.engine.model.basics.quantity import Quantity
from tidegate.engine.model.files import Document, FileError
from tidegate.engine.model.objects.known_fields import check_known_fields
from tidegate.engine.protocol.commands import Submit
from tidegate.engine.protocol.executors import DEFAULT_EXECUTOR, EXECUTORS, TASK_EXECUTOR, Executor
from tidegate.engine.protocol.submit_forms import (
    AFTER,
    AFTER_ANY,
    RETRIES,
    check_our_annotations,
    check_submit,
    submit_from_manifest,
)
from tidegate.engine.protocol.workers.task import read_task

WORK_KINDS = ("Job", "Workload")

# Kubernetes' alphabet for generated names, which cannot spell a word.
_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_NAME_SUFFIX_LENGTH = 8
_TOPOLOGY_FIELDS = {"require_topology": "required", "prefer_topology": "preferred"}
_ANNOTATION_OF = {"after": AFTER, "after_any": AFTER_ANY, "retries": RETRIES}


class SubmitOptions(TypedDict, total=False):
    """What every way of submitting takes."""

    queue: str
    requests: Mapping[str, Quantity]
    name: str
    namespace: str
    count: int
    nodes: int
    priority: int
    priority_class: str
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    node_selector: Mapping[str, str]
    require_topology: str
    prefer_topology: str
    max_execution_seconds: int
    lease_seconds: int
    after: Sequence[str]
    after_any: Sequence[str]
    retries: int


def generated_name(prefix: str) -> str:
    return prefix[: 50 - _NAME_SUFFIX_LENGTH] + "".join(
        secrets.choice(_NAME_LETTERS) for _ in range(_NAME_SUFFIX_LENGTH)
    )


def short_submit(options: SubmitOptions, task: Mapping[str, Any] | None = None) -> Submit:
    """For a worker if there is a task, else for the client to run."""
    base = Submit(name=generated_name(_name_prefix(task or {})), queue="", uid=str(uuid.uuid4()))
    if task is None:
        return _with_options(base, {"requests": {"cpu": 1}, **options})
    checked = read_task(task)
    if checked.command:
        here = Path.cwd()
        folder = checked.working_dir and str(here / checked.working_dir)
        checked = replace(checked, submit_dir=str(here), working_dir=folder, path=os.environ.get("PATH"))
        checked = replace(checked, program=_found_on_path(checked.command[0]))
    # The engine adds a CPU, as it knows whether the queue counts them.
    return _with_options(replace(base, executor=TASK_EXECUTOR, payload=msgspec.to_builtins(checked)), options)


def manifest_submit(document: Document, options: SubmitOptions, executor: Executor = DEFAULT_EXECUTOR) -> Submit:
    """A Job or Workload as a new workload. Options override the manifest, but its namespace must agree with theirs."""
    if document.data.get("kind") not in WORK_KINDS:
        document.parse()
        raise FileError(document.source, "kind", "only a Job or Workload is submitted; use `tidegate apply` for this")
    try:
        data = in_namespace(document.data, options.get("namespace"))
        if data["kind"] not in EXECUTORS[executor].manifest_kinds:
            raise InvalidError("kind", f"the {executor} executor cannot run a {data['kind']}")
        if "name" in options and isinstance(data.get("metadata"), dict):
            data["metadata"]["name"] = options["name"]
        check_known_fields(data, data["kind"])
        metadata = Document(data, document.source).parse().metadata
        check_our_annotations(metadata.annotations, metadata.labels, executor, "metadata")
        data["metadata"]["name"] = metadata.name or generated_name(metadata.generate_name)
        if data["kind"] == "Job" and "queue" in options:
            data["metadata"]["labels"] = {**metadata.labels, QUEUE_NAME: options["queue"]}
        elif "queue" in options:
            data["spec"] = {**data["spec"], "queueName": options["queue"]}
        submit = submit_from_manifest({**data, "uid": str(uuid.uuid4()), "executor": executor})
        if "priority_class" in options:
            submit.priority = None  # a Workload's own number would outrank the class
        return _with_options(submit, options)
    except InvalidError as error:
        raise FileError(document.source, error.field, error.problem) from None


def in_namespace(data: dict[str, Any], namespace: str | None) -> dict[str, Any]:
    """A copy of a manifest in the given namespace, and without the identity that a cluster gave it."""
    if not isinstance(metadata := data.get("metadata"), dict):
        return data
    dropped = ("uid", "generation", "creationTimestamp", "deletionTimestamp", "resourceVersion", "ownerReferences")
    metadata = {field: value for field, value in metadata.items() if field not in dropped}
    if namespace and (metadata.get("namespace") or namespace) != namespace:
        problem = f"is {shown(metadata['namespace'])}, but the namespace given is {shown(namespace)}"
        raise InvalidError("metadata.namespace", problem)
    return {**data, "metadata": metadata | ({"namespace": namespace} if namespace else {})}


def _with_options(base: Submit, options: Mapping[str, Any]) -> Submit:
    if unknown := options.keys() - SubmitOptions.__annotations__.keys():
        raise TypeError(f"unknown option {', '.join(sorted(unknown))}")
    given = {name: value for name, value in options.items() if name not in _ANNOTATION_OF}
    if levels := {field: level for option, field in _TOPOLOGY_FIELDS.items() if (level := given.pop(option, None))}:
        given["topology_request"] = levels
    given["labels"] = {**base.labels, **options.get("labels", {})}
    given["annotations"] = {**base.annotations, **options.get("annotations", {})}
    for option, annotation in _ANNOTATION_OF.items():
        if value := options.get(option):
            given["annotations"][annotation] = str(value) if isinstance(value, int | str) else ",".join(value)
    # Through plain data, because only decoding checks types and ranges.
    submit = convert(msgspec.to_builtins(replace(base, **given)), Submit)
    submit.requests = {name: read_amount(name, each, f"requests[{name}]") for name, each in submit.requests.items()}
    check_submit(submit)
    return submit


def _found_on_path(word: str) -> str | None:
    """Only through an absolute part of PATH: the rest depends on the folder that the command runs in."""
    found = "/" not in word and shutil.which(word)
    return found if found and PurePath(found).is_absolute() else None


def _name_prefix(task: Mapping[str, Any]) -> str:
    """`train-` for `python train.py`, and for the function `train`."""
    words = [PurePath(str(word)) for word in task.get("command", [])[:2]]
    scripts = [word for word in words if word.suffix in (".py", ".sh", ".R", ".jl", ".js")]
    label = (scripts or words)[0].stem if words else str(task.get("function", "")).rpartition(":")[2]
    return (re.sub("[^a-z0-9]+", "-", label.lower()).strip("-") or "workload") + "-"
