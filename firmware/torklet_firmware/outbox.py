"""The queue towards the host. It never blocks: what does not fit is refused."""

from array import array

from torklet_protocol import framing, messages, packing
from torklet_protocol.viper import const, micropython, ptr8

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.boards.console import Console

_QUEUE_BYTES = const(4096)
_TEXT_BYTES = const(1024)  # console text may fill the queue this far


@micropython.viper
def _copy(source: ptr8, start: int, end: int, destination: ptr8, at: int) -> int:
    for index in range(start, end):
        destination[at] = source[index]
        at += 1
    return at


class Outbox:
    def __init__(self, console: "Console", pace: int, burst_bytes: int) -> None:
        """`pace` is the link's bytes a tick, in Q8; `burst_bytes` is what a write takes at once."""
        self.fields = array("i", range(8))  # the next message's fixed fields
        self.frame = bytearray(framing.HEADER_BYTES + messages.MAX_REPORT_BYTES)
        self.layouts = packing.layouts()
        self.crc_table = framing.crc_table()
        self.has_listener = False
        self.credit_bytes = 0  # a write to a host that is not reading could block for 500 ms
        self.queued_bytes = 0
        self._console = console
        self._queue = bytearray(_QUEUE_BYTES)
        self._start = 0
        self._sequence = 0
        self._pace = pace
        self._burst = burst_bytes << 8
        self._allowance = 0

    def begin(self, message: int) -> int:
        """Pack `fields` into `frame`, and return where the repeated part goes."""
        self.frame[0] = message
        return packing.pack(self.layouts[message], self.fields, self.frame)

    def append(self, at: int, data: bytearray, start: int, end: int) -> int:
        return _copy(data, start, end, self.frame, at)

    def finish(self, length: int) -> bool:
        """Queue the first `length` bytes of `frame`, if there is room."""
        if not self._make_room(2 * (length + framing.CRC_BYTES + 1)):
            return False
        self.frame[1] = self._sequence
        self._sequence = (self._sequence + 1) & 0xFF
        at = self._start + self.queued_bytes
        end = framing.encode(self.frame, length, self._queue, at, self.crc_table)
        self.queued_bytes += end - at
        return True

    def send(self, message: int) -> bool:
        return self.finish(self.begin(message))

    def print(self, text: bytearray) -> None:
        """Queue console text between frames, or as much of its end as fits."""
        count = min(len(text), _TEXT_BYTES - self.queued_bytes)
        if count > 0 and self._make_room(count):
            _copy(text, len(text) - count, len(text), self._queue, self._start + self.queued_bytes)
            self.queued_bytes += count

    def flush(self, elapsed_ticks: int) -> None:
        """Write what the host has granted and the port can take without waiting."""
        count = self.queued_bytes
        allowance = self._allowance + self._pace * (elapsed_ticks if elapsed_ticks < 64 else 64)
        if allowance > self._burst:
            allowance = self._burst
        if count > allowance >> 8:
            count = allowance >> 8
        if count > self.credit_bytes:
            count = self.credit_bytes
        if count:
            count = self._console.write(self._queue, self._start, count) or 0
            self.queued_bytes -= count
            self.credit_bytes -= count
            self._start = self._start + count if self.queued_bytes else 0
        self._allowance = allowance - (count << 8)

    def _make_room(self, count: int) -> bool:
        if self._start + self.queued_bytes + count > _QUEUE_BYTES and self._start:
            _copy(self._queue, self._start, self._start + self.queued_bytes, self._queue, 0)
            self._start = 0
        return self._start + self.queued_bytes + count <= _QUEUE_BYTES
