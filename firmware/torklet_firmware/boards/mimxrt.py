"""Teensy 4.0 and 4.1: each bus has fixed pins, and refuses to be told them."""

import machine

from torklet_firmware.boards.board import I2C_TIMEOUT_US, Board
from torklet_firmware.boards.watchdog import Watchdog
from torklet_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.serial_bus import SerialBus

_SHORTEST_WATCHDOG_MS = const(500)
_LONGEST_WATCHDOG_MS = const(128_000)
_WATCHDOG_CONTROL = 0x400B8000  # WDOG1_WCR, in the i.MX RT1060's reference manual
_WATCHDOG_ENABLED = const(0x04)


class Port(Board):
    def __init__(self, buses: "dict[str, dict[str, Any]]") -> None:
        # `reset_cause` does not show a soft reset here, so ask the watchdog itself.
        is_running = bool(machine.mem16[_WATCHDOG_CONTROL] & _WATCHDOG_ENABLED)
        super().__init__(buses, Watchdog(_SHORTEST_WATCHDOG_MS, _LONGEST_WATCHDOG_MS, is_running))

    def open_i2c(self, bus: "dict[str, Any]") -> "machine.I2C":
        try:
            return machine.I2C(bus["id"], freq=bus["frequency_hz"], timeout=I2C_TIMEOUT_US)
        except TypeError:  # older releases take no timeout, and leave a stuck bus to the watchdog
            return machine.I2C(bus["id"], freq=bus["frequency_hz"])

    def open_spi(self, bus: "dict[str, Any]") -> "machine.SPI":
        return machine.SPI(bus["id"], bus["frequency_hz"], polarity=1, phase=1)

    def open_uart(self, bus: "dict[str, Any]") -> "SerialBus":
        return self.serial_bus(bus, machine.UART(bus["id"]))

    def counter(
        self, unit: int, pin: "int | str", direction_pin: "int | str | None"
    ) -> "machine.Counter":
        if direction_pin is None:
            return machine.Counter(unit, self.input(pin))
        return machine.Counter(unit, self.input(pin), direction=self.input(direction_pin))
