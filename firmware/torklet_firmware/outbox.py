"""The queue towards the host. It never blocks: what does not fit is refused."""

from torklet_protocol import framing, messages, packing
from torklet_protocol.viper import const, micropython, new_bytes, new_words, ptr8, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torklet_firmware.boards.console import Console

PACE = const(0)  # the link's bytes a tick, in Q8
BURST_BYTES = const(1)  # what one write takes without waiting
CREDIT_BYTES = const(2)  # a write to a host that is not reading could block for 500 ms
_ALLOWANCE = const(3)  # bytes, in Q8
_START = const(4)
_QUEUED_BYTES = const(5)
_SEQUENCE = const(6)
WORDS = const(7)

_QUEUE_BYTES = const(4096)
_TEXT_BYTES = const(1024)  # console text may fill the queue this far
_CRC_AND_MARK_BYTES = const(5)


@micropython.viper
def _copy(source: ptr8, start: int, end: int, destination: ptr8, at: int) -> int:
    for index in range(start, end):
        destination[at] = source[index]
        at += 1
    return at


class Outbox:
    def __init__(self, console: "Console", words: memoryview) -> None:
        self.words = words
        self.fields = new_words(8)  # the next message's fixed fields
        self.frame = new_bytes(
            framing.HEADER_BYTES + messages.MAX_REPORT_BYTES + framing.SPARE_BYTES
        )
        self.layouts = packing.layouts()
        self.crc_table = framing.crc_table()
        self.has_listener = False
        self._queue = new_bytes(_QUEUE_BYTES)
        self._pack_parts = (packing.pack, self.layouts, self.fields, self.frame)
        self._flush_parts = (words, console.write, self._queue)
        self._encode_parts = (
            words,
            framing.encode,
            self.frame,
            self._queue,
            self.crc_table,
            framing.escape_table(),
        )

    @micropython.viper
    def begin(self, message: int) -> int:
        """Pack `fields` into `frame`, and return where the repeated part goes."""
        pack, layouts, fields, frame = self._pack_parts
        ptr8(frame)[0] = message
        return int(pack(layouts[message], fields, frame))

    @micropython.viper
    def finish(self, length: int, backlog_bytes: int) -> bool:
        """Queue `length` bytes of `frame`, unless more than `backlog_bytes` are waiting."""
        view, encode, frame, queue, table, escapes = self._encode_parts
        words = ptr32(view)
        worst_bytes = 2 * (length + _CRC_AND_MARK_BYTES)
        queued = words[_QUEUED_BYTES]
        if queued > backlog_bytes or queued + worst_bytes > _QUEUE_BYTES:
            return False
        if words[_START] + queued + worst_bytes > _QUEUE_BYTES:
            self._compact()
        ptr8(frame)[1] = words[_SEQUENCE]
        words[_SEQUENCE] = (words[_SEQUENCE] + 1) & 0xFF
        end = int(encode(0, 0, frame, length, queue, words[_START] + queued, table, escapes))
        words[_QUEUED_BYTES] = end - words[_START]
        return True

    @micropython.viper
    def send(self, message: int):
        self.finish(self.begin(message), _QUEUE_BYTES)

    def send_with(self, message: int, data: memoryview, start: int, end: int) -> None:
        self.finish(_copy(data, start, end, self.frame, self.begin(message)), _QUEUE_BYTES)

    def print(self, text: memoryview) -> None:
        """Queue console text between frames, or as much of its end as fits."""
        queued = self.words[_QUEUED_BYTES]
        count = min(len(text), _TEXT_BYTES - queued)
        if count > 0:
            self._compact()
            self.words[_QUEUED_BYTES] = _copy(
                text, len(text) - count, len(text), self._queue, queued
            )

    @micropython.viper
    def flush(self, elapsed_ticks: int):
        """Write what the host has granted and the port can take without waiting."""
        view, write, queue = self._flush_parts
        words = ptr32(view)
        allowance = words[_ALLOWANCE] + words[PACE] * (elapsed_ticks if elapsed_ticks < 64 else 64)
        if allowance > words[BURST_BYTES] << 8:
            allowance = words[BURST_BYTES] << 8
        count = words[_QUEUED_BYTES]
        if count > allowance >> 8:
            count = allowance >> 8
        if count > words[CREDIT_BYTES]:
            count = words[CREDIT_BYTES]
        if count:
            written = write(queue, words[_START], count)
            count = int(written) if written else 0
            words[_QUEUED_BYTES] -= count
            words[CREDIT_BYTES] -= count
            words[_START] = words[_START] + count if words[_QUEUED_BYTES] else 0
        words[_ALLOWANCE] = allowance - (count << 8)

    def _compact(self) -> None:
        start = self.words[_START]
        _copy(self._queue, start, start + self.words[_QUEUED_BYTES], self._queue, 0)
        self.words[_START] = 0
