"""Tool paths as trajectory tables. Those in trajectories/ come from here."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from torklet import InputError
from torklet.kinematics import straight_line
from torklet_robots.ur5.arm import ARM, PRESS_START, START
from torklet_robots.ur5.inverse import nearest

RATE_HZ = 25  # of the keyframes, through which a cubic spline is played
DURATION_S = 4.0
RADIUS_M, SIDE_M = 0.05, 0.15

_TIMES_S = np.linspace(0, DURATION_S, round(DURATION_S * RATE_HZ) + 1)


def lines(start: ArrayLike, corners: Iterable[ArrayLike], each_s: float) -> pd.DataFrame:
    """From the posture `start`, straight to each pose or point in turn, with a stop at each."""
    poses = [ARM.pose(start)]
    for corner in corners:
        poses.extend(straight_line(poses[-1], corner, round(each_s * RATE_HZ) + 1)[1:])
    return _through(poses, start)


def track() -> pd.DataFrame:
    """Every joint goes out by half a radian, and comes back."""
    return _table(np.add.outer(0.25 * (1 - np.cos(np.pi * _TIMES_S / 2)), START))


def circle() -> pd.DataFrame:
    """A level circle, from rest to rest."""
    share = np.pi * _TIMES_S / DURATION_S
    angles = np.pi * (1 - np.cos(share))
    poses = np.tile(ARM.pose(PRESS_START), (len(angles), 1, 1))
    poses[:, :2, 3] += RADIUS_M * np.column_stack([1 - np.cos(angles), np.sin(angles)])
    return _through(poses, PRESS_START)


def square() -> pd.DataFrame:
    corners = np.tile(ARM.pose(START), (4, 1, 1))
    corners[:, 1:3, 3] += SIDE_M * np.array([(1, 0), (1, 1), (0, 1), (0, 0)])
    return lines(START, corners, DURATION_S / 4)


def _through(poses: Iterable[ArrayLike], start: ArrayLike) -> pd.DataFrame:
    postures = [np.asarray(start, float)]
    for index, pose in enumerate(poses):
        postures.append(nearest(pose, postures[-1]))
        for link, move in zip(ARM.links, postures[-1] - postures[-2], strict=True):
            if abs(move) * RATE_HZ > (link.max_speed or np.inf):
                raise InputError(
                    f"At {index / RATE_HZ:g} s the path needs {abs(move) * RATE_HZ:.3g} rad/s of"
                    f" {link.name}. Give it more time, or keep it away from singularities."
                )
    return _table(postures[1:])


def _table(postures: ArrayLike) -> pd.DataFrame:
    table = pd.DataFrame(postures, columns=ARM.joints).round(7)
    table.insert(0, "t", np.arange(len(table)) / RATE_HZ)
    return table
