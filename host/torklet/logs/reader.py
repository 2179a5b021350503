"""Reads a log, whole or block by block. It only parses data: nothing in a log is ever run."""

import gzip
import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, cast

import msgspec
import numpy as np
import pandas as pd
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from numpy.typing import NDArray

from torklet.errors import InputError
from torklet.logs import format
from torklet.logs.format import MAGIC, STATE, STATES, TICK, TIME, Column, Event
from torklet.logs.records import CutError, Record, read_records

MAX_FILE_BYTES = 4 << 30
MAX_CELLS = 500_000_000
PIECE_ROWS = 10_000

_GZIP_MAGIC = b"\x1f\x8b"
_PAYLOAD_START = format.MESSAGE_HEAD.size - format.RECORD_HEAD.size
_CHANNEL_ID_BYTES = 2
_DAMAGE = (ValueError, OverflowError, RecursionError, McapError, msgspec.DecodeError, struct.error)
_TOO_LARGE = "Turn it into CSV with `torklet convert`, which takes a log of any size."
_STATE_CODES = {name: float(code) for code, name in enumerate(STATES)}


@dataclass(frozen=True, eq=False)
class Log:
    """A recorded run. `complete` is false if the file was cut, and holds only its beginning."""

    table: pd.DataFrame
    columns: tuple[Column, ...]
    events: tuple[Event, ...]
    metadata: dict[str, Any]
    complete: bool = True


def read_log(path: Path | str) -> Log:
    """Load a log. One that was cut opens up to the cut, with a warning."""
    path = Path(path)
    with open_bytes(path) as (stream, _):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GB. {_TOO_LARGE}")
        scan = LogScan(path, stream)
        blocks = []
        for block in scan.blocks():
            if scan.row_count * len(scan.columns) > MAX_CELLS:
                raise InputError(f"{path} is over the limit of {MAX_CELLS:,} cells. {_TOO_LARGE}")
            blocks.append(block)
    return Log(scan.frame(blocks), scan.columns, tuple(scan.events), scan.metadata, scan.complete)


def is_log(path: Path) -> bool:
    """Whether the file begins as a log does, whatever its name."""
    with open_bytes(path) as (stream, _):
        return stream.read(len(MAGIC)) == MAGIC


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """A file's content, unpacked if it is gzip, and the file itself, which tells the progress."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder, pipe or device. Give the name of a file.")
        with path.open("rb") as file:
            packed = file.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file, file
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise InputError(f"{path} is a damaged or unfinished gzip file. Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the name.") from None


class LogScan:
    """One pass over a log. Its attributes fill in as `blocks` goes through the file."""

    def __init__(self, path: Path, stream: IO[bytes]) -> None:
        self.columns: tuple[Column, ...] = format.LEADING_COLUMNS
        self.events: list[Event] = []
        self.metadata: dict[str, Any] = {}
        self.row_count = 0
        self.complete = False
        self._path = path
        self._stream = stream
        self._library = format.LIBRARY
        self._schemas: dict[int, bytes] = {}
        self._rows_channel: bytes | None = None  # as the id's bytes, which open each message
        self._events_channel: bytes | None = None
        self._decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder()

    def blocks(self) -> Iterator[NDArray[np.float64]]:
        """The rows, in the form that `LogWriter.write_rows` takes."""
        start = self._stream.read(len(MAGIC))
        if not start or not MAGIC.startswith(start):
            problem = "is not a Torklet log" if start else "is empty"
            raise InputError(f"{self._path} {problem}. Give a .mcap file that Torklet recorded.")
        try:
            for batch in read_records(self._stream):
                if len(block := self._take(batch)):
                    _check_cells(block)
                    self.row_count += len(block)
                    yield block
            self.complete = True
        except (CutError, EOFError):
            pass
        except _DAMAGE as error:
            raise InputError(
                f"{self._path} is damaged after row {self.row_count:,}: {error}. "
                "Copy it again from where it was recorded."
            ) from None
        if self._rows_channel is None and (self.complete or self._library != format.LIBRARY):
            raise InputError(
                f"{self._path} is an MCAP file from another program: it has no topic "
                f"{format.ROWS_TOPIC}. Export it from that program as CSV."
            )
        if not self.complete:
            warnings.warn(
                f"{self._path} was cut short, as when a recorder is killed or a disk fills. "
                f"Read the {self.row_count:,} rows before the cut.",
                stacklevel=3,
            )

    def pieces(self) -> Iterator[NDArray[np.float64]]:
        """`blocks`, joined into pieces that are worth a DataFrame. The last may be empty."""
        blocks, rows_given = [], 0
        for block in self.blocks():
            blocks.append(block)
            if self.row_count - rows_given >= PIECE_ROWS:
                yield np.concatenate(blocks)
                blocks, rows_given = [], self.row_count
        yield np.concatenate([np.empty((0, len(self.columns))), *blocks])

    def frame(self, blocks: Sequence[NDArray[np.float64]]) -> pd.DataFrame:
        """Blocks as one table, with whole ticks and named states."""
        cells = np.empty((sum(map(len, blocks)), len(self.columns)), order="F")
        if blocks:
            np.concatenate(blocks, out=cells)
        table = pd.DataFrame(cells, columns=[column.name for column in self.columns], copy=False)
        ticks, states = cells[:, TICK], cells[:, STATE]
        table["tick"] = pd.arrays.IntegerArray(np.nan_to_num(ticks).astype("i8"), np.isnan(ticks))
        table["state"] = pd.Categorical.from_codes(
            np.nan_to_num(states, nan=-1).astype(int), STATES
        )
        return table

    def _take(self, batch: list[Record]) -> NDArray[np.float64]:
        """Return the rows among these records, and take note of the rest."""
        payloads = []
        for opcode, content in batch:
            if opcode == format.PACKED_ROWS:
                return np.frombuffer(content, format.PACKED_CELL).reshape(len(self.columns), -1).T
            if opcode != Opcode.MESSAGE:
                self._describe(opcode, ReadDataStream(io.BytesIO(content)))
            elif (channel := content[:_CHANNEL_ID_BYTES]) == self._rows_channel:
                payloads.append(content[_PAYLOAD_START:])
            elif channel == self._events_channel:
                self.events.append(msgspec.json.decode(content[_PAYLOAD_START:], type=Event))
        return np.array([self._decode(payload) for payload in payloads])

    def _describe(self, opcode: int, content: ReadDataStream) -> None:
        if opcode == Opcode.HEADER:
            self._library = records.Header.read(content).library
        elif opcode == Opcode.SCHEMA:
            schema = records.Schema.read(content)
            self._schemas[schema.id] = schema.data
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(content)
            number = channel.id.to_bytes(_CHANNEL_ID_BYTES, "little")
            if channel.topic == format.ROWS_TOPIC and self._rows_channel is None:
                self._learn_columns(channel)
                self._rows_channel = number
            elif channel.topic == format.EVENTS_TOPIC:
                self._events_channel = number
        elif opcode == Opcode.METADATA:
            record = records.Metadata.read(content)
            if record.name == format.METADATA_NAME:
                self.metadata |= {
                    key: msgspec.json.decode(it) for key, it in record.metadata.items()
                }

    def _learn_columns(self, channel: records.Channel) -> None:
        version = int(channel.metadata.get(format.VERSION_KEY, ""))
        if version > format.VERSION:
            raise InputError(
                f"{self._path} has log format {version}, and this Torklet reads up to "
                f"{format.VERSION}. Upgrade Torklet to open it."
            )
        self.columns = format.columns_of(self._schemas.get(channel.schema_id, b""))
        types: list[Any] = [float] * len(self.columns)
        types[STATE] = Literal[STATES]
        self._decoder = msgspec.json.Decoder(format.row_type(self.columns, types, math.nan))

    def _decode(self, payload: bytes) -> list[float]:
        cells = list(msgspec.structs.astuple(self._decoder.decode(payload)))
        cells[STATE] = _STATE_CODES.get(cells[STATE], math.nan)
        return cells


def _check_cells(block: NDArray[np.float64]) -> None:
    states = block[:, STATE]
    if not np.isfinite(block[:, TIME]).all() or ((states < 0) | (states >= len(STATES))).any():
        raise ValueError("a row has no time, or an unknown state")
