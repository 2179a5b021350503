"""Regenerates the climber's figures and numbers: `python -m torklet_robots.climber.study`."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from rich.progress import track

import torklet
from torklet_robots.climber import figures
from torklet_robots.climber.controller import LEAP_S
from torklet_robots.climber.metrics import FEET, hops_of, measure
from torklet_robots.climber.model import JOINTS, LINKS, SHAPES, Link, climb_of
from torklet_robots.stages import film, run_stages, vacated

ROBOT = Path(__file__).parent
SCATTER, SEEDS = 0.05, range(2000, 2030)  # the tuning draws its robots from a generator of its own
FEW_SEEDS = SEEDS[:10]
CODESIGN_GENERATIONS = 50
RACE_M_S = 0.8  # more than any shape reaches, so that each is rewarded for all of its speed
TUNING_ROUNDS = {  # a wide search and a narrow one: the generations, and the first spread in rad
    "climb": ((160, 0.04), (320, 0.018)),
    "leap": ((160, 0.04), (120, 0.018)),
    "hop": ((80, 0.04), (80, 0.018)),
}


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
    _report("scatter", scattered_runs({"trajectories.climb.repeat": 10}), out)


def ground(out: Path) -> None:
    _report("ground", scattered_runs({"params.start": "ground"}, FEW_SEEDS), out)


def hop(out: Path) -> None:
    robot = torklet.load_robot(ROBOT, {"params.start": "open_ground"})
    logs = (torklet.simulate(robot, play="hop", seed=it, scatter=SCATTER) for it in FEW_SEEDS)
    runs = pd.DataFrame(map(hops_of, logs), FEW_SEEDS, ["hops", "speed_m_s"])
    runs.to_csv(vacated(out / "hop-runs.csv"), index_label="seed")
    speeds = runs["speed_m_s"][runs["hops"] == robot.settings.trajectories["hop"].repeat]
    print(f"hop: of {len(runs)} robots, {len(speeds)} make every jump, {_spread(speeds)}")


def scattered_runs(
    settings: dict[str, Any] | None = None, seeds: range = SEEDS, folder: Path = ROBOT
) -> pd.DataFrame:
    jobs = (joblib.delayed(_scattered_run)(folder, settings or {}, seed) for seed in seeds)
    return pd.DataFrame(joblib.Parallel(n_jobs=-1)(jobs), index=seeds)


def _scattered_run(folder: Path, settings: dict[str, Any], seed: int) -> dict[str, Any]:
    log = torklet.simulate(torklet.load_robot(folder, settings), seed=seed, scatter=SCATTER)
    overload_s = sum(log.table[f"truth.{foot}.overload"].max() for foot in FEET)
    return measure(log) | {"overload_s": overload_s}


def _report(stage: str, runs: pd.DataFrame, out: Path) -> None:
    runs.to_csv(vacated(out / f"{stage}.csv"), index_label="seed")
    good = runs[runs["hangs_on"]]
    if good.empty:
        print(f"{stage}: of {len(runs)} robots, none makes every jump")
        return
    print(
        f"{stage}: of {len(runs)} robots, {len(good)} make every jump,"
        f" {_spread(good['speed_m_s'])}. {(good['overload_s'] == 0).sum()} of those never overload"
        f" a foot; the most in a whole run is {good['overload_s'].max() * 1e3:.1f} ms"
    )


def _spread(speeds: pd.Series) -> str:
    return f"at {speeds.min():.3f} to {speeds.max():.3f} m/s (median {speeds.median():.3f})"


def video(out: Path) -> None:
    film(ROBOT, out / "climber.mp4", "--set=params.start=ground")


def clip(out: Path) -> None:
    log = torklet.simulate(torklet.load_robot(ROBOT, {"params.start": "ground"}))
    figures.clip(log, vacated(out / "climber.gif"))


def plan(out: Path) -> None:
    _require_planning()
    from torklet_robots.climber.plan import save_table
    from torklet_robots.climber.planner import plan_jump

    jump = plan_jump()
    save_table(jump.table(), vacated(out / "plan.csv"))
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
    print(f"  equal links from the planner's own guess alone: {result.first.speed_m_s:.3f} m/s")
    print("  lengths (mm):", *(f"{link.length_m * 1e3:.0f}" for link in result.best.links))
    print("  masses (g):", *(f"{link.mass_kg * 1e3:.0f}" for link in result.best.links[:-1]))
    figures.generations(
        result.coarse_speeds_m_s, equal, best, vacated(out / "climber-codesign.png")
    )


def shapes(out: Path) -> None:
    """Plans, tunes and judges a climb for each shape, all in the same way."""
    _require_planning()
    from torklet_robots.climber import scores, tuning
    from torklet_robots.climber.plan import save_table

    score = partial(scores.climb, enough_m_s=RACE_M_S)
    for shape, links in SHAPES.items():
        table = _tuned(shape, tuning.first_table(links), score, TUNING_ROUNDS["climb"], links)
        path, name = vacated(out / f"{shape}.csv"), climb_of(shape)
        save_table(table, path)
        settings = {"params.shape": shape, "run.play": name, f"trajectories.{name}.repeat": 10}
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(ROBOT, Path(scratch, "climber"))
            shutil.copy(path, folder / "trajectories" / f"{name}.csv")
            _report(f"shape-{shape}", scattered_runs(settings, FEW_SEEDS, folder), out)


def tune(out: Path) -> None:
    """Continues from the robot's trajectories. One that is missing starts from a new plan."""
    _require_planning()
    from torklet_robots.climber import scores, tuning
    from torklet_robots.climber.plan import FRAME_S, load_table, save_table, with_rests

    def tuned(name: str, planned: Callable[[], pd.DataFrame], score: tuning.Score) -> pd.DataFrame:
        old, rounds = ROBOT / "trajectories" / f"{name}.csv", TUNING_ROUNDS[name]
        if old.exists():
            table = _tuned(name, load_table(old, has_rests=name != "climb"), score, rounds[1:])
        else:
            table = _tuned(name, planned(), score, rounds)
        rests = {
            "leap": (scores.LEAP_WAIT_S, LEAP_S + 0.3),
            "hop": (FRAME_S, round(table["t"].iloc[-1] + scores.HOP_REST_S, 3)),
        }
        saved = with_rests(table, *rests[name]) if name in rests else table
        save_table(saved, vacated(out / f"{name}.csv"))
        print(f"tune: wrote {out / name}.csv")
        return table

    climbing = tuned("climb", tuning.first_table, scores.climb)
    frames = climbing.to_numpy()[:-1, 1:]
    tuned("leap", partial(tuning.first_leap, climbing), partial(scores.leap, frames))
    tuned("hop", tuning.first_hop, scores.hop)


def _tuned(
    name: str,
    table: pd.DataFrame,
    score: Callable[..., float],
    rounds: Sequence[tuple[int, float]],
    links: tuple[Link, ...] = LINKS,
) -> pd.DataFrame:
    from torklet_robots.climber import tuning

    for seed, (generations, spread_rad) in enumerate(rounds):
        search = tuning.tune(table, generations, seed, score, spread_rad, links)
        *_, (_, table) = track(search, f"Tuning {name}.csv", generations)
    return table


def _require_planning() -> None:
    if not (find_spec("casadi") and find_spec("cma")):
        raise torklet.InputError(
            'Planning needs casadi and cma. In Torklet\'s folder, run: pip install ".[plan]"'
        )


STAGES = (climb, scatter, ground, hop, video, clip, plan, codesign, shapes, tune)

if __name__ == "__main__":
    run_stages("climber", STAGES)
