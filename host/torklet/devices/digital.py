"""A switch or button."""

from typing import Any

from torklet.devices.base import Place, Reading, Sensor, Timing
from torklet.schema import Pin
from torklet_firmware.drivers import digital
from torklet_sim.chips import PinUse


class Settings(Sensor):
    pin: Pin
    active_low: bool = True
    pull: bool = True  # the chip's own resistor, towards the open level

    SHARES_DRIVER = True

    def pins(self) -> dict[str, PinUse]:
        return {"pin": "pull" if self.pull else "input"}

    def readings(self) -> list[Reading]:
        return [Reading("", "", 1.0, 1)]

    def firmware_settings(self, timing: Timing) -> dict[str, Any]:
        pull = ("up" if self.active_low else "down") if self.pull else None
        return {"pin": self.pin, "pull": pull}

    def record(self, place: Place) -> list[int]:
        words = [0] * digital.RECORD
        words[digital.OPEN_LEVEL] = int(self.active_low)
        return words
