"""Teensy 4.0 and 4.1: each bus has fixed pins, and refuses to be told them."""

import machine

from torklet_firmware.boards.board import I2C_TIMEOUT_US, Board

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Port(Board):
    def open_i2c(self, bus: "dict[str, Any]") -> "machine.I2C":
        return machine.I2C(bus["id"], freq=bus["frequency_hz"], timeout=I2C_TIMEOUT_US)
