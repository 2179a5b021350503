"""Regenerates the gripper's figures and numbers: `python -m torklet_robots.gripper.study`."""

import itertools
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import torklet
from torklet_robots.gripper import figures, mechanics, model, thumb
from torklet_robots.gripper.metrics import measure

ROBOT = Path(__file__).parent
FULL_FORCE_N, FULL_LOAD_KG = 29.0, 1.05
LESSER_GRASPS = ((17.0, FULL_LOAD_KG), (7.0, FULL_LOAD_KG), (5.0, 0.5), (3.0, FULL_LOAD_KG))
LESSER_DURATION_S = 5.3  # until the lift has ended
LOST_STEPS = 2000  # 5 mm


class Stage(StrEnum):
    KINEMATICS = "kinematics"
    ACTUATORS = "actuators"
    URDF = "urdf"
    GRASP = "grasp"
    RANGING = "ranging"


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
    table.to_csv(_vacated(out / "actuators.csv"), index_label="joint")
    print(f"actuators: needed and available, in N or N·m\n{table.round(2)}")


def urdf(out: Path) -> None:
    path = _vacated(out / "gripper.urdf")
    path.write_text(model.chain().urdf("gripper"), encoding="utf-8")
    print(f"urdf: wrote {path}")


def grasp(out: Path) -> None:
    print("grasp: simulating five runs, which takes about a minute", flush=True)
    logs = {(FULL_FORCE_N, FULL_LOAD_KG): _simulate(FULL_FORCE_N, FULL_LOAD_KG, None)}
    logs |= {case: _simulate(*case, LESSER_DURATION_S) for case in LESSER_GRASPS}
    table = pd.DataFrame({case: measure(log) for case, log in logs.items()}).T.infer_objects()
    table = table.rename_axis(["asked_n", "load_kg"])
    table.to_csv(_vacated(out / "grasps.csv"))
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))
    print("  the default run's loop:", _loop(logs[FULL_FORCE_N, FULL_LOAD_KG]))
    figures.grasps(logs, _vacated(out / "gripper-grasps.png"))


def ranging(out: Path) -> None:
    log = torklet.simulate(ROBOT, duration_s=3.4, faults=[f"lost-steps@0,steps={LOST_STEPS}"])
    found_m, left_m = log.table["controller.rail_error"].min(), measure(log)["rail_error_m"]
    assert isinstance(left_m, float)
    print(f"ranging: it found {found_m * 1e3:+.2f} mm, and left {left_m * 1e3:+.2f} mm")
    figures.ranging(log, _vacated(out / "gripper-ranging.png"))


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


def _vacated(path: Path) -> Path:
    """`path`, after giving a number to any file that is there."""
    if path.exists():
        names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))
    return path


def main(
    stages: Annotated[list[Stage] | None, typer.Argument(help="By default, all of them.")] = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("gripper-study"),
) -> None:
    """Regenerate the gripper's figures and numbers."""
    actions = dict(zip(Stage, (kinematics, actuators, urdf, grasp, ranging), strict=True))
    try:
        out.mkdir(parents=True, exist_ok=True)
        for stage in stages or Stage:
            actions[stage](out)
    except (torklet.TorkletError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    typer.run(main)
