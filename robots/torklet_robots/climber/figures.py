"""The plots on the climber's page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torklet import Log
from torklet_robots.climber.metrics import cycles_of
from torklet_robots.climber.model import JOINTS
from torklet_robots.climber.world import FEET, adhesion_margin, unhooking_margin

PAPER_WORK_J = {"hip": 0.33, "spine": 0.61, "shoulder": 0.43}


def tracking(log: Log, path: Path) -> None:
    table, figure = pd.concat(cycles_of(log)), _figure(6.5, 5)
    *joint_axes, height_axes = figure.subplots(len(JOINTS) + 1, sharex=True)
    for axes, joint in zip(joint_axes, JOINTS, strict=True):
        axes.plot(table["t"], table[f"{joint}.target"], "k--", linewidth=0.8)
        axes.plot(table["t"], table[f"truth.{joint}.position"])
        axes.set_ylabel(f"{joint} (rad)")
    for line, label in zip(joint_axes[0].lines, ("target", "simulated"), strict=True):
        line.set_label(label)
    for foot, colour in zip(FEET, ("C1", "C2"), strict=True):
        height = table[f"truth.{foot}.z"]
        held = height.where(table[f"truth.{foot}.hooked"] > 0)
        height_axes.plot(table["t"], height, color=colour, linewidth=0.6)
        height_axes.plot(table["t"], held, color=colour, linewidth=3, label=f"{foot} hooked")
    height_axes.set(xlabel="time (s)", ylabel="feet (m)")
    figure.legend(loc="outside upper center", ncols=4)
    figure.savefig(path)


def forces(log: Log, path: Path) -> None:
    figure = _figure(7, 3.4)
    for axes, foot in zip(figure.subplots(1, 2, sharex=True, sharey=True), FEET, strict=True):
        held = log.table[log.table[f"truth.{foot}.hooked"] > 0]
        axes.plot(held[f"truth.{foot}.force_x"], held[f"truth.{foot}.force_z"], ".", markersize=3)
        axes.set(title=f"{foot} gripper", xlabel="force out of the wall (N)")
    for axes in figure.axes:
        x, z = np.meshgrid(np.linspace(*axes.get_xlim(), 200), np.linspace(*axes.get_ylim(), 200))
        margin = np.minimum(adhesion_margin(x, z), unhooking_margin(x, z))
        axes.contourf(x, z, margin, [0, np.inf], colors="tab:green", alpha=0.15)
    figure.axes[0].set_ylabel("force upwards (N)")
    figure.suptitle("The wall's force on hooked feet; green is the safe region", fontsize="medium")
    figure.savefig(path)


def work(metrics: Mapping[str, float], path: Path) -> None:
    figure, places = _figure(4, 2.8), np.arange(len(JOINTS))
    axes = figure.subplots()
    ours = [metrics[f"{joint}_work_j"] for joint in JOINTS]
    axes.bar(places - 0.2, ours, 0.4, label="simulated")
    axes.bar(places + 0.2, [PAPER_WORK_J[joint] for joint in JOINTS], 0.4, label="paper")
    axes.set(xticks=places, xticklabels=JOINTS, ylabel="positive work in a jump (J)")
    figure.legend(loc="outside upper center", ncols=2)
    figure.savefig(path)


def generations(coarse_m_s: Any, equal_m_s: float, best_m_s: float, path: Path) -> None:
    figure = _figure(5, 3.2)
    axes = figure.subplots()
    numbers = np.repeat(np.arange(len(coarse_m_s)) + 1, coarse_m_s.shape[1])
    axes.plot(numbers, coarse_m_s.ravel(), ".", label="candidates, coarse grid")
    axes.axhline(best_m_s, color="tab:green", label="winner, fine grid")
    axes.axhline(equal_m_s, color="k", linestyle="--", label="equal links, fine grid")
    axes.set(xlabel="generation", ylabel="planned speed (m/s)")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center", ncols=2, fontsize="small")
    figure.savefig(path)


def _figure(width_in: float, height_in: float) -> Figure:
    return Figure((width_in, height_in), dpi=90, layout="constrained")
