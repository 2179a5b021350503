"""The robust law: a torque to add to the PID's. It runs on the board, and design.py tunes it."""

import math

RATE_HZ = 1000  # the design holds at this rate only

GAINS = (297.5, 7831.0, 4.281)  # kp, ki and kd, beyond the joint's own
# Filters of the error's rate. Each has a frequency (Hz), a damping ratio, and the gains of its
# low-pass and band-pass outputs (N·m·s/rad). One with a negative ratio is unstable by itself.
FILTERS = (
    (26.57, 2.694, 7.932, -11.53),
    (4.933, -0.7066, 34.35, -11.81),
    (238.2, 0.7791, -1.522, -3.94),
)


def coefficients(hz: float, ratio: float, low: float, band: float) -> "tuple[float, ...]":
    """b0, b1, b2, a1 and a2 of (low ω² + band ω s) / (s² + 2 ratio ω s + ω²), by Tustin's rule."""
    w = math.pi * hz / RATE_HZ
    a0 = 1 + 2 * ratio * w + w * w
    low, band = low * w * w / a0, band * w / a0
    return low + band, 2 * low, low - band, 2 * (w * w - 1) / a0, 1 - 4 * ratio * w / a0


class Law:
    def __init__(self) -> None:
        self._filters = [(coefficients(*it), [0.0, 0.0]) for it in FILTERS]
        self._integral = 0.0

    def forget(self) -> None:
        self._integral = 0.0
        for _, memory in self._filters:
            memory[0] = memory[1] = 0.0

    def step(self, error: float, rate: float) -> float:
        kp, ki, kd = GAINS
        torque = kp * error + self._integral + kd * rate
        self._integral += ki * error / RATE_HZ
        for (b0, b1, b2, a1, a2), memory in self._filters:
            output = b0 * rate + memory[0]
            memory[0] = b1 * rate - a1 * output + memory[1]
            memory[1] = b2 * rate - a2 * output
            torque += output
        return torque
