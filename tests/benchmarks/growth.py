"""How CPU time and peak memory grow when a run, a trajectory or a sweep is ten times the usual."""

import multiprocessing
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import torklet

# Time may grow tenfold, and by a tenth more for its noise. The imports take most of the host's
# memory at the usual sizes, so what is in proportion to the work stays well within double.
MOST_GROWTH = {"time": 11.0, "memory": 2.0}


def _run(scale):
    torklet.simulate("pendulum", duration_s=10 * scale)


def _trajectory(scale):
    """A file at 1 kHz, which is read, splined and streamed from its start to its end."""
    times_s = np.arange(round(10_000 * scale) + 1) / 1000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        rows = np.c_[times_s, 0.5 * np.sin(times_s)]
        np.savetxt(path, rows, delimiter=",", header="t,arm", comments="")
        torklet.simulate("pendulum", play=path)


def _sweep(scale):
    gains = np.linspace(4, 28, round(10 * scale))
    torklet.sweep("pendulum", {"joints.arm.kp": gains}, duration_s=0.2, jobs=1)


JOBS = {"run": _run, "trajectory": _trajectory, "sweep": _sweep}


def growth(name):
    """The ratios of CPU time and of peak memory. Each size has a fresh process."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        usual, tenfold = pool.map(_cost, [name] * 2, (1, 10))
    return tuple(np.divide(tenfold, usual))


def _cost(name, scale):
    JOBS[name](0.1)  # so that the imports, which cost the same at any size, flatter nothing
    start_s = sum(os.times()[:4])
    JOBS[name](scale)
    return sum(os.times()[:4]) - start_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
