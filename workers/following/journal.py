"""The latest events by workload, so that a timeline costs no search of the log and outlives its trimming."""

from collections import OrderedDict
from copy import copy
from dataclasses import dataclass, field

from tidegate.engine.protocol import events as facts
from tidegate.engine.protocol.events import Event
from tidegate.engine.protocol.records import Workload
from tidegate.engine.state.state import State

MAX_EVENTS = 200_000
MAX_EVENTS_EACH = 1000

_UNTOLD = (facts.Submitted, facts.Renewed)
"""The record says all there is to say about the one, and the other is a heartbeat."""


@dataclass(slots=True)
class Story:
    workload: Workload
    """The state's own record, which stays here after the state has dropped it."""
    beginning: Workload
    """The record as it was before `events`."""
    events: list[Event] = field(default_factory=list)


class Journal:
    def __init__(self) -> None:
        self._stories: OrderedDict[str, Story] = OrderedDict()
        self._aliases: dict[str, str] = {}
        self._size = 0

    def note(self, state: State, event: Event) -> None:
        """Call before the event is folded."""
        key = event.workload
        if not key or isinstance(event.fact, _UNTOLD):
            return
        workload, story = state.workloads[key], self._stories.get(key)
        if story is None or story.workload is not workload or len(story.events) >= MAX_EVENTS_EACH:
            self._forget(key)
            if story and story.workload is not workload:  # Its name is used again, as a pod group's is.
                self._stories[f"{key} {story.workload.uid}"] = story
                self._size += len(story.events)
            story = self._stories[key] = Story(workload, copy(workload))
            if workload.owner:
                self._aliases[workload.alias] = key
        self._stories.move_to_end(key)
        story.events.append(event)
        self._size += 1
        while self._size > MAX_EVENTS:
            self._forget(next(iter(self._stories)))

    def story(self, state: State, key: str) -> Story | None:
        """Of the workload that has this name or its owner's, or else of the last that had."""
        workload = state.find(key)
        story = self._stories.get(workload.key if workload else self._aliases.get(key, key))
        return story if workload is None or (story and story.workload is workload) else Story(workload, workload)

    def stories(self, state: State, namespace: str) -> list[Story]:
        """Of all the namespace's workloads, those that are gone included, oldest first."""
        prefix = f"{namespace}/"
        told = {story.workload.seq: story for key, story in self._stories.items() if key.startswith(prefix)}
        untold = (each for each in state.workloads.values() if each.namespace == namespace and each.seq not in told)
        return sorted([*told.values(), *(Story(each, each) for each in untold)], key=lambda each: each.workload.seq)

    def _forget(self, key: str) -> None:
        if story := self._stories.pop(key, None):
            self._size -= len(story.events)
            if self._aliases.get(story.workload.alias) == key:
                del self._aliases[story.workload.alias]
