"""Switches and buttons. Each gives 1 while it is pressed."""

from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

# One record a switch.
PRESSED = const(0)
RESTING_LEVEL = const(1)
ALARM = const(2)  # 0 unless it is an emergency stop
RECORD = const(3)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._records = memory[settings["block"]]
        self._alarm = memory["alarm"]
        self._switches = len(settings["parts"])
        self._levels = [board.input(part["pin"], part["pull"]).value for part in settings["parts"]]

    @micropython.viper
    def sense(self):
        records = ptr32(self._records)
        levels = self._levels
        for switch in range(int(self._switches)):
            at = switch * RECORD
            pressed = int(levels[switch]()) ^ records[at + RESTING_LEVEL]
            records[at + PRESSED] = pressed
            if pressed and records[at + ALARM]:
                ptr32(self._alarm)[0] = records[at + ALARM]

    def recover(self) -> None:
        self.sense()  # or the robot could be armed before our next turn
