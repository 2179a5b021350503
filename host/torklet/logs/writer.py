"""Writes a log as its rows and events arrive."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from mcap import records
from numpy.typing import NDArray

from torklet.errors import InputError, TorkletError
from torklet.logs import format
from torklet.logs.container import Container
from torklet.logs.format import STATE, STATES, TICK, TIME, Column, Event

_ROWS, _EVENTS = 1, 2  # the ids of both the channels and their schemas
_CELLS_PER_CHUNK = 50_000


class LogWriter:
    """Every call reaches the operating system before it returns, so a crash loses nothing written.

    The same calls give the same bytes. `start_time_ns` is the Unix time at which `t` is zero.
    """

    def __init__(
        self,
        path: Path,
        columns: Sequence[Column],
        metadata: Mapping[str, Any],
        start_time_ns: int = 0,
    ) -> None:
        try:
            format.check_columns(columns)
            self._row = format.row_type(columns, [Any] * len(columns), msgspec.UNSET)
        except ValueError as error:
            raise InputError(f"Cannot log these channels: {error}.") from None
        self._path = path
        self._width = len(columns)
        self._start_time_ns = start_time_ns
        self._encode = msgspec.json.Encoder(enc_hook=_plain_value).encode
        self._container: Container | None = None
        self._refusal = f"The log {path} is closed, so nothing more can go into it."

        schemas = [
            _schema(_ROWS, "torklet.Row", format.row_schema(columns)),
            _schema(_EVENTS, "torklet.Event", format.EVENT_SCHEMA),
        ]
        channels = [
            _channel(_ROWS, format.ROWS_TOPIC, {format.VERSION_KEY: str(format.VERSION)}),
            _channel(_EVENTS, format.EVENTS_TOPIC, {}),
        ]
        values = {key: self._encode(metadata[key]).decode() for key in sorted(metadata)}
        run = records.Metadata(name=format.METADATA_NAME, metadata=values)
        with self._reporting_failure():
            stream = path.open("wb", buffering=0)
            try:
                self._container = Container(stream, schemas, channels, run)
            except OSError:
                stream.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write_rows(self, rows: NDArray[np.float64]) -> None:
        """Append rows × columns. NaN and infinity are empty cells; `state` indexes STATES."""
        if not len(rows):
            return
        if rows.shape[1:] != (self._width,) or not np.isfinite(rows[:, TIME]).all():
            raise ValueError(f"each row needs a time and {self._width} cells")
        step = _CELLS_PER_CHUNK // self._width
        for first in range(0, len(rows), step):
            batch = rows[first : first + step]
            self._write(_ROWS, batch[:, TIME], self._payloads(batch), _packed(batch))

    def write_event(self, event: Event) -> None:
        text = event.text.encode(errors="backslashreplace").decode()
        payload = self._encode(Event(float(event.t), event.kind, text))
        self._write(_EVENTS, np.array([event.t]), [payload])

    def write_private(self, opcode: int, content: bytes) -> None:
        """A record that other readers skip. Its opcode is above `format.PACKED_ROWS`."""
        if self._container:
            with self._reporting_failure():
                self._container.write_record(opcode, content)

    def close(self) -> None:
        """Finish the file. Does nothing the second time, or after a write has failed."""
        if self._container:
            with self._reporting_failure():
                self._container.finish()
                self._release()

    def _payloads(self, rows: NDArray[np.float64]) -> list[bytes]:
        filled = np.isfinite(rows)
        cells = rows.astype(object)
        cells[:, TICK] = np.where(filled[:, TICK], rows[:, TICK], 0).astype(np.int64)
        cells[:, STATE] = np.take(STATES, np.where(filled[:, STATE], rows[:, STATE], 0).astype(int))
        cells[~filled] = msgspec.UNSET  # leaves the key out, as JSON has no NaN
        return [self._encode(self._row(*row)) for row in cells.tolist()]

    def _write(
        self, channel: int, times_s: NDArray[np.float64], payloads: list[bytes], packed: bytes = b""
    ) -> None:
        if not self._container:
            raise TorkletError(self._refusal)
        times_ns = np.rint(times_s * 1e9).astype(np.int64) + self._start_time_ns
        with self._reporting_failure():
            self._container.write_chunk(channel, times_ns.clip(min=0).tolist(), payloads, packed)

    def _release(self) -> None:
        container, self._container = self._container, None
        if container:
            container.close()

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._release()
            # Winding a run up writes again, and that error must not hide this cause.
            self._refusal = (
                f"Cannot write the log {self._path}: {error.strerror}. What was written so far "
                "still opens. Free some space, or log to another place."
            )
            raise TorkletError(self._refusal) from None
        except KeyboardInterrupt:
            self._release()  # half a record may be out; an end mark after it would read as damage
            raise


def _packed(rows: NDArray[np.float64]) -> bytes:
    return np.where(np.isfinite(rows), rows, np.nan).astype(format.PACKED_CELL).tobytes(order="F")


def _schema(number: int, name: str, data: bytes) -> records.Schema:
    return records.Schema(id=number, name=name, encoding="jsonschema", data=data)


def _channel(number: int, topic: str, metadata: dict[str, str]) -> records.Channel:
    return records.Channel(
        id=number, schema_id=number, topic=topic, message_encoding="json", metadata=metadata
    )


def _plain_value(value: object) -> object:
    """JSON's nearest to what it lacks: numpy values become numbers and lists, the rest text."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
