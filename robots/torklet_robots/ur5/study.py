"""How well does each law track the UR5's flange, when its model is wrong?"""

from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

import torklet
from torklet_robots.stages import film, run_stages, vacated
from torklet_robots.ur5 import figures, paths
from torklet_robots.ur5.metrics import measure

ROBOT = Path(__file__).parent
LAWS = ["pid", "fuzzy", "computed-torque", "sliding", "hybrid"]
SWITCHES = ["sign", "saturation", "tanh"]
PAYLOADS_KG, MODEL_ERRORS = [0.0, 3.0], [-0.2, 0.0, 0.2]
PLAIN_SLIDING = {"sliding_learning": 0.0, "sliding_layer_gain": 150.0}  # the law with no integral
UNSEEN_SEEDS, SCATTER = range(101, 106), 0.05


def robustness(out: Path) -> None:
    vary: dict[str, list[Any]] = {
        "params.law": LAWS,
        "params.payload": PAYLOADS_KG,
        "params.model_error": MODEL_ERRORS,
    }
    table = torklet.sweep(ROBOT, vary, out=out / "robustness.csv")
    errors_mm = table.pivot(index="params.law", columns=list(vary)[1:], values="rms_error_mm")
    print(f"robustness: the flange's RMS error in mm\n{errors_mm.loc[LAWS].round(2)}")
    figures.robustness(errors_mm.loc[LAWS], vacated(out / "ur5-robustness.png"))


def scatter(out: Path) -> None:
    """What sliding mode's integral gains with the payload, on arms that no tuning saw."""
    laws = {"plain": PLAIN_SLIDING, "learning": {}}
    scores = {
        (error, name, seed): measure(
            _simulate(seed, SCATTER, law="sliding", payload=3.0, model_error=error, **laws[name])
        )
        for error, name, seed in product((-0.2, 0.2), laws, UNSEEN_SEEDS)
    }
    table = pd.DataFrame(scores).T[["rms_error_mm", "torque_variation_nm_s"]].astype(float)
    ranges = table.groupby(level=[0, 1]).agg(["min", "max"]).rename_axis(["model_error", "law"])
    print(f"scatter: sliding mode with 3 kg\n{ranges.round(2)}")


def chatter(out: Path) -> None:
    logs = {name: _simulate(law="sliding", switching=name) for name in SWITCHES}
    for name, log in logs.items():
        scores = measure(log)
        print(
            f"chatter: {name} tracks within {scores['rms_error_mm']:.2f} mm RMS, and its torques"
            f" vary by {scores['torque_variation_nm_s']:,.0f} N·m/s"
        )
    figures.chatter(logs, vacated(out / "ur5-chatter.png"))


def pressing(out: Path) -> None:
    log = _simulate(law="hybrid")
    scores = measure(log)
    print(
        f"pressing: {scores['mean_force_n']:.2f} ± {scores['force_ripple_n']:.2f} N, and"
        f" {scores['rms_error_mm']:.2f} mm RMS from the circle"
    )
    figures.pressing(log, vacated(out / "ur5-pressing.png"))


def trajectories(out: Path) -> None:
    for path in (paths.track, paths.circle, paths.square):
        path().to_csv(vacated(out / f"{path.__name__}.csv"), index=False)


def video(out: Path) -> None:
    film(ROBOT, out / "ur5.mp4", "--set=params.path=square")


def _simulate(seed: int = 0, share: float = 0.0, /, **params: str | float) -> torklet.Log:
    overrides = {f"params.{name}": value for name, value in params.items()}
    return torklet.simulate(torklet.load_robot(ROBOT, overrides), seed=seed, scatter=share)


STAGES = (robustness, scatter, chatter, pressing, trajectories, video)

if __name__ == "__main__":
    run_stages("ur5", STAGES)
