"""What a controller reads: any channel by its name in a log, converted when it is asked for."""

import math
import struct

from torklet_firmware.memory import EMPTY
from torklet_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.memory import Memory

_HALF_SPAN = const(1 << 29)  # of a wheel's position, and 1 in a quaternion
_EULER = ("imu.roll", "imu.pitch", "imu.yaw")


class State:
    def __init__(self, memory: "Memory", channels: "dict[str, list[Any]]") -> None:
        """Each channel is [address, scale, encoding]."""
        self._words = memory.words
        self._quaternion = memory["quaternion"]
        self._channels = channels
        # For each wheel: its last word, and the whole wraps so far.
        self._wheels = {
            name: [self._words[address], 0]
            for name, (address, _, encoding) in channels.items()
            if encoding == "wrapping"
        }

    def __getitem__(self, name: str) -> float:
        channel = self._channels.get(name)
        if channel is None:
            return self._euler_angle(name)
        address, scale, encoding = channel
        if encoding == "float":
            return float(struct.unpack_from("<f", self._words, 4 * address)[0])
        word = self._words[address]
        if encoding == "wrapping":
            return float((word + 2.0 * _HALF_SPAN * self._wheels[name][1]) * scale)
        return float("nan" if word == EMPTY and encoding == "optional" else word * scale)

    def __contains__(self, name: str) -> bool:
        return ("imu.qw" if name in _EULER else name) in self._channels

    def get(self, name: str, default: "float | None" = None) -> "float | None":
        return self[name] if name in self else default  # noqa: SIM401

    def follow_wheels(self) -> None:
        for name in self._wheels:
            wheel, word = self._wheels[name], self._words[self._channels[name][0]]
            if word - wheel[0] > _HALF_SPAN:
                wheel[1] -= 1
            elif wheel[0] - word > _HALF_SPAN:
                wheel[1] += 1
            wheel[0] = word

    def _euler_angle(self, name: str) -> float:
        if name not in _EULER or "imu.qw" not in self._channels:
            raise KeyError(f"{name} is not a channel; these are: {', '.join(self._channels)}")
        words = self._quaternion
        w, x = words[0] / _HALF_SPAN, words[1] / _HALF_SPAN
        y, z = words[2] / _HALF_SPAN, words[3] / _HALF_SPAN
        if name == "imu.roll":
            return math.atan2(w * x + y * z, 0.5 - x * x - y * y)
        if name == "imu.yaw":
            return math.atan2(w * z + x * y, 0.5 - y * y - z * z)
        return math.asin(max(-1.0, min(1.0, 2 * (w * y - z * x))))
