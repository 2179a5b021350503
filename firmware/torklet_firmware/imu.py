"""Runs the attitude filter on each new IMU sample.

It is scheduled like a device, a tick after the IMU is read, to keep the two out of one tick.
"""

from torklet_firmware.attitude import Attitude
from torklet_firmware.deadline import TICK
from torklet_protocol.viper import const, micropython, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

# The words that drivers write: counts in the chip's frame, then a flag for each kind of news.
GYRO = const(0)
ACCEL = const(3)
MAG = const(6)
MAG_FRESH = const(9)
FRESH = const(10)
# Of the filter's last sample, for the journal.
LAST_TICK = const(11)
HAD_MAG = const(12)
RAW_WORDS = const(13)

_TICK_MASK = const(0x3FFFFFFF)


class Driver:
    def __init__(self, _board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._raw = raw = memory["imu_raw"]
        attitude = Attitude(memory["attitude"], raw, memory["imu_body"], memory["quaternion"])
        self._parts = (memory["deadline"][TICK:], settings["period_ticks"], attitude.update)

    @micropython.viper
    def sense(self):
        raw = ptr32(self._raw)
        if raw[FRESH]:
            raw[FRESH] = 0
            clock, period, update = self._parts
            tick = ptr32(clock)[0]
            ticks = (tick - raw[LAST_TICK]) & _TICK_MASK
            raw[LAST_TICK] = tick
            raw[HAD_MAG] = raw[MAG_FRESH]
            period_ticks = int(period)
            samples = (ticks + (period_ticks >> 1)) // period_ticks
            update(samples if samples else 1)
