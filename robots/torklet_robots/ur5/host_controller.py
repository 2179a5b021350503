"""The rigid-body terms, which need numpy. They change slowly, so the link's delay costs little."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from arm import ARM  # type: ignore[import-not-found]

from torklet.kinematics import damped_least_squares

PARAMETERS = {"model_error": 0.0}  # 0.2 takes every mass and inertia to be 20 % more than it is
SENDS = {
    "mass": 21,
    "gravity": 6,
    "coriolis": 6,
    "press_torque": 6,
    "press_motion": 6,
    "upright": 1,
}

_DOWN = np.array([0.0, 0.0, -1.0, 0.0, 0.0, 0.0])
_LOWER_TRIANGLE = np.tril_indices(6)
_DAMPING = 1e-3


class Controller:
    def __init__(self, robot: Any) -> None:
        self._robot = robot

    def step(self, state: Mapping[str, float], tick: int, dt: float) -> None:
        q = np.array([state[f"{joint}.position"] for joint in ARM.joints])
        qd = np.array([state[f"{joint}.velocity"] for joint in ARM.joints])
        scale, jacobian = 1 + self._robot.params["model_error"], ARM.jacobian(q)
        self._robot.send(
            mass=scale * ARM.mass_matrix(q)[_LOWER_TRIANGLE],
            gravity=scale * ARM.gravity(q),
            coriolis=scale * ARM.coriolis_matrix(q, qd) @ qd,
            press_torque=_DOWN @ jacobian,  # for a newton downwards
            press_motion=damped_least_squares(jacobian, _DOWN, _DAMPING),  # for a metre downwards
            upright=-ARM.pose(q)[2, 2],  # 1 when the flange faces down
        )
