"""Poses are 4×4 homogeneous matrices. Twists and errors are six numbers, linear part first."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from torklet.errors import InputError

Array = NDArray[np.float64]

_CROSS = np.cross(np.eye(3)[None], np.eye(3)[:, None]).reshape(3, 9)


def skew(vector: Array) -> Array:
    """The matrix that takes x to vector × x. On small arrays it is far quicker than np.cross."""
    return (vector @ _CROSS).reshape(*vector.shape, 3)


def as_pose(given: ArrayLike, what: str) -> Array:
    """`given` is a pose, or a point [x, y, z] that stands for a translation."""
    try:
        pose = np.array(given, float)
    except (TypeError, ValueError):
        pose = np.empty(0)
    if pose.shape == (3,):
        point, pose = pose, np.eye(4)
        pose[:3, 3] = point
    if pose.shape != (4, 4) or not np.isfinite(pose).all() or not _is_rigid(pose):
        raise InputError(
            f"{what} must be a point [x, y, z], or a 4×4 pose: a rotation and a translation."
        )
    return pose


def pose_error(wanted: ArrayLike, actual: ArrayLike) -> Array:
    """The translation and the rotation vector that take `actual` to `wanted`, in world axes."""
    return displacement(as_pose(wanted, "The wanted pose"), as_pose(actual, "The actual pose"))


def displacement(wanted: Array, actual: Array) -> Array:
    """`pose_error` without its checks, which cost more than it does."""
    turn = _rotation_vector(wanted[:3, :3] @ actual[:3, :3].T)
    return np.concatenate((wanted[:3, 3] - actual[:3, 3], turn))


def straight_line(start: ArrayLike, end: ArrayLike, count: int) -> Array:
    """`count` poses at even times, from rest to rest with the least jerk, about a fixed axis.

    An end that is a point takes the other end's orientation.
    """
    first, last = as_pose(start, "The line's start"), as_pose(end, "The line's end")
    if not isinstance(count, Integral) or count < 2:
        raise InputError(f"A line needs a whole number of poses, at least 2, not {count}.")
    if np.ndim(end) == 1:
        last[:3, :3] = first[:3, :3]
    elif np.ndim(start) == 1:
        first[:3, :3] = last[:3, :3]
    time = np.linspace(0, 1, count)[:, None]
    moves = time**3 * (10 - 15 * time + 6 * time**2) * displacement(last, first)
    poses = np.tile(first, (count, 1, 1))
    poses[:, :3, 3] += moves[:, :3]
    poses[:, :3, :3] = _rotation_matrix(moves[:, 3:]) @ first[:3, :3]
    return poses


def _is_rigid(pose: Array) -> bool:
    rotation = pose[:3, :3]
    is_orthogonal = np.abs(rotation @ rotation.T - np.eye(3)).max() < 1e-6
    return bool(is_orthogonal and np.linalg.det(rotation) > 0 and pose[3].tolist() == [0, 0, 0, 1])


def _rotation_matrix(vector: Array) -> Array:
    """Rodrigues's formula, written with sinc so that it holds at zero."""
    cross, half_turns = skew(vector), np.linalg.norm(vector, axis=-1)[..., None, None] / np.pi
    second = np.sinc(half_turns / 2) ** 2 / 2
    return np.asarray(np.eye(3) + np.sinc(half_turns) * cross + second * cross @ cross)


def _rotation_vector(rotation: Array) -> Array:
    along = (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)] / 2  # the axis times the sine
    cosine = (rotation.trace() - 1) / 2
    angle = np.arctan2(np.sqrt(along @ along), cosine)
    if cosine > 0:
        return np.asarray(along / np.sinc(angle / np.pi))
    # Towards half a turn the sine vanishes, but the symmetric part still holds the axis.
    outer = (rotation + rotation.T) / 2 - cosine * np.eye(3)
    axis = outer[outer.diagonal().argmax()]
    return np.asarray(axis * np.copysign(angle, axis @ along) / np.linalg.norm(axis))
