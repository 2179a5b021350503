"""Sends the subscribed channels every so many ticks."""

from torklet_firmware import stats
from torklet_protocol import codes, messages
from torklet_protocol.viper import const, micropython, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from torklet_firmware.memory import Memory
    from torklet_firmware.outbox import Outbox

# One record a channel: the low WIDTH_BYTES of the word at ADDRESS, after SHIFT bits are dropped.
ADDRESS = const(0)
SHIFT = const(1)
WIDTH_BYTES = const(2)
RECORD = const(3)

_FIXED_BYTES = const(5)


@micropython.viper
def _sample(words: ptr32, channels: ptr32, chosen: ptr8, count: int, frame: ptr8, at: int) -> int:
    for index in range(count):
        channel = chosen[index] * RECORD
        value = words[channels[channel + ADDRESS]] >> channels[channel + SHIFT]
        width = channels[channel + WIDTH_BYTES]
        frame[at] = value & 0xFF
        if width > 1:
            frame[at + 1] = (value >> 8) & 0xFF
            if width > 2:
                frame[at + 2] = (value >> 16) & 0xFF
                frame[at + 3] = (value >> 24) & 0xFF
        at += width
    return at


class Telemetry:
    def __init__(self, memory: "Memory", outbox: "Outbox", backlog_bytes: int) -> None:
        self._words = memory.words
        self._channels = memory["channels"]
        self._stats = memory["stats"]
        self._outbox = outbox
        self._backlog_bytes = backlog_bytes  # more than this would delay answers to commands
        self._chosen = bytearray(messages.MAX_COMMAND_BYTES)
        self._count = 0
        self._subscription = 0
        self._period_ticks = 0
        self._wait_ticks = 0

    def subscribe(self, request: int, period_ticks: int, chosen: "array[int]", count: int) -> int:
        size = _FIXED_BYTES
        for index in range(count):
            if chosen[index] * RECORD >= len(self._channels):
                return codes.OUT_OF_RANGE
            size += self._channels[chosen[index] * RECORD + WIDTH_BYTES]
        if size > messages.MAX_REPORT_BYTES:
            return codes.OUT_OF_RANGE
        for index in range(count):
            self._chosen[index] = chosen[index]
        self._count = count
        self._subscription = request
        self._period_ticks = period_ticks
        self._wait_ticks = 1
        self._stats[stats.WORST_TICK_US] = 0
        return codes.DONE

    def unsubscribe(self) -> None:
        self._period_ticks = 0

    def update(self, elapsed_ticks: int) -> None:
        period_ticks = self._period_ticks
        if not period_ticks:
            return
        wait_ticks = self._wait_ticks - elapsed_ticks
        if wait_ticks > 0:
            self._wait_ticks = wait_ticks
            return
        self._wait_ticks = (wait_ticks - 1) % period_ticks + 1  # keeps its phase after an overrun

        outbox = self._outbox
        if outbox.queued_bytes <= self._backlog_bytes:
            outbox.fields[0] = self._subscription
            outbox.fields[1] = self._stats[stats.TICK]
            at = outbox.begin(messages.TELEMETRY)
            end = _sample(self._words, self._channels, self._chosen, self._count, outbox.frame, at)
            if outbox.finish(end):
                self._stats[stats.WORST_TICK_US] = 0
                return
        stats.count(self._stats, stats.DROPPED_FRAMES)
