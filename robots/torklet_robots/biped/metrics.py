"""How the biped walked. Only its count of steps and its estimates are the board's own."""

import math
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torklet import Log

STAND = 0  # as in gait.py
FALLEN_RAD = 0.8
_JOINTS = tomllib.loads(Path(__file__).with_name("robot.toml").read_text("utf-8"))["joints"]


def measure(log: Log) -> dict[str, Any]:
    """Everything but `stands` is of the walk, up to its end or its first fall."""
    table = log.table[log.table["state"] == "armed"].dropna(subset="controller.steps")
    if table.empty:
        return {"steps": 0, "reason": "It never stood."}
    is_down = table[["truth.base.roll", "truth.base.pitch"]].abs().max(axis=1) > FALLEN_RAD
    is_walking = table["controller.step_state"] != STAND
    has_fallen = (is_down & is_walking.cummax()).cummax()
    rows = table[is_walking & ~has_fallen]
    if len(rows) < 2:
        return {"steps": 0, "stands": not is_down.iloc[-1], "reason": "It did not walk."}
    steps = int(table["controller.steps"][~has_fallen].max())
    along_m = math.hypot(*(np.ptp(rows[f"truth.base.{axis}"]) for axis in "xz"))
    last_second = rows[rows["t"] > rows["t"].iloc[-1] - 1]
    slope_error = last_second["controller.slope"] - last_second["truth.slope"]
    excess = rows[["controller.roll_excess", "controller.pitch_excess"]]
    return {
        "steps": steps,
        "speed_m_s": None if has_fallen.any() else along_m / np.ptp(rows["t"]),
        "power_w": float(_power_w(rows).mean()),
        "slope_error_deg": math.degrees(slope_error.abs().max()),
        "rms_excess_m_s2": float(np.sqrt((excess**2).sum(axis=1).mean())),
        "stands": not is_down.iloc[-1],
        "reason": "It fell." if has_fallen.any() else None,
    }


def _power_w(rows: pd.DataFrame) -> Any:
    """What ideal DC motors would draw: their work and their windings' heat. None is fed back."""
    total_w = np.zeros(len(rows))
    for name, joint in _JOINTS.items():
        slip_per_torque = joint["actuator"]["no_load_speed"] / joint["actuator"]["stall_torque"]
        torque = rows[f"truth.{name}.effort"].to_numpy()
        speed = np.gradient(rows[f"truth.{name}.position"], rows["t"])
        total_w += (torque * (speed + torque * slip_per_torque)).clip(min=0)
    return total_w
