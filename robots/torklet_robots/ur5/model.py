"""The arm, its payload, a force sensor at the flange and, for the hybrid law, a table."""

import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_ARM = runpy.run_path(str(Path(__file__).with_name("arm.py")))
_CHOICES = {
    "law": ("pid", "fuzzy", "computed-torque", "sliding", "hybrid"),
    "switching": ("saturation", "sign", "tanh"),
}
_SCENERY = """
<light pos="0 -1 2" dir="0 0.5 -1"/>
<geom type="plane" size="1.2 1.2 0.1" rgba="0.9 0.9 0.88 1" contype="0" conaffinity="0"/>
"""
_SECTIONS = """
<option timestep="0.001"/>
<visual><global azimuth="110" elevation="-20"/></visual>
<sensor><force name="wrist" site="tool"/></sensor>
"""


def build(params: Mapping[str, Any]) -> str:
    for key, choices in _CHOICES.items():
        if params[key] not in choices:
            raise ValueError(f"params.{key} is {params[key]!r}. Choose from {', '.join(choices)}.")
    if params["payload"] < 0:
        raise ValueError("params.payload is in kilograms, and cannot be negative.")
    if not 0 <= params["force"] <= 70:
        raise ValueError("params.force must be from 0 to 70 N, which the sensor can measure.")
    if params["model_error"] <= -1:
        raise ValueError("params.model_error is a share, above -1: 0.2 is 20 % too heavy.")
    arm, presses = _ARM["ARM"], params["law"] == "hybrid"
    start = _ARM["PRESS_START" if presses else "START"]
    world = _SCENERY + (_table(*arm.pose(start)[:3, 3]) if presses else "")
    inside = {"wrist_3": _payload(params["payload"])} if params["payload"] else {}
    return str(arm.mjcf("ur5", start=start, inside=inside, world=world, sections=_SECTIONS))


def _payload(mass_kg: float) -> str:
    """A ball at the flange, on the arm's side of the force sensor."""
    return f"""
    <body name="payload">
      <geom size="0.045" mass="{mass_kg}" rgba="0.85 0.45 0.15 1" contype="0" conaffinity="0"/>
    </body>"""


def _table(x: float, y: float, top: float) -> str:
    """world.py makes it push back."""
    return f"""
    <geom name="table" type="box" pos="{x} {y} {top / 2}" size="0.15 0.15 {top / 2}"
          rgba="0.75 0.6 0.4 1" contype="0" conaffinity="0"/>"""
