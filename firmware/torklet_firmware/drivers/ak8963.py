"""The AK8963 compass inside an MPU-9250, reached through that chip's bypass."""

from torklet_firmware import imu
from torklet_firmware.drivers.words import unpack_axes
from torklet_protocol.viper import const, micropython, new_bytes, new_words, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

ADDRESS = const(0x0C)

_STATUS = const(0x02)  # then x y z, then a second status, which must be read to unfreeze them
_MODE = const(0x0A)
_SENSITIVITY = const(0x10)

_OFF = const(0x00)
_FUSE_ACCESS = const(0x0F)
_16_BITS_AT_100_HZ = const(0x16)
_READY = const(0x01)
_OVERFLOW = const(0x08)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        i2c = board.bus(settings["parts"][0]["bus"])

        def enter(mode: int) -> None:
            for step in (_OFF, mode):
                i2c.writeto_mem(ADDRESS, _MODE, bytes([step]))
                board.sleep_ms(1)

        enter(_FUSE_ACCESS)
        self._gains = new_words(3)  # Q8
        for axis, trim in enumerate(i2c.readfrom_mem(ADDRESS, _SENSITIVITY, 3)):
            self._gains[axis] = trim + 128
        enter(_16_BITS_AT_100_HZ)
        self._read = i2c.readfrom_mem_into
        self._data = new_bytes(8)
        self._field = memory["imu_raw"][imu.MAG :]
        self._fresh = memory["imu_raw"][imu.MAG_FRESH :]

    @micropython.viper
    def sense(self):
        self._read(ADDRESS, _STATUS, self._data)
        data = ptr8(self._data)
        if data[0] & _READY and not data[7] & _OVERFLOW:
            unpack_axes(self._data, 1, 1, self._field, 0)
            field = ptr32(self._field)
            gains = ptr32(self._gains)
            # Into the gyro's axes. One more bit is dropped, so that trimmed counts fit 16 bits.
            x = field[0] * gains[0] >> 9
            field[0] = field[1] * gains[1] >> 9
            field[1] = x
            field[2] = -field[2] * gains[2] >> 9
            ptr32(self._fresh)[0] = 1
