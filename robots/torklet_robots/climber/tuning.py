"""Makes a plan survive: CMA-ES bends and stretches it until scattered robots land its jumps.

The search runs on a stand-in for the virtual board. Judge its result through the firmware.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import cma
import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from torklet_robots.climber import scores
from torklet_robots.climber.model import JOINTS, LINKS, Link
from torklet_robots.climber.plan import frames_of, trajectory_table
from torklet_robots.climber.planner import (
    CAUTIOUS,
    COARSE,
    GROUND,
    HOP,
    WALL,
    Planner,
    Route,
    plan_jump,
)
from torklet_robots.climber.stand_in import StandIn

KNOTS = 18  # of each joint's periodic offset
SCATTER = 0.07  # wider than the robots that it is judged on
POPULATION = 40

Score = Callable[[StandIn, Any], float]

_LIMITS = replace(CAUTIOUS, range_margin=0.2)  # room for the offsets
_STRETCH_PER_RAD = 0.5  # so that one spread suits every gene
_SPLINES = CubicSpline(
    np.linspace(0, 1, KNOTS + 1), np.eye(KNOTS)[[*range(KNOTS), 0]], bc_type="periodic"
)


def first_table(links: tuple[Link, ...] = LINKS) -> pd.DataFrame:
    """A plan with margins and a rest between jumps, from which the tuning starts."""
    return plan_jump(links, _LIMITS).table(_LIMITS.hold_s)


def first_leap(climbing: pd.DataFrame) -> pd.DataFrame:
    """A plan from the ground to the wall, which ends in the first pose of `climbing`."""
    return _on_the_ground(Route(GROUND, WALL, tuple(climbing[list(JOINTS)].iloc[0])))


def first_hop() -> pd.DataFrame:
    return _on_the_ground(HOP)


def _on_the_ground(route: Route) -> pd.DataFrame:
    limits = replace(_LIMITS, force_margin=0.3, hold_s=0.12)  # each foot stands on only 1.4 N
    return Planner(COARSE, limits, route=route).solve(LINKS).table(limits.hold_s)


def tune(
    table: pd.DataFrame,
    generations: int,
    seed: int,
    score: Score = scores.climb,
    spread_rad: float = 0.04,
    links: tuple[Link, ...] = LINKS,
) -> Iterator[tuple[float, pd.DataFrame]]:
    """Yields each generation's median score, and the trajectory at the centre of the search."""
    random, frames = np.random.default_rng(seed), table.to_numpy()[:, 1:]
    options = {"popsize": POPULATION, "seed": seed + 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(KNOTS * len(JOINTS) + 1), spread_rad, options)
    for _ in range(generations):
        robots = StandIn(random, SCATTER, links)  # drawn afresh, so that no luck is learnt
        candidates = search.ask()
        results = [score(robots, bent(frames, genes)[:-1]) for genes in candidates]
        search.tell(candidates, [-result for result in results])
        centre = bent(frames, search.result.xfavorite)
        yield float(np.median(results)), trajectory_table(centre[:, :3], centre[:, 6:])


def bent(frames: Any, genes: Any) -> Any:
    """The last gene stretches time. The others are the knots of the angles' offsets."""
    count = round(len(frames) * np.exp(_STRETCH_PER_RAD * genes[-1]))
    old, new = np.linspace(0, 1, len(frames)), np.linspace(0, 1, count)
    stretched = np.transpose([np.interp(new, old, column) for column in frames.T])
    offsets = _SPLINES(new) @ np.reshape(genes[:-1], (KNOTS, len(JOINTS)))
    return frames_of(stretched[:, :3] + offsets, stretched[:, 6:])
