"""Finds, or installs, the interpreter that the virtual board runs on."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from torklet_sim.cache import cache_folder
from torklet_sim.errors import SetupError

_OLDEST_VERSION = (1, 24)
_INSTALLED_VERSION = "1.29"
_CHANNEL = "conda-forge"
_PROBE_TIMEOUT_S = 10
_SOLVE_TIMEOUT_S = 30
_DOWNLOAD_TIMEOUT_S = 120

_PROBE = """
import sys
try:
    exec("@micropython.viper\\ndef f() -> int: return 1")
    viper = f()
except Exception:
    viper = 0
about = sys.implementation
print(about.name, int(sys.maxsize > 2**32), viper, *about.version[:3])
"""


@dataclass(frozen=True)
class Interpreter:
    command: tuple[str, ...]
    is_micropython: bool
    has_viper: bool
    version: tuple[int, ...]
    description: str


class _UnavailableError(Exception):
    """Why a MicroPython cannot be had."""


def find_interpreter(
    choice: str | None = None, notify: Callable[[str], None] | None = None
) -> Interpreter:
    """The MicroPython that is named, on PATH, cached or installable, in that order; else CPython.

    `choice`, or else TORKLET_MICROPYTHON, is a path or the word "cpython".
    `notify` is told before a download starts, and of a fall-back that nobody asked for.
    """
    choice = choice or os.environ.get("TORKLET_MICROPYTHON")
    if choice == "cpython":
        return _cpython("as requested")
    if choice:
        try:
            return _probe(choice)
        except _UnavailableError as error:
            raise SetupError(
                f"Cannot simulate with {choice!r}: {error}. Name a working MicroPython, or "
                "'cpython', or name none (unset TORKLET_MICROPYTHON) to have one installed."
            ) from None
    prefix = cache_folder() / f"micropython-{_INSTALLED_VERSION}"
    installed = str(prefix / "bin" / "micropython")
    for candidate in ("micropython", installed):
        try:
            return _probe(candidate)
        except _UnavailableError:
            continue
    try:
        _install(prefix, notify)
        return _probe(installed)
    except _UnavailableError as error:
        fallback = _cpython(f"since MicroPython could not be installed: {error}")
    if notify:
        notify(f"Simulating under {fallback.description}")
    return fallback


def _cpython(reason: str) -> Interpreter:
    version = tuple(sys.version_info[:3])
    description = f"CPython {_dotted(version)}, {reason}"
    return Interpreter((sys.executable,), False, False, version, description)


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _probe(program: str) -> Interpreter:
    found = shutil.which(Path(program).expanduser())
    if found is None:
        raise _UnavailableError("there is no such program")
    path = str(Path(found).absolute())
    try:
        answer = subprocess.run(
            [path, "-c", _PROBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_TIMEOUT_S,
            check=True,
        )
        name, *numbers = answer.stdout.split()
        is_64_bit, has_viper, major, minor, patch = map(int, numbers)
    except (OSError, subprocess.SubprocessError, ValueError):
        raise _UnavailableError("it does not run as MicroPython does") from None
    version = (major, minor, patch)
    if name != b"micropython":
        raise _UnavailableError("it is not MicroPython")
    if version < _OLDEST_VERSION:
        raise _UnavailableError(f"{_dotted(version)} is older than {_dotted(_OLDEST_VERSION)}")
    if not is_64_bit:  # the virtual clock counts nanoseconds without allocating
        raise _UnavailableError("it is a 32-bit build")
    emitter = "with viper" if has_viper else "as bytecode, since this build has no viper"
    description = f"MicroPython {_dotted(version)} {emitter}"
    return Interpreter((path,), True, bool(has_viper), version, description)


def _install(prefix: Path, notify: Callable[[str], None] | None) -> None:
    """Build the installation aside and rename it into place, so that none is ever half there."""
    if sys.platform == "win32":
        raise _UnavailableError(f"{_CHANNEL} has no build for Windows")
    if notify:
        notify(f"Installing MicroPython {_INSTALLED_VERSION} from {_CHANNEL} into {prefix} (once)")
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=prefix.parent) as name:
            scratch = Path(name)
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
                thread.submit(asyncio.run, _download(scratch, prefix)).result()
            try:
                _probe(str(prefix / "bin" / "micropython"))  # another process may have won
            except _UnavailableError:
                _move_into_place(scratch, prefix)
    except TimeoutError:
        raise _UnavailableError(f"{_CHANNEL} did not answer in time") from None
    except Exception as error:  # rattler's errors share no base class
        raise _UnavailableError(str(error).partition("\n")[0] or type(error).__name__) from None


def _move_into_place(scratch: Path, prefix: Path) -> None:
    if prefix.exists():
        prefix.rename(scratch / "damaged")
    try:
        (scratch / "prefix").rename(prefix)
    except OSError:
        if not prefix.exists():
            raise


async def _download(scratch: Path, prefix: Path) -> None:
    import rattler  # slow to import, and needed once

    client = rattler.Client(timeout=_DOWNLOAD_TIMEOUT_S)  # without retries: offline fails at once
    solving = rattler.solve(
        [_CHANNEL],
        [f"micropython {_INSTALLED_VERSION}.*"],
        gateway=rattler.Gateway(cache_dir=scratch / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        await asyncio.wait_for(solving, _SOLVE_TIMEOUT_S),
        scratch / "prefix",
        alternative_target_prefix=prefix,
        cache_dir=scratch / "packages",
        client=client,
        show_progress=False,
    )
