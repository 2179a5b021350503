"""The child process that runs a board's files, and the pipes to it."""

import contextlib
import os
import struct
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

from torklet_sim import guest
from torklet_sim.affinity import SharedCore
from torklet_sim.errors import SetupError, SimulationError
from torklet_sim.guest import wire
from torklet_sim.interpreter import Interpreter
from torklet_sim.loader import write_files
from torklet_sim.shortcuts import bind_builtins, compile_marked

_PACKAGE = "_torklet_guest"
_START = f"import sys; sys.path[0] = '..'; from {_PACKAGE}.lives import live; live()"
_MICROPYTHON_OPTIONS = ("-X", "heapsize=8M")  # objects are twice a board's size, and it compiles
_CPYTHON_OPTIONS = ("-S", "-B", "-X", "utf8")  # without the PC's packages, as on a board
_EXIT_TIMEOUT_S = 1
PATIENCE_S = 10  # of real time, for one record
_LOOKS = 20  # counted rather than timed, so that a PC that was suspended is no hang

_RECORD = struct.Struct(wire.RECORD)
REPLY = struct.Struct(wire.REPLY)

# A terminal sends Ctrl-C to its whole process group, but the host must still be able to disarm.
if sys.platform == "win32":
    _OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP = {"start_new_session": True}


class GuestStuckError(SimulationError):
    """It was in a loop that the meter cannot see, such as one inside a built-in function."""


@cache
def _guest_sources(has_viper: bool) -> dict[str, bytes]:
    folder, sources = Path(guest.__path__[0]), {}
    for path in folder.rglob("*.py"):
        source = compile_marked(path.read_bytes()) if has_viper else path.read_bytes()
        sources[path.relative_to(folder).as_posix()] = bind_builtins(source)
    return sources


def _start_minder(pid: int) -> subprocess.Popen[bytes] | None:
    """A shell that kills `pid` when its input closes, which it does however this process ends.

    Linux's parent-death signal would also come when the thread that made the board ends.
    """
    if sys.platform == "win32":
        return None  # so there, a guest that is stuck in a built-in function outlives a killed host
    command = ["/bin/sh", "-c", f"read line; kill -9 {pid} 2>&-"]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )


class GuestProcess:
    """Boots from `file_system`, and keeps its own files beside that folder.

    If we are killed, the child ends as its pipes close. One that is too busy to notice is ended
    by its minder.
    """

    def __init__(self, interpreter: Interpreter, file_system: Path) -> None:
        write_files(_guest_sources(interpreter.has_viper), file_system.parent / _PACKAGE)
        options = _MICROPYTHON_OPTIONS if interpreter.is_micropython else _CPYTHON_OPTIONS
        inherited = {key: text for key, text in os.environ.items() if not key.startswith("PYTHON")}
        self._errors_path = file_system.parent / "stderr"
        try:
            with self._errors_path.open("wb") as errors:
                self._process: subprocess.Popen[bytes] = subprocess.Popen(  # type: ignore[call-overload]
                    [*interpreter.command, *options, "-c", _START],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    cwd=file_system,
                    env=inherited | {"PYTHONHASHSEED": "0"},
                    **_OWN_GROUP,
                )
        except OSError as error:
            raise SetupError(f"Cannot start {interpreter.command[0]}: {error.strerror}.") from None
        assert self._process.stdin and self._process.stdout
        self._to_guest, self._from_guest = self._process.stdin, self._process.stdout
        self._to_guest_descriptor = self._to_guest.fileno()  # written directly, which is quicker
        self.shared_core = SharedCore(self._process.pid)
        self._minder = _start_minder(self._process.pid)
        self._is_awaited = self._is_stuck = False
        self._looks_left = _LOOKS
        self._closed = threading.Event()
        threading.Thread(target=self._end_if_stuck, daemon=True).start()

    def read_record(self) -> tuple[int, int, int, int]:
        self._looks_left, self._is_awaited = _LOOKS, True
        try:
            return _RECORD.unpack(self._from_guest.read(wire.RECORD_BYTES))
        except struct.error:
            raise self._death() from None
        finally:
            self._is_awaited = False

    def read(self, count: int) -> bytes:
        data: bytes = self._from_guest.read(count)
        if len(data) < count:
            raise self._death()
        return data

    def reply(self, first: int, second: int = 0, payload: bytes = b"") -> None:
        self.send(REPLY.pack(first, second) + payload)

    def send(self, data: bytes) -> None:
        try:
            while (sent := os.write(self._to_guest_descriptor, data)) < len(data):
                data = data[sent:]
        except OSError:
            raise self._death() from None

    def close(self) -> None:
        self._closed.set()
        self._process.kill()
        if minder := self._minder:
            self._minder = None
            minder.kill()
            minder.communicate()
        self._to_guest_descriptor = -1  # its number may be given out again
        self._to_guest.close()
        self._from_guest.close()
        self._process.wait()

    def _end_if_stuck(self) -> None:
        while not self._closed.wait(PATIENCE_S / _LOOKS):
            self._looks_left -= self._is_awaited
            if self._looks_left < 0:
                self._is_stuck = True
                self._process.kill()

    def _death(self) -> SimulationError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_S)
        self.close()
        if self._is_stuck:
            return GuestStuckError(
                f"The board's program computed for {PATIENCE_S:g} s of real time without a pause, "
                "and no watchdog was running. Look for an endless loop, or a huge range handed "
                "to a built-in function such as sum."
            )
        status = self._process.returncode
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        last_words = self._errors_path.read_text("utf-8", "replace").strip()[-2000:]
        return SimulationError(
            f"The virtual board's interpreter {how}. "
            + (
                f"It said: {last_words}"
                if last_words
                else "Unless it was killed from outside, viper code probably indexed past a "
                "buffer; TORKLET_MICROPYTHON=cpython checks every index."
            )
        )
