"""Decodes an inbox entry and hands it to its handler. Whatever is wrong with it becomes a `Rejected` event."""

import array
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import msgspec

from tidegate.engine.fold.decision import Decision
from tidegate.engine.handlers import clusters, edits, nodes, objects, reports, resizing
from tidegate.engine.handlers.confinement import check_confined, is_confined
from tidegate.engine.handlers.intake import adoption, arrays, reruns, submissions
from tidegate.engine.model.basics.errors import InvalidError, decode, shown
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.model.objects.nodes import Node
from tidegate.engine.protocol import commands
from tidegate.engine.protocol.commands import (
    MAX_COMMAND_BYTES,
    MAX_COMMAND_DEPTH,
    Command,
    InboxEntry,
    Submit,
    too_large,
)
from tidegate.engine.protocol.events import Rejected
from tidegate.engine.protocol.records import Workload
from tidegate.engine.protocol.submit_forms import submit_from_manifest

_REPORTS: dict[type[Command], Callable[[Decision, Workload, Any], None]] = {
    commands.Finish: reports.finish,
    commands.Release: reports.release,
    commands.Requeue: reports.requeue,
    commands.Start: reports.start,
    commands.Postpone: reports.postpone,
    commands.Renew: reports.renew,
    commands.Ready: reports.ready,
    commands.Ungate: reports.ungate,
    commands.Reclaim: reports.reclaim,
    commands.Resize: resizing.resize,
    commands.Unhealthy: nodes.unhealthy,
    commands.SetCheck: reports.set_check,
}
_OTHERS: tuple[type[Command], ...] = (
    Submit,
    commands.Adopt,
    commands.Update,
    commands.Cancel,
    commands.Rerun,
    commands.Delete,
    commands.Stop,
    commands.Attach,
    commands.Detach,
    commands.CloseArray,
    commands.Occupy,
    commands.ReportMachine,
    commands.Drain,
)
_TYPES = {kind.op: kind for kind in (*_OTHERS, *_REPORTS)}
_ABOUT_A_WORKLOAD = frozenset(op for op, kind in _TYPES.items() if issubclass(kind, commands.WorkloadCommand))
_WORK_KINDS = ("Workload", commands.WHOLE_JOB)
_MAX_MESSAGE = 2000
_NO_ROOM = "Redis is near its maxmemory, so no new workload is taken; see `tidegate doctor`"
_STEP_OF_BRACKET = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))

_DECODERS: dict[str, msgspec.json.Decoder[Command | dict[str, Any]]] = {
    op: msgspec.json.Decoder(kind) for op, kind in {"apply": dict[str, Any], **_TYPES}.items()
}


def handle(decision: Decision, entry: InboxEntry) -> None:
    if entry.fault or len(entry.data) > MAX_COMMAND_BYTES:
        reject(decision, entry, entry.fault or too_large(len(entry.data)))
        return
    try:
        _handle(decision, entry)
    except InvalidError as error:
        reject(decision, entry, str(error))


def reject(decision: Decision, entry: InboxEntry, message: str) -> None:
    op = entry.op if entry.op in _DECODERS else ""
    decision.emit(Rejected(entry.id, entry.inbox, op, message[:_MAX_MESSAGE]))


def _handle(decision: Decision, entry: InboxEntry) -> None:
    state, op = decision.state, entry.op
    command: Any = _decode(entry)
    workload = None
    if op in _ABOUT_A_WORKLOAD or (op == "delete" and command.kind in _WORK_KINDS):
        workload = state.workloads.get(f"{command.namespace}/{command.name}")
        if workload and command.uid and command.uid != workload.uid:
            workload = None
    if is_confined(state, entry):
        check_confined(state, entry, command, workload)

    if op == "submit":
        # A repeat of an accepted submission must not be rejected.
        if not (entry.has_room or workload or command.uid in state.uids):
            raise InvalidError("", _NO_ROOM)
        submissions.submit(decision, command, entry)
    elif op == "rerun":
        if workload and not entry.has_room:
            raise InvalidError("", _NO_ROOM)
        if workload:
            reruns.rerun(decision, workload, entry)
    elif handler := _REPORTS.get(type(command)):
        if workload and workload.state != "Finished" and reports.is_current(workload, command):
            reports.check_reporter(workload, command, entry)
            handler(decision, workload, command)
    else:
        _handle_other(decision, entry, command, workload)


def _handle_other(decision: Decision, entry: InboxEntry, command: Any, workload: Workload | None) -> None:
    if isinstance(command, commands.Adopt):
        adoption.adopt(decision, command, entry)
    elif isinstance(command, commands.Update):
        if workload and workload.state != "Finished":
            edits.update(decision, workload, command, entry.sender(command.user))
    elif isinstance(command, commands.Cancel):
        if workload and workload.state != "Finished" and not (command.if_waiting and workload.admitted_at):
            edits.cancel(decision, workload, entry.sender(command.user))
    elif isinstance(command, commands.Delete):
        if command.kind == Node.kind:
            nodes.delete(decision, command)
        elif command.kind not in _WORK_KINDS:
            objects.delete(decision, command, entry.sender(command.user))
        elif workload:
            edits.remove(decision, workload, command, entry)
        elif command.kind == commands.WHOLE_JOB and command.uid and entry.inbox == "control":
            edits.remove_unrecorded(decision, f"{command.namespace}/{command.name}")
    elif isinstance(command, commands.CloseArray):
        arrays.close(decision, command)
    elif isinstance(command, commands.Stop):
        objects.stop(decision, command, entry.sender(command.user))
    elif isinstance(command, commands.Attach):
        clusters.attach(decision, command)
    elif isinstance(command, commands.Detach):
        clusters.detach(decision, command)
    elif isinstance(command, commands.Occupy):
        nodes.occupy(decision, command)
    elif isinstance(command, commands.ReportMachine):
        nodes.report_machine(decision, command)
    elif isinstance(command, commands.Drain):
        nodes.drain(decision, command)
    elif isinstance(manifest := parse_manifest(command), Node):
        nodes.apply(decision, manifest)
    else:
        objects.apply(decision, manifest, entry.sender(""))


def _decode(entry: InboxEntry) -> Command | dict[str, Any]:
    op, data = entry.op, entry.data
    decoder = _DECODERS.get(op)
    if decoder is None:
        raise InvalidError("op", f"{shown(op)} is not one of {', '.join(_DECODERS)}" if op else "required")
    if not data:
        raise InvalidError("data", "required")
    if len(data) > MAX_COMMAND_DEPTH and _is_too_deep(data):
        raise InvalidError("data", f"nested more than {MAX_COMMAND_DEPTH} levels deep")
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        return _manifest_or_error(entry)
    except InvalidError as error:
        raise (error if error.field else error.under("data")) from None


def _is_too_deep(data: bytes) -> bool:
    """Looks only at the brackets outside strings, so that nothing is built from what will be refused."""
    if data.count(b"{") + data.count(b"[") <= MAX_COMMAND_DEPTH:
        return False
    outside_strings = b"".join(data.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    steps = array.array("b", outside_strings.translate(_STEP_OF_BRACKET, _NOT_BRACKETS))
    return max(accumulate(steps), default=0) > MAX_COMMAND_DEPTH


def _manifest_or_error(entry: InboxEntry) -> Command | dict[str, Any]:
    """For data that is not the command which its op names. `decode` then fails too, but names the field."""
    op, data = entry.op, entry.data
    if op == "apply":
        return decode(data, dict[str, Any])
    if op == "submit":
        document = decode(data, dict[str, Any])
        if "kind" in document or "apiVersion" in document:
            return submit_from_manifest(document, entry.id)
    return decode(data, _TYPES[op])
