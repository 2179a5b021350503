"""Writes logs and tables as clean CSV."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pandas as pd

from torklet.errors import InputError, TorkletError
from torklet.logs.reader import LogScan, is_log, open_bytes
from torklet.outputs import plain_text
from torklet.tables import TableOptions, read_table

_ROWS_PER_PIECE = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@")

Piece = tuple[pd.DataFrame, float]  # some rows, and the fraction of the work done after them


def convert(
    source: Path,
    destination: Path,
    progress: Callable[[float], None] | None = None,
    options: TableOptions | None = None,
) -> int:
    """Write a log, or any table that `read_table` takes, as CSV. Returns the number of rows."""
    if destination.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"Cannot write {destination.suffix} files. Give a name ending in .csv.")
    streams = is_log(source) and options in (None, TableOptions())
    if destination.exists() and destination.samefile(source):
        raise InputError(f"{destination} is the file being read. Give another name to write to.")
    pieces = _log_pieces(source) if streams else _table_pieces(read_table(source, options).frame)
    return _write(pieces, destination, progress)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `t` first, missing values as empty cells, and text that no spreadsheet will run."""
    _write(_table_pieces(table), path, None)


def _table_pieces(table: pd.DataFrame) -> Iterator[Piece]:
    table = table[sorted(table.columns, key=lambda name: name != "t")]
    starts = range(0, max(len(table), 1), _ROWS_PER_PIECE)
    for number, first in enumerate(starts, 1):
        yield table.iloc[first : first + _ROWS_PER_PIECE], number / len(starts)


def _log_pieces(path: Path) -> Iterator[Piece]:
    """A log, a little at a time, so that its size does not matter."""
    with open_bytes(path) as (stream, file):
        size = path.stat().st_size
        scan = LogScan(path, stream)
        blocks, rows_given = [], 0
        for block in scan.blocks():
            blocks.append(block)
            if scan.row_count - rows_given >= _ROWS_PER_PIECE:
                yield scan.frame(blocks), min(file.tell() / size, 1.0)
                blocks, rows_given = [], scan.row_count
        yield scan.frame(blocks), 1.0


def _write(pieces: Iterable[Piece], path: Path, progress: Callable[[float], None] | None) -> int:
    rows, opened = 0, False
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            opened = True
            for number, (piece, done) in enumerate(pieces):
                _inert(piece).to_csv(file, header=number == 0, index=False, lineterminator="\n")
                rows += len(piece)
                if progress:
                    progress(done)
    except BaseException as error:
        if opened and path.is_file():
            path.unlink()  # half a table would pass for a whole one
        if isinstance(error, OSError):
            raise TorkletError(
                f"Cannot write {path}: {error.strerror}. Free some space, or choose another place."
            ) from None
        raise
    return rows


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].map(_inert_text, na_action="ignore")
    return safe.rename(columns=_inert_text)


def _inert_text(value: object) -> str:
    """Spreadsheets show a cell that starts with an apostrophe as text."""
    text = plain_text(str(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
