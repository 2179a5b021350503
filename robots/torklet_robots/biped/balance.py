"""Ankle balance about one axis, from the IMU."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_RAD = 0.2


class Balance:
    def __init__(self, params: "dict[str, Any]", damping: str) -> None:
        """`damping` names the parameter for this axis's gyro."""
        self._params = params
        self._damping = damping
        self._offset = self._rate = 0.0
        self.excess = 0.0  # over the dead band, in m/s²

    def correction(self, tilt: float, rate: float, dt: float) -> float:
        """The angle to add to an ankle that stands on the ground."""
        params = self._params
        # Gravity's share of the accelerometer's reading. The rest is the gait's own sway.
        pull, band = 9.81 * (tilt + params["foresight_s"] * self._rate), params["dead_band"]
        self.excess = pull - band if pull > band else pull + band if pull < -band else 0.0
        offset = self._offset + params["balance_gain"] * self.excess
        self._offset = max(-_MOST_RAD, min(_MOST_RAD, offset - offset * dt / params["forget_s"]))
        self._rate += (rate - self._rate) * dt / (params["gyro_filter_s"] + dt)
        return float(self._offset + params[self._damping] * self._rate)
