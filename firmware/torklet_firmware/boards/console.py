"""The USB serial port as a byte stream that never waits and never allocates."""

import select
import sys

import micropython as runtime

from torklet_protocol.viper import const, micropython, ptr8

_CTRL_C = const(0x03)


@micropython.viper
def _read(poll: object, read: object, holder: object, byte: ptr8, buffer: ptr8, size: int) -> int:
    """Byte by byte, since a longer read would block until it is full."""
    for count in range(size):
        ready = False
        for _ in poll(0):  # type: ignore[operator]
            ready = True
        if not ready:
            return count
        read(holder, 1)  # type: ignore[operator]
        buffer[count] = byte[0]
        if byte[0] == _CTRL_C:
            return count + 1  # what follows may be meant for the REPL
    return size


class Console:
    def __init__(self) -> None:
        poller = select.poll()
        poller.register(sys.stdin, select.POLLIN)
        self._poll = poller.ipoll  # type: ignore[attr-defined]
        self._read = sys.stdin.buffer.readinto  # type: ignore[attr-defined]
        self._byte = bytearray(1)
        self.write = sys.stdout.buffer.write

    def claim(self) -> None:
        """From here on Ctrl-C is a byte like any other, so that line noise cannot interrupt."""
        runtime.kbd_intr(-1)

    def release(self) -> None:
        runtime.kbd_intr(_CTRL_C)

    def read(self, buffer: bytearray) -> int:
        """Fill `buffer` with what has arrived, up to and including a Ctrl-C."""
        return _read(self._poll, self._read, self._byte, self._byte, buffer, len(buffer))
