"""Rigid-body dynamics in Featherstone's spatial vectors, linear part first.

Everything is expressed about the world's origin, so that the recursions along a chain become
running sums. `axes` is each joint's unit twist (n×6), and `inertias` each link's (n×6×6).
"""

import numpy as np

from torklet.kinematics.poses import Array, skew

_LINEAR, _ANGULAR = skew(np.eye(6)[:, :3]), skew(np.eye(6)[:, 3:])
_ZERO = np.zeros((6, 3, 3))
_MOTION_CROSS = np.block([[_ANGULAR, _LINEAR], [_ZERO, _ANGULAR]]).reshape(6, 36)
_FORCE_CROSSED = -np.block([[_ZERO, _LINEAR], [_LINEAR, _ANGULAR]]).reshape(6, 36)


def inertia(mass: float, com: Array, about_com: Array) -> Array:
    lever = skew(com)
    return np.block(
        [[mass * np.eye(3), -mass * lever], [mass * lever, about_com - mass * lever @ lever]]
    )


def force_transforms(frames: Array) -> Array:
    """They take a wrench in each frame to the world's origin."""
    transforms = np.zeros((len(frames), 6, 6))
    transforms[:, :3, :3] = transforms[:, 3:, 3:] = frames[:, :3, :3]
    transforms[:, 3:, :3] = skew(frames[:, :3, 3]) @ frames[:, :3, :3]
    return transforms


def motion(axes: Array, qd: Array) -> tuple[Array, Array, Array]:
    """Each link's twist, that twist's cross-product matrix, and the rate of each axis."""
    twists = (axes * qd[:, None]).cumsum(0)
    crosses = (twists @ _MOTION_CROSS).reshape(-1, 6, 6)
    return twists, crosses, _times(crosses, axes)


def newton_euler(axes: Array, inertias: Array, qd: Array, qdd: Array, gravity: Array) -> Array:
    twists, crosses, axis_rates = motion(axes, qd)
    accelerations = (axes * qdd[:, None] + axis_rates * qd[:, None]).cumsum(0)
    accelerations[:, :3] -= gravity
    wrenches = _times(inertias, accelerations) - _times(crosses.mT, _times(inertias, twists))
    return np.asarray((axes * _outboard(wrenches)).sum(1))


def mass_matrix(axes: Array, inertias: Array) -> Array:
    upper = np.triu(axes @ _times(_outboard(inertias), axes).T)
    return np.asarray(upper + upper.T - np.diag(upper.diagonal()))


def coriolis_matrix(axes: Array, inertias: Array, qd: Array) -> Array:
    """The one of the Christoffel symbols, in Echeandia and Wensing's factorisation."""
    twists, crosses, axis_rates = motion(axes, qd)
    momenta = (_times(inertias, twists) @ _FORCE_CROSSED).reshape(-1, 6, 6)
    factors = (momenta - crosses.mT @ inertias - inertias @ crosses) / 2
    moves = np.tri(len(axes))[:, None, :]  # whether a joint moves a link
    jacobians, rates = moves * axes.T, moves * axis_rates.T
    return np.asarray((jacobians.mT @ (inertias @ rates + factors @ jacobians)).sum(0))


def _outboard(values: Array) -> Array:
    """For each link, the sum over it and those that it carries."""
    return values[::-1].cumsum(0)[::-1]


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]
