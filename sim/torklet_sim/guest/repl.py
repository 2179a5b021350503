"""The friendly and raw REPLs, with the control bytes and prompts that tools wait for.

The exchanges follow MicroPython's reference manual, "The MicroPython Interactive Interpreter Mode".
There is no history, completion or automatic indenting.
"""

from binascii import hexlify, unhexlify

from . import console, pipe
from .config import chip
from .modules import micropython, sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CTRL_A, _CTRL_B, _CTRL_C, _CTRL_D, _CTRL_E = range(1, 6)
_BACKSPACES = (0x08, 0x7F)
_RETURN = 0x0D
_PASTE_WINDOW_BYTES = 128
_BANNER = (
    f"MicroPython v{'.'.join([str(part) for part in sys.implementation.version[:3]])}; "
    + f'{chip["title"]}\r\nType "help()" for more information.\r\n'
)


def execute(
    source: bytes, name: str, scope: "dict[str, Any]", end_of_output: bytes = b""
) -> "BaseException | None":
    """Run prepared source, open to Ctrl-C. What it raises is printed, and returned."""
    failure = None
    console.interrupt_byte = _CTRL_C
    try:
        exec(compile(source, name, "exec"), scope)
    except BaseException as error:
        failure = error
    console.interrupt_byte = -1
    while micropython.heap_unlock():
        pass
    if end_of_output:
        console.write(end_of_output)
    if failure is not None and not isinstance(failure, SystemExit):
        sys.print_exception(failure)
    return failure


def show(value: object) -> None:
    if value is not None:
        console.write_text(repr(value) + "\n")


def _read_byte() -> int:
    return console.read(1)[0]


def _prepared(source: bytes) -> bytes:
    return unhexlify(pipe.call("prepare_typed", hexlify(source).decode()))


def _is_expression(source: bytes) -> bool:
    try:
        compile(source, "<stdin>", "eval")
    except (SyntaxError, ValueError):
        return False
    return True


def _continues(source: bytes) -> bool:
    """Whether a bracket is open, or a block that no empty line has ended."""
    lines = source.split(b"\n")
    depth = sum([(byte in (0x28, 0x5B, 0x7B)) - (byte in (0x29, 0x5D, 0x7D)) for byte in source])
    opens = depth > 0 or lines[0].rstrip().endswith(b":") or lines[0].startswith(b"@")
    return opens and bool(lines[-1].strip())


class Repl:
    def __init__(self) -> None:
        self.is_raw = False  # survives a soft reset, which then skips main.py
        self._scope: dict[str, Any] = {}

    def serve(self, scope: "dict[str, Any]") -> None:
        """Returns when a soft reset is asked for."""
        self._scope = scope
        while self._serve_raw() if self.is_raw else self._serve_friendly():
            self.is_raw = not self.is_raw
            console.write(b"\r\n")

    def _serve_raw(self) -> bool:
        """True to change to the other REPL, and False for a soft reset."""
        prompt = b"raw REPL; CTRL-B to exit\r\n>"
        console.write(prompt)
        source = bytearray()
        while True:
            byte = _read_byte()
            if byte == _CTRL_B:
                return True
            if byte == _CTRL_A and source == b"\x05A":
                self._run_raw(self._receive_paste())
            elif byte == _CTRL_A:
                console.write(prompt)
            elif byte == _CTRL_D:
                console.write(b"OK" if source else b"OK\r\n")
                if not source:
                    return False
                self._run_raw(bytes(source))
            elif byte != _CTRL_C:
                source.append(byte)
                continue
            source = bytearray()

    def _receive_paste(self) -> bytes:
        console.write(b"R\x01" + _PASTE_WINDOW_BYTES.to_bytes(2, "little") + b"\x01")
        source = bytearray()
        while True:
            byte = _read_byte()
            if byte in (_CTRL_C, _CTRL_D):
                console.write(b"\x04")
                return bytes(source) if byte == _CTRL_D else b"raise KeyboardInterrupt"
            source.append(byte)
            if len(source) % _PASTE_WINDOW_BYTES == 0:
                console.write(b"\x01")

    def _run_raw(self, source: bytes) -> None:
        execute(_prepared(source), "<stdin>", self._scope, b"\x04")
        console.write(b"\x04>")

    def _serve_friendly(self) -> bool:
        """True to change to the other REPL, and False for a soft reset."""
        console.write(_BANNER + ">>> ")
        source = b""
        while True:
            byte = _read_byte()
            if byte == _CTRL_A and not source:
                return True
            if byte == _CTRL_D and not source:
                console.write(b"\r\n")
                return False
            if byte == _CTRL_B and not source:
                console.write("\r\n" + _BANNER + ">>> ")
            elif byte == _CTRL_E and not source:
                execute(_prepared(self._receive_lines()), "<stdin>", self._scope)
                console.write(b">>> ")
            elif byte == _CTRL_C:
                source = b""
                console.write(b"\r\n>>> ")
            elif byte == _RETURN:
                source = self._enter(source)
            elif byte in _BACKSPACES and source[-1:] not in (b"", b"\n"):
                source = source[:-1]
                console.write(b"\x08 \x08")
            elif 0x20 <= byte < 0x7F:
                source += bytes([byte])
                console.write(source[-1:])

    def _enter(self, source: bytes) -> bytes:
        """Run a whole statement. Returns what is kept of an unfinished one."""
        console.write(b"\r\n")
        if _continues(source):
            console.write(b"... ")
            return source + b"\n"
        if _is_expression(source):
            source = b"_show((" + source + b"\n))"
        execute(_prepared(source), "<stdin>", self._scope)
        console.write(b">>> ")
        return b""

    def _receive_lines(self) -> bytes:
        console.write(b"\r\npaste mode; Ctrl-C to cancel, Ctrl-D to finish\r\n=== ")
        source = bytearray()
        while True:
            byte = _read_byte()
            if byte in (_CTRL_C, _CTRL_D):
                console.write(b"\r\n")
                return bytes(source).replace(b"\r", b"\n") if byte == _CTRL_D else b""
            source.append(byte)
            console.write(b"\r\n=== " if byte == _RETURN else bytes([byte]))
