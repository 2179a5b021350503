"""Where does the joint resonate, and how far does a disturbance move the tip under each law?"""

import tomllib
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.signal import lsim

import torklet
from torklet_robots.flexjoint import linear, robust, sampled
from torklet_robots.flexjoint.design import STIFFNESSES, tune
from torklet_robots.flexjoint.metrics import measure
from torklet_robots.stages import run_stages, vacated

FOLDER = Path(__file__).parent
SETTINGS = tomllib.loads((FOLDER / "robot.toml").read_text(encoding="utf-8"))
JOINT = SETTINGS["joints"]["motor"]
GAINS = [JOINT[name] for name in ("kp", "ki", "kd")]
LAWS = {"pid": sampled.law(JOINT), "robust": sampled.law(JOINT, robust.GAINS, robust.FILTERS)}
UNSEEN_SEEDS, SCATTER = range(101, 111), 0.05


def params_with(k1: float) -> dict[str, float]:
    return {**SETTINGS["params"], "k1": k1}


def tip_after_step_mm(log: torklet.Log, params: Mapping[str, float]) -> pd.DataFrame:
    """Simulated, and by the linear model under an ideal PID, over the time since the step."""
    table = log.table[log.table["truth.disturbance"] != 0]
    times_s = (table["t"] - table["t"].iloc[0]).to_numpy()
    torques = np.tile([params["motor_torque"], params["tip_torque"]], (len(times_s), 1))
    _, outputs, _ = lsim(linear.under_pid(linear.state_space(params), *GAINS), torques, times_s)
    tips_m = {"firmware": table["truth.tip"].to_numpy(), "linear model": outputs[:, 1]}
    return 1000 * pd.DataFrame(tips_m, index=times_s)


def plot_response(path: Path) -> None:
    frequencies_hz = np.geomspace(1, 200, 800)
    figure = Figure(figsize=(6, 4), layout="constrained")
    panels = figure.subplots(2, sharex=True)
    for k1 in STIFFNESSES:
        plant = linear.state_space(params_with(k1))
        s = 2j * np.pi * frequencies_hz[:, None, None]
        gains = np.abs(plant.C @ np.linalg.solve(s * np.eye(8) - plant.A, plant.B))[:, :, 0]
        for panel, gain in zip(panels, gains.T, strict=True):
            (line,) = panel.loglog(frequencies_hz, gain, label=_gearbox(k1))
            for mode_hz in linear.modes_hz(params_with(k1)):
                panel.axvline(mode_hz, color=line.get_color(), linestyle=":", linewidth=0.8)
    panels[0].set(ylabel="motor's turn (rad/N·m)")
    panels[1].set(ylabel="tip's travel (m/N·m)", xlabel="frequency of the motor's torque (Hz)")
    panels[1].legend()
    figure.savefig(path, dpi=100)


def run(out: Path) -> pd.DataFrame:
    out.mkdir(parents=True, exist_ok=True)
    plot_response(vacated(out / "flexjoint-response.png"))
    figure = Figure(figsize=(6, 4), layout="constrained")
    panels, results = figure.subplots(len(STIFFNESSES), sharex=True), {}
    for k1, panel in zip(STIFFNESSES, panels, strict=True):
        log = _simulate(k1, "pid")
        tip_mm = tip_after_step_mm(log, params_with(k1))
        modes_hz = linear.modes_hz(params_with(k1))
        results[k1] = {
            **{f"mode_{at}_hz": it for at, it in enumerate(modes_hz, 1)},
            **measure(log),
            "linear_peak_to_peak_mm": np.ptp(tip_mm["linear model"]),
            "rms_from_linear_mm": np.sqrt(np.mean(np.diff(tip_mm) ** 2)),
        }
        panel.plot(tip_mm["firmware"], label="firmware")
        panel.plot(tip_mm["linear model"], "--", linewidth=1, label="linear model")
        panel.set(title=_gearbox(k1), ylabel="tip's movement (mm)")
    panels[0].legend()
    panels[-1].set(xlabel="time since the step (s)")
    figure.savefig(vacated(out / "flexjoint-disturbance.png"), dpi=100)
    return pd.DataFrame(results).rename_axis(columns="k1")


def report(out: Path) -> None:
    print(run(out).to_string(float_format="{:.3f}".format))


def compare_laws(out: Path) -> pd.DataFrame:
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    columns, results = figure.subplots(2, len(STIFFNESSES), sharex=True, sharey="row").T, {}
    for k1, (tip, torque) in zip(STIFFNESSES, columns, strict=True):
        for name, law in LAWS.items():
            log = _simulate(k1, name)
            results[k1, name] = measure(log) | sampled.margins(sampled.plant(params_with(k1)), law)
            tip.plot(log.table["t"], 1000 * log.table["truth.tip"], label=name)
            torque.plot(log.table["t"], log.table["motor.effort"], linewidth=0.7)
        tip.set(title=_gearbox(k1))
        torque.set(xlabel="time (s)")
    columns[0, 0].set(ylabel="tip's movement (mm)")
    columns[0, 1].set(ylabel="motor's torque (N·m)")
    columns[0, 0].legend()
    figure.savefig(vacated(out / "flexjoint-laws.png"), dpi=90)
    return pd.DataFrame(results).rename_axis(columns=["k1", "law"])


def laws(out: Path) -> None:
    print(compare_laws(out).to_string(float_format="{:.3f}".format))


def shares_of_pid(seeds: Iterable[int]) -> pd.DataFrame:
    """The robust law's swing and peak torque on scattered joints, each against its own PID's."""
    scores = {
        (name, k1, seed): measure(_simulate(k1, name, seed=seed, scatter=SCATTER))
        for name, k1, seed in product(LAWS, STIFFNESSES, seeds)
    }
    table = pd.DataFrame(scores).T[["tip_peak_to_peak_mm", "peak_effort_nm"]]
    shares = table.loc["robust"] / table.loc["pid"]
    return shares.set_axis(["swing", "torque"], axis=1).rename_axis(["k1", "seed"])


def scatter(out: Path) -> None:
    ranges = shares_of_pid(UNSEEN_SEEDS).groupby("k1").agg(["min", "max"])
    print(f"scatter: the robust law's shares of the PID's\n{ranges.round(3)}")


def follow_move(k1: float, law: str, **options: Any) -> dict[str, float]:
    """With no load. The tip's error is from where a rigid arm would have it."""
    table = _simulate(k1, law, {"params.tip_torque": 0}, play="move", **options).table
    params = SETTINGS["params"]
    lever_m = (params["l1"] + params["l2"] + params["l3"]) / params["gear_ratio"]
    errors_m = table["truth.tip"] - lever_m * table["motor.target"]
    return {
        "peak_tip_error_mm": 1000 * errors_m.abs().max(),
        "peak_effort_nm": table["motor.effort"].abs().max(),
    }


def following(out: Path) -> None:
    results = pd.DataFrame({it: follow_move(*it) for it in product(STIFFNESSES, LAWS)})
    print(f"following: the trajectory move\n{results.rename_axis(columns=['k1', 'law']).round(2)}")


def design(out: Path) -> None:
    gains, filters = tune(SETTINGS["params"], JOINT)
    print(f"design: for robust.py\nGAINS = {_numbers(gains)}\nFILTERS = (")
    print(*(f"    {_numbers(row)}," for row in filters), ")", sep="\n")


def _simulate(
    k1: float, law: str, overrides: Mapping[str, float] | None = None, **options: Any
) -> torklet.Log:
    robot = torklet.load_robot(FOLDER, {"params.k1": k1, "params.law": law, **(overrides or {})})
    return torklet.simulate(robot, **options)


def _numbers(values: linear.Floats) -> tuple[float, ...]:
    return tuple(float(f"{it:.4g}") for it in values)


def _gearbox(k1: float) -> str:
    return f"gearbox of {k1:g} N·m/rad"


if __name__ == "__main__":
    run_stages("flexjoint", [report, laws, scatter, following, design])
