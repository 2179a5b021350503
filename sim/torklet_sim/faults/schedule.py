"""When faults begin and end."""

import heapq
import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from torklet_sim.faults.base import Fault

if TYPE_CHECKING:
    from torklet_sim.board import VirtualBoard


class Schedule:
    """A fault replaces an earlier one of its kind on the same target."""

    def __init__(self, board: "VirtualBoard") -> None:
        self.on_begin: Callable[[Fault], None] | None = None
        self._board = board
        self._changes: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._active: dict[tuple[str, str], Fault] = {}

    def add(self, fault: Fault, time_s: float) -> None:
        """Begin it at that time on the board's `now_s`, or at once if that has passed."""
        if time_s <= self._board.now_s:
            self._begin(fault)
        else:
            self._call_at(time_s, partial(self._begin, fault))

    def is_due(self, time_ns: int) -> bool:
        return bool(self._changes) and self._changes[0][0] <= time_ns

    def pop(self) -> tuple[int, Callable[[], None]]:
        """The time of the next change, and what makes it."""
        time_ns, _, change = heapq.heappop(self._changes)
        return time_ns, change

    def _call_at(self, time_s: float, change: Callable[[], None]) -> None:
        heapq.heappush(self._changes, (round(time_s * 1e6) * 1000, next(self._order), change))

    def _begin(self, fault: Fault) -> None:
        if earlier := self._active.get((fault.kind, fault.target)):
            self._end(earlier)
        self._active[fault.kind, fault.target] = fault
        fault.begin(self._board)
        if math.isfinite(fault.duration_s):
            self._call_at(self._board.now_s + fault.duration_s, partial(self._end, fault))
        if self.on_begin:
            self.on_begin(fault)

    def _end(self, fault: Fault) -> None:
        if self._active.get((fault.kind, fault.target)) is fault:
            del self._active[fault.kind, fault.target]
            fault.end(self._board)
