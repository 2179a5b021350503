"""Incremental encoders, on the chip's counting hardware."""

from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

# One record an encoder.
JOINT = const(0)
_BASE = const(1)  # what has been taken off the hardware's count
RECORD = const(2)

COUNT_MASK = const(0xFFFFFFF)


@micropython.viper
def _sense(records: ptr32, count: ptr32, fresh: ptr32, counters: object, encoders: int):
    for encoder in range(encoders):
        at = encoder * RECORD
        edges = int(counters[encoder]())  # type: ignore[index]
        if edges > COUNT_MASK or edges < -COUNT_MASK:
            # Start again from zero before the count grows into a big integer, which allocates.
            edges = int(counters[encoder](0))  # type: ignore[index]
            records[at + _BASE] = (records[at + _BASE] + edges) & COUNT_MASK
            edges = 0
        count[records[at + JOINT]] = (records[at + _BASE] + edges) & COUNT_MASK
        fresh[records[at + JOINT]] = 1


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._records = memory[settings["block"]]
        self._count = memory["count"]
        self._fresh = memory["fresh"]
        self._counters = [
            board.encoder(part["unit"], part["a"], part["b"]).value for part in settings["parts"]
        ]

    def sense(self) -> None:
        _sense(self._records, self._count, self._fresh, self._counters, len(self._counters))
