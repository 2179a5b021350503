"""Turns the gait into the legs' angles, for the slope that they stand on."""

import math

import legs  # type: ignore[import-not-found]
from gait import FOOT_Y_M  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOOT_SHARE = 0.15  # of the mass, that goes with each foot and not with the hips
_TORSO_LEVER_M = 0.07  # leaning by a radian moves the centre of mass this far from the hips


def lean(params: "dict[str, Any]", slope: float) -> float:
    """Leaning into a slope sets the hips back, which spares the ankles' range."""
    return float(params["lean"] + params["lean_per_slope"] * max(slope, 0.0))


def leg_angles(params: "dict[str, Any]", gait: "Any", slope: float) -> "list[list[float]]":
    rise, leaning, (left_x, right_x) = math.tan(slope), lean(params, slope), gait.feet_x
    ahead_m = params["ahead"] + params["ahead_per_slope"] * slope - _TORSO_LEVER_M * leaning
    hips_x = (gait.x - _FOOT_SHARE * (left_x + right_x)) / (1 - 2 * _FOOT_SHARE) + ahead_m
    hips_y = gait.y * params["sway"]
    lift_m = gait.lift * (params["lift"] + params["lift_per_slope"] * abs(slope))
    both = []
    for foot, side in ((0, 1), (1, -1)):
        x, y = gait.feet_x[foot] - hips_x, side * (FOOT_Y_M - legs.HIP_Y_M) - hips_y
        # A foot follows the slope, so uphill it steps higher by what the ground rises in a stride.
        z = rise * x - params["hips"] + (0.0 if foot == gait.stance else lift_m)
        both.append(legs.angles(x, y, z, leaning, slope))
    return both
