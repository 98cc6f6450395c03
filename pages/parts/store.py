"""Users' work, kept in memory for a limited time so that a refresh loses nothing."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pages.parts.cache import ResultCache, memory_blocks

# After its tab closes, a workspace first loses what can be computed again, and then everything.
RESULTS_KEPT_SECONDS = 60
CLOSED_KEPT_SECONDS = 3600
IDLE_KEPT_SECONDS = 7 * 86400
MAX_CLOSED = 200
MAX_CLOSED_BYTES = 2**30


@dataclass(eq=False)
class Workspace:
    """All that one browser tab has loaded, set and computed. Settings are never edited in place."""

    settings: dict[str, Any] = field(default_factory=dict)
    results: ResultCache = field(default_factory=ResultCache)


@dataclass(frozen=True)
class Visitor:
    """The random secrets that a browser holds: one for all its tabs, and one for this tab."""

    browser: str
    tab: str


@dataclass(eq=False)
class _Seat:
    visitor: Visitor
    workspace: Workspace
    since: float
    is_open: bool = True


class Store:
    """Workspaces by connection. Only a visitor's own secrets lead to an earlier workspace."""

    def __init__(
        self, is_connected: Callable[[str], bool], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._seats: dict[str, _Seat] = {}
        self._replaced: list[str] = []
        self._is_connected, self._clock = is_connected, clock
        self._lock = threading.Lock()

    def open(self, connection: str, visitor: Visitor) -> Workspace:
        with self._lock:
            if connection not in self._seats:
                self._call_the_roll()
                self._seats[connection] = _Seat(visitor, self._inherit(visitor), self._clock())
            self._seats[connection].since = self._clock()
            return self._seats[connection].workspace

    def sweep(self) -> list[str]:
        """Forget what was left too long ago or exceeds the limits. Returns dead connections."""
        with self._lock:
            self._call_the_roll()
            dead, self._replaced = self._replaced, []
            count = size = 0
            for connection, seat in sorted(self._seats.items(), key=lambda item: -item[1].since):
                age = self._clock() - seat.since
                if seat.is_open:
                    expired = age > IDLE_KEPT_SECONDS
                else:
                    count += 1
                    size += sum(memory_blocks(seat.workspace.settings).values())
                    crowded = count > MAX_CLOSED or size > MAX_CLOSED_BYTES
                    expired = crowded or age > CLOSED_KEPT_SECONDS
                    if expired or age > RESULTS_KEPT_SECONDS:
                        seat.workspace.results.clear()
                        dead.append(connection)
                if expired:
                    del self._seats[connection]
            return dead

    def _call_the_roll(self) -> None:
        for connection, seat in self._seats.items():
            if seat.is_open != self._is_connected(connection):
                seat.is_open, seat.since = not seat.is_open, self._clock()

    def _inherit(self, visitor: Visitor) -> Workspace:
        """A refreshed tab takes its work back; a new tab starts from a copy of an open one.

        Another tab's closed work is out of reach, so the next person at a computer finds nothing.
        """
        candidates = [
            (seat.visitor == visitor, not seat.is_open, seat.since, connection)
            for connection, seat in self._seats.items()
            if seat.visitor == visitor or (seat.is_open and seat.visitor.browser == visitor.browser)
        ]
        if not candidates:
            return Workspace()
        _, is_closed, _, connection = max(candidates)
        if is_closed:
            self._replaced.append(connection)
            return self._seats.pop(connection).workspace
        return Workspace(dict(self._seats[connection].workspace.settings))
