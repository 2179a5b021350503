"""Starts the drivers, and gives each its turn on the bus at its own rate."""

from torklet_firmware import stats
from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

# One record a device.
PERIOD_TICKS = const(0)
WAIT_TICKS = const(1)
MAX_MISSES = const(2)
_MISSES = const(3)  # in a row
RECORD = const(4)


@micropython.viper
def _run_due(records: ptr32, tasks: object, count: int, elapsed_ticks: int, on_miss: object) -> int:
    """Run the tasks that are due. Return a device that has missed too many turns, or -1."""
    silent = -1
    for device in range(count):
        at = device * RECORD
        records[at + WAIT_TICKS] -= elapsed_ticks
        if records[at + WAIT_TICKS] <= 0:
            # Each keeps its phase after an overrun, so that slow transfers stay in separate ticks.
            records[at + WAIT_TICKS] = (records[at + WAIT_TICKS] - 1) % records[
                at + PERIOD_TICKS
            ] + 1
            try:
                tasks[device]()  # type: ignore[index]
                records[at + _MISSES] = 0
            except OSError:
                on_miss()  # type: ignore[operator]
                if records[at + _MISSES] < records[at + MAX_MISSES]:
                    records[at + _MISSES] += 1
        if records[at + _MISSES] >= records[at + MAX_MISSES]:
            silent = device
    return silent


def _nothing() -> None:
    pass


class Devices:
    def __init__(self, board: "Board", memory: "Memory", settings: "list[dict[str, Any]]") -> None:
        self._board = board
        self._memory = memory
        self._settings = settings
        self._records = memory["devices"]
        self._stats = memory["stats"]
        self._drivers: list[object] = [None] * len(settings)
        self._tasks: list[Callable[[], object]] = [_nothing] * len(settings)
        self._on_miss = self._count_miss
        self.actuators: list[Callable[[], object]] = []

    def start(self) -> int:
        """Start the drivers that are not running. Return a device that does not answer, or -1."""
        missing = -1
        for device, settings in enumerate(self._settings):
            if self._drivers[device] is None:
                try:
                    self._start_one(device, settings)
                except OSError:
                    missing = device if missing < 0 else missing
        return missing

    def forget(self, device: int) -> None:
        """Have `start` set a sensor up again: one that lost its power has lost its settings."""
        if not hasattr(self._drivers[device], "drive"):
            self._drivers[device] = None
            self._tasks[device] = _nothing
        self._records[device * RECORD + _MISSES] = 0

    def sense(self, elapsed_ticks: int) -> int:
        """Read the sensors that are due. Return a device that has gone silent, or -1."""
        return _run_due(self._records, self._tasks, len(self._tasks), elapsed_ticks, self._on_miss)

    def _start_one(self, device: int, settings: "dict[str, Any]") -> None:
        module = __import__(settings["module"], None, None, ["Driver"])
        driver = module.Driver(self._board, self._memory, settings)
        self._drivers[device] = driver
        self._tasks[device] = getattr(driver, "sense", _nothing)
        if hasattr(driver, "drive"):
            self.actuators.append(driver.drive)

    def _count_miss(self) -> None:
        stats.count(self._stats, stats.BUS_ERRORS)
