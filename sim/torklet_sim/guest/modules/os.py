"""The board's `os`. Its file system is the process's working folder."""

import builtins as _builtins
import os as _os

from .. import pipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_open = _builtins.open


def _on_pc(path: str) -> str:
    parts = ["."]
    for part in path.split("/"):
        if part == "..":
            parts = parts[:-1] or ["."]
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


def open_file(path: str, *mode: "Any", **options: "Any") -> "Any":
    """The built-in `open`."""
    return _open(_on_pc(path), *mode, **options)


def listdir(path: str = "") -> "list[str]":
    return sorted(_os.listdir(_on_pc(path)))


def stat(path: str) -> "tuple[float, ...]":
    return tuple(_os.stat(_on_pc(path)))


def mkdir(path: str) -> None:
    _os.mkdir(_on_pc(path))


def rmdir(path: str) -> None:
    _os.rmdir(_on_pc(path))


def remove(path: str) -> None:
    _os.remove(_on_pc(path))


def rename(old_path: str, new_path: str) -> None:
    getattr(_os, "replace", _os.rename)(_on_pc(old_path), _on_pc(new_path))


def urandom(count: int) -> bytes:
    return bytes(pipe.call("random_bytes", count))
