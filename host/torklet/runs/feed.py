"""The telemetry that is subscribed to, decoded a batch at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from torklet.errors import TorkletError
from torklet.link.session import Listener, Session
from torklet.link.telemetry import Subscription, TelemetryDecoder
from torklet.logs import Column
from torklet_protocol import messages

_BATCH_S = 0.25
_QUATERNION = [f"imu.q{part}" for part in "wxyz"]
_EULER = [Column(f"imu.{angle}", "rad") for angle in ("roll", "pitch", "yaw")]

Sink = Callable[[NDArray[np.int64], NDArray[np.float64]], None]


class Feed(Listener):
    """Hands `sink` the ticks and values of each batch, even of an empty one."""

    def __init__(self, session: Session, subscription: Subscription) -> None:
        self.subscription = subscription
        self.columns = [Column(c.name, c.unit, c.note) for c in subscription.channels]
        names = [column.name for column in self.columns]
        self._quaternion = [names.index(name) for name in _QUATERNION if name in names]
        self._euler_at = self._quaternion[-1] + 1 if len(self._quaternion) == 4 else None
        if self._euler_at is not None:
            self.columns[self._euler_at : self._euler_at] = _EULER
        self.sink: Sink | None = None
        self._session = session
        self._decoder = TelemetryDecoder(subscription.channels)
        self._payloads: list[bytes] = []
        self._number: int | None = None
        self._drained_s = session.port.now_s()
        self._latest = np.full(len(self.columns), np.nan)

    def start(self) -> int:
        """Subscribe, and return the tick of the first frame."""
        session, subscription = self._session, self.subscription
        period_s = subscription.period_ticks / session.description.rate_hz
        number = session.command(
            messages.SUBSCRIBE,
            period_ticks=subscription.period_ticks,
            channels=bytes(subscription.indexes),
        )
        if not session.wait_for(lambda: self._ours(number), 2 + 3 * period_s):
            raise TorkletError(f"No telemetry came from {session.port.name}. Check the cable.")
        self._number = number
        return self._tick(self._ours(number)[0])

    def latest(self) -> dict[str, float]:
        self.drain()
        return {column.name: float(v) for column, v in zip(self.columns, self._latest, strict=True)}

    def on_telemetry(self, payload: bytes) -> None:
        self._payloads.append(payload)

    def on_pump(self) -> None:
        if self._number is not None and self._session.port.now_s() >= self._drained_s + _BATCH_S:
            self.drain()

    def drain(self) -> None:
        assert self._number is not None
        payloads, self._payloads = self._ours(self._number), []
        self._drained_s = self._session.port.now_s()
        values = np.empty((0, len(self.columns)))
        if payloads:
            values = self._with_euler(self._decoder.decode(payloads))
            self._latest = values[-1]
        if self.sink:
            self.sink(np.array([self._tick(p) for p in payloads], dtype=np.int64), values)

    def _ours(self, number: int) -> list[bytes]:
        size = self._decoder.payload_bytes
        return [p for p in self._payloads if len(p) == size and p[0] == number]

    def _tick(self, payload: bytes) -> int:
        return self._session.clock.unwrap(int.from_bytes(payload[1:5], "little"))

    def _with_euler(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._euler_at is None:
            return values
        quaternions = values[:, self._quaternion]
        quaternions[~quaternions.any(axis=1), 0] = 1
        rotations = Rotation.from_quat(quaternions, scalar_first=True)
        angles = rotations.as_euler("xyz", suppress_warnings=True)
        return np.hstack([values[:, : self._euler_at], angles, values[:, self._euler_at :]])
