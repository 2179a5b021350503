"""What the sensor chips share: registers behind I2C, noise, and a mounting."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from torklet_sim.devices._base import Device, SettingsT, SimT, Vector, setting_name
from torklet_sim.engine import mujoco
from torklet_sim.errors import SetupError, suggest
from torklet_sim.hardware import Bus, Part
from torklet_sim.physics import Floats
from torklet_sim.rig import Rig

if TYPE_CHECKING:
    from torklet_sim.world import World

_NOISE_BLOCK = 512


def named_bus(rig: Rig, part: Part, name: str, kind: str = "") -> Bus:
    buses = {key: bus for key, bus in rig.hardware.buses.items() if kind in ("", bus.kind)}
    if name not in buses:
        wanted = f"{kind.upper()} bus".lstrip()
        raise SetupError(
            f"{setting_name(part, 'bus')}: the robot has no {wanted} named {name!r}. "
            + suggest(name, buses)
        )
    return buses[name]


class I2cChip(Device[SettingsT, SimT]):
    """The first byte written sets a register pointer, which then advances with each byte."""

    registers: bytearray  # all 256 addresses
    pointer = 0

    def find_bus(self, rig: Rig, name: str) -> None:
        self.bus = named_bus(rig, self.part, name, "i2c")

    def join_bus(self, world: "World", address: int) -> None:
        self.physics = world.physics
        world.wiring.attach_i2c(self.part.key, self.bus, address, self)

    def transfer(self, write: bytes, read_count: int) -> bytes | None:
        if write:
            self.pointer = write[0]
            for value in write[1:]:
                self.write_register(self.pointer, value)
                self.pointer = self.pointer + self.advances() & 0xFF
        return self.read(read_count) if read_count else b""

    def advances(self) -> bool:
        """Some chips move the pointer on only when told to."""
        return True

    def read_registers(self, count: int) -> bytes:
        if not self.advances():
            return bytes([self.registers[self.pointer]]) * count
        first, end = self.pointer, self.pointer + count
        self.pointer = end & 0xFF
        registers = self.registers if end <= 0x100 else self.registers * (end // 0x100 + 1)
        return bytes(registers[first:end])

    @abstractmethod
    def write_register(self, address: int, value: int) -> None: ...

    @abstractmethod
    def read(self, count: int) -> bytes:
        """Bring the registers up to date, and read from the pointer on."""


def noisy(random: np.random.Generator, mean: Floats, deviation: Floats) -> Iterator[list[float]]:
    """Endless Gaussian vectors, drawn in blocks because a call to numpy costs more than a draw."""
    while True:
        yield from (mean + deviation * random.standard_normal((_NOISE_BLOCK, len(mean)))).tolist()


def unit_noise(random: np.random.Generator) -> Iterator[float]:
    """As `noisy`, for single standard normal numbers."""
    while True:
        yield from random.standard_normal(_NOISE_BLOCK).tolist()


def site_to_chip(mounting: Vector) -> Floats:
    """The matrix from the site's axes to those of a chip with this roll, pitch and yaw in it."""
    quaternion, chip_to_site = np.empty(4), np.empty(9)
    mujoco.mju_euler2Quat(quaternion, mounting, "XYZ")  # about fixed axes: the same as ZYX
    mujoco.mju_quat2Mat(chip_to_site, quaternion)
    return chip_to_site.reshape(3, 3).T
