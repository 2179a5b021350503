"""The plots on the climber's page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from torklet import Log
from torklet_robots.climber.metrics import cycles_of
from torklet_robots.climber.model import GROUND_M, JOINTS, LINKS
from torklet_robots.climber.world import FEET, adhesion_margin, unhooking_margin

PAPER_WORK_J = {"hip": 0.33, "spine": 0.61, "shoulder": 0.43}

_CLIP_FROM_S, _CLIP_STEP_S = 0.05, 0.02


def tracking(log: Log, path: Path) -> None:
    table, figure = pd.concat(cycles_of(log)), _figure(6, 4.2)
    *joint_axes, height_axes = figure.subplots(len(JOINTS) + 1, sharex=True)
    for axes, joint in zip(joint_axes, JOINTS, strict=True):
        axes.plot(table["t"], table[f"{joint}.target"], "k--", linewidth=0.8)
        axes.plot(table["t"], table[f"truth.{joint}.position"])
        axes.set_ylabel(f"{joint}\nangle (rad)")
    for line, label in zip(joint_axes[0].lines, ("target", "simulated"), strict=True):
        line.set_label(label)
    for foot, colour in zip(FEET, ("C1", "C2"), strict=True):
        height = table[f"truth.{foot}.z"]
        held = height.where(table[f"truth.{foot}.hooked"] > 0)
        height_axes.plot(table["t"], height, color=colour, linewidth=0.6)
        height_axes.plot(table["t"], held, color=colour, linewidth=3, label=f"{foot} hooked")
    height_axes.set(xlabel="time (s)", ylabel="height of\nthe feet (m)")
    figure.legend(loc="outside upper center", ncols=4)
    figure.savefig(path)


def forces(log: Log, path: Path) -> None:
    figure = _figure(7, 3.4)
    for axes, foot in zip(figure.subplots(1, 2, sharex=True, sharey=True), FEET, strict=True):
        held = log.table[log.table[f"truth.{foot}.hooked"] > 0]
        axes.plot(held[f"truth.{foot}.force_x"], held[f"truth.{foot}.force_z"], ".", markersize=3)
        axes.set(title=f"{foot} foot", xlabel="force out of the wall (N)")
    for axes in figure.axes:
        x, z = np.meshgrid(np.linspace(*axes.get_xlim(), 200), np.linspace(*axes.get_ylim(), 200))
        margin = np.minimum(adhesion_margin(x, z), unhooking_margin(x, z))
        axes.contourf(x, z, margin, [0, np.inf], colors="tab:green", alpha=0.15)
    figure.axes[0].set_ylabel("force upwards (N)")
    figure.suptitle("The wall's force on hooked feet; green is the safe region", fontsize="medium")
    figure.savefig(path)


def clip(log: Log, path: Path) -> None:
    """A run from the ground, seen from the side at half speed."""
    table = log.table[log.table["t"].between(_CLIP_FROM_S, cycles_of(log)[-1]["t"].iloc[-1] + 0.1)]
    times = np.arange(table["t"].iloc[0], table["t"].iloc[-1], _CLIP_STEP_S)
    rows = table.iloc[table["t"].searchsorted(times)]
    figure = _figure(3.6, 5)
    axes = figure.subplots()
    axes.set(xlim=(-0.06, 0.34), ylim=(-0.04, 0.7), aspect="equal")
    axes.set(xlabel="distance from the wall (m)", ylabel="height above the ground (m)")
    axes.axvspan(-1, 0, color="#9aa4ae")
    axes.axhspan(-1, 0, color="#b79b74")
    (trail,) = axes.plot([], [], color="#c9d3dd", linewidth=1)
    (body,) = axes.plot([], [], "-o", color="#33333a", linewidth=4, markevery=[1, 2, 3])
    body.set(markerfacecolor="#e68c1a", markeredgewidth=0, markersize=10)
    (hooks,) = axes.plot([], [], "o", color="#cc261a", markersize=6, label="hooked foot")
    axes.legend(loc="upper right", title="Half speed", frameon=False)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    chains = np.array([_chain(row) for _, row in rows.iterrows()])
    hooked = rows[[f"truth.{foot}.hooked" for foot in FEET]].to_numpy() > 0
    writer = PillowWriter(fps=round(0.5 / _CLIP_STEP_S))
    with writer.saving(figure, path, figure.dpi):
        for index, chain in enumerate(chains):
            feet, spine = chain[[-1, 0]][hooked[index]], chains[: index + 1, 2]
            for line, points in ((body, chain), (hooks, feet), (trail, spine)):
                line.set_data(points.imag, points.real - GROUND_M)
            writer.grab_frame()


def _chain(row: pd.Series) -> Any:
    """The feet and joints from the rear, each as z + ix."""
    pitch = 2 * np.arctan2(row["truth.base.qy"], row["truth.base.qw"])
    turns = np.exp(1j * np.cumsum([pitch, *(row[f"truth.{it}.position"] for it in JOINTS)]))
    rear = row["truth.base.z"] + 1j * row["truth.base.x"]
    return np.cumsum([rear, *(turns * [link.length_m for link in LINKS])])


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
    axes.axhline(equal_m_s, color="k", linestyle="--", label="equal links at best, fine grid")
    axes.set(xlabel="generation", ylabel="planned speed (m/s)")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center", ncols=2, fontsize="small")
    figure.savefig(path)


def _figure(width_in: float, height_in: float) -> Figure:
    return Figure((width_in, height_in), dpi=90, layout="constrained")
