"""Makes a plan survive: CMA-ES bends its joint angles until scattered robots climb with it.

The search runs on a stand-in for the virtual board, which is many times faster: the same model and
spines in plain MuJoCo, under the same sampled PD. Judge its result through the firmware.
"""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cma
import joblib
import mujoco
import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from torklet_robots.climber import world
from torklet_robots.climber.model import JOINTS, hanging_pose, mjcf
from torklet_robots.climber.plan import FRAME_S, trajectory_table
from torklet_robots.climber.planner import CAUTIOUS, plan_jump

KNOTS = 8  # of each joint's periodic offset
JUMPS = 4
ROBOTS = 3  # drawn afresh for each generation, so that no luck is learnt
SCATTER = 0.06
POPULATION = 14

_FIRST_SPREAD_RAD = 0.03
_CATCH_BONUS_M_S = 0.3  # a jump that ends with both feet hooked counts as this much faster
_MISS_PENALTY_PER_S = 3.0  # of the feet's distances from the wall: a near miss is better
_COMMAND_AGES_S = (0.0002, 0.0010)  # the range, when the ESC's PD first uses a command
_SETTINGS = tomllib.loads(Path(__file__).with_name("robot.toml").read_text())["joints"][JOINTS[0]]
_PD_PERIOD_S = 1 / _SETTINGS["actuator"]["sim"]["pd_rate_hz"]
_HOOKED = [list(world.CHANNELS).index(f"{foot}.hooked") for foot in world.FEET]


def first_table() -> pd.DataFrame:
    """A plan with margins and a rest between jumps, from which the tuning starts."""
    return plan_jump(limits=CAUTIOUS).table(CAUTIOUS.hold_s)


def tune(table: pd.DataFrame, generations: int, seed: int) -> Iterator[tuple[float, pd.DataFrame]]:
    """Yields each generation's median score, and the trajectory at the centre of the search."""
    random = np.random.default_rng(seed)
    options = {"popsize": POPULATION, "seed": seed + 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(KNOTS * len(JOINTS)), _FIRST_SPREAD_RAD, options)
    for _ in range(generations):
        robots = [StandIn(random) for _ in range(ROBOTS)]
        candidates = search.ask()
        scores = joblib.Parallel(n_jobs=-1)(
            joblib.delayed(_mean_score)(robots, bent(table, offsets)) for offsets in candidates
        )
        search.tell(candidates, [-score for score in scores])
        yield float(np.median(scores)), bent(table, search.result.xfavorite)


def bent(table: pd.DataFrame, offsets: Any) -> pd.DataFrame:
    knots = np.reshape(offsets, (KNOTS, len(JOINTS)))
    times = np.linspace(0, table["t"].iloc[-1], KNOTS + 1)
    spline = CubicSpline(times, [*knots, knots[0]], bc_type="periodic")
    return trajectory_table(_columns(table) + spline(table["t"]), _columns(table, ".feedforward"))


class StandIn:
    """One build of the robot, with its own masses, motors and command timing."""

    def __init__(self, random: np.random.Generator) -> None:
        self._model = model = mujoco.MjModel.from_xml_string(mjcf(hanging_pose([0.0] * 3)))
        heaviness = random.uniform(1 - SCATTER, 1 + SCATTER, model.nbody)
        model.body_mass *= heaviness
        model.body_inertia *= heaviness[:, None]
        mujoco.mj_setConst(model, mujoco.MjData(model))
        self._strength = random.uniform(1 - SCATTER, 1 + SCATTER, len(JOINTS))
        self._age_s = random.uniform(*_COMMAND_AGES_S)

    def score(self, table: pd.DataFrame) -> float:
        """The mean over the jumps of their speed and bonus, in m/s, up to the first miss."""
        model, data, frames = self._model, mujoco.MjData(self._model), table.to_numpy()
        data.qpos = hanging_pose(frames[0, 1:4])
        mujoco.mj_forward(model, data)
        step_spines = world.attach(model, data, {})
        steps = range(round(_PD_PERIOD_S / model.opt.timestep))
        angles, speeds, torques = data.qpos[3:6], data.qvel[3:6], data.qfrc_applied[3:6]
        kp, kd, peak = _SETTINGS["kp"], _SETTINGS["kd"], _SETTINGS["actuator"]["peak_torque"]
        pushes, strength = self._pushes(frames, kp, kd), self._strength
        centre, front, rear = data.subtree_com[1], data.body("front").xpos, data.body("rear").xpos

        total = 0.0
        for _ in range(JUMPS):
            start_m = centre[2]
            for push in pushes:
                wanted = push - kp * angles - kd * speeds
                torques[:] = strength * np.minimum(np.maximum(wanted, -peak), peak)
                for _ in steps:
                    mujoco.mj_step(model, data)
                    spines = step_spines(data.time)
            feet = sum(spines[index] for index in _HOOKED)
            total += feet / 2 * _CATCH_BONUS_M_S
            if feet < 2:
                total -= _MISS_PENALTY_PER_S * (front[0] + rear[0])
                break
            total += (centre[2] - start_m) / frames[-1, 0]
        return float(total / JUMPS)

    def _pushes(self, frames: Any, kp: float, kd: float) -> list[Any]:
        """For each run of the PD, the part of its torque that does not depend on the joints."""
        ages_s = self._age_s + np.arange(round(FRAME_S / _PD_PERIOD_S))[:, None] * _PD_PERIOD_S
        position, velocity, feedforward = np.split(frames[:-1, None, 1:], 3, axis=2)
        pushes = kp * (position + velocity * ages_s) + kd * velocity + feedforward
        return list(pushes.reshape(-1, len(JOINTS)))


def _mean_score(robots: list[StandIn], table: pd.DataFrame) -> float:
    return float(np.mean([robot.score(table) for robot in robots]))


def _columns(table: pd.DataFrame, kind: str = "") -> Any:
    return table[[joint + kind for joint in JOINTS]].to_numpy()
