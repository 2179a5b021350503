"""The board's `gc`: a collection takes its estimated time, and nothing else is modelled.

A PC's objects have other sizes than a board's, so the heap figures here are fixed. To prove that
code allocates nothing, run it under `micropython.heap_lock()`.
"""

from .. import clock
from ..config import chip, timing

_is_enabled = True


def collect() -> None:
    clock.wait_until(clock.catch_up(0) + 1000 * timing["collection_us"])


def mem_free() -> int:
    free_bytes: int = chip["heap_bytes"] // 2  # the firmware's code takes the rest
    return free_bytes


def enable() -> None:
    global _is_enabled
    _is_enabled = True


def disable() -> None:
    global _is_enabled
    _is_enabled = False


def isenabled() -> bool:
    return _is_enabled
