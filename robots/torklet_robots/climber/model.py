"""The climber's model: a planar chain of four links, from the rear foot to the front foot.

x points out of the wall and z up. Each link lies along its own z axis, with x as its normal.
Lengths are Xu and Hawkes's; masses and inertias are fitted to the energies of their optimum.
"""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Link(NamedTuple):
    length_m: float
    mass_kg: float
    along_m: float  # the centre of mass, from the link's rear end
    normal_m: float
    inertia_kg_m2: float


LINKS = (
    Link(0.041, 0.0123, 20.007e-3, 3.200e-3, 7.177e-6),
    Link(0.066, 0.0615, 11.871e-3, 2.011e-3, 9.671e-6),
    Link(0.120, 0.1695, 57.565e-3, 0.846e-3, 388.69e-6),
    Link(0.041, 0.0352, -5.422e-3, 3.610e-3, 4.394e-6),
)
REAR_FOOT_KG, FRONT_FOOT_KG = 0.0017, 0.0104
JOINTS = ("hip", "spine", "shoulder")
RANGES = ((-2.269, 0.0), (-2.269, 0.0), (-2.269, -0.27))

FOOT_RADIUS_M = 0.002  # the wall is set back by this, so that a foot's centre stops at x = 0
GROUND_M = -0.15  # the z of a standing foot's centre
FRICTION = 1.0  # of the feet on the ground; assumed
LEAP_FROM_M = 0.08  # between the front foot and the wall
HOP_FROM_M = 3.0

# The starts on the ground: the trajectory whose first pose each takes, and its way to the wall.
_STANDING = {
    "ground": ("trajectories/leap.csv", LEAP_FROM_M),
    "open_ground": ("trajectories/hop.csv", HOP_FROM_M),
}


def rods(lengths_m: Sequence[float], masses_kg: Sequence[float]) -> tuple[Link, ...]:
    """A shape that could be built: four rods, with a point mass at each of the three joints.

    The co-design's links weigh nothing, and a PD loop at 1 kHz would shake such a link. So each rod
    weighs as much as the real rear link, and the joints' masses shrink to keep the real total.
    """
    rod_kg = LINKS[0].mass_kg
    share = sum(link.mass_kg - rod_kg for link in LINKS) / sum(masses_kg)
    links = []
    for length_m, tip_kg in zip(lengths_m, [*(share * kg for kg in masses_kg), 0.0], strict=True):
        mass_kg = rod_kg + tip_kg
        along_m = length_m * (rod_kg / 2 + tip_kg) / mass_kg
        inertia = (rod_kg / 3 + tip_kg) * length_m**2 - mass_kg * along_m**2
        links.append(Link(length_m, mass_kg, along_m, 0.0, inertia))
    return tuple(links)


SHAPES = {
    "real": LINKS,
    "equal": rods([0.067] * 4, [0.093] * 3),
    "winner": rods([0.037, 0.101, 0.091, 0.039], [0.028, 0.206, 0.045]),  # of the study's codesign
}


def climb_of(shape: str) -> str:
    """The name of the trajectory with which that shape climbs."""
    return "climb" if shape == "real" else shape


def build(params: Mapping[str, Any]) -> str:
    """`start` is the wall, a place on the ground, or a trajectory in whose first pose it hangs."""
    shape, start = str(params.get("shape", "real")), str(params["start"])
    if shape not in SHAPES:
        raise ValueError(f"params.shape is {shape!r}. Give one of {', '.join(SHAPES)}.")
    starts = {"wall": (f"trajectories/{climb_of(shape)}.csv", None), **_STANDING}
    name, distance_m = starts.get(start, (start, None))
    path = Path(__file__).parent / name
    if start in starts and not path.is_file():
        raise ValueError(f"There is no {name} to take the first pose from. The study makes it.")
    if not path.is_file():
        raise ValueError(f"params.start is {start!r}. Give {', '.join(starts)} or a CSV file.")
    angles, links = _first_angles(path), SHAPES[shape]
    if distance_m is None:
        return mjcf(hanging_pose(angles, links), links)
    return mjcf(standing_pose(angles, distance_m, links), links)


def _first_angles(path: Path) -> list[float]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            first = next(csv.DictReader(file))
        return [float(first[joint]) for joint in JOINTS]
    except (StopIteration, KeyError, TypeError, ValueError):
        raise ValueError(
            f"{path} gives no first pose. It must be a UTF-8 file with commas, whose first row has"
            f" the angles {', '.join(JOINTS)} in radians."
        ) from None


def hanging_pose(angles: Sequence[float], links: Sequence[Link] = LINKS) -> list[float]:
    """qpos with the joints at `angles`, both feet on the wall and the rear one at z = 0."""
    return [0.0, 0.0, -float(np.angle(_span(angles, links))), *angles, 0.0]


def standing_pose(
    angles: Sequence[float], distance_m: float, links: Sequence[Link] = LINKS
) -> list[float]:
    """qpos with both feet on the ground, and the front one `distance_m` from the wall."""
    span = _span(angles, links)
    return [distance_m + abs(span), GROUND_M, -float(np.angle(span)) - np.pi / 2, *angles, 0.0]


def _span(angles: Sequence[float], links: Sequence[Link]) -> complex:
    """From the rear foot to the front one, as z + ix, when the rear link points up."""
    return complex(np.exp(1j * np.cumsum([0.0, *angles])) @ [link.length_m for link in links])


def mjcf(start_pose: Sequence[float], links: Sequence[Link] = LINKS) -> str:
    rear, lower, upper, front = links
    return f"""\
<mujoco model="climber">
  <compiler angle="radian"/>
  <option timestep="0.000125" integrator="implicitfast" cone="elliptic"/>
  <statistic center="0.03 0 0.3" extent="0.55"/>
  <visual>
    <global azimuth="115" elevation="-5"/>
    <headlight ambient="0.5 0.5 0.5"/>
  </visual>

  <default>
    <joint axis="0 1 0" solreflimit="0.004 1"/>
    <geom contype="0" conaffinity="0" condim="1" solref="0.004 1" mass="0" rgba="0.2 0.2 0.22 1"/>
    <equality solref="0.004 1"/>
    <default class="motor">
      <geom size="0.01" contype="1" rgba="0.9 0.55 0.1 1"/>
    </default>
    <default class="foot">
      <geom size="{FOOT_RADIUS_M}" contype="1" rgba="0.8 0.15 0.1 1"/>
    </default>
  </default>

  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.96 0.97 1" rgb2="0.7 0.77 0.86"
             width="32" height="192"/>
    <texture name="carpet" type="2d" builtin="checker" rgb1="0.6 0.64 0.68" rgb2="0.5 0.54 0.58"
             width="64" height="64"/>
    <material name="carpet" texture="carpet" texrepeat="20 20" texuniform="true"/>
  </asset>

  <worldbody>
    <geom name="wall" type="plane" size="0 0 0.1" pos="{-FOOT_RADIUS_M} 0 0" zaxis="1 0 0"
          conaffinity="1" material="carpet" rgba="1 1 1 1"/>
    <geom name="ground" type="plane" size="0 0 0.1" pos="0 0 {GROUND_M - FOOT_RADIUS_M}"
          conaffinity="1" condim="3" priority="1" friction="{FRICTION}" material="carpet"
          rgba="1 0.85 0.65 1"/>
    <body name="rear_link">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <joint name="pitch"/>
      {_link(rear)}
      <body name="rear">
        <geom name="rear" class="foot" mass="{REAR_FOOT_KG}"/>
      </body>
      <body name="lower_back" pos="0 0 {rear.length_m}">
        {_motor(0)}
        {_link(lower)}
        <body name="upper_back" pos="0 0 {lower.length_m}">
          {_motor(1)}
          {_link(upper)}
          <body name="front_link" pos="0 0 {upper.length_m}">
            {_motor(2)}
            {_link(front)}
            <!-- A plane has no room to spread the arms, so their servo only turns this bar. -->
            <body name="front" pos="0 0 {front.length_m}">
              <joint name="arms" axis="0 0 1" armature="1e-6"/>
              <geom name="front" class="foot" mass="{FRONT_FOOT_KG}"/>
              <geom type="capsule" size="{FOOT_RADIUS_M}" fromto="0 -0.03 0 0 0.03 0"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <!-- The spines: world.py moves these and switches them. -->
  <equality>
    <connect name="front" body1="front" anchor="0 0 0" active="false"/>
    <connect name="rear" body1="rear" anchor="0 0 0" active="false"/>
  </equality>

  <keyframe>
    <key name="start" qpos="{" ".join(map(str, start_pose))}"/>
  </keyframe>
</mujoco>
"""


def _motor(index: int) -> str:
    low, high = RANGES[index]
    return f'<joint name="{JOINTS[index]}" range="{low} {high}"/> <geom class="motor"/>'


def _link(link: Link) -> str:
    return (
        f'<inertial pos="{link.normal_m} 0 {link.along_m}" mass="{link.mass_kg}" '
        f'diaginertia="{f"{link.inertia_kg_m2} " * 3}"/> '
        f'<geom type="capsule" size="0.003" fromto="0 0 0.002 0 0 {link.length_m - 0.002}"/>'
    )
