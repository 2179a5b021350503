"""The AS5600 magnetic angle sensor: 4096 counts a turn, on I2C."""

from torklet_protocol.viper import const, micropython, new_bytes, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

ADDRESS = const(0x36)
COUNT_MASK = const(0xFFF)

_CONFIGURATION = const(0x07)
_FASTEST_FILTER = const(0x03)  # 2x: 0.3 ms of lag, where the default has 2.2 ms
_STATUS = const(0x0B)  # then the raw angle; the scaled one has hysteresis at the wrap
_MAGNET_DETECTED = const(0x20)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        part = settings["parts"][0]
        i2c = board.bus(part["bus"])
        high = i2c.readfrom_mem(ADDRESS, _CONFIGURATION, 1)[0]
        i2c.writeto_mem(ADDRESS, _CONFIGURATION, bytes([high | _FASTEST_FILTER]))
        self._read = i2c.readfrom_mem_into
        self._data = new_bytes(3)
        self._alarm = memory["alarm"]
        self._no_magnet = memory[settings["block"]][0]
        self._count = memory["count"][part["joint"] :]
        self._fresh = memory["fresh"][part["joint"] :]

    @micropython.viper
    def sense(self):
        buffer = self._data
        self._read(ADDRESS, _STATUS, buffer)
        data = ptr8(buffer)
        if data[0] & _MAGNET_DETECTED:
            ptr32(self._count)[0] = (data[1] << 8 | data[2]) & COUNT_MASK
            ptr32(self._fresh)[0] = 1
        else:  # the angle is noise, which must never reach the control law
            ptr32(self._alarm)[0] = int(self._no_magnet)
