"""Switches and buttons. Each gives 1 while it is closed."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._closed = memory[settings["block"]]
        self._levels = [board.input(part["pin"], part["pull"]).value for part in settings["parts"]]
        self._open_levels = [int(part["active_low"]) for part in settings["parts"]]

    def sense(self) -> None:
        for switch in range(len(self._levels)):
            self._closed[switch] = self._levels[switch]() ^ self._open_levels[switch]
