"""ESP32, ESP32-S3 and ESP32-C3: any peripheral can use almost any pin."""

import machine

from torklet_firmware.boards.board import I2C_TIMEOUT_US, Board

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Port(Board):
    def __init__(self, buses: "dict[str, dict[str, Any]]") -> None:
        super().__init__(buses)
        try:
            machine.freq(240_000_000)  # it boots at 160 MHz
        except ValueError:
            pass  # which is all that a C3 has

    def open_i2c(self, bus: "dict[str, Any]") -> "machine.I2C":
        scl, sda = machine.Pin(bus["scl"]), machine.Pin(bus["sda"])
        return machine.I2C(
            bus["id"], scl=scl, sda=sda, freq=bus["frequency_hz"], timeout=I2C_TIMEOUT_US
        )
