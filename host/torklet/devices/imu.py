"""What every IMU has, whichever chip it is."""

from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from torklet.devices import by_driver
from torklet.devices.base import Compass, Device
from torklet.schema import Positive, SampleRate, Table, Vector


class Calibration(Table):
    """In the chip's frame; see `torklet.bundle.attitude.ImuCalibration`."""

    gyro_bias: Vector = Field(default_factory=lambda: [0.0] * 3)
    accel_offset: Vector = Field(default_factory=lambda: [0.0] * 3)
    accel_scale: Vector = Field(default_factory=lambda: [1.0] * 3)
    mag_offset: Vector = Field(default_factory=lambda: [0.0] * 3)
    mag_matrix: Annotated[list[Vector], Field(min_length=3, max_length=3)] = Field(
        default_factory=lambda: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    )


class Imu(Device):
    rate_hz: SampleRate = 250
    site: str = "imu"
    mounting: Vector = Field(default_factory=lambda: [0.0] * 3)
    time_constant_s: Positive = 3.0
    compass: Annotated[Compass, by_driver(Compass)] | None = None
    calibration: Calibration = Calibration()

    @abstractmethod
    def gyro_scale(self) -> float:
        """rad/s a count."""

    @abstractmethod
    def accel_scale(self) -> float:
        """m/s² a count."""
