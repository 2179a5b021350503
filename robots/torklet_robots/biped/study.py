"""How steep a slope can the biped walk, and what do its balance and its adapting add?"""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

import torklet
from torklet_robots.biped import detector, figures
from torklet_robots.biped.metrics import STAND, measure
from torklet_robots.stages import film, run_stages, vacated

ROBOT = Path(__file__).parent
SCATTER, SEEDS = 0.05, range(501, 511)  # never tune on these: they are for judging
STEPS, RAMP_START_M = 30, 0.3
SLOPES_DEG = (-10, 0, 10, 15, 20, 25, 30)
# By slope: the share of steps, the speed and the power that the source claims.
CLAIMS = {
    10: (0.98, 0.15, 45.2),
    15: (0.95, 0.12, 48.7),
    20: (0.88, 0.10, 52.3),
    25: (0.75, 0.08, 58.1),
    30: (0.60, 0.05, 65.0),
}
RISING_S = {"front": 9.5, "back": 17.5}  # long enough to get up and take a few steps
PUSH_N, PUSHED_S = 8.0, 5.0
BALANCES: dict[str, dict[str, float]] = {
    "none": {"balance_gain": 0, "roll_damping_s": 0, "pitch_damping_s": 0},
    "gyro and dead band": {},
}


def runs(params: Iterable[Mapping[str, Any]], duration_s: float | None = None) -> pd.DataFrame:
    """A row for each of `params`, on a scattered robot of its own. A fault is a reason too."""
    jobs = (
        joblib.delayed(_score)(each, seed, duration_s)
        for seed, each in zip(SEEDS, params, strict=False)
    )
    return pd.DataFrame(joblib.Parallel(n_jobs=-1)(jobs))


def slopes(out: Path) -> None:
    rows = {}
    for slope_deg in SLOPES_DEG:
        scores = runs([{"slope_deg": slope_deg}] * len(SEEDS))
        upright = scores[scores["reason"].isna()]
        rows[slope_deg] = {
            "upright_runs": len(upright),
            "share_of_steps": scores["steps"].mean() / STEPS,
            "speed_m_s": upright["speed_m_s"].mean(),
            "least_speed_m_s": upright["speed_m_s"].min(),
            "power_w": upright["power_w"].mean(),
        }
    claims = pd.DataFrame(CLAIMS, index=["claimed_share", "claimed_m_s", "claimed_w"]).T
    _report("slopes", pd.DataFrame(rows).T.join(claims).rename_axis("slope_deg"), out)


def gain(out: Path) -> None:
    table = torklet.sweep(
        _robot({"push_n": PUSH_N, "push_deg": 45}),
        {"params.balance_gain": "0:0.004:0.0005"},
        metric="rms_excess_m_s2",
        duration_s=PUSHED_S,
        out=out / "biped-gain.csv",
    )
    print(table[["params.balance_gain", "rms_excess_m_s2", "reason"]].to_string(index=False))


def pushes(out: Path) -> None:
    """From ten directions, each at another moment of the stride."""
    rows = {}
    for name, balance in BALANCES.items():
        for steps, push_n in ((STEPS, PUSH_N), (0, 3 * PUSH_N)):
            pushed = [
                balance
                | {"steps": steps, "push_n": push_n, "push_deg": 36 * n, "push_at_s": 2 + 0.17 * n}
                for n in range(len(SEEDS))
            ]
            rows[name, steps, push_n] = {"upright": runs(pushed, PUSHED_S)["stands"].sum()}
    _report("pushes", pd.DataFrame(rows).T.rename_axis(["balance", "steps", "push_n"]), out)


def onto_ramp(slope_deg: float, adaptive: bool = True) -> pd.DataFrame:
    """Each robot meets the ramp at another moment of its stride."""
    starts_m = (RAMP_START_M + 0.01 * n for n in range(len(SEEDS)))
    return runs({"slope_deg": slope_deg, "ramp_start": at, "adaptive": adaptive} for at in starts_m)


def ramps(out: Path) -> None:
    rows = {}
    for slope_deg, adaptive in ((20, True), (-10, True), (20, False)):
        scores = onto_ramp(slope_deg, adaptive)
        upright = scores[scores["reason"].isna()]
        rows[slope_deg, adaptive] = {
            "upright_runs": len(upright),
            "share_of_steps": scores["steps"].mean() / STEPS,
            "worst_error_deg": upright["slope_error_deg"].max(),
        }
    _report("ramps", pd.DataFrame(rows).T.rename_axis(["slope_deg", "adaptive"]), out)


def detection(out: Path) -> None:
    logs = {
        slope_deg: torklet.simulate(
            _robot({"slope_deg": slope_deg, "ramp_start": RAMP_START_M}), seed=SEEDS[0]
        )
        for slope_deg in (0.0, 3.0, 10.0)
    }
    rows = {}
    for slope_deg, log in logs.items():
        table = log.table.set_index("t")
        is_walking = table["controller.step_state"] > STAND
        judged = is_walking & (table.index > table.index[is_walking].min() + 4)  # on the ramp
        says_slope = {
            "raw_rate": detector.altitude_rate_m_s(log, 0) > detector.THRESHOLD_M_S,
            "averaged_rate": detector.altitude_rate_m_s(log, detector.stride_s(log))
            > detector.THRESHOLD_M_S,
            "estimate_over_2_deg": table["controller.slope"] > math.radians(2),
        }
        rows[slope_deg] = {name: says[judged].mean() for name, says in says_slope.items()}
    _report("detection", pd.DataFrame(rows).T.rename_axis("slope_deg"), out)
    figures.detection(logs, vacated(out / "biped-detection.png"))


def getting_up(start: str, slope_deg: float, robots: int = len(SEEDS)) -> int:
    """How many get up from their front or back, and walk on."""
    scores = runs([{"start": start, "slope_deg": slope_deg}] * robots, RISING_S[start])
    return int((scores["reason"].isna() & scores["stands"] & (scores["steps"] > 0)).sum())


def rising(out: Path) -> None:
    rows = {
        (start, slope_deg): {"walk_on": getting_up(start, slope_deg)}
        for start in RISING_S
        for slope_deg in (0, 10)
    }
    _report("rising", pd.DataFrame(rows).T.rename_axis(["start", "slope_deg"]), out)


def video(out: Path) -> None:
    ramp = ["--set=params.slope_deg=20", f"--set=params.ramp_start={RAMP_START_M}"]
    film(ROBOT, out / "biped.mp4", *ramp)


def _robot(params: Mapping[str, Any]) -> torklet.Robot:
    return torklet.load_robot(ROBOT, {f"params.{name}": value for name, value in params.items()})


def _score(params: Mapping[str, Any], seed: int, duration_s: float | None) -> dict[str, Any]:
    log = torklet.simulate(_robot(params), seed=seed, scatter=SCATTER, duration_s=duration_s)
    faults = [{"reason": event.text} for event in log.events if event.kind == "fault"]
    return measure(log) | (faults[0] if faults else {})


def _report(name: str, table: pd.DataFrame, out: Path) -> None:
    table.to_csv(vacated(out / f"{name}.csv"))
    print(f"{name}:\n{table.round(3).to_string(na_rep='')}", flush=True)


STAGES = (slopes, gain, pushes, ramps, detection, rising, video)

if __name__ == "__main__":
    run_stages("biped", STAGES)
