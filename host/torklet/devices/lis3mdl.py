"""ST's LIS3MDL compass. Scales are those of ST's own driver, lis3mdl-pid."""

from typing import Any, Literal

from torklet.devices.base import Compass, Timing
from torklet.schema import Vector

_COUNTS_PER_GAUSS = {4: 6842, 8: 3421, 12: 2281, 16: 1711}  # in the order of their codes


class Settings(Compass):
    bus: str
    address: Literal[0x1C, 0x1E] = 0x1C
    range_gauss: Literal[4, 8, 12, 16] = 4
    mounting: Vector | None = None  # by default the IMU's

    BUS_KINDS = ("i2c",)

    def sample_rate_hz(self, loop_rate_hz: int) -> float:
        return min(super().sample_rate_hz(loop_rate_hz), 125)

    def transfers(self, timing: Timing) -> list[int]:
        return [10]

    def microtesla_per_count(self) -> float:
        return 100 / _COUNTS_PER_GAUSS[self.range_gauss]

    def own_mounting(self) -> list[float] | None:
        return self.mounting

    def firmware_settings(self, timing: Timing) -> dict[str, Any]:
        range_code = list(_COUNTS_PER_GAUSS).index(self.range_gauss)
        return {"bus": self.bus, "address": self.address, "range_code": range_code}
