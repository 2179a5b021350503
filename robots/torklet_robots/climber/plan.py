"""A planned jump, and how it becomes a trajectory table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.interpolate import CubicHermiteSpline

from torklet_robots.climber.dynamics import as_matrix, mechanics
from torklet_robots.climber.model import JOINTS, RANGES, Link

FRONT, REAR = 0, 1
STANCES = ((FRONT, REAR), (REAR,), (), (FRONT,), (FRONT, REAR))  # the feet that hold, by phase
FRAME_S = 0.002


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
        positions = np.tile(self.phases[0].q[3:, 0], (len(times), 1))
        torques = np.tile(self._resting_torque(), (len(times), 1))
        start_s = hold_s / 2
        for phase in self.phases:
            nodes = start_s + np.linspace(0, phase.duration_s, phase.q.shape[1])
            inside = (nodes[0] <= times) & (times < nodes[-1])
            path = CubicHermiteSpline(nodes, phase.q[3:].T, phase.v[3:].T)
            positions[inside] = path(times[inside])
            torques[inside] = phase.torque.T[np.searchsorted(nodes, times[inside], "right") - 1]
            start_s = nodes[-1]
        return trajectory_table(positions, torques)

    def _resting_torque(self) -> Any:
        """Of all the ways to hang still, the one with the least force on the feet."""
        still = mechanics(self.phases[0].q[:, 0], 0, as_matrix(self.links))
        pull, weight = still.feet_jacobian.full().T, still.bias.full().ravel()
        return weight[3:] - pull[3:] @ np.linalg.lstsq(pull[:3], weight[:3])[0]


def trajectory_table(positions: Any, torques: Any) -> pd.DataFrame:
    """From a row for each frame, and a column for each joint."""
    positions = np.clip(positions, *np.transpose(RANGES))
    velocities = np.gradient(positions, FRAME_S, axis=0)
    names = [joint + kind for kind in ("", ".velocity", ".feedforward") for joint in JOINTS]
    times = np.arange(len(positions)) * FRAME_S
    cells = np.column_stack([times, positions, velocities, torques])
    return pd.DataFrame(cells.round(5), columns=["t", *names])


def _stretched(rows: Any, count: int) -> Any:
    old, new = np.linspace(0, 1, rows.shape[1]), np.linspace(0, 1, count)
    return np.array([np.interp(new, old, row) for row in rows])
