"""Searches four lengths and three masses with CMA-ES, planning a jump for each shape.

As in the paper, a shape is five point masses on massless links. The total length, the total mass
and the feet are the real robot's.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cma
import numpy as np
from scipy.special import softmax

from torklet_robots.climber.model import LINKS, Link
from torklet_robots.climber.plan import Plan
from torklet_robots.climber.planner import COARSE, FASTEST, FINE, NoPlanError, Planner

POPULATION = 8
FINALISTS = 2  # of the generations' winners; a coarse grid may flatter a shape

_TOTAL_M = sum(link.length_m for link in LINKS)
_TOTAL_KG = sum(link.mass_kg for link in LINKS)
_GENES = 7  # the logarithms of each length's and mass's share
_WIDEST_GENE = 1.0
_DETOUR = (0.3,) * 4 + (1.5,) * 3  # the spread of each gene; odd lengths seldom have a plan
_PATIENCE = 120  # IPOPT's iterations for a candidate; most need under half of that


@dataclass(frozen=True)
class CoDesign:
    equal: Plan  # on the fine grid, like `best`
    best: Plan
    coarse_speeds_m_s: Any  # a row for each generation; NaN where no plan was found
    first: Plan  # with equal links, from the planner's own guess


def shape(genes: Any) -> tuple[Link, ...]:
    """All zeros give equal links and equal masses at the three joints."""
    lengths = _TOTAL_M * softmax(genes[:4])
    masses = [*(_TOTAL_KG * softmax(genes[4:])), 0.0]
    return tuple(Link(m, kg, m, 0.0, 0.0) for m, kg in zip(lengths, masses, strict=True))


def codesign(generations: int, seed: int = 0) -> CoDesign:
    coarse = Planner(COARSE, FASTEST, _PATIENCE)
    winners = [coarse.solve(shape(np.zeros(_GENES)))]
    bounds = [-_WIDEST_GENE, _WIDEST_GENE]
    options = {"popsize": POPULATION, "seed": seed + 1, "bounds": bounds, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(_GENES), 0.3, options)
    speeds = np.full((generations, POPULATION), np.nan)
    for row in speeds:
        candidates, plans = search.ask(), []
        for index, genes in enumerate(candidates):
            with suppress(NoPlanError):
                plans.append(coarse.solve(shape(genes), winners[-1]))
                row[index] = plans[-1].speed_m_s
        search.tell(candidates, list(-np.nan_to_num(row)))
        winners.append(max(plans, key=_speed, default=winners[-1]))

    fine = Planner(FINE, FASTEST)
    first = fine.solve(winners[0].links, winners[0])
    equal = _refined(fine, retried(coarse, winners[0], generations // 2, seed), first)
    return CoDesign(equal, _refined(fine, winners[1:], first), speeds, first)


def retried(planner: Planner, plan: Plan, tries: int, seed: int) -> list[Plan]:
    """Other plans for the same links, each reached by way of a random shape.

    IPOPT finds only the best jump near its guess, and the search hands ever better guesses on.
    Without such help for equal links, a better motion would count as a gain of the shape.
    """
    plans = [plan]
    for genes in np.random.default_rng(seed).normal(0, _DETOUR, (tries, _GENES)):
        with suppress(NoPlanError):
            detour = planner.solve(shape(genes), max(plans, key=_speed))
            plans.append(planner.solve(plan.links, detour))
    return plans


def _refined(fine: Planner, plans: list[Plan], fallback: Plan) -> Plan:
    finals = [fallback]
    for plan in sorted(plans, key=_speed)[-FINALISTS:]:
        with suppress(NoPlanError):
            finals.append(fine.solve(plan.links, plan))
    return max(finals, key=_speed)


def _speed(plan: Plan) -> float:
    return plan.speed_m_s
