"""Relates the board's ticks to the host's clock."""

from collections import deque

from torklet_protocol.messages import COUNTER_MASK

_WINDOW = 200  # exchanges, five seconds' worth: short enough to follow a crystal's drift
_HALF_SPAN = (COUNTER_MASK + 1) // 2


class BoardClock:
    """A tick that answers a heartbeat began after the heartbeat left and before its answer came.

    Each exchange thus bounds the clocks' offset from both sides. The estimate lies midway between
    the tightest recent bounds, so a delayed exchange does no harm.
    """

    def __init__(self, rate_hz: int, tick: int, sent_s: float, received_s: float) -> None:
        self.rate_hz = rate_hz
        self.latest_tick = tick  # counts on where the board's own wraps, or restarts
        self.boot_tick = 0  # what the board's own count is short of this one
        self._earliest: deque[float] = deque(maxlen=_WINDOW)
        self._latest: deque[float] = deque(maxlen=_WINDOW)
        self.observe(tick, sent_s, received_s)

    def continue_from(self, earlier: "BoardClock", now_s: float) -> None:
        """Take over the count of the clock from before a reboot, so that time keeps rising."""
        self.boot_tick = max(earlier.tick_at(now_s), earlier.latest_tick + 1) - self.tick_at(now_s)
        self.latest_tick += self.boot_tick
        for bounds in (self._earliest, self._latest):
            bounds[0] -= self.boot_tick / self.rate_hz

    def unwrap(self, tick: int) -> int:
        tick += self.boot_tick
        tick = (
            self.latest_tick + ((tick - self.latest_tick + _HALF_SPAN) & COUNTER_MASK) - _HALF_SPAN
        )
        self.latest_tick = max(self.latest_tick, tick)
        return tick

    def observe(self, tick: int, sent_s: float, received_s: float) -> None:
        board_s = self.unwrap(tick) / self.rate_hz
        self._earliest.append(sent_s - board_s)
        self._latest.append(received_s - board_s)

    def time_of_tick(self, tick: float) -> float:
        return tick / self.rate_hz + self._offset_s()

    def tick_at(self, time_s: float) -> int:
        return int((time_s - self._offset_s()) * self.rate_hz)

    def _offset_s(self) -> float:
        return (max(self._earliest) + min(self._latest)) / 2
