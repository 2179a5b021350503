"""Switches and buttons. Each gives 1 while it is closed."""

from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

# One record a switch.
CLOSED = const(0)
OPEN_LEVEL = const(1)
RECORD = const(2)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._records = memory[settings["block"]]
        self._switches = len(settings["parts"])
        self._levels = [board.input(part["pin"], part["pull"]).value for part in settings["parts"]]

    @micropython.viper
    def sense(self):
        records = ptr32(self._records)
        levels = self._levels
        for switch in range(int(self._switches)):
            at = switch * RECORD
            records[at + CLOSED] = int(levels[switch]()) ^ records[at + OPEN_LEVEL]
