"""Incremental encoders, on the chip's counting hardware."""

from torklet_protocol.viper import const, micropython, ptr32, uint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

# One record an encoder.
JOINT = const(0)
_BASE = const(1)  # what has been taken off the hardware's count
RECORD = const(2)
_RECORD_BYTES = const(4 * RECORD)

COUNT_MASK = const(0xFFFFFFF)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        counters = [
            board.encoder(part["unit"], part["a"], part["b"]).value for part in settings["parts"]
        ]
        records = memory[settings["block"]]
        self._parts = (records, memory["count"], memory["fresh"], counters)

    @micropython.viper
    def sense(self):
        records, counts, news, counters = self._parts
        record = ptr32(records)
        count = ptr32(counts)
        fresh = ptr32(news)
        for counter in counters:
            edges = int(counter())
            if edges > COUNT_MASK or edges < -COUNT_MASK:
                # Start again from zero before the count grows into a big integer, which allocates.
                edges = int(counter(0)) & COUNT_MASK
                record[_BASE] = (record[_BASE] + edges) & COUNT_MASK
                edges = 0
            joint = record[JOINT]
            count[joint] = (record[_BASE] + edges) & COUNT_MASK
            fresh[joint] = 1
            record = ptr32(uint(record) + _RECORD_BYTES)
