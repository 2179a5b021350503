"""The foldbot study's sweep of 100 designs, on two cores against one."""

import os
import subprocess
import sys
import time

from torklet import sweep
from torklet_robots.foldbot.study import DURATION_S, L2, L4, LENGTHS_M

LEAST_SCALING = 1.7


def sweep_times_s():
    """By the clock, so nothing else should be running. Each has a fresh process."""
    cores = sorted(os.sched_getaffinity(0))
    assert len(cores) >= 2, "this needs two cores"
    (one_s, *one), (two_s, *two) = (
        subprocess.check_output(
            [sys.executable, "-m", __name__, *map(str, cores[:count])], text=True
        ).splitlines()
        for count in (1, 2)
    )
    assert one == two and len(one) == 101
    return float(one_s), float(two_s)


if __name__ == "__main__":
    os.sched_setaffinity(0, map(int, sys.argv[1:]))
    start_s = time.perf_counter()
    vary = {L2: LENGTHS_M, L4: LENGTHS_M}
    table = sweep("foldbot", vary, duration_s=DURATION_S, jobs=len(sys.argv) - 1)
    print(time.perf_counter() - start_s, table.to_csv(), sep="\n", end="")
