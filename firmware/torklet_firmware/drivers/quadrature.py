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


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._records = memory[settings["block"]]
        self._count = memory["count"]
        self._fresh = memory["fresh"]
        self._encoders = len(settings["parts"])
        self._counters = [
            board.encoder(part["unit"], part["a"], part["b"]).value for part in settings["parts"]
        ]

    @micropython.viper
    def sense(self):
        records = ptr32(self._records)
        count = ptr32(self._count)
        fresh = ptr32(self._fresh)
        counters = self._counters
        for encoder in range(int(self._encoders)):
            at = encoder * RECORD
            edges = int(counters[encoder]())
            if edges > COUNT_MASK or edges < -COUNT_MASK:
                # Start again from zero before the count grows into a big integer, which allocates.
                edges = int(counters[encoder](0)) & COUNT_MASK
                records[at + _BASE] = (records[at + _BASE] + edges) & COUNT_MASK
                edges = 0
            count[records[at + JOINT]] = (records[at + _BASE] + edges) & COUNT_MASK
            fresh[records[at + JOINT]] = 1
