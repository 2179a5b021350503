"""The linear model, J θ″ + (D + F) θ′ + K θ = (u + w, 0, 0, v), and its state space."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigvalsh
from scipy.signal import StateSpace

Floats = NDArray[np.float64]

_TWISTS = np.diff(np.eye(4), axis=0)  # of the three springs, from the four angles


def matrices(params: Mapping[str, float]) -> tuple[Floats, Floats, Floats]:
    """J, D + F and K."""
    inertia, friction = (np.diag([params[f"{it}{at}"] for at in range(4)]) for it in "jf")
    damping, stiffness = (
        _TWISTS.T @ np.diag([params[f"{it}{at}"] for at in (1, 2, 3)]) @ _TWISTS for it in "dk"
    )
    return inertia, damping + friction, stiffness


def state_space(params: Mapping[str, float]) -> StateSpace:
    """The state is (θ, θ′), the inputs are u + w and v, and the outputs the motor and the tip."""
    inertia, damping, stiffness = matrices(params)
    mobility, zeros = np.linalg.inv(inertia), np.zeros((4, 4))
    a = np.block([[zeros, np.eye(4)], [-mobility @ stiffness, -mobility @ damping]])
    b = np.vstack([zeros, mobility])[:, [0, 3]]
    c = np.zeros((2, 8))
    c[0, 0] = 1
    c[1, 1:4] = [params[f"l{at}"] / params["gear_ratio"] for at in (1, 2, 3)]
    return StateSpace(a, b, c, np.zeros((2, 2)))


def modes_hz(params: Mapping[str, float]) -> Floats:
    """The three undamped modes, without the free turning of the whole."""
    inertia, _, stiffness = matrices(params)
    return np.asarray(np.sqrt(eigvalsh(stiffness, inertia)[1:]) / (2 * np.pi))


def under_pid(plant: StateSpace, kp: float, ki: float, kd: float) -> StateSpace:
    """From w and v, with an ideal PID that holds the motor at 0. The last state is its integral."""
    torque, angle = plant.B[:, :1], plant.C[:1]
    feedback = kp * angle + kd * angle @ plant.A
    a = np.block([[plant.A - torque @ feedback, -ki * torque], [angle, np.zeros((1, 1))]])
    return StateSpace(
        a, np.pad(plant.B, ((0, 1), (0, 0))), np.pad(plant.C, ((0, 0), (0, 1))), plant.D
    )
