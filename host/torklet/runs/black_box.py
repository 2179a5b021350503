"""Fetches the last seconds of a run from the board's black box, and writes them as a log."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from torklet.bundle.black_box import row_bytes_of
from torklet.errors import TorkletError
from torklet.link import wire, wording
from torklet.link.capture import chunk_bytes
from torklet.link.feed import EulerAngles
from torklet.link.session import Session
from torklet.link.telemetry import TelemetryDecoder
from torklet.logs import Column, Event, LogWriter
from torklet.runs.recorder import run_facts
from torklet_firmware.black_box import TICK_BYTES
from torklet_protocol import codes, faults, messages

_NONE_BUILT_IN = (
    "{robot} has no black box. Give its robot.toml a [black_box] table with duration_s = 4, and"
    " flash it again. `torklet check` tells what that holds."
)
_STILL_RECORDING = (
    "The robot is armed, so its black box is still recording. Switch it off, or run"
    " `torklet stop`, and try again."
)
_NOT_ARMED_SINCE_BOOT = (
    "The black box is empty: the board has not been armed since it started, {ago_s:.0f} s ago. A"
    " reset or a loss of power empties it, and opening the port can reset an ESP32. If that is what"
    " happened, see 'Keeping it through the connection' in docs/commands/black-box.md."
)
_DISPLACED = (
    "The black box is empty: an uploaded trajectory or a capture took its RAM. Put the trajectory"
    " in the robot's trajectories/ folder, and flash it again."
)
_REPLACED = "The black box was emptied while it was being fetched: the robot was armed or reset."
_DAMAGED = "The board's black box cannot be read. Flash the board again."


class NothingKeptError(TorkletError):
    """The board has no finished run to give. It says why."""


@dataclass(frozen=True)
class Kept:
    """A run's last rows, oldest first."""

    columns: list[Column]  # with `t` and `tick`
    rows: NDArray[np.float64]
    fault: int
    subject: int
    ago_s: float  # since it ended

    @property
    def title(self) -> str:
        ending = "a fault" if self.fault else "it was disarmed"
        return (
            f"the black box, with the last {self.rows[-1, 0]:.3g} s before {ending},"
            f" {self.ago_s:.0f} s ago"
        )


def fetch_black_box(session: Session) -> Kept:
    """It stays on the board, and nothing there changes."""
    description = session.description
    if (box := description.black_box) is None:
        raise NothingKeptError(_NONE_BUILT_IN.format(robot=description.robot))
    if max(box.channels) >= len(description.channels):
        raise TorkletError(_DAMAGED)
    channels = [description.channels[index] for index in box.channels]
    row_bytes = row_bytes_of(channels)

    head, ring = _fetch_ring(session, box.rows * row_bytes)
    if len(ring) % row_bytes or head.next_bytes % row_bytes:
        raise TorkletError(_DAMAGED)
    ring = ring[head.next_bytes :] + ring[: head.next_bytes]
    rows = [ring[at : at + row_bytes] for at in range(0, len(ring), row_bytes)]
    ticks = np.array([int.from_bytes(row[-TICK_BYTES:], "little") for row in rows])
    as_telemetry = [b"\0" + row[-TICK_BYTES:] + row[:-TICK_BYTES] for row in rows]
    euler = EulerAngles(channels)
    values = euler.insert(TelemetryDecoder(channels).decode(as_telemetry))

    session.refresh()
    # The count of ticks wraps, so a run that ended over 12 days ago at 1 kHz gets a wrong date.
    ago_ticks = (session.status.tick - int(ticks[-1])) & messages.COUNTER_MASK
    since_first = (ticks - ticks[0]) & messages.COUNTER_MASK
    return Kept(
        [Column("t", "s"), Column("tick", ""), *euler.columns],
        np.column_stack([since_first / description.rate_hz, ticks[0] + since_first, values]),
        head.fault,
        head.subject,
        ago_ticks / description.rate_hz,
    )


def write_black_box(session: Session, kept: Kept, path: Path) -> None:
    end_s, start_time_ns = float(kept.rows[-1, 0]), 0
    if session.port.is_real_time:
        start_time_ns = time.time_ns() - round((kept.ago_s + end_s) * 1e9)
    facts = run_facts(session) | {"black_box": True}
    with LogWriter(path, kept.columns, facts, start_time_ns) as writer:
        writer.write_rows(kept.rows)
        if kept.fault in (faults.EXCEPTION, faults.CONTROLLER_FAILED):
            for line in session.last_traceback():  # it waited for the first host to come
                writer.write_event(Event(end_s, "console", line))
        if kept.fault:
            text = wording.fault_text(kept.fault, kept.subject, session.description)
            writer.write_event(Event(end_s, "fault", text))
        state = codes.FAULT if kept.fault else codes.DISARMED
        writer.write_event(Event(end_s, "state", wording.STATES[state]))


def _fetch_ring(session: Session, most_bytes: int) -> tuple[Any, bytes]:
    """The first answer, and all the bytes."""
    head = _recall(session, 0)
    if head.is_recording:
        raise NothingKeptError(_STILL_RECORDING)
    if not head.held_bytes:
        ago_s = session.status.tick / session.description.rate_hz
        text = _DISPLACED if head.run else _NOT_ARMED_SINCE_BOOT.format(ago_s=ago_s)
        raise NothingKeptError(text)
    if not 0 <= head.next_bytes <= head.held_bytes <= most_bytes:
        raise TorkletError(_DAMAGED)
    ring = bytes(head.data)
    while len(ring) < head.held_bytes:
        chunk = _recall(session, len(ring))
        if chunk.run != head.run:
            raise NothingKeptError(_REPLACED)
        if not chunk.data:
            raise TorkletError(_DAMAGED)
        ring += chunk.data
    return head, ring


def _recall(session: Session, offset: int) -> Any:
    answer = session.ask(messages.RECALL, offset=offset, most_bytes=chunk_bytes(session))
    if (chunk := wire.parse(messages.BLACK_BOX, answer.payload)) is None:
        raise TorkletError(_DAMAGED)
    return chunk
