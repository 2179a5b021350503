"""The foldbot study's sweep of 100 designs, on two cores against one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from torklet_robots.foldbot.study import DURATION_S, L2, L4, LENGTHS_M

LEAST_SCALING = 1.7
_SWEEP = ["foldbot", f"--vary={L2}={LENGTHS_M}", f"--vary={L4}={LENGTHS_M}"]


def sweep_times_s():
    """By the clock, start-up and plot included. Nothing else should be running."""
    cores = sorted(os.sched_getaffinity(0))
    assert len(cores) >= 2, "this needs two cores"
    (one_s, one), (two_s, two) = _sweep(cores[:1]), _sweep(cores[:2])
    assert one == two and one.count("\n") == 101
    return one_s, two_s


def _sweep(cores):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "sweep.csv")
        options = [f"--duration={DURATION_S}", f"--jobs={len(cores)}", f"--out={out}"]
        start_s = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "torklet", "sweep", *_SWEEP, *options],
            check=True,
            capture_output=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        return time.perf_counter() - start_s, out.read_text()
