"""Regenerates the climber's figures and numbers: `python -m torklet_robots.climber.study`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from rich.progress import track

import torklet
from torklet_robots.climber import figures
from torklet_robots.climber.metrics import measure
from torklet_robots.climber.model import JOINTS
from torklet_robots.stages import film, run_stages, vacated

ROBOT = Path(__file__).parent
SCATTER, SEEDS = 0.05, range(30)  # the tuning draws its robots from a generator of its own
CODESIGN_GENERATIONS, TUNING_GENERATIONS = 10, 80
FAIR_SPEED_M_S = 0.30


def climb(out: Path) -> None:
    log = torklet.simulate(ROBOT)
    metrics = measure(log)
    print(f"climb: {metrics['jumps']} jumps at {metrics['speed_m_s']:.3f} m/s")
    for joint in JOINTS:
        ours, theirs = metrics[f"{joint}_work_j"], figures.PAPER_WORK_J[joint]
        print(f"  {joint}: {ours:.2f} J a jump; the paper has {theirs:.2f} J")
    figures.tracking(log, vacated(out / "climber-tracking.png"))
    figures.forces(log, vacated(out / "climber-forces.png"))
    figures.work(metrics, vacated(out / "climber-work.png"))


def scatter(out: Path) -> None:
    runs = scattered_runs()
    runs.to_csv(vacated(out / "scatter.csv"), index_label="seed")
    speeds = runs["speed_m_s"][runs["hangs_on"]]
    print(
        f"scatter: of {len(runs)} robots, {(runs['jumps'] > 0).sum()} catch the first jump and"
        f" {(speeds >= FAIR_SPEED_M_S).sum()} make every jump at {FAIR_SPEED_M_S:.2f} m/s or more"
        f" ({speeds.min():.3f} to {speeds.max():.3f}, median {speeds.median():.3f})"
    )


def scattered_runs() -> pd.DataFrame:
    jobs = (joblib.delayed(_scattered_run)(seed) for seed in SEEDS)
    return pd.DataFrame(joblib.Parallel(n_jobs=-1)(jobs), index=SEEDS)


def _scattered_run(seed: int) -> dict[str, Any]:
    return measure(torklet.simulate(ROBOT, seed=seed, scatter=SCATTER))


def video(out: Path) -> None:
    film(ROBOT, out / "climber.mp4")


def plan(out: Path) -> None:
    _require_planning()
    from torklet_robots.climber.planner import plan_jump

    jump = plan_jump()
    jump.table().to_csv(vacated(out / "plan.csv"), index=False)
    print(
        f"plan: {jump.speed_m_s:.3f} m/s, a jump every {jump.period_s:.3f} s,"
        f" {jump.flight_acceleration():.3f} m/s² in flight"
    )


def codesign(out: Path) -> None:
    _require_planning()
    from torklet_robots.climber import codesign

    result = codesign.codesign(CODESIGN_GENERATIONS)
    equal, best = result.equal.speed_m_s, result.best.speed_m_s
    print(f"codesign: {equal:.3f} m/s with equal links, {best:.3f} at best: {best / equal:.2f} ×")
    print("  lengths (mm):", *(f"{link.length_m * 1e3:.0f}" for link in result.best.links))
    print("  masses (g):", *(f"{link.mass_kg * 1e3:.0f}" for link in result.best.links[:-1]))
    figures.generations(
        result.coarse_speeds_m_s, equal, best, vacated(out / "climber-codesign.png")
    )


def tune(out: Path) -> None:
    _require_planning()
    from torklet_robots.climber import tuning

    search = tuning.tune(tuning.first_table(), TUNING_GENERATIONS, seed=0)
    *_, (score, tuned) = track(search, "Tuning", TUNING_GENERATIONS)
    tuned.to_csv(vacated(out / "climb.csv"), index=False)
    print(f"tune: wrote {out / 'climb.csv'}, with a score of {score:.3f}")


def _require_planning() -> None:
    if not (find_spec("casadi") and find_spec("cma")):
        raise torklet.InputError(
            'Planning needs casadi and cma. In Torklet\'s folder, run: pip install ".[plan]"'
        )


STAGES = (climb, scatter, video, plan, codesign, tune)

if __name__ == "__main__":
    run_stages("climber", STAGES)
