"""Follows a growing log, and sends its rows and events to Rerun."""

import io
import sys
import time
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import rerun
from numpy.typing import NDArray
from rerun import blueprint

from torklet.logs import Log
from torklet.logs.format import STATE, TIME
from torklet.logs.reader import LogScan
from torklet.plots.panels import choose_panels
from torklet.viewers.live import LOOPBACK, is_listening
from torklet.viewers.programs import end_with_parent

_POLL_S = 0.02
_LEVELS = {"fault": "ERROR", "warning": "WARN"}


class _Growing(io.RawIOBase):
    """A file whose end is only a pause. The log's own end mark stops its reader."""

    def __init__(self, path: Path) -> None:
        while not path.exists():
            time.sleep(_POLL_S)
        self._file = path.open("rb", buffering=0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._file.readinto(buffer)):
            time.sleep(_POLL_S)
        return count


def main(path: Path, port: int) -> None:
    if not is_listening(port):
        rerun.spawn(port=port, connect=False, hide_welcome_screen=True)
    stream = rerun.RecordingStream("torklet")
    stream.connect_grpc(f"rerun+http://{LOOPBACK}:{port}/proxy")
    scan = LogScan(path, cast(IO[bytes], io.BufferedReader(_Growing(path))))
    for number, block in enumerate(scan.blocks()):
        if number == 0:
            stream.send_recording_name(str(scan.metadata.get("robot")))
            stream.send_blueprint(_layout(scan))
        _send_rows(stream, scan, block)
        _send_events(stream, scan)
    _send_events(stream, scan)
    stream.flush()


def _entity(column: str) -> str:
    return str(rerun.new_entity_path(list(column.split("."))))


def _layout(scan: LogScan) -> blueprint.Blueprint:
    """The panels that `plot` would choose if every column had values."""
    filled = Log(scan.frame([np.ones((1, len(scan.columns)))]), scan.columns, (), {})
    views = [
        blueprint.TimeSeriesView(
            name=f"{panel.title} ({panel.unit})" if panel.unit else panel.title,
            contents=[_entity(trace.column) for trace in panel.traces],
        )
        for panel in choose_panels(filled)
    ]
    return blueprint.Blueprint(blueprint.Grid(*views, blueprint.TextLogView(name="Events")))


def _send_rows(stream: rerun.RecordingStream, scan: LogScan, block: NDArray[np.float64]) -> None:
    for column, values in zip(scan.columns[STATE:], block.T[STATE:], strict=True):
        if (filled := ~np.isnan(values)).any():
            times = rerun.TimeColumn("t", duration=block[filled, TIME])
            scalars = rerun.Scalars.columns(scalars=values[filled])
            stream.send_columns(_entity(column.name), [times], scalars)


def _send_events(stream: rerun.RecordingStream, scan: LogScan) -> None:
    for event in scan.events:
        stream.set_time("t", duration=event.t)
        text = f"{event.kind}: {event.text}"
        stream.log("events", rerun.TextLog(text, level=_LEVELS.get(event.kind, "INFO")))
    scan.events.clear()


if __name__ == "__main__":
    end_with_parent()
    main(Path(sys.argv[2]), int(sys.argv[3]))
