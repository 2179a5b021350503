"""The wires between the board's pins and the devices."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Protocol

from torklet_sim.errors import SetupError
from torklet_sim.hardware import Bus, Pin


class Output:
    """What the board puts on one pin. A steady level has no frequency, and a duty of 0 or 1."""

    __slots__ = ("driven", "duty", "frequency_hz", "listeners")

    def __init__(self) -> None:
        self.driven = False
        self.frequency_hz = 0.0
        self.duty = 0.0  # also when released: the devices' inputs have pull-downs
        self.listeners: list[Callable[[], None]] = []


class I2cTarget(Protocol):
    def transfer(self, write: bytes, read_count: int) -> bytes | None:
        """Take `write`, then give `read_count` bytes; or None, for no acknowledgement."""


class Wiring:
    """Everything happens at the world's present time: advance that first."""

    def __init__(self) -> None:
        self._outputs: defaultdict[Pin, Output] = defaultdict(Output)
        self._levels: dict[Pin, Callable[[], int | None]] = {}
        self._encoders: dict[tuple[Pin, Pin], Callable[[], int]] = {}
        self._i2c: dict[tuple[int, int], tuple[Mapping[str, Pin], I2cTarget]] = {}
        self._pulled_up: set[Pin] = set()
        self._owners: dict[str, str] = {}

    # The board's side

    def set_level(self, pin: Pin, level: int | None) -> None:
        """Drive a pin high or low, or release it with None."""
        self.set_pwm(pin, 0.0, 1.0 if level else 0.0)
        self._outputs[pin].driven = level is not None

    def set_pwm(self, pin: Pin, frequency_hz: float, duty: float) -> None:
        """Drive a pin high for the share `duty`, from 0 to 1, of each period."""
        output = self._outputs[pin]
        output.driven = True
        if duty != output.duty or frequency_hz != output.frequency_hz:
            output.frequency_hz = frequency_hz
            output.duty = duty
            for listener in output.listeners:
                listener()

    def release_all(self) -> None:
        """Let go of every pin, as a reset does. The devices keep their state."""
        for pin in self._outputs:
            self.set_level(pin, None)

    def read_level(self, pin: Pin) -> int | None:
        """The level on a pin, or None if it floats. A pin with PWM reads as it mostly is."""
        output = self._outputs.get(pin)
        if output is not None and output.driven:
            return round(output.duty)
        if pin in self._levels:
            return self._levels[pin]()
        return 1 if pin in self._pulled_up else None

    def read_encoder(self, pin_a: Pin, pin_b: Pin) -> int:
        """Signed edges since power-up. Swapped pins count backwards, and wrong ones not at all."""
        if count := self._encoders.get((pin_a, pin_b)):
            return count()
        if count := self._encoders.get((pin_b, pin_a)):
            return -count()
        return 0

    def i2c_transfer(
        self, bus_id: int, pins: Mapping[str, Pin], address: int, write: bytes, read_count: int
    ) -> bytes | None:
        """Write, then read after a repeated start. None if nothing acknowledges."""
        found = self._i2c.get((bus_id, address))
        if found is None or found[0] != pins:
            return None
        return found[1].transfer(write, read_count)

    # The devices' side. `key` names the part, for errors.

    def listen(self, pin: Pin, on_change: Callable[[], None]) -> Output:
        output = self._outputs[pin]
        output.listeners.append(on_change)
        return output

    def attach_level(self, key: str, pin: Pin, level: Callable[[], int | None]) -> None:
        self._claim(key, f"pin {pin}")
        self._levels[pin] = level

    def attach_encoder(self, key: str, pin_a: Pin, pin_b: Pin, count: Callable[[], int]) -> None:
        """A leads B while `count` rises."""
        self.attach_level(key, pin_a, lambda: (count() + 1) >> 1 & 1)
        self.attach_level(key, pin_b, lambda: count() >> 1 & 1)
        self._encoders[pin_a, pin_b] = count

    def attach_i2c(self, key: str, bus: Bus, address: int, target: I2cTarget) -> None:
        self._claim(key, f"address {address:#04x} on I2C bus {bus.id}")
        self._i2c[bus.id, address] = (dict(bus.pins), target)
        self._pulled_up.update(bus.pins.values())  # breakout boards carry the resistors

    def _claim(self, key: str, place: str) -> None:
        if place in self._owners:
            raise SetupError(f"{key}: {self._owners[place]} already has {place}. Move one of them.")
        self._owners[place] = key
