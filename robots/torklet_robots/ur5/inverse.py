"""The UR5's inverse kinematics in closed form, which its three parallel axes allow."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from torklet import InputError
from torklet.kinematics import as_pose
from torklet_robots.ur5.arm import ARM

Array = NDArray[np.float64]

_ROUNDING = 1e-12
_SINGULAR = 1e-10  # of wrist_2's sine
_LOWEST, _HIGHEST = np.array([link.range for link in ARM.links]).T
_UPPER_ARM, _FOREARM = ARM.links[1].a, ARM.links[2].a
_D1, _D4, _D5, _D6 = (ARM.links[index].d for index in (0, 3, 4, 5))


def solutions(pose: ArrayLike, wrist_3: float = 0.0) -> Array:
    """Up to eight postures, a row each and within ±π, that put the flange at `pose`.

    Where wrist_2 is straight, wrist_3 is free: it takes the given angle, or the nearest that works.
    """
    if np.shape(pose) != (4, 4):
        raise InputError("The flange's pose must be a 4×4 matrix: a point leaves it free to turn.")
    found = np.array(list(_postures(as_pose(pose, "The flange's pose"), wrist_3))).reshape(-1, 6)
    return np.asarray((found + np.pi) % math.tau - np.pi)


def nearest(pose: ArrayLike, posture: ArrayLike) -> Array:
    """The solution within the joints' ranges that is closest to `posture`."""
    posture = np.asarray(posture, float)
    if posture.shape != (6,):
        raise InputError(f"A posture needs an angle for each of {', '.join(ARM.joints)}.")
    found = solutions(pose, posture[5])
    if not len(found):
        point = as_pose(pose, "The flange's pose")[:3, 3].round(4).tolist()
        raise InputError(f"The flange cannot reach {point} in that orientation.")
    found += math.tau * np.round((posture - found) / math.tau)
    found += math.tau * ((found < _LOWEST).astype(float) - (found > _HIGHEST))
    return np.asarray(found[np.linalg.norm(found - posture, axis=1).argmin()])


def _postures(pose: Array, free_wrist_3: float) -> Iterator[tuple[float, ...]]:
    wrist = pose[:3, 3] - _D6 * pose[:3, 2]
    # The wrist lies _D4 to the side of the plane in which the arm folds.
    for offset in _both_angles(_D4, math.hypot(wrist[0], wrist[1])):
        pan = math.atan2(wrist[1], wrist[0]) + math.pi / 2 + offset
        cosine, sine = math.cos(pan), math.sin(pan)
        to_plane = np.array([[cosine, sine, 0], [0, 0, 1], [sine, -cosine, 0]])
        axes, centre = to_plane @ pose[:3, :3], (to_plane @ (wrist - (0, 0, _D1)))[:2]
        bend = math.hypot(axes[2, 0], axes[2, 1])
        for side in (1, -1) if bend > _SINGULAR else (0,):
            wrist_2 = math.atan2(side * bend, axes[2, 2])
            if side:
                wrist_3 = math.atan2(-side * axes[2, 1], side * axes[2, 0])
            else:
                wrist_3 = _reachable_wrist_3(axes, centre, free_wrist_3)
            along = _wrist_2_axis(axes, wrist_3)
            pitch = math.atan2(along[0], -along[1])
            for lift, elbow in _two_links(*(centre - _D5 * along)):
                yield pan, lift, elbow, pitch - lift - elbow, wrist_2, wrist_3


def _wrist_2_axis(axes: Array, wrist_3: float) -> Array:
    return -axes[:2, :2] @ (math.sin(wrist_3), math.cos(wrist_3))


def _reachable_wrist_3(axes: Array, centre: Array, wanted: float) -> float:
    """Turning a free wrist_3 swings the forearm's end on a circle about the wrist's centre."""
    span = math.dist(centre, _D5 * _wrist_2_axis(axes, wanted))
    within = min(max(span, abs(_UPPER_ARM - _FOREARM)), abs(_UPPER_ARM + _FOREARM))
    if span == within:
        return wanted
    towards = math.atan2(*(-centre @ axes[:2, :2]))
    distance = math.hypot(*centre)
    turns = _both_angles(distance**2 + _D5**2 - within**2, 2 * _D5 * distance)
    angles = [towards + turn for turn in turns]
    return max(angles, key=lambda angle: math.cos(angle - wanted), default=wanted)


def _two_links(x: float, y: float) -> Iterator[tuple[float, float]]:
    excess = x**2 + y**2 - _UPPER_ARM**2 - _FOREARM**2
    for elbow in _both_angles(excess, 2 * _UPPER_ARM * _FOREARM):
        reach = math.atan2(_FOREARM * math.sin(elbow), _UPPER_ARM + _FOREARM * math.cos(elbow))
        yield math.atan2(y, x) - reach, elbow


def _both_angles(adjacent: float, hypotenuse: float) -> tuple[float, ...]:
    """Those with that cosine: none if there is no such triangle, and one if it is flat."""
    if abs(adjacent) > hypotenuse + _ROUNDING:
        return ()
    if abs(adjacent) >= hypotenuse:
        return (0.0 if adjacent > 0 else math.pi,)
    angle = math.acos(adjacent / hypotenuse)
    return angle, -angle
