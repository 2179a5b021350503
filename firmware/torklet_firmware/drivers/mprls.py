"""Honeywell's MPR pressure sensors. Each turn collects one conversion and starts the next."""

from torklet_firmware.memory import EMPTY
from torklet_protocol.viper import const, micropython, new_bytes, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

PRESSURE = const(0)  # in counts from zero pressure
COUNT_AT_ZERO = const(1)
ALARM = const(2)
MAX_WAITS = const(3)  # turns that one conversion may take
_WAITS = const(4)
_MUST_START = const(5)
RECORD = const(6)

_CONVERT = b"\xaa\x00\x00"
_FIXED_BITS = const(0xC0)
_POWERED = const(0x40)
_BUSY = const(0x20)
_MEMORY_FAULT = const(0x04)
_SATURATED = const(0x01)
_ETIMEDOUT = const(110)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        part = settings["parts"][0]
        i2c = board.bus(part["bus"])
        self._read = i2c.readfrom_into
        self._write = i2c.writeto
        self._address = part["address"]
        self._data = new_bytes(4)
        self._alarm = memory["alarm"]
        self._record = record = memory[settings["block"]]
        record[_WAITS] = record[_MUST_START] = 0
        board.sleep_ms(10)  # it starts up, or ends a conversion from before our own reset
        self._write(self._address, _CONVERT)

    @micropython.viper
    def sense(self) -> bool:
        record = ptr32(self._record)
        pressure = record[PRESSURE]
        record[PRESSURE] = int(EMPTY)  # and so it stays if this step fails
        if record[_MUST_START]:
            self._write(self._address, _CONVERT)
            record[_MUST_START] = 0
            record[PRESSURE] = pressure
            return False

        self._read(self._address, self._data)
        data = ptr8(self._data)
        status = data[0]
        if status & (_FIXED_BITS | _BUSY) != _POWERED:
            if record[_WAITS] >= record[MAX_WAITS]:
                raise OSError(_ETIMEDOUT)
            record[_WAITS] += 1
            record[PRESSURE] = pressure
            return False
        count = data[1] << 16 | data[2] << 8 | data[3]
        if status & _MEMORY_FAULT:
            ptr32(self._alarm)[0] = record[ALARM]
        elif count and not status & _SATURATED:  # no curve reaches 0: nothing was converted
            record[PRESSURE] = count - record[COUNT_AT_ZERO]
        record[_WAITS] = 0
        record[_MUST_START] = 1
        return True
