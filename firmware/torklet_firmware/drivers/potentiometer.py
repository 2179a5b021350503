"""Potentiometers as joint sensors, with their tracks across the ADC's supply."""

from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

FULL_SCALE = const(0xFFFF)
END_COUNTS = const(1300)  # 2 % of the track: so near a rail, a reading is a broken wire

# One record a potentiometer.
JOINT = const(0)
ALARM = const(1)  # for ground; the supply is the next
_WAS_AT_RAIL = const(2)
RECORD = const(3)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._records = memory[settings["block"]]
        self._count = memory["count"]
        self._fresh = memory["fresh"]
        self._alarm = memory["alarm"]
        self._inputs = len(settings["parts"])
        self._adcs = [board.adc(part["pin"]).read_u16 for part in settings["parts"]]

    @micropython.viper
    def sense(self):
        records = ptr32(self._records)
        count = ptr32(self._count)
        fresh = ptr32(self._fresh)
        adcs = self._adcs
        for number in range(int(self._inputs)):
            at = number * RECORD
            sample = int(adcs[number]())
            if sample > END_COUNTS and sample < FULL_SCALE - END_COUNTS:
                count[records[at + JOINT]] = sample
                fresh[records[at + JOINT]] = 1
                records[at + _WAS_AT_RAIL] = 0
            elif records[at + _WAS_AT_RAIL]:
                ptr32(self._alarm)[0] = records[at + ALARM] + (sample >> 15)
            else:
                records[at + _WAS_AT_RAIL] = 1  # once is a wiper that skipped
