"""A NAO V5's legs and masses, from the nao_robot URDF, on a floor or a ramp.

The shapes, the arms and the upper body's inertias are assumed.
"""

import math
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_LEGS = runpy.run_path(str(Path(__file__).with_name("legs.py")))
THIGH_M, SHIN_M, FOOT_M = _LEGS["THIGH_M"], _LEGS["SHIN_M"], _LEGS["FOOT_M"]
HIPS_BELOW_TORSO_M = 0.085

# The left leg: axis, range, mass, centre of mass in mm, and moments of inertia in 1e-6 kg·m².
_LEG = {
    "hip_roll": ("1 0 0", (-0.379, 0.790), 0.1405, (-15.5, 0.3, -5.2), (24, 61, 54)),
    "hip_pitch": ("0 1 0", (-1.536, 0.484), 0.3897, (1.4, 2.2, -53.7), (510, 465, 301)),
    "knee": ("0 1 0", (-0.092, 2.113), 0.3014, (4.5, 2.3, -49.4), (446, 388, 186)),
    "ankle_pitch": ("0 1 0", (-1.189, 0.923), 0.1342, (0.5, 0.3, 6.9), (32, 68, 55)),
    "ankle_roll": ("1 0 0", (-0.398, 0.769), 0.1718, (25.4, 3.3, -32.4), (87, 353, 413)),
}
_ARM_AT_REST = (0.6, -1.4)  # shoulder and elbow
_STANDING_M = 0.188  # from the ankles up to the hips
_REACH_M = 15.0  # of the floor behind the start and to either side, where a ramp follows it


def build(params: Mapping[str, Any]) -> str:
    slope_deg, start_m = params["slope_deg"], params["ramp_start"]
    if type(slope_deg) not in (int, float) or not -35 <= slope_deg <= 35:
        raise ValueError(f"params.slope_deg is {slope_deg!r}. Give -35 to 35 degrees.")
    if type(start_m) not in (int, float) or not (start_m == 0 or 0.1 <= start_m <= 10):
        raise ValueError(
            f"params.ramp_start is {start_m!r}. Give 0 to stand on the ramp, or 0.1 to 10 m, so"
            " that it begins beyond the toes."
        )
    if str(params["start"]) not in _STARTS:
        raise ValueError(f"params.start is {params['start']!r}. Choose from {', '.join(_STARTS)}.")
    for name in ("push_n", "push_deg", "push_at_s"):
        if type(params[name]) not in (int, float) or not abs(params[name]) <= 1e4:
            raise ValueError(f"params.{name} is {params[name]!r}. Give a number, within ±10,000.")
    slope = math.radians(slope_deg)
    return _MODEL.format(
        ground=_ground(slope, start_m),
        limbs="".join(_leg(*side) + _arm(*side) for side in (("left", 1), ("right", -1))),
        start=_numbers(_STARTS[params["start"]](0.0 if start_m else slope)),
    )


def _standing(slope: float) -> list[float]:
    ahead_m = 0.005 + FOOT_M * math.sin(slope)  # puts the weight over the middle of the soles
    drop_m = _STANDING_M + ahead_m * math.tan(slope)
    leg = _LEGS["angles"](-ahead_m, 0, -drop_m, 0, slope)
    torso = [ahead_m, 0, FOOT_M / math.cos(slope) + drop_m + HIPS_BELOW_TORSO_M, 1, 0, 0, 0]
    return torso + 2 * [*leg, *_ARM_AT_REST]


def _on_its_front(slope: float) -> list[float]:
    return _lying(math.pi / 2, slope) + 2 * [0, 0, 0, 0.9, 0, 0.3, -0.3]


def _on_its_back(slope: float) -> list[float]:
    """As after a fall backwards: on a climb, its head is downhill."""
    return _lying(-math.pi / 2, slope) + 2 * [0, 0, 0, 0, 0, 0, -0.3]


def _lying(pitch: float, slope: float) -> list[float]:
    half_turn = (pitch - slope) / 2
    return [0, 0, 0.065 / math.cos(slope), math.cos(half_turn), 0, math.sin(half_turn), 0]


_STARTS = {"standing": _standing, "front": _on_its_front, "back": _on_its_back}


def _ground(slope: float, start_m: float) -> str:
    if not start_m or not slope:
        return f'<geom class="ground" type="plane" size="0 0 1" euler="0 {-slope} 0"/>'
    half_m = (start_m + _REACH_M) / 2
    return f"""
<geom class="ground" pos="{start_m - half_m} 0 -0.1" size="{half_m} {_REACH_M} 0.1"/>
<frame pos="{start_m} 0 0" euler="0 {-slope} 0">
  <geom class="ground" pos="{_REACH_M} 0 -0.1" size="{_REACH_M} {_REACH_M} 0.1"/>
</frame>"""


def _leg(side: str, sign: int) -> str:
    places = {
        "hip_roll": (0, sign * _LEGS["HIP_Y_M"], -HIPS_BELOW_TORSO_M),
        "knee": (0, 0, -THIGH_M),
        "ankle_pitch": (0, 0, -SHIN_M),
    }
    sole = f"{sign * 0.005} {0.008 - FOOT_M}"
    shapes = {
        "hip_pitch": f'<geom fromto="0 0 0 0 0 {-THIGH_M}" size="0.035"/>',
        "knee": f'<geom class="drawn" fromto="0 0 0 0 0 {-SHIN_M}" size="0.028"/>',
        "ankle_roll": f"""
<geom class="trim" type="box" pos="0.025 {sole}" size="0.075 0.04 0.008"/>
<site name="{side}_toe" pos="0.065 {sole}"/><site name="{side}_heel" pos="-0.015 {sole}"/>""",
    }
    text = ""
    for joint, (axis, (low, high), mass, (x, y, z), moments) in _LEG.items():
        travel = (-high, -low) if sign < 0 and "roll" in joint else (low, high)
        text += f"""
<body name="{side}_{joint}" pos="{_numbers(places.get(joint, (0, 0, 0)))}">
<joint name="{side}_{joint}" axis="{axis}" range="{_numbers(travel)}"/>
<inertial mass="{mass}" pos="{_numbers((x, sign * y, z), 1e-3)}"
          diaginertia="{_numbers(moments, 1e-6)}"/>{shapes.get(joint, "")}"""
    return text + "</body>" * len(_LEG)


def _arm(side: str, sign: int) -> str:
    """Longer than a NAO's, so that it can push itself back onto its feet."""
    return f"""
<body name="{side}_shoulder" pos="0 {sign * 0.098} 0.1">
  <joint name="{side}_shoulder" axis="0 1 0" range="-3 2"/>
  <geom fromto="0 0 0 0 0 -0.125" size="0.022" mass="0.339"/>
  <body name="{side}_elbow" pos="0 0 -0.125">
    <joint name="{side}_elbow" axis="0 1 0" range="-2.7 0.1"/>
    <geom class="trim" fromto="0 0 0 0 0 -0.145" size="0.018" mass="0.24"/>
  </body>
</body>"""


def _numbers(values: Any, scale: float = 1.0) -> str:
    return " ".join(f"{scale * value:.6g}" for value in values)


# The robot touches the ground, and not itself. The torso carries the two locked hip-yaw links.
_MODEL = """
<mujoco model="biped">
<compiler angle="radian"/>
<option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
<statistic extent="0.7"/>
<visual><global azimuth="100" elevation="-8"/><headlight ambient="0.45 0.45 0.45"/></visual>
<asset>
  <texture type="skybox" builtin="flat" width="8" rgb1="0.86 0.9 0.95" rgb2="0.86 0.9 0.95"/>
  <texture name="tiles" type="2d" builtin="checker" width="64" height="64"
           rgb1="0.8 0.82 0.84" rgb2="0.68 0.71 0.74"/>
  <material name="tiles" texture="tiles" texrepeat="5 5" texuniform="true"/>
</asset>
<default>
  <geom type="capsule" contype="0" conaffinity="1" rgba="0.92 0.92 0.94 1"/>
  <site type="box" size="0.04 0.045 0.02" group="4"/>
  <default class="trim"><geom rgba="0.2 0.45 0.8 1"/></default>
  <default class="drawn"><geom conaffinity="0"/></default>
  <default class="ground"><geom type="box" contype="1" conaffinity="0" material="tiles"/></default>
</default>
<worldbody>
<light directional="true" dir="0.3 0.5 -1"/>{ground}
<body name="torso">
  <freejoint/>
  <inertial mass="1.1892" pos="-0.0044 0 0.031" diaginertia="0.0068 0.0064 0.0020"/>
  <geom type="box" pos="0 0 0.025" size="0.045 0.065 0.095"/>
  <site name="imu" pos="-0.008 0.006 0.027" size="0.005 0.005 0.005"/>
  <body name="head" pos="0 0 0.175"><geom type="sphere" size="0.055" mass="0.684"/></body>{limbs}
</body>
</worldbody>
<keyframe><key name="start" qpos="{start}"/></keyframe>
</mujoco>"""
