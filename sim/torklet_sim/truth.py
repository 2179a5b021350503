"""What really happened: the `truth.*` channels of a simulated run's log."""

from collections.abc import Mapping

import numpy as np

from torklet_sim.engine import mujoco
from torklet_sim.physics import Floats, Physics
from torklet_sim.rig import Rig

_POSE_COLUMNS = (
    *((axis, "m") for axis in ("x", "y", "z")),
    *((part, "") for part in ("qw", "qx", "qy", "qz")),
    *((angle, "rad") for angle in ("roll", "pitch", "yaw")),
)
_ROUNDING_US = 1e-3  # a time in seconds may fall this far to either side of the instant it means


class Truth:
    """World axes are x East, y North, z up. Euler angles are ZYX."""

    _physics: Physics

    def __init__(self, rig: Rig) -> None:
        self.columns: list[tuple[str, str]] = []  # (name, unit)
        self._joints: list[int] = []
        self._added: list[int] = []
        for name in rig.hardware.joints:
            key = f"joints.{name}"
            self._joints.append(rig.record_joint(name, key))
            slides = rig.joint(name, key).type == mujoco.mjtJoint.mjJNT_SLIDE
            self.columns.append((f"truth.{name}.position", "m" if slides else "rad"))
            self.columns.append((f"truth.{name}.effort", "N" if slides else "N·m"))

        self._poses = {"base": rig.record_base_pose()}
        if rig.hardware.imu_site is not None:
            self._poses["imu"] = rig.record_imu_pose()
        for frame in self._poses:
            self.columns += [(f"truth.{frame}.{name}", unit) for name, unit in _POSE_COLUMNS]

    def add_recorded(self, units: Mapping[str, str], first_column: int) -> None:
        """Log neighbouring columns of the recording as they are, under these names."""
        self.columns += [(f"truth.{name}", unit) for name, unit in units.items()]
        self._added += range(first_column, first_column + len(units))

    def connect(self, physics: Physics) -> None:
        self._physics = physics

    def sample(self, times_s: Floats) -> Floats:
        """A row of `columns` for each time up to now; NaN where the recording no longer reaches.

        Each row is the last step before its time, carried forward at that step's velocities, so
        it does not depend on when it is asked for. Effort is that step's.
        """
        physics = self._physics
        times_us = np.asarray(times_s, dtype=float) * 1e6
        if np.any(times_us > physics.now_us + _ROUNDING_US):
            raise ValueError(f"The simulation has only reached {physics.now_us * 1e-6} s.")
        steps = np.minimum((times_us + _ROUNDING_US) // physics.step_us, physics.steps).astype(int)
        ahead_s = (times_us - steps * physics.step_us) * 1e-6
        rows = steps - physics.first_step
        recorded = physics.recording[np.maximum(rows, 0)].T

        columns: list[Floats] = []
        for first in self._joints:
            position, velocity, effort = recorded[first : first + 3]
            columns += [position + velocity * ahead_s, effort]
        for first in self._poses.values():
            place, attitude, velocity, spin = np.split(recorded[first : first + 13], (3, 7, 10))
            attitude = _turned(attitude, spin * ahead_s)
            columns += [*(place + velocity * ahead_s), *attitude, *_euler_angles(attitude)]
        table = np.column_stack([*columns, *recorded[self._added]])
        table[rows < 0] = np.nan
        return table


# scipy's Rotation does both of these, but importing it costs more than a short simulation.


def _turned(quaternions: Floats, small_angles: Floats) -> Floats:
    """Each column of `quaternions`, turned by a small rotation vector in world axes."""
    w, x, y, z = quaternions
    a, b, c = small_angles / 2
    turned = np.array(
        [
            w - a * x - b * y - c * z,
            x + a * w + b * z - c * y,
            y + b * w + c * x - a * z,
            z + c * w + a * y - b * x,
        ]
    )
    unit: Floats = turned / np.linalg.norm(turned, axis=0)
    return unit


def _euler_angles(quaternions: Floats) -> tuple[Floats, Floats, Floats]:
    w, x, y, z = quaternions
    return (
        np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        np.arcsin(np.clip(2 * (w * y - z * x), -1, 1)),
        np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )
