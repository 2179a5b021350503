"""Keeps both halves of the lock-step on one core, on Linux.

They take turns, so a second core gains nothing, and waking an idle one can cost more than a turn.
"""

import ctypes
import os
import sys
from contextlib import nullcontext, suppress

if sys.platform == "linux":
    _current_core = ctypes.CDLL(None).sched_getcpu

    class SharedCore:
        """Pins a child and the calling thread for one block. In between, the thread may move."""

        def __init__(self, pid: int) -> None:
            self._pid = pid
            self._core = -1

        def __enter__(self) -> None:
            self._allowed: set[int] = set()
            with suppress(OSError, ValueError):  # a sandbox may forbid it
                self._allowed, core = os.sched_getaffinity(0), _current_core()
                os.sched_setaffinity(0, (core,))
                if core != self._core:
                    self._core = core
                    os.sched_setaffinity(self._pid, (core,))

        def __exit__(self, *_: object) -> None:
            with suppress(OSError):
                os.sched_setaffinity(0, self._allowed)

else:

    class SharedCore(nullcontext[int]):
        """Other systems are left to place them."""
