"""Collects the garbage of float code between ticks, before the heap fills in the middle of one."""

import gc

from torklet_protocol.messages import COUNTER_MASK
from torklet_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LAST_US = const(0)  # what the last collection took
COUNT = const(1)  # wraps at 2**16
WORDS = const(2)


class Collector:
    def __init__(self, words: memoryview, now_us: "Callable[[], int]", most_turns: int) -> None:
        self._words = words
        self._now_us = now_us
        self._most_turns = most_turns
        self._turns = self._turns_left = 1
        self._free_bytes = _free_bytes()

    def take_turn(self) -> None:
        """Collect when half the free heap should be used, since asking how much is costs time."""
        self._turns_left -= 1
        if self._turns_left:
            return
        start_us, was_free = self._now_us(), _free_bytes()
        gc.collect()
        used, self._free_bytes = self._free_bytes - was_free, _free_bytes()
        turns = self._turns * self._free_bytes // (2 * max(used, 1))
        self._turns = self._turns_left = max(1, min(turns, self._most_turns))
        self._words[LAST_US] = (self._now_us() - start_us) & COUNTER_MASK
        self._words[COUNT] = (self._words[COUNT] + 1) & 0xFFFF


def _free_bytes() -> int:
    return int(gc.mem_free())  # type: ignore[attr-defined]
