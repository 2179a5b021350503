"""Which lengths of rocker and crank make the foldbot hop highest?"""

import argparse
import math
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import torklet
from torklet_robots.stages import film, vacated

FOLDER = Path(__file__).parent
L2, L4 = "params.l2", "params.l4"
LENGTHS_M = "0.02:0.065:0.005"
PROTOTYPES = ((0.04, 0.055), (0.05, 0.05))  # the two that were built, as (l2, l4)
DURATION_S, STROKES = 3.0, 3


def sweep_lengths(out: Path) -> pd.DataFrame:
    vary = {L2: LENGTHS_M, L4: LENGTHS_M}
    return torklet.sweep(FOLDER, vary, duration_s=DURATION_S, out=out / "foldbot-lift.csv")


def lift_m(design: dict[str, float], play: str = "hop", duration_s: float = DURATION_S) -> float:
    measure = runpy.run_path(str(FOLDER / "metrics.py"))["measure"]  # a copy's own, as in a sweep
    robot = torklet.load_robot(FOLDER, design)
    lift = measure(torklet.simulate(robot, play=play, duration_s=duration_s))["lift_m"]
    return math.nan if lift is None else float(lift)


def sensitivity(l2: float, l4: float, usual_m: float) -> dict[str, float]:
    """How far the lift moves, as a share of `usual_m`, under changes that should not matter."""
    changes = {
        "l2 + 1e-9 m": {L2: l2 + 1e-9},
        "l4 + 1e-9 m": {L4: l4 + 1e-9},
        "half the physics step": {"params.timestep_s": 0.001},
    }
    design = {L2: l2, L4: l4}
    return {name: lift_m(design | change) / usual_m - 1 for name, change in changes.items()}


def published_lift_m() -> float:
    """With the published command and the published, bare tail."""
    servo_rate = {"trajectories.published.rate_hz": 50}  # so that it fits the board's RAM
    return lift_m({"params.tail_mass": 0.01} | servo_rate, "published", 30.0)


def plot_lift(lifts_m: "pd.Series[float]", path: Path) -> None:
    """`lifts_m` is indexed by the two lengths."""
    grid_mm = 1000 * lifts_m.unstack(L2)
    figure = Figure(figsize=(5, 3.8), layout="constrained")
    axes = figure.subplots()
    cells = axes.pcolormesh(1000 * grid_mm.columns, 1000 * grid_mm.index, grid_mm)
    figure.colorbar(cells, label="Height of the highest hop (mm)")
    rockers_mm, cranks_mm = 1000 * np.transpose(PROTOTYPES)
    axes.plot(rockers_mm, cranks_mm, "o", color="white", mec="black", label="The two prototypes")
    axes.set(xlabel="Length of the rocker, l2 (mm)", ylabel="Length of the crank, l4 (mm)")
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=100)


def plot_hop(log: torklet.Log, path: Path) -> None:
    table = log.table.set_index("t")
    figure = Figure(figsize=(6, 5.5), layout="constrained")
    servo, pitch, height = figure.subplots(3, sharex=True)
    servo.plot(table["tail.target"], "--", color="0.4", label="command")
    servo.plot(table["truth.tail.position"], label="truth")
    servo.set(ylabel="Servo's angle (rad)")
    pitch.plot(table["truth.imu.pitch"])
    pitch.plot(table["imu.pitch"], linewidth=1, label="firmware's estimate")
    pitch.set(ylabel="Box's pitch (rad)")
    height.plot(1000 * (table["truth.imu.z"] - table["truth.imu.z"].iloc[0]))
    height.set(ylabel="IMU's rise (mm)", xlabel="Time (s)")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


def compare_with_video(export: Path, unit: str, l2: float, l4: float, out: Path) -> None:
    log, plot = out / "prototype.mcap", out / "foldbot-tracker.png"
    torklet.simulate(torklet.load_robot(FOLDER, {L2: l2, L4: l4}), duration_s=DURATION_S, out=log)
    columns = ("--column", "truth.imu.z=y", "--unit", f"y={unit}", "--zero")
    command = [sys.executable, "-m", "torklet", "compare", *columns, f"--out={plot}"]
    if status := subprocess.run([*command, "--", log, export]).returncode:
        sys.exit(status)  # it has said why


def run(out: Path) -> None:
    table = sweep_lengths(out).set_index([L2, L4])
    worked = table[table["reason"].isna()]
    plot_lift(worked["lift_m"], vacated(out / "foldbot-map.png"))
    best = worked["lift_m"].idxmax()
    # The highest hops leave the linkage near a dead centre, from which the servo cannot return.
    strokes = worked["hops"].clip(upper=STROKES)
    repeating = worked["lift_m"][strokes == strokes.max()].idxmax()
    print(f"{len(table)} designs: {table.reason.count()} failed, and {table.tipped.sum()} tipped")
    for design in dict.fromkeys((best, repeating, *PROTOTYPES)):
        l2, l4 = design
        rise_m, hops, pitch = table.loc[design, ["lift_m", "hops", "peak_pitch_rad"]]
        print(f"l2 {l2} m, l4 {l4} m: {hops:.0f} hops, {rise_m * 1e3:.1f} mm, {pitch:.3f} rad")
        if hops:
            for name, share in sensitivity(l2, l4, rise_m).items():
                print(f"  with {name}, the lift changes by {share:+.2%}")
    print(f"The published sine lifts {published_lift_m() * 1e3:.3f} mm")

    winner = {L2: repeating[0], L4: repeating[1]}
    log = torklet.simulate(torklet.load_robot(FOLDER, winner), duration_s=DURATION_S)
    plot_hop(log, vacated(out / "foldbot-hop.png"))
    settings = [f"--set={key}={value}" for key, value in winner.items()]
    film(FOLDER, out / "best.mp4", *settings, f"--duration={DURATION_S}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("foldbot-study"), metavar="DIR")
    parser.add_argument("--tracker", type=Path, metavar="FILE", help="only compare with its y")
    parser.add_argument("--unit", default="m", help="of the export's y (default: m)")
    parser.add_argument(
        "--lengths", type=float, nargs=2, default=PROTOTYPES[0], metavar=("L2", "L4"),
        help="of the robot that was filmed, in m",
    )  # fmt: skip
    given = parser.parse_args()
    try:
        if given.tracker:
            l2, l4 = given.lengths
            compare_with_video(given.tracker, given.unit, l2, l4, given.out)
        else:
            run(given.out)
    except torklet.TorkletError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command resumes.")


if __name__ == "__main__":
    main()
