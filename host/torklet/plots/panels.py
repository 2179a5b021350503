"""Chooses what to show: which columns share a panel, and which are not worth one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from torklet.logs import Log
from torklet.logs.format import joint_names, targeted_field, world_columns

Role = Literal["value", "target", "truth"]

_AXES = ("x", "y", "z")
_TILTS = ("roll", "pitch")
_TROUBLE_COUNTS = ("loop.overruns", "loop.dropped_frames", "link.bad_frames")
_SENSORS = {"Gyroscope": "imu.g", "Accelerometer": "imu.a", "Compass": "imu.m"}
_LINES_PER_PANEL = 6
_FEW_JOINTS = 2  # up to this many, there is room for velocities too
_VISIBLE_MOVE_M = 0.002
_SPIN_RAD = 0.9 * math.tau  # an angle that wraps never quite spans a turn


@dataclass(frozen=True)
class Trace:
    """A line. Those of the same quantity share a colour, and differ by their role."""

    column: str
    label: str
    colour: int
    role: Role = "value"
    unwrap: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str
    traces: tuple[Trace, ...]


def choose_panels(log: Log) -> list[Panel]:
    """The panels for this log, the most telling first."""
    chooser = _Chooser(log)
    chooser.add_world()
    chooser.add_joints()
    chooser.add_body()
    chooser.add_channels("controller.", "Controller")
    chooser.add_channels("sensors.", "Sensors")
    chooser.add_timing()
    if not chooser.panels:
        chooser.add_channels("", "Channels")
    return chooser.panels


class _Chooser:
    def __init__(self, log: Log) -> None:
        self.panels: list[Panel] = []
        self._table = log.table
        self._columns = {it.name: it for it in log.columns[3:] if log.table[it.name].notna().any()}

    def add_joints(self) -> None:
        joints = joint_names(self._columns)
        for joint in joints:
            target = Trace(f"{joint}.target", "target", 1, "target")
            velocity = Trace(f"{joint}.velocity", "velocity", 0)
            unit = self._columns[target.column].unit if self._has(target.column) else ""
            if (field := targeted_field(unit)) == "velocity":
                self._add(f"{joint}: velocity", [velocity, target])
                continue
            position = Trace(f"{joint}.position", "position", 0)
            truth = Trace(f"truth.{joint}.position", "truth", 2, "truth")
            traces = [position, target, truth] if field == "position" else [position, truth]
            shown = self._add(f"{joint}: position", traces)
            if len(joints) <= _FEW_JOINTS or not shown or self._spins(position.column):
                self._add(f"{joint}: velocity", [velocity])
        self._add_efforts(joints)

    def add_body(self) -> None:
        self._add_attitude()
        heights = [Trace(f"truth.{it}.z", it, colour) for colour, it in enumerate(("base", "imu"))]
        self._add("True height", [it for it in heights if self._range(it.column) > _VISIBLE_MOVE_M])
        for title, prefix in _SENSORS.items():
            self._add(title, [Trace(prefix + it, it, colour) for colour, it in enumerate(_AXES)])

    def add_world(self) -> None:
        self._add_by_unit(world_columns(self._columns), "truth.", "Truth, from world.py")

    def add_channels(self, prefix: str, title: str) -> None:
        self._add_by_unit([it for it in self._columns if it.startswith(prefix)], prefix, title)

    def add_timing(self) -> None:
        counts = [name for name in _TROUBLE_COUNTS if self._has(name) and self._table[name].max()]
        if "loop.overruns" in counts:
            self._add("Longest tick", [Trace("loop.worst_tick", "worst tick", 0)])
        self._add("Loop and link", [Trace(it, it, colour) for colour, it in enumerate(counts)])

    def _add_by_unit(self, columns: list[str], prefix: str, title: str) -> None:
        for names in self._grouped(columns):
            self._add(title, [Trace(it, it.removeprefix(prefix), n) for n, it in enumerate(names)])

    def _add_attitude(self) -> None:
        """Yaw has its own panel: a robot that turns would flatten the tilt that keeps it up."""
        body = "imu" if self._has("truth.imu.roll") or self._has("imu.roll") else "base"
        tilts = [Trace(f"imu.{it}", it, colour) for colour, it in enumerate(_TILTS)]
        true_tilts = [
            Trace(f"truth.{body}.{it}", f"true {it}", colour, "truth")
            for colour, it in enumerate(_TILTS)
        ]
        turn = "heading" if self._has("imu.heading") else "yaw"
        true_turn = Trace(f"truth.{body}.yaw", f"true {turn}", 2, "truth", unwrap=turn == "heading")
        for title, estimates, truths in (
            ("Tilt", tilts, true_tilts),
            (turn.title(), [Trace(f"imu.{turn}", turn, 2)], [true_turn]),
        ):
            is_fixed = body == "base" and not any(self._range(it.column) for it in truths)
            self._add(title, estimates if is_fixed else estimates + truths)

    def _add_efforts(self, joints: list[str]) -> None:
        """The board's effort for each joint, or the simulator's where the board has none."""
        labels = {}
        for joint in joints:
            if self._has(name := f"{joint}.effort"):
                note = self._columns[name].note
                labels[name] = f"{joint} ({note})" if note else joint
            truth = f"truth.{joint}.effort"
            if self._has(truth) and (len(joints) <= _FEW_JOINTS or name not in labels):
                labels[truth] = f"{joint} (truth)"
        for names in self._grouped(labels):
            self._add("Effort", [Trace(it, labels[it], colour) for colour, it in enumerate(names)])

    def _grouped(self, names: Iterable[str]) -> list[list[str]]:
        """In groups of one unit, small enough to tell the lines apart. Wheels keep apart."""
        by_kind: dict[tuple[str, bool], list[str]] = {}
        for name in names:
            by_kind.setdefault((self._columns[name].unit, self._spins(name)), []).append(name)
        return [
            group[first : first + _LINES_PER_PANEL]
            for group in by_kind.values()
            for first in range(0, len(group), _LINES_PER_PANEL)
        ]

    def _add(self, title: str, traces: Iterable[Trace]) -> bool:
        present = tuple(trace for trace in traces if self._has(trace.column))
        if present:
            self.panels.append(Panel(title, self._columns[present[0].column].unit, present))
        return bool(present)

    def _has(self, name: str) -> bool:
        return name in self._columns

    def _spins(self, name: str) -> bool:
        return self._range(name) > _SPIN_RAD and self._columns[name].unit == "rad"

    def _range(self, name: str) -> float:
        return float(self._table[name].max() - self._table[name].min()) if self._has(name) else 0.0
