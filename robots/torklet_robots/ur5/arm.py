"""The UR5 (CB3), from Universal Robots' ROS 2 description. Rotors and friction are assumed."""

from math import pi, tau
from typing import Any

from torklet.kinematics import Chain, Link

START = (0.3, -1.2, 1.4, -0.8, 0.9, 0.5)
PRESS_START = (0.3, -1.2, 1.4, -0.2 - pi / 2, -pi / 2, 0.5)  # the flange faces down

_LARGE = {"max_effort": 150.0, "rotor_inertia": 1.5, "damping": 5.0, "friction": 5.0}
_SMALL = {"max_effort": 28.0, "rotor_inertia": 0.2, "damping": 1.0, "friction": 1.0}
# Not the ME5402 report's table, whose first length is ten times too large, and which puts the zeros
# of two joints elsewhere than the maker does.
_GEOMETRY: dict[str, dict[str, Any]] = {
    "shoulder_pan": {"d": 0.089159, "alpha": pi / 2, "range": (-tau, tau), **_LARGE},
    "shoulder_lift": {"a": -0.425, "range": (-tau, tau), **_LARGE},
    "elbow": {"a": -0.39225, "range": (-pi, pi), **_LARGE},
    "wrist_1": {"d": 0.10915, "alpha": pi / 2, "range": (-tau, tau), **_SMALL},
    "wrist_2": {"d": 0.09465, "alpha": -pi / 2, "range": (-tau, tau), **_SMALL},
    "wrist_3": {"d": 0.0823, "range": (-tau, tau), **_SMALL},
}
_BODIES = (  # mass, centre of mass, and moments of inertia about it
    (3.7, (0, -0.02561, 0.00193), (0.014972, 0.010406, 0.014972)),
    (8.393, (0.2125, 0, 0.11336), (0.015107, 0.133886, 0.133886)),
    (2.33, (0.15, 0, 0.0265), (0.004095, 0.031217, 0.031217)),
    (1.219, (0, -0.0018, 0.01634), (0.002014, 0.002194, 0.002014)),
    (1.219, (0, 0.0018, 0.01634), (0.001831, 0.002194, 0.001831)),
    (0.1879, (0, 0, -0.001159), (8.06e-5, 8.06e-5, 1.321e-4)),
)

ARM = Chain(
    Link(name, mass=mass, com=com, inertia=inertia, max_speed=pi, **row)
    for (name, row), (mass, com, inertia) in zip(_GEOMETRY.items(), _BODIES, strict=True)
)
