"""The roles that a device can play, and what the host must know about each."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import Field

from torklet.schema import SampleRate, Table
from torklet_sim.chips import PinUse


@dataclass(frozen=True)
class JointFacts:
    """What a driver may need to know about the joint that it serves."""

    index: int
    max_effort: float


@dataclass(frozen=True)
class Timing:
    """How often a device is read."""

    loop_rate_hz: int
    period_ticks: int

    @property
    def rate_hz(self) -> float:
        return self.loop_rate_hz / self.period_ticks


@dataclass(frozen=True)
class Feedback:
    """How a driver's counts map to a joint's position."""

    travel_per_count: float
    count_mask: int
    count_at_zero: float | None = None  # None where the count starts anywhere
    measured: bool = True  # False where it only echoes the command


@dataclass(frozen=True)
class Reading:
    """One of a sensor's words, as a channel."""

    suffix: str
    unit: str
    scale: float
    width_bytes: int


class Device(Table):
    driver: str
    sim: dict[str, Any] = Field(default_factory=dict)

    BUS_KINDS: ClassVar[tuple[str, ...]] = ()
    SHARES_DRIVER: ClassVar[bool] = False  # one driver serves all such parts on a bus

    def bus_name(self) -> str | None:
        return getattr(self, "bus", None)

    def bus_address(self) -> int | None:
        return getattr(self, "address", None)

    def sample_rate_hz(self, loop_rate_hz: int) -> float:
        """The rate asked for; the loop gives the nearest that is a whole number of ticks."""
        return min(getattr(self, "rate_hz", None) or loop_rate_hz, loop_rate_hz)

    def pins(self) -> dict[str, PinUse]:
        """What each of its pin settings is used for."""
        return {}

    def pwm_frequency_hz(self) -> int | None:
        return getattr(self, "frequency_hz", None)

    def encoder_units(self) -> int:
        return 0

    def transfers(self, timing: Timing) -> list[int]:
        """The bytes that a sample puts on its bus, addresses included, tick by tick."""
        return []

    def firmware_settings(self, timing: Timing) -> dict[str, Any]:
        """What its driver's constructor is given."""
        return self.model_dump(exclude={"driver", "sim", "compass", "calibration"})

    def record(self, joint: JointFacts | None) -> list[int]:
        """Its words in the driver's block."""
        return []


class Actuator(Device):
    CLOSES_LOOP: ClassVar[bool] = False  # it follows a position itself, and takes no gains

    @abstractmethod
    def max_effort(self) -> float: ...

    @abstractmethod
    def max_speed(self) -> float: ...

    def travel(self) -> list[float] | None:
        """The positions that it can reach, if it has ends of its own."""
        return None

    def drag(self) -> float:
        """The effort that each unit of speed costs; the default for `kv`."""
        return 0.0

    def feedback(self) -> Feedback | None:
        return None


class JointSensor(Device):
    rate_hz: SampleRate | None = None

    @abstractmethod
    def feedback(self) -> Feedback: ...


class Sensor(Device):
    """A device under [sensors], whose words become channels."""

    rate_hz: SampleRate | None = None

    @abstractmethod
    def readings(self) -> list[Reading]:
        """The first words of its record."""


class Compass(Device):
    rate_hz: SampleRate = 50

    @abstractmethod
    def microtesla_per_count(self) -> float: ...
