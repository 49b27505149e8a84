"""A keeper's loop. Standard input is its socket to the worker, and if that closes, the command is killed."""

import contextlib
import os
import signal
import socket
import sys
from pathlib import Path

from tidegate.adapters.rq.keeper import process_tree
from tidegate.adapters.rq.keeper.alarm import Alarm
from tidegate.adapters.rq.keeper.channel import Channel, Exited, Extend, Late, Launch, Refused, Resumed, Started, Stop
from tidegate.adapters.rq.keeper.command import (
    CannotRunError,
    Command,
    LateError,
    RefusedError,
    enter_folder,
    open_output_file,
)
from tidegate.adapters.rq.keeper.identity import acting_as_owner

_ENDING_SIGNALS = frozenset({signal.SIGTERM, signal.SIGINT, signal.SIGHUP})


class Keeper:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._workers_folder = str(Path.cwd())
        self._must_end = False
        self._signals, wakeup = os.pipe()
        os.set_blocking(self._signals, False)
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        channel.wake_on(self._signals)
        self._alarm = Alarm()
        if self._alarm.descriptor is not None:
            channel.wake_on(self._alarm.descriptor)
        for number in (signal.SIGCHLD, *_ENDING_SIGNALS):
            signal.signal(number, lambda *_: None)
        process_tree.adopt_orphans()
        process_tree.forbid_inspection()  # It is told the environment of each later command.

    def serve(self) -> None:
        while not self._read_signals():
            # Any other message was meant for a command that has ended.
            if isinstance(launch := self._channel.receive(None), Launch):
                try:
                    self._channel.send(self._run(launch))
                except RefusedError as error:
                    self._channel.send(Refused(str(error)))
                except LateError:
                    self._channel.send(Late())
                os.chdir("/")  # So that the command's folder can be unmounted.

    def _run(self, launch: Launch) -> Exited:
        with contextlib.ExitStack() as cleanups:
            launch, self._channel.files = launch._replace(locks=self._channel.files), []
            for lock in launch.locks:
                cleanups.callback(os.close, lock)
            try:
                with acting_as_owner(launch):
                    enter_folder(launch, self._workers_folder)
                    printed, output = os.pipe()
                    files = [printed]
                    cleanups.callback(os.close, printed)
                    cleanups.callback(os.close, output)
                    if launch.output_file:
                        files.append(open_output_file(launch.output_file, keeps_old_output=launch.keeps_old_output))
                        cleanups.callback(os.close, files[-1])
                    command = Command(launch, output)
            except CannotRunError as error:
                self._channel.send(Started(), files)
                _say(output, str(error))
                return Exited(error.exit_code)
            try:
                cleanups.enter_context(process_tree.killed_with_this_process(command.group))
                self._channel.send(Started(command.earlier_cpu_s), files)
                self._watch(command)
            finally:
                self._alarm.set(0)
                exited = command.finish()
            _say(output, command.hint())
            return exited._replace(machine_stops=self._read_signals())

    def _watch(self, command: Command) -> None:
        message = None
        while True:
            must_end = self._read_signals()
            if not command.advance():  # First, so that a command which has ended by itself does not count as stopped.
                return
            if must_end:
                command.stop()
            if isinstance(message, Stop):
                command.stop(at_once=message.at_once)
            elif isinstance(message, Extend) and command.extend(message.deadline):
                self._channel.send(Resumed(command.paused_ms))
            self._alarm.set(command.pause_at)
            message = self._channel.receive(command.seconds_until_due())

    def _read_signals(self) -> bool:
        """Whether this process has been told to end."""
        with contextlib.suppress(BlockingIOError):
            self._must_end |= not _ENDING_SIGNALS.isdisjoint(os.read(self._signals, 4096))
        return self._must_end


def _say(output: int, line: str) -> None:
    if line:
        os.write(output, line.encode(errors="backslashreplace") + b"\n")


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        Keeper(Channel(socket.socket(fileno=sys.stdin.fileno()))).serve()
