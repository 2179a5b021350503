"""Runs the user's own model of a part, drivers/NAME_model.py. See docs/hardware/custom.md."""

import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import StrictStr

from torklet_sim.devices._base import Byte, Device, PinName
from torklet_sim.devices._chip import named_bus
from torklet_sim.errors import SetupError, SimulationError
from torklet_sim.physics import Actuator
from torklet_sim.rig import Rig

if TYPE_CHECKING:
    from torklet_sim.world import World


@dataclass(frozen=True)
class Settings:
    model_path: StrictStr
    options: dict[str, Any]
    bus: StrictStr | None
    address: Byte | None
    cs: PinName | None
    input: dict[str, PinName]
    output: dict[str, PinName]
    pwm: dict[str, PinName]
    adc: dict[str, PinName]


@dataclass(frozen=True)
class Sim:
    """Nothing: what only the user's model needs goes in `sim.options`."""


class Part:
    """What the user's class is given."""

    def __init__(self, device: "Model", world: "World") -> None:
        settings, joint = device.settings, device.part.joint
        self.options = {**device.part.settings["options"], **settings.options}
        self.model, self.data = world.model, world.data
        self.joint = world.data.joint(joint) if joint else None
        self.random = device.random
        self._physics = world.physics
        pins = settings.output | settings.pwm
        self._outputs = {name: world.wiring.output(pin) for name, pin in pins.items()}

    @property
    def time_s(self) -> float:
        return self._physics.now_us * 1e-6

    def duty(self, name: str) -> float:
        """The share of the time for which the board holds that pin high."""
        return self._outputs[name].duty


class Model(Device[Settings, Sim]):
    """`user` is the instance of the user's class."""

    def fit(self, rig: Rig) -> None:
        self._path = path = Path(self.settings.model_path)
        self._file = f"{path.parent.name}/{path.name}"
        if not path.is_file():
            raise SetupError(
                f"{self.part.key} has no model to simulate it. Add {self._file}, with a class Model"
                " as in docs/hardware/custom.md. A real board needs none."
            )
        name = self.settings.bus
        self._bus = None if name is None else named_bus(rig, self.part, name)
        self._is_actuator = self.part.key == f"joints.{self.part.joint}.actuator"
        if self._is_actuator:
            rig.add_actuator(self.part.key, rig.joint(self.part.joint, self.part.key))

    def connect(self, world: "World") -> None:
        key, settings, wiring, bus = self.part.key, self.settings, world.wiring, self._bus
        self._physics = world.physics
        with self._blame(SetupError):
            kind = runpy.run_path(str(self._path)).get("Model")
            self.user = kind(Part(self, world)) if kind else None
        if self.user is None:
            raise SetupError(f"{self._file} needs a class Model.")
        for name, pin in settings.input.items():
            wiring.attach_level(key, pin, partial(self._method("level", _level), name))
        for name, pin in settings.adc.items():
            wiring.attach_voltage(key, pin, partial(self._method("voltage", _number), name))
        if bus is not None:
            self._answer = self._method("transfer", _bytes)
            if bus.kind == "uart":
                self._port = wiring.attach_uart(key, bus, self)
            elif settings.cs is not None:
                wiring.attach_spi(key, bus, settings.cs, self)
            elif settings.address is not None:
                wiring.attach_i2c(key, bus, settings.address, self)
        if self._is_actuator:
            self._effort = self._method("effort", _number)
            self._motor = Actuator(world.physics, key)
            self._push()

    def transfer(self, data: bytes, read_count: int | None = None) -> Any:
        """For I2C, and for SPI, which reads as much as it writes."""
        count = len(data) if read_count is None else read_count
        return self._answer(bytes(data), count).ljust(count, b"\xff")[:count]

    def receive(self, data: bytes, baud_rate: int, end_us: float) -> None:
        if reply := self._answer(bytes(data), 0):
            self._port.send(reply, baud_rate, end_us)

    def _push(self) -> None:
        self._motor.effort.set(self._effort())
        self._physics.call_at(self._physics.step_end_us, self._push)

    def _method(self, name: str, check: Callable[[Any], Any]) -> Callable[..., Any]:
        if not hasattr(self.user, name):
            raise SetupError(f"{self._file}: Model needs a method {name}() for {self.part.key}.")

        def call(*arguments: Any) -> Any:
            with self._blame(SimulationError, f", in {name}()"):
                return check(getattr(self.user, name)(*arguments))

        return call

    @contextmanager
    def _blame(self, kind: type[Exception], where: str = "") -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            for frame in traceback.extract_tb(error.__traceback__):
                if frame.filename == str(self._path):
                    where = f", line {frame.lineno}"
            raise kind(f"{self._file}{where}: {type(error).__name__}: {error}") from None


def _level(value: Any) -> int:
    return int(bool(value))


def _number(value: Any) -> float:
    if value is None or not isfinite(value):
        raise ValueError(f"it must return a finite number, not {value}")
    return float(value)


def _bytes(value: Any) -> bytes:
    if isinstance(value, int):  # which `bytes` would take for a length
        raise TypeError("it must return bytes, such as bytes([value])")
    return b"" if value is None else bytes(value)
