"""The two byte streams that lead to a board. Each has its own idea of time."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol, runtime_checkable

import serial

from torklet.errors import InputError, TorkletError, setting_up_simulator
from torklet.link.discovery import split_lines
from torklet.scratch import raise_if_full
from torklet_sim.board import VirtualBoard
from torklet_sim.errors import SimulationError

BAUD_RATE = 115_200

if sys.platform == "win32":
    _REFUSALS = (OSError, ValueError)
else:
    import termios

    _REFUSALS = (OSError, ValueError, termios.error)


class Port(Protocol):
    name: str
    is_real_time: bool  # if not, time passes only inside `read`

    def now_s(self) -> float: ...

    def write(self, data: bytes) -> None: ...

    def read(self, wait_s: float) -> bytes:
        """What has arrived, after waiting `wait_s` at most."""

    def close(self) -> None: ...


@runtime_checkable
class HasBaudRate(Protocol):
    def set_baud_rate(self, baud_rate: int) -> bool:
        """False if the port refuses it."""


def open_serial(name: str, timeout_s: float, write_timeout_s: float) -> serial.SerialBase:
    device, lines = split_lines(name)
    try:
        port = serial.serial_for_url(
            device,
            BAUD_RATE,
            do_not_open=True,
            timeout=timeout_s,
            write_timeout=write_timeout_s,
            exclusive=True,
        )
        _open(port, lines)
    except (serial.SerialException, ValueError) as error:
        raise InputError(
            f"Cannot open {device}: {error}. Check the name and the cable, close any other"
            " program that has the port, and on Linux join the dialout group."
        ) from None
    return port


def close_serial(port: serial.SerialBase) -> None:
    with suppress(OSError):  # a pty has no such line, and an unplugged board has none left
        port.rts = False
    port.close()


def _open(port: serial.SerialBase, lines: dict[str, bool]) -> None:
    """An ESP32 resets while RTS is set without DTR, so RTS must rise last and fall first.

    Linux and macOS raise both at once. Unless told otherwise, DTR ends up set: native USB sends
    nothing without it.
    """
    if sys.platform == "win32":
        port.dtr = port.rts = False
        port.open()
    port.dtr = lines.get("dtr", True)
    port.rts = lines.get("rts", True)
    if not port.is_open:
        port.open()


class SerialPort:
    is_real_time = True

    def __init__(self, name: str) -> None:
        self.name = name
        self._unread = b""
        self._serial = open_serial(name, timeout_s=0.002, write_timeout_s=1)

    def now_s(self) -> float:
        return time.perf_counter()

    def write(self, data: bytes) -> None:
        try:
            self._serial.write(data)
        except OSError:
            self._serial.close()

    def read(self, wait_s: float) -> bytes:
        """Native USB goes away while a board reboots, so a lost port is opened again."""
        try:
            if not self._serial.is_open:
                time.sleep(wait_s)
                _open(self._serial, split_lines(self.name)[1])
            data = self._serial.read(1) if wait_s > 0 else b""
            while waiting := self._serial.in_waiting:
                data += self._serial.read(waiting)
        except OSError:
            self._serial.close()
            return b""
        data, self._unread = self._unread + data, b""
        return bytes(data)

    def set_baud_rate(self, baud_rate: int) -> bool:
        try:
            self._serial.baudrate = baud_rate
        except _REFUSALS:
            return False
        return True

    def unread(self, data: bytes) -> None:
        """Have the next `read` begin with this."""
        self._unread = data

    def close(self) -> None:
        close_serial(self._serial)


@contextmanager
def booting_virtual_board() -> Iterator[None]:
    """Turns the simulator's errors into the host's."""
    try:
        with setting_up_simulator():
            yield
    except SimulationError as error:
        raise TorkletError(str(error)) from None


class VirtualPort:
    name = "the virtual board"
    is_real_time = False

    def __init__(self, board: VirtualBoard) -> None:
        self.board = board

    def now_s(self) -> float:
        return self.board.now_s

    def write(self, data: bytes) -> None:
        self.board.write(data)

    def read(self, wait_s: float) -> bytes:
        try:
            return self.board.run_until(self.board.now_s + wait_s)
        except SimulationError as error:
            raise TorkletError(str(error)) from None
        except OSError as error:  # its files are in the temporary folder
            raise_if_full(error)
            raise

    def restart(self, seed: int) -> None:
        """As a new port to a new board. An earlier session must be dropped, not closed."""
        with booting_virtual_board():
            self.board.restart(seed)

    def set_baud_rate(self, baud_rate: int) -> bool:
        self.board.cable.set_host_baud_rate(baud_rate)
        return True

    def close(self) -> None:
        self.board.close()
