"""Regenerates the gripper's figures and numbers: `python -m torklet_robots.gripper.study`."""

from pathlib import Path

import numpy as np
import pandas as pd

import torklet
from torklet_robots.gripper import figures, mechanics, model, thumb
from torklet_robots.gripper.metrics import measure
from torklet_robots.stages import run_stages, vacated

ROBOT = Path(__file__).parent
FULL_FORCE_N, FULL_LOAD_KG = 29.0, 1.05
LESSER_GRASPS = ((17.0, FULL_LOAD_KG), (10.0, FULL_LOAD_KG), (5.0, 0.5), (3.0, FULL_LOAD_KG))
LESSER_DURATION_S = 5.4  # until the lift has ended
LOST_STEPS = 2000  # 5 mm


def kinematics(_out: Path) -> None:
    postures = np.random.default_rng(0).uniform(-np.pi, np.pi, (1000, 4))
    misses = [
        np.subtract(thumb.forward(found), pose)
        for pose in map(thumb.forward, postures)
        for found in thumb.branches(pose)
    ]
    worst = np.abs(np.sin(misses)).max()  # the sine forgives a whole turn of pitch
    print(
        f"kinematics: {len(misses)} solutions of {len(postures)} poses miss by {worst:.1e} at most"
    )


def actuators(out: Path) -> None:
    grasp = thumb.inverse(thumb.GRASP_POSE)
    table = pd.DataFrame(
        {
            "moving": mechanics.moving_efforts(),
            "at_top_speed": mechanics.available_efforts(mechanics.TOP_SPEEDS),
            "holding": mechanics.holding_efforts(grasp, FULL_FORCE_N, FULL_LOAD_KG),
            "at_stall": mechanics.available_efforts(np.zeros(4)),
        },
        index=thumb.JOINTS,
    )
    table.to_csv(vacated(out / "actuators.csv"), index_label="joint")
    print(f"actuators: needed and available, in N or N·m\n{table.round(2)}")


def urdf(out: Path) -> None:
    path = vacated(out / "gripper.urdf")
    path.write_text(model.chain().urdf("gripper"), encoding="utf-8")
    print(f"urdf: wrote {path}")


def grasp(out: Path) -> None:
    print("grasp: simulating five runs, which takes about a minute", flush=True)
    logs = {(FULL_FORCE_N, FULL_LOAD_KG): _simulate(FULL_FORCE_N, FULL_LOAD_KG, None)}
    logs |= {case: _simulate(*case, LESSER_DURATION_S) for case in LESSER_GRASPS}
    table = pd.DataFrame({case: measure(log) for case, log in logs.items()}).T.infer_objects()
    table = table.rename_axis(["asked_n", "load_kg"])
    table.to_csv(vacated(out / "grasps.csv"))
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))
    print("  the default run's loop:", _loop(logs[FULL_FORCE_N, FULL_LOAD_KG]))
    figures.grasps(logs, vacated(out / "gripper-grasps.png"))


def ranging(out: Path) -> None:
    log = torklet.simulate(ROBOT, duration_s=3.5, faults=[f"lost-steps@0,steps={LOST_STEPS}"])
    found_m, left_m = log.table["controller.rail_error"].min(), measure(log)["rail_error_m"]
    assert isinstance(left_m, float)
    print(f"ranging: it found {found_m * 1e3:+.2f} mm, and left {left_m * 1e3:+.2f} mm")
    figures.ranging(log, vacated(out / "gripper-ranging.png"))


def _simulate(force_n: float, load_kg: float, duration_s: float | None) -> torklet.Log:
    robot = torklet.load_robot(ROBOT, {"params.force": force_n, "params.load": load_kg})
    return torklet.simulate(robot, duration_s=duration_s)


def _loop(log: torklet.Log) -> str:
    table = log.table
    return (
        f"{1 / table['t'].diff().max():.0f} Hz at its slowest,"
        f" {table['loop.overruns'].max():.0f} overruns,"
        f" worst tick {table['loop.worst_tick'].max() * 1e3:.1f} ms (estimated)"
    )


STAGES = (kinematics, actuators, urdf, grasp, ranging)

if __name__ == "__main__":
    run_stages("gripper", STAGES)
