"""From lines of text to a header and a grid of cells: finds the separator and the first row."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from torklet.logs.format import MAX_COLUMNS
from torklet.tables.cells import TEXT, Cells, is_missing, is_value
from torklet.tables.text import MAX_CELLS, TableError, too_large
from torklet.tables.times import is_time_name
from torklet.tables.units import find_unit, split_header

_SEPARATORS = "\t;|, "  # on a tie the earlier wins: it is less likely to be part of a cell
_SAMPLE_ROWS = 200
_BLOCK_CELLS = 100_000
_WIDE_BRACKETS = str.maketrans("（）［］【】", "()[][]")
_COMMENT = re.compile(r"%|//|#(?![A-Z/0]+[!?]|N/A)")  # a spreadsheet's #DIV/0! is a cell
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.I)

Row = tuple[int, list[str]]  # line number and cells


@dataclass
class Grid:
    """Every list of cells has the same width. A column without a header has an empty one."""

    titles: list[list[str]]  # the rows above the header
    headers: list[str]
    cells: Cells  # rows × columns
    lines: NDArray[np.int64]  # each row's line in the file
    separator: str


def read_grid(lines: list[str]) -> Grid:
    separator = max(_SEPARATORS, key=lambda it: _digits_understood(lines, it))
    sample = list(islice(_rows(lines, separator), _SAMPLE_ROWS))
    if not any(is_value(cell) for _, row in sample for cell in row):
        raise TableError("it has no rows of numbers. Give a header, then a row for each time.")
    place = _find_header([row for _, row in sample])
    if place is None:
        first = next(index for index, (_, row) in enumerate(sample) if any(map(is_value, row)))
        titles, written, headers = sample[:first], [], []
    else:
        titles, written, first = sample[:place], sample[place][1], place + 1
        headers = _headers(written, separator)
        if first < len(sample) and _is_unit_row(units := sample[first][1]):
            for column, unit in enumerate(units[: len(headers)]):
                if not is_missing(unit := unit.strip("()[]")):
                    headers[column] += f" [{unit}]"
            first += 1
    body = _data_rows(islice(_rows(lines, separator), first, None), written)
    width = len(headers) or max(len(row) for _, row in sample[first:])
    if width > MAX_COLUMNS:
        raise too_large(f"{MAX_COLUMNS} columns")
    if width * len(lines) > MAX_CELLS:
        raise too_large(f"{MAX_CELLS:,} cells")
    cells, numbers = _fill(body, width)
    return Grid([row for _, row in titles], headers or [""] * width, cells, numbers, separator)


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything, without spaces around cells or empty cells at the end."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, separator):
                raise csv.Error
            row = [cell.strip() for cell in cells]
            while row and not row[-1]:
                row.pop()
            if row:
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise TableError(f'line {line} opens a quote (") that never closes. Remove it.') from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """A quoted note may run over several lines, but they do not look like data."""
    later_lines = (line.split(separator) for cell in cells for line in cell.split("\n")[1:])
    return any(len(parts) > 1 and any(map(is_value, parts[:2])) for parts in later_lines)


def _digits_understood(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator leaves the most digits in values, above all in rows of several."""
    sample = islice(filter(str.strip, lines), _SAMPLE_ROWS)
    rows = [next(_rows([line], separator), (0, []))[1] for line in sample]
    if all(len(row) < 2 for row in rows) and separator != ",":
        return -1, -1
    digits = [[sum(map(str.isdigit, cell)) for cell in row if is_value(cell)] for row in rows]
    return sum(sum(row) for row in digits if len(row) > 1), sum(map(sum, digits))


def _find_header(rows: list[list[str]]) -> int | None:
    """Of the rows before the data, the one that names a time, or else the last of the widest."""
    best, best_rank = None, (False, False, 0)
    for index, row in enumerate(rows[:-1]):
        filled = [cell for cell in row if not is_missing(cell)]
        values = sum(map(is_value, filled))
        if values == len(filled) > 1:
            break
        below = next((it for it in rows[index + 1 :] if any(map(is_value, it))), [])
        names = _headers(row, "")
        timed = any(
            is_time_name(split_header(name)[0]) and is_value(cell)
            for name, cell in zip(names, below, strict=False)
        )
        if not below or (values and not timed) or (best is not None and _is_unit_row(row)):
            continue
        rank = (timed, not values, len(filled))
        data_began = best is not None and any(is_value(c) for r in rows[best:index] for c in r)
        if rank > best_rank or (rank == best_rank and not data_began and not _is_comment(row)):
            best, best_rank = index, rank
    if best is not None and best_rank == (False, True, 1) and len(rows[best + 1]) > 1:
        return None  # a title over a table that has no header
    return best


def _headers(row: list[str], separator: str) -> list[str]:
    headers = [" ".join(cell.translate(_WIDE_BRACKETS).split()) for cell in row]
    if headers[0].lower() != "%time":  # which tells a ROS dump
        headers[0] = headers[0].lstrip("#%/ ")
    if separator != " ":
        return headers
    joined: list[str] = []
    for word in filter(None, headers):
        if joined and word.startswith(("(", "[")):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _is_unit_row(row: list[str]) -> bool:
    units = [cell.strip("()[]") for cell in row if cell]
    known = sum(unit == "-" or find_unit(unit) is not None for unit in units)
    return 2 * known >= len(units) > 0 and not any(map(is_value, row))


def _is_comment(row: list[str]) -> bool:
    return bool(_COMMENT.match(row[0]))


def _data_rows(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    """Leaves out comments, repeated headers, and with a warning, notes and totals."""
    skipped = []
    for line, row in rows:
        if row == header or _is_comment(row):
            continue
        if _SUMMARY.fullmatch(row[0]) or not (any(map(is_value, row)) or all(map(is_missing, row))):
            skipped.append(line)
        else:
            yield line, row
    if skipped:
        warnings.warn(
            f"Left out {len(skipped)} line(s) of notes or totals, the first at line {skipped[0]}.",
            stacklevel=1,
        )


def _fill(rows: Iterator[Row], width: int) -> tuple[Cells, NDArray[np.int64]]:
    """Pads short rows. Works in blocks, as numpy holds text far more tightly than lists do."""
    blocks, lines = [], []
    while block := list(islice(rows, _BLOCK_CELLS // width)):
        for line, row in block:
            if len(row) > width:
                raise TableError(
                    f"line {line} has {len(row)} cells, but there are {width} columns. Name every "
                    "column; with decimal commas, separate the cells with semicolons or tabs."
                )
            row.extend([""] * (width - len(row)))
            lines.append(line)
        blocks.append(np.array([row for _, row in block], dtype=TEXT))
    if not blocks:
        raise TableError("it has no rows of numbers under its header. Add a row for each time.")
    return np.concatenate(blocks), np.array(lines)
