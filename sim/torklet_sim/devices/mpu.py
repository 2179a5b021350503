"""InvenSense's MPU-6050, MPU-6500 and MPU-9250, after their register maps.

Left out: the FIFO, the motion processor, self-test, the offset registers, start-up times and the
chip's own I2C master. Noise has the datasheet's RMS for the chosen bandwidth, but is white.
"""

import math
import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, StrictStr

from torklet_sim.devices._base import Byte, NonNegative, Number, Vector
from torklet_sim.devices._chip import I2cChip, noisy, site_to_chip
from torklet_sim.devices._low_pass import LowPass
from torklet_sim.physics import Floats
from torklet_sim.rig import Rig

if TYPE_CHECKING:
    from torklet_sim.world import World

_SMPLRT_DIV, _CONFIG, _GYRO_CONFIG, _ACCEL_CONFIG, _ACCEL_CONFIG_2 = range(0x19, 0x1E)
_INT_PIN_CFG, _INT_STATUS, _DATA, _DATA_END = 0x37, 0x3A, 0x3B, 0x49
_USER_CTRL, _PWR_MGMT_1, _WHO_AM_I = 0x6A, 0x6B, 0x75
_RESET, _SLEEP, _I2C_MASTER, _BYPASS, _DATA_READY = 0x80, 0x40, 0x20, 0x02, 0x01

_SAMPLE = struct.Struct(">7h")
_ACCEL, _TEMPERATURE, _GYRO = slice(0, 3), 3, slice(4, 7)
_G = 9.80665
_COUNTS_PER_G = (16384, 8192, 4096, 2048)
_COUNTS_PER_DEG_S = (131, 65.5, 32.8, 16.4)
_PHASES = 32  # a sample's place in a physics step is rounded to this many, so weights can be kept

# The standard deviations of errors that the seed chooses. Assumed, well inside the tolerances.
_GYRO_BIAS_RAD_S = 0.01
_ACCEL_BIAS_M_S2 = 0.1
_SCALE_ERROR = 0.005


class _Chip(NamedTuple):
    chip_id: int
    power_at_reset: int
    counts_per_c: float
    c_at_zero: float
    gyro_noise: float  # rad/s/√Hz
    accel_noise: float  # m/s²/√Hz
    gyro_filters: tuple[tuple[float, float], ...]  # by code: bandwidth in Hz, delay in ms
    accel_filters: tuple[tuple[float, float], ...]


# fmt: off
_MPU_6050 = _Chip(
    0x68, _SLEEP, 340, 36.53, math.radians(0.005), 400e-6 * _G,
    ((256, 0.98), (188, 1.9), (98, 2.8), (42, 4.8), (20, 8.3), (10, 13.4), (5, 18.6), (256, 0.98)),
    ((260, 0), (184, 2.0), (94, 3.0), (44, 4.9), (21, 8.5), (10, 13.8), (5, 19.0), (260, 0)),
)
_MPU_6500 = _Chip(
    0x70, 0x01, 333.87, 21, math.radians(0.01), 300e-6 * _G,
    ((250, 0.97), (184, 2.9), (92, 3.9), (41, 5.9),
     (20, 9.9), (10, 17.85), (5, 33.48), (3600, 0.17)),
    ((218.1, 1.88), (218.1, 1.88), (99, 2.88), (44.8, 4.88),
     (21.2, 8.87), (10.2, 16.83), (5.05, 32.48), (420, 1.38)),
)
# fmt: on
_CHIPS = {"6050": _MPU_6050, "6500": _MPU_6500, "9250": _MPU_6500._replace(chip_id=0x71)}


@dataclass(frozen=True)
class Settings:
    bus: StrictStr
    address: Annotated[int, Field(strict=True, ge=0x08, le=0x77)]
    mounting: Vector  # rad: the chip's roll, pitch and yaw (ZYX) in the site's frame


@dataclass(frozen=True)
class Sim:
    """Vectors are in the chip's axes. The seed chooses the biases and scale errors left out."""

    chip: Literal["6050", "6500", "9250"] | None = None  # by default 9250 with a compass, else 6050
    chip_id: Byte | None = None  # what WHO_AM_I reads on a clone
    noise_scale: NonNegative = 1.0  # times the datasheet's noise
    gyro_bias: Vector | None = None  # rad/s
    accel_bias: Vector | None = None  # m/s²
    gyro_scale_error: Vector | None = None  # 0.01 reads 1 % too much
    accel_scale_error: Vector | None = None
    temperature_c: Number = 25.0


class Model(I2cChip[Settings, Sim]):
    _sampled_us: float

    @property
    def bypass(self) -> bool:
        """Whether the chips behind this one are joined to the board's bus."""
        registers = self.registers
        return bool(registers[_INT_PIN_CFG] & _BYPASS and not registers[_USER_CTRL] & _I2C_MASTER)

    def fit(self, rig: Rig) -> None:
        self.find_bus(rig, self.settings.bus)
        self._column = rig.record_inertial(self.part.key)
        has_compass = any(part.driver == "ak8963" for part in rig.hardware.parts)
        self._chip = _CHIPS[self.sim.chip or ("9250" if has_compass else "6050")]

    def connect(self, world: "World") -> None:
        self.join_bus(world, self.settings.address)
        sim, to_chip = self.sim, site_to_chip(self.settings.mounting)
        self._gyro_bias = self._error(sim.gyro_bias, _GYRO_BIAS_RAD_S)
        self._accel_bias = self._error(sim.accel_bias, _ACCEL_BIAS_M_S2)
        self._gyro_axes = np.diag(1 + self._error(sim.gyro_scale_error, _SCALE_ERROR)) @ to_chip
        self._accel_axes = np.diag(1 + self._error(sim.accel_scale_error, _SCALE_ERROR)) @ to_chip
        self._reset()

    def write_register(self, address: int, value: int) -> None:
        if address == _PWR_MGMT_1 and value & _RESET:
            self._reset()
        elif address != _WHO_AM_I and not _INT_STATUS <= address < _DATA_END:
            self.registers[address] = value
            if address == _PWR_MGMT_1 or _SMPLRT_DIV <= address <= _ACCEL_CONFIG_2:
                self._configure()

    def read(self, count: int) -> bytes:
        now_us, registers = self.physics.now_us, self.registers
        sample_us = now_us - now_us % self._period_us
        if sample_us > self._sampled_us and not registers[_PWR_MGMT_1] & _SLEEP:
            self._sampled_us = sample_us
            self._measure(sample_us)
        reads_status = self.pointer <= _INT_STATUS < self.pointer + count
        reply = self.read_registers(count)
        if reads_status:
            registers[_INT_STATUS] = 0
        return reply

    def _error(self, given: Vector | None, deviation: float) -> Floats:
        drawn = self.random.normal(0, deviation, 3)  # even if unused, to keep the later draws
        return drawn if given is None else np.array(given)

    def _reset(self) -> None:
        chip_id = self.sim.chip_id
        self.registers = bytearray(256)
        self.registers[_PWR_MGMT_1] = self._chip.power_at_reset
        self.registers[_WHO_AM_I] = self._chip.chip_id if chip_id is None else chip_id
        self._configure()

    def _configure(self) -> None:
        chip, registers = self._chip, self.registers
        code = registers[_CONFIG] & 7
        filtered = 0 < code < 7
        divider = 1 + registers[_SMPLRT_DIV] if filtered or chip is _MPU_6050 else 1
        self._period_us = (1000 if filtered else 125) * divider
        self._sampled_us = self.physics.now_us  # the next sample is the first with these settings

        accel_code = code if chip is _MPU_6050 else registers[_ACCEL_CONFIG_2] & 7
        self._accel_filter = LowPass(*chip.accel_filters[accel_code])
        self._gyro_filter = LowPass(*chip.gyro_filters[code])
        self._accel_counts = _COUNTS_PER_G[registers[_ACCEL_CONFIG] >> 3 & 3] / _G
        self._gyro_counts = math.degrees(_COUNTS_PER_DEG_S[registers[_GYRO_CONFIG] >> 3 & 3])
        self._responses: dict[int, Floats] = {}

        offset, noise = np.zeros(7), np.zeros(7)
        offset[_ACCEL] = self._accel_bias * self._accel_counts
        offset[_TEMPERATURE] = (self.sim.temperature_c - chip.c_at_zero) * chip.counts_per_c
        offset[_GYRO] = self._gyro_bias * self._gyro_counts
        noise[_ACCEL] = chip.accel_noise * self._accel_filter.bandwidth_hz**0.5 * self._accel_counts
        noise[_GYRO] = chip.gyro_noise * self._gyro_filter.bandwidth_hz**0.5 * self._gyro_counts
        self._errors = noisy(self.random, offset, noise * self.sim.noise_scale)

    def _measure(self, time_us: float) -> None:
        physics = self.physics
        step, phase = divmod(int(time_us * _PHASES / physics.step_us), _PHASES)
        response = self._responses.get(phase)
        if response is None:
            response = self._responses[phase] = self._response(phase * physics.step_us / _PHASES)
        end = min(step, physics.steps) + 1 - physics.first_step
        recent = physics.recording[end - len(response) // 6 : end, self._column : self._column + 6]
        counts = recent.ravel().dot(response) + next(self._errors)
        try:
            sample = _SAMPLE.pack(*map(round, counts.tolist()))
        except struct.error:  # beyond full scale
            sample = _SAMPLE.pack(*map(round, counts.clip(-0x8000, 0x7FFF).tolist()))
        self.registers[_DATA:_DATA_END] = sample
        self.registers[_INT_STATUS] = _DATA_READY

    def _response(self, ahead_us: float) -> Floats:
        """Filters, mounting and scales as one matrix, from the latest rows to a sample's counts."""
        accel = self._accel_filter.weights(self.physics.step_us, ahead_us)
        gyro = self._gyro_filter.weights(self.physics.step_us, ahead_us)
        by_age = np.zeros((max(len(accel), len(gyro)), 6, 7))
        outer = np.multiply.outer
        by_age[: len(accel), :3, _ACCEL] = outer(accel, self._accel_axes.T * self._accel_counts)
        by_age[: len(gyro), 3:, _GYRO] = outer(gyro, self._gyro_axes.T * self._gyro_counts)
        return by_age[::-1].reshape(-1, 7)
