"""A planned jump, and how it becomes a trajectory table."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.interpolate import CubicHermiteSpline

from torklet import InputError
from torklet_robots.climber.dynamics import as_matrix, mechanics
from torklet_robots.climber.model import JOINTS, RANGES, Link

FRONT, REAR = 0, 1
STANCES = ((FRONT, REAR), (REAR,), (), (FRONT,), (FRONT, REAR))  # the feet that hold, by phase
FRAME_S = 0.002

_COLUMNS = ["t", *(joint + kind for kind in ("", ".velocity", ".feedforward") for joint in JOINTS)]
# Speeds this high would be taken for degrees a second, so a file's columns name the unit.
_HEADINGS = [f"{name} [rad/s]" if name.endswith(".velocity") else name for name in _COLUMNS]


class Phase(NamedTuple):
    """Numbers, or the planner's unknowns."""

    duration_s: Any
    q: Any  # a column for each node
    v: Any
    torque: Any  # a column for each interval
    force: Any  # the wall's: front x and z, then rear x and z

    def resampled(self, intervals: int) -> "Phase":
        states = (_stretched(rows, intervals + 1) for rows in (self.q, self.v))
        inputs = (_stretched(rows, intervals) for rows in (self.torque, self.force))
        return Phase(self.duration_s, *states, *inputs)


@dataclass(frozen=True)
class Plan:
    links: tuple[Link, ...]
    phases: tuple[Phase, ...]

    @property
    def period_s(self) -> float:
        return float(sum(phase.duration_s for phase in self.phases))

    @property
    def speed_m_s(self) -> float:
        return float(self.phases[-1].q[1, -1]) / self.period_s

    def flight_acceleration(self) -> float:
        """Upwards, in m/s², of a parabola through the centre of mass's heights in flight."""
        flight, links = self.phases[STANCES.index(())], as_matrix(self.links)
        heights = [float(mechanics(q, 0, links).centre[1]) for q in flight.q.T]
        return 2 * float(np.polyfit(np.linspace(0, flight.duration_s, len(heights)), heights, 2)[0])

    def table(self, hold_s: float = 0.0) -> pd.DataFrame:
        """One cycle as a trajectory, with half of a rest of `hold_s` at either end."""
        times = np.arange(np.ceil((self.period_s + hold_s) / FRAME_S) + 1) * FRAME_S
        start_s = hold_s / 2
        first, last = self.phases[0].q[:, 0], self.phases[-1].q[:, -1]
        is_before = times[:, None] < start_s
        positions = np.where(is_before, first[3:], last[3:])
        torques = np.where(is_before, self._resting_torque(first), self._resting_torque(last))
        for phase in self.phases:
            nodes = start_s + np.linspace(0, phase.duration_s, phase.q.shape[1])
            inside = (nodes[0] <= times) & (times < nodes[-1])
            path = CubicHermiteSpline(nodes, phase.q[3:].T, phase.v[3:].T)
            positions[inside] = path(times[inside])
            torques[inside] = phase.torque.T[np.searchsorted(nodes, times[inside], "right") - 1]
            start_s = nodes[-1]
        return trajectory_table(positions, torques)

    def _resting_torque(self, q: Any) -> Any:
        """Of all the ways to hang still, the one with the least force on the feet."""
        still = mechanics(q, 0, as_matrix(self.links))
        pull, weight = still.feet_jacobian.full().T, still.bias.full().ravel()
        return weight[3:] - pull[3:] @ np.linalg.lstsq(pull[:3], weight[:3])[0]


def frames_of(positions: Any, torques: Any) -> Any:
    """The ends ask for no speed, or the board's slow ramp to the first frame would push too."""
    lowest, highest = np.transpose(RANGES)
    positions = np.clip(positions, lowest, highest)
    velocities = np.gradient(positions, FRAME_S, axis=0)
    velocities[[0, -1]] = 0
    # The firmware drops any speed that leads out of a joint's range, so the tuning must as well.
    velocities[np.where(velocities > 0, positions == highest, positions == lowest)] = 0
    return np.hstack([positions, velocities, torques])


def trajectory_table(positions: Any, torques: Any) -> pd.DataFrame:
    """From a row for each frame, and a column for each joint."""
    times = np.arange(len(positions)) * FRAME_S
    cells = np.column_stack([times, frames_of(positions, torques)])
    return pd.DataFrame(cells.round(5), columns=_COLUMNS)


def save_table(table: pd.DataFrame, path: Path) -> None:
    table[_COLUMNS].to_csv(path, index=False, header=_HEADINGS)


def load_table(path: Path, has_rests: bool = False) -> pd.DataFrame:
    """Undoes `save_table`, and `with_rests` too if the file has them."""
    with suppress(KeyError, ValueError):
        cells = pd.read_csv(path)[_HEADINGS].to_numpy(float)
        cells = cells[1:-2] if has_rests else cells
        is_even = len(cells) > 1 and np.allclose(np.diff(cells[:, 0]), FRAME_S)
        if is_even and np.isfinite(cells).all():
            return trajectory_table(cells[:, 1:4], cells[:, 7:])
    raise InputError(
        f"{path} is not as the tuning writes it, with commas, all ten columns and a row every"
        f" {FRAME_S:g} s. Move it away to tune from a new plan."
    )


def with_rests(table: pd.DataFrame, before_s: float, until_s: float) -> pd.DataFrame:
    """It waits in its first frame, and ends in its last angles with no speed or feed-forward."""
    table = pd.concat([table[:1], table.assign(t=(table["t"] + before_s).round(5))])
    times = [round(table["t"].iloc[-1] + FRAME_S, 5), until_s]
    rest = pd.DataFrame({"t": times, **table[list(JOINTS)].iloc[-1]})
    return pd.concat([table, rest], ignore_index=True).fillna(0.0)


def _stretched(rows: Any, count: int) -> Any:
    old, new = np.linspace(0, 1, rows.shape[1]), np.linspace(0, 1, count)
    return np.array([np.interp(new, old, row) for row in rows])
