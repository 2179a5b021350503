"""A leg's inverse kinematics. x is forward, y is left, and a positive pitch leans forward."""

import math

THIGH_M, SHIN_M, FOOT_M = 0.1, 0.1029, 0.04511  # the last is from the ankle down to the sole
HIP_Y_M = 0.05
SIDES = ("left", "right")
JOINTS = ("hip_roll", "hip_pitch", "knee", "ankle_pitch", "ankle_roll")

_SQUARES, _PRODUCT = THIGH_M**2 + SHIN_M**2, 2 * THIGH_M * SHIN_M
_STRAIGHTEST = math.cos(0.2)  # a knee that locked would need endless speed to unlock


def angles(x: float, y: float, z: float, lean: float, slope: float) -> "list[float]":
    """For an ankle at (x, y, z) from its hip in level axes, and a sole that lies on the slope."""
    roll, drop = math.atan2(y, -z), math.sqrt(y * y + z * z)
    knee = math.acos(min((x * x + drop * drop - _SQUARES) / _PRODUCT, _STRAIGHTEST))
    bend = math.atan2(SHIN_M * math.sin(knee), THIGH_M + SHIN_M * math.cos(knee))
    thigh = -math.atan2(x, drop) - bend
    return [roll, thigh - lean, knee, -slope - thigh - knee, -roll]
