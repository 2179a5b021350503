"""The simulator's half of `machine`: it applies the chip's limits, and reaches the wiring."""

from array import array
from collections.abc import Callable
from functools import partial
from typing import get_args

from torklet_sim.chips import Chip, PinUse
from torklet_sim.guest.wire import FULL_DUTY, RELEASED
from torklet_sim.hardware import Pin
from torklet_sim.wiring import Wiring


class RefusedError(Exception):
    """The chip cannot do this. The firmware sees a ValueError."""


class Peripherals:
    """The state of one boot. The guest refers to a pin by its handle, and an input by its slot."""

    def __init__(self, chip: Chip, wiring: Wiring) -> None:
        self._chip = chip
        self._wiring = wiring
        self._pins: list[Pin] = []  # by handle, as the firmware first spelled them
        self._pwm_hz: dict[Pin, int] = {}
        self._i2c_pins: dict[int, dict[str, Pin]] = {}
        self._inputs: list[Callable[[], int]] = []
        self._wanted_slots: set[int] = set()
        self._readings = array("q")

    def open_pin(self, pin: Pin) -> tuple[int, dict[str, str | None]]:
        """Its handle, and for each use the reason to refuse it, if any."""
        refusals = {}
        for use in get_args(PinUse):
            problem = self._chip.pin_problem(pin, use)
            refusals[use] = problem and f"pin {pin!r} {problem}"
        if refusals["input"]:
            raise RefusedError(refusals["input"])
        known = [self._chip.canonical_pin(other) for other in self._pins]
        if self._chip.canonical_pin(pin) in known:
            return known.index(self._chip.canonical_pin(pin)), refusals
        self._pins.append(pin)
        return len(known), refusals

    def open_i2c(self, bus_id: int, handles: dict[str, int]) -> None:
        pins = {role: self._pins[handle] for role, handle in handles.items()}
        if problem := self._chip.bus_problem("i2c", bus_id, pins):
            raise RefusedError(problem)
        self._i2c_pins[bus_id] = pins

    def watch_pin(self, handle: int) -> int:
        def read_level() -> int:
            level = self._wiring.read_level(self._pins[handle])
            return RELEASED if level is None else level

        return self._watch(read_level)

    def watch_encoder(self, a: int, b: int) -> int:
        return self._watch(partial(self._wiring.read_encoder, self._pins[a], self._pins[b]))

    def read_inputs(self, wanted_slot: int) -> bytes:
        self._wanted_slots.add(wanted_slot)
        for slot in self._wanted_slots:
            self._readings[slot] = self._inputs[slot]()
        return self._readings.tobytes()

    def set_level(self, handle: int, level: int) -> None:
        self._wiring.set_level(self._pins[handle], None if level == RELEASED else level)

    def set_frequency(self, handle: int, hz: int) -> str | None:
        """Takes effect with the next duty. Returns the reason to refuse it, if any."""
        wanted = {pin: f for pin, f in (self._pwm_hz | {self._pins[handle]: hz}).items() if f}
        problem = self._chip.pwm_problem(wanted)
        if not problem:
            self._pwm_hz = wanted
        return problem

    def set_duty(self, handle: int, duty: int) -> None:
        pin = self._pins[handle]
        self._wiring.set_pwm(pin, self._pwm_hz[pin], duty / FULL_DUTY)

    def transfer_i2c(self, bus_id: int, address: int, data: bytes, reads: int) -> bytes | None:
        return self._wiring.i2c_transfer(bus_id, self._i2c_pins[bus_id], address, data, reads)

    def _watch(self, read: Callable[[], int]) -> int:
        self._inputs.append(read)
        self._readings.append(0)
        return len(self._inputs) - 1
