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
_STATUS = const(0x0B)
_MAGNET_DETECTED = const(0x20)
_RAW_ANGLE = const(0x0C)  # the scaled angle has hysteresis at the wrap
_ENODEV = const(19)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        part = settings["parts"][0]
        i2c = board.bus(part["bus"])
        if not i2c.readfrom_mem(ADDRESS, _STATUS, 1)[0] & _MAGNET_DETECTED:
            raise OSError(_ENODEV)
        high = i2c.readfrom_mem(ADDRESS, _CONFIGURATION, 1)[0]
        i2c.writeto_mem(ADDRESS, _CONFIGURATION, bytes([high | _FASTEST_FILTER]))
        # The register pointer stays on the angle, so each sample is a bare two-byte read.
        i2c.writeto(ADDRESS, bytes([_RAW_ANGLE]))
        self._read = i2c.readfrom_into
        self._data = new_bytes(2)
        self._count = memory["count"][part["joint"] :]
        self._fresh = memory["fresh"][part["joint"] :]

    @micropython.viper
    def sense(self):
        buffer = self._data
        self._read(ADDRESS, buffer)
        data = ptr8(buffer)
        ptr32(self._count)[0] = (data[0] << 8 | data[1]) & COUNT_MASK
        ptr32(self._fresh)[0] = 1
