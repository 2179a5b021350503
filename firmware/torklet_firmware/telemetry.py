"""Sends the subscribed channels every so many ticks."""

from torklet_firmware import deadline
from torklet_protocol import codes, messages
from torklet_protocol.viper import as_bytes, const, micropython, new_words, ptr8, ptr32, uint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.memory import Memory
    from torklet_firmware.outbox import Outbox

# One record a channel: the low WIDTH_BYTES of the word at ADDRESS, after SHIFT bits are dropped.
ADDRESS = const(0)
SHIFT = const(1)
WIDTH_BYTES = const(2)
RECORD = const(3)

BACKLOG_BYTES = const(0)  # a longer queue would delay the answers to commands
DROPPED_FRAMES = const(1)  # wraps at 2**16
_SUBSCRIPTION = const(2)
_FRAME_BYTES = const(3)
_PERIOD_TICKS = const(4)  # 0 with no subscription
_WAIT_TICKS = const(5)
WORDS = const(6)

_FIXED_CHANNELS = const(2)  # the message's own fields, which are words of the memory too
_FIXED_BYTES = const(5)
_HEADER_BYTES = const(2)  # as in torklet_protocol.framing


@micropython.viper
def _sample(
    channel: ptr32, frame: ptr8, words: ptr32, value: ptr32, value_bytes: ptr8, message: int
):
    """Fill the frame from the channels' records, up to one of no width.

    `value` and `value_bytes` are the same word, which splits it quicker than shifts would.
    """
    frame[0] = message
    frame = ptr8(uint(frame) + _HEADER_BYTES)
    while channel[WIDTH_BYTES]:
        value[0] = words[channel[ADDRESS]] >> channel[SHIFT]
        # Bytes too many do no harm: the next channel or the CRC overwrites them.
        frame[0] = value_bytes[0]
        frame[1] = value_bytes[1]
        frame[2] = value_bytes[2]
        frame[3] = value_bytes[3]
        frame = ptr8(uint(frame) + channel[WIDTH_BYTES])
        channel = ptr32(uint(channel) + 4 * RECORD)


class Telemetry:
    def __init__(self, memory: "Memory", outbox: "Outbox") -> None:
        self._words = memory["telemetry"]
        self._channels = memory["channels"]
        self._worst_tick = memory["deadline"][deadline.WORST_TICK_US :]
        sent = new_words(len(self._channels) + (_FIXED_CHANNELS + 1) * RECORD)
        sent[ADDRESS] = memory.address("telemetry") + _SUBSCRIPTION
        sent[RECORD + ADDRESS] = memory.address("deadline") + deadline.TICK
        for field in range(_FIXED_CHANNELS):
            sent[field * RECORD + WIDTH_BYTES] = outbox.layouts[messages.TELEMETRY][field]
        self._chosen = sent[_FIXED_CHANNELS * RECORD :]  # records, in the host's order
        value = new_words(1)
        self._parts = (
            _sample,
            outbox.finish,
            outbox.frame,
            memory.words,
            sent,
            value,
            as_bytes(value),
            messages.TELEMETRY,
            self._worst_tick,
        )

    @micropython.viper
    def subscribe(self, request: int, period_ticks: int, chosen: ptr32, count: int) -> int:
        channels = ptr32(self._channels)
        known = int(len(self._channels))
        size = _FIXED_BYTES
        for index in range(count):
            if chosen[index] * RECORD >= known:
                return int(codes.OUT_OF_RANGE)
            size += channels[chosen[index] * RECORD + WIDTH_BYTES]
        if size >= int(messages.MAX_REPORT_BYTES) or count * RECORD > known:
            return int(codes.OUT_OF_RANGE)
        kept = ptr32(self._chosen)
        for word in range(count * RECORD):
            kept[word] = channels[chosen[word // RECORD] * RECORD + word % RECORD]
        kept[count * RECORD + WIDTH_BYTES] = 0
        words = ptr32(self._words)
        words[_SUBSCRIPTION] = request
        words[_FRAME_BYTES] = _HEADER_BYTES + size
        words[_PERIOD_TICKS] = period_ticks
        words[_WAIT_TICKS] = 2  # not in the tick that the command has already made long
        ptr32(self._worst_tick)[0] = 0
        return int(codes.DONE)

    def unsubscribe(self) -> None:
        self._words[_PERIOD_TICKS] = 0

    @micropython.viper
    def update(self, elapsed_ticks: int):
        words = ptr32(self._words)
        if not words[_PERIOD_TICKS]:
            return
        words[_WAIT_TICKS] = words[_WAIT_TICKS] - elapsed_ticks
        if words[_WAIT_TICKS] > 0:
            return
        words[_WAIT_TICKS] = (words[_WAIT_TICKS] - 1) % words[_PERIOD_TICKS] + 1  # keeps its phase

        sample, finish, frame, memory, channels, value, value_bytes, message, worst = self._parts
        sample(channels, frame, memory, value, value_bytes, message)
        if finish(words[_FRAME_BYTES], words[BACKLOG_BYTES]):
            ptr32(worst)[0] = 0
        else:
            words[DROPPED_FRAMES] = (words[DROPPED_FRAMES] + 1) & 0xFFFF
