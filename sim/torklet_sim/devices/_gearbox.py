"""What a geared motor adds to its joint even when it is not powered."""

from typing import Any


def load_joint(joint: Any, rotor_inertia: float, damping: float, friction: float) -> None:
    joint.armature += rotor_inertia
    joint.damping[0] += damping  # the linear term of MuJoCo's polynomial
    joint.frictionloss += friction
