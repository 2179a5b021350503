"""A run in a few lines, gathered as its rows go by, so that its length does not matter."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torklet.analysis.odometer import Odometer
from torklet.logs import Log
from torklet.logs.format import targeted_field, world_columns
from torklet.logs.overview import read_overview
from torklet.logs.travel import travels

_NOTEWORTHY = ("injected", "fault", "warning", "console")
_MOST_EVENTS = 20
_MOST_WORLD_LINES = 10
_FALLEN_DEG = 60  # after such a tilt, the question is whether it got up
_COUNTS = {
    "loop.overruns": "overruns",
    "loop.dropped_frames": "dropped frames",
    "loop.bus_errors": "bus errors",
    "link.bad_frames": "damaged commands",
}
_ALWAYS_COUNTED = ("loop.overruns", "loop.dropped_frames")

Lines = Iterator[tuple[str, str]]


class Summary:
    """`overview` is enough of the log to plot it, and keeps each column's highest value."""

    def __init__(self, path: Path) -> None:
        self.row_count = self._empty_rows = 0
        self._end_s = self._first_height_m = self._tilt_deg = 0.0
        self._squares: dict[str, tuple[float, int]] = {}  # by column: their sum and number
        self._last = pd.Series(dtype=float)  # each truth column's last value
        self._ranges: dict[str, tuple[float, float]] = {}  # of world.py's columns
        self._odometer = Odometer()
        self.overview: Log = read_overview(path, self._add)

    def lines(self) -> list[tuple[str, str]]:
        """Pairs of a heading and its line."""
        if not self.row_count:
            return [("run", "nothing was recorded")]
        events = [event for event in self.overview.events if event.kind in _NOTEWORTHY]
        shown = [e for number, e in enumerate(events) if number < _MOST_EVENTS or e.kind == "fault"]
        return [
            *self._loop(),
            *self._tracking(),
            *self._body(),
            *islice(self._world(), _MOST_WORLD_LINES),
            *[(e.kind, f"at {e.t:.3f} s: {e.text}") for e in shown],
        ]

    def _add(self, rows: pd.DataFrame) -> None:
        if rows.empty:
            return
        if "truth.imu.z" in rows:
            if not self.row_count:
                self._first_height_m = rows["truth.imu.z"].iloc[0]
            self._tilt_deg = max(self._tilt_deg, _tilt_deg(rows).max())
        truth = rows.filter(regex=r"^truth\.")
        self._last = truth.ffill().iloc[-1].combine_first(self._last)
        self._add_world(rows[world_columns(rows.columns)].dropna(how="all"))
        self._odometer.add(rows)
        self.row_count += len(rows)
        self._empty_rows += int(rows["tick"].isna().sum())
        self._end_s = rows["t"].iloc[-1]
        armed = rows[rows["state"] == "armed"]
        for joint in (it.removesuffix(".target") for it in rows if it.endswith(".target")):
            for name in (f"truth.{joint}.position", f"{joint}.position", f"{joint}.velocity"):
                if name in armed:
                    squares = (armed[name] - armed[f"{joint}.target"]) ** 2
                    total, count = self._squares.get(name, (0.0, 0))
                    self._squares[name] = total + squares.sum(), count + squares.count()

    def _add_world(self, world: pd.DataFrame) -> None:
        if not self._ranges:  # all read 0 until the simulator lets go of the robot
            world = world[world.any(axis=1).cummax()]
        for name, values in world.dropna(axis=1, how="all").items():
            low, high = self._ranges.get(name, (np.inf, -np.inf))
            self._ranges[name] = min(low, values.min()), max(high, values.max())

    def _loop(self) -> Lines:
        table, metadata = self.overview.table, self.overview.metadata
        facts = [f"{self._end_s:.2f} s at {metadata['rate_hz']} Hz"]
        if "loop.worst_tick" in table:
            estimate = " (estimated)" if metadata["source"] == "simulation" else ""
            facts.append(f"worst tick {table['loop.worst_tick'].max() * 1e6:.0f} µs{estimate}")
        for column, words in _COUNTS.items():
            if column in table and (table[column].max() > 0 or column in _ALWAYS_COUNTED):
                facts.append(f"{table[column].max():.0f} {words}")
        if "loop.collection" in table and (count := table["loop.collections"].max()) > 0:
            cost_ms = table["loop.collection"].max() * 1000
            facts.append(f"{count:.0f} collections of up to {cost_ms:.1f} ms")
        if self._empty_rows:
            facts.append(f"{self._empty_rows} empty rows")
        yield "loop", ", ".join(facts)

    def _tracking(self) -> Lines:
        for column in self.overview.columns:
            joint, _, field = column.name.rpartition(".")
            if field != "target" or targeted_field(column.unit) == "effort":
                continue
            sources = {"true": f"truth.{joint}.position", "measured": f"{joint}.position"}
            if targeted_field(column.unit) == "velocity":
                sources = {"measured": f"{joint}.velocity"}
            for kind, name in sources.items():
                total, count = self._squares.get(name, (0.0, 0))
                if count:
                    quantity, error = name.rpartition(".")[2], np.sqrt(total / count)
                    line = f"{kind} {quantity} {error:.3g} {column.unit} RMS from its target"
                    in_degrees = f" ({np.degrees(error):.2f}°)" if column.unit == "rad" else ""
                    yield joint, line + in_degrees
                    break

    def _body(self) -> Lines:
        if "truth.imu.z" in (table := self.overview.table):
            rise_mm = (table["truth.imu.z"].max() - self._first_height_m) * 1000
            line = f"rose {rise_mm:.1f} mm and tilted {self._tilt_deg:.1f}° at most"
            if self._tilt_deg > _FALLEN_DEG:
                line += f", and its tilt at the end was {_tilt_deg(self._last):.1f}°"
            yield "imu", line
        if travels(table):
            yield "travel", self._odometer.describe()

    def _world(self) -> Lines:
        units = {it.name: it.unit for it in self.overview.columns}
        for name, ends in self._ranges.items():
            if units[name] and ends[0] < ends[1]:  # one with no unit is usually a flag
                places = int(np.clip(2 - np.floor(np.log10(np.abs(ends).max())), 0, 9))
                low, high, last = (f"{it:z.{places}f}" for it in (*ends, self._last[name]))
                yield name, f"ranged from {low} to {high} {units[name]}, and ended at {last}"


def _tilt_deg(rows: pd.DataFrame | pd.Series) -> Any:
    half_sine = np.minimum(np.hypot(rows["truth.imu.qx"], rows["truth.imu.qy"]), 1)
    return np.degrees(2 * np.arcsin(half_sine))
