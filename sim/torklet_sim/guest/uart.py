"""`machine.UART`, for 8 data bits, no parity and one stop bit."""

from . import clock, pipe, wire
from .clock import CALL_INSTRUCTIONS, catch_up
from .config import chip, timing
from .pins import handles_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .pins import Pin

_IS_TEENSY = chip["port"] == "mimxrt"
_TRANSFER_INSTRUCTIONS: int = timing["uart_instructions"]
_BYTE_INSTRUCTIONS = 10
_DEFAULT_BUFFER_BYTES = 256
_LONGEST_WRITE_BYTES = 0x7FFF
_UNKNOWN = -1

_settled_counts: "dict[int, int]" = {}  # by bus: the bytes waiting, while no more can come


class UART:
    def __init__(self, id: int, baudrate: int = 115_200, **settings: "Any") -> None:
        self._id = id
        self._baud_rate = baudrate
        self._handles: dict[str, int] = {}
        self._rx_bytes = self._tx_bytes = _DEFAULT_BUFFER_BYTES
        self._done_ns = 0  # when the last stop bit will be out
        self.init(baudrate, **settings)

    def init(
        self,
        baudrate: int = 0,
        *,
        tx: "Pin | int | None" = None,
        rx: "Pin | int | None" = None,
        rxbuf: int = 0,
        txbuf: int = 0,
    ) -> None:
        """Empties the receive buffer."""
        handles = self._handles | handles_of({"tx": tx, "rx": rx})
        baud_rate, rx_bytes = baudrate or self._baud_rate, rxbuf or self._rx_bytes
        pipe.call("open_uart", self._id, handles, baud_rate, rx_bytes)
        self._handles, self._baud_rate, self._rx_bytes = handles, baud_rate, rx_bytes
        self._tx_bytes = txbuf or self._tx_bytes
        self._byte_ns = -(-wire.UART_BITS_PER_BYTE * 1_000_000_000 // baud_rate)
        self._take(bytearray(rx_bytes), rx_bytes)

    def write(self, data: "Any", count: int = _LONGEST_WRITE_BYTES) -> int:
        """Returns as soon as the rest fits the buffer. A Teensy first lets the last write end."""
        if isinstance(data, str):
            data = data.encode()
        count = min(count, len(data))
        if _IS_TEENSY:
            self.flush()
        now_ns = catch_up(_TRANSFER_INSTRUCTIONS + _BYTE_INSTRUCTIONS * count)
        pipe.post(now_ns, wire.UART_WRITE, self._id, count)
        pipe.attach(data, 0, count)
        _settled_counts[self._id] = _UNKNOWN
        # Rounded up, since the world's clock counts microseconds.
        self._done_ns = (max(self._done_ns, now_ns) + count * self._byte_ns + 999) // 1000 * 1000
        clock.wait_until(self._done_ns - self._tx_bytes * self._byte_ns)
        return count

    def txdone(self) -> bool:
        return catch_up(CALL_INSTRUCTIONS) >= self._done_ns

    def flush(self) -> None:
        catch_up(CALL_INSTRUCTIONS)
        clock.wait_until(self._done_ns)

    def any(self) -> int:
        now_ns = catch_up(CALL_INSTRUCTIONS)
        if _settled_counts[self._id] != _UNKNOWN:
            return _settled_counts[self._id]
        self._request(now_ns, 0)
        return pipe.reply[1] >> 1

    def readinto(self, buffer: "Any", count: int = -1) -> int | None:
        """A Teensy that has some bytes but not all waits a millisecond or more for the next."""
        if count < 0 or count > len(buffer):
            count = len(buffer)
        if _IS_TEENSY:
            found, waiting = 0, self.any()
            while found < waiting < count:
                clock.wait_until(clock.now_ns + 1_000_000 * (13_000 // self._baud_rate + 1))
                found, waiting = waiting, self.any()
        return self._take(buffer, count) or None

    def read(self, count: int = -1) -> bytes | None:
        buffer = bytearray(self._rx_bytes if count < 0 else count)
        taken = self.readinto(buffer)
        return bytes(buffer[:taken]) if taken else None

    def _take(self, buffer: "Any", count: int) -> int:
        taken = self._request(catch_up(_TRANSFER_INSTRUCTIONS), count)
        if taken:
            pipe.receive(buffer, taken)
            catch_up(_BYTE_INSTRUCTIONS * taken)
        return taken

    def _request(self, now_ns: int, count: int) -> int:
        pipe.post(now_ns, wire.UART_READ, self._id, count)
        taken = pipe.exchange()
        _settled_counts[self._id] = pipe.reply[1] >> 1 if pipe.reply[1] & 1 else _UNKNOWN
        return taken
