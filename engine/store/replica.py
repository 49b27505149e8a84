"""The folded state, kept up with the log. Standbys, the dashboard and `explain` read through one."""

from tidegate.engine.events import Event
from tidegate.engine.fold import fold
from tidegate.engine.state.agenda import Agenda, Touched
from tidegate.engine.state.state import State
from tidegate.engine.store.connection import StoreError
from tidegate.engine.store.store import Store


class Replica:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.state = State()

    def reset(self) -> None:
        """Forgets the state, which no longer agrees with the log."""
        self.state = State()

    def follow(self, block_ms: int | None = None) -> list[Event]:
        """Folds the next page of events, waiting up to `block_ms` for one, and returns them."""
        state = self.state
        events = self._store.log.read(state.tail, block_ms=block_ms)
        if events and events[0].seq != state.base.seq + 1:
            raise StoreError(f"the log lacks the events between {state.tail} and {events[0].id}")
        fold(events, state)
        # Only a leader acts on these, and a new one starts by looking at everything.
        state.agenda, state.touched = Agenda(), Touched()
        return events

    def catch_up(self) -> State:
        self._store.check_format()
        while self.follow():
            pass
        return self.state
