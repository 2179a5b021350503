"""Care for what leaves the program: files that are already there, and text from others."""

import itertools
import os
import re
from pathlib import Path

from torklet.errors import InputError

# Control characters but tab and newline, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@")


def plain_text(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal only shows them."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def inert_cell(value: object) -> str:
    """Text for a CSV. Spreadsheets show a cell that starts with an apostrophe, and never run it."""
    text = plain_text(str(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def make_way(path: Path) -> Path | None:
    """Get `path` ready to be written. Returns where the file that was there went, if any."""
    try:
        is_bag = (path / "metadata.yaml").is_file()  # ROS 2 keeps one recording in a folder
        if path.is_dir() and not is_bag:
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if path.exists() and not (path.is_file() or is_bag):
            return None  # a device or a pipe holds nothing to lose, and must keep its name
        path.parent.mkdir(parents=True, exist_ok=True)
        moved = path.rename(_free_name(path)) if os.path.lexists(path) else None
        path.touch(exist_ok=False)  # only trying tells whether a place can be written
        path.unlink()
    except OSError as error:
        blocked = isinstance(error, FileExistsError | NotADirectoryError)
        reason = "a file stands where a folder is needed" if blocked else error.strerror
        raise InputError(f"Cannot write {path}: {reason}. Choose another place.") from None
    return moved


def _free_name(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
