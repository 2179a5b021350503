"""Scores a run of the UR5 by simulator truth, for as long as a trajectory plays."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torklet import Log

_ARM = runpy.run_path(str(Path(__file__).with_name("arm.py")))["ARM"]
SETTLING_S = 0.5  # left out of the force and of the torque's variation


def measure(log: Log) -> dict[str, Any]:
    """Errors are the flange's. While it presses, its height is left to the force's error."""
    rows = played(log)
    errors = flange_errors_m(rows)
    settled = rows[rows["t"] >= rows["t"].iloc[0] + SETTLING_S]
    if len(settled) < 2:
        raise ValueError(f"The run is too short to score: play for more than {SETTLING_S} s.")
    force_n, presses = settled["truth.contact_force"], rows["truth.contact_force"].any()
    distances_mm = 1000 * np.linalg.norm(errors[:, :2] if presses else errors, axis=1)
    torques = settled[[f"truth.{joint}.effort" for joint in _ARM.joints]]
    return {
        "rms_error_mm": _rms(distances_mm),
        "peak_error_mm": float(distances_mm.max()),
        "torque_variation_nm_s": float(torques.diff().abs().sum().sum() / np.ptp(settled["t"])),
        "mean_force_n": float(force_n.mean()) if presses else None,
        "force_ripple_n": float(force_n.std()) if presses else None,
    }


def played(log: Log) -> pd.DataFrame:
    """The rows of the last trajectory, or every armed row if there was none."""
    rows = log.table[log.table["state"] == "armed"].dropna(subset="elbow.target")
    if rows.empty:
        raise ValueError("The arm was never armed, so there is nothing to score.")
    marks = [event.t for event in log.events if event.kind == "play"]
    if not marks:
        return rows
    start_s, end_s = (marks[-1], np.inf) if len(marks) % 2 else marks[-2:]
    return rows[rows["t"].between(start_s, end_s, "left")]


def flange_targets_m(rows: pd.DataFrame) -> Any:
    return _ARM.pose(rows[[f"{joint}.target" for joint in _ARM.joints]].to_numpy())[:, :3, 3]


def flange_errors_m(rows: pd.DataFrame) -> Any:
    truth = rows[[f"truth.{joint}.position" for joint in _ARM.joints]].to_numpy()
    return _ARM.pose(truth)[:, :3, 3] - flange_targets_m(rows)


def _rms(values: Any) -> float:
    return float(np.sqrt(np.mean(values**2)))
